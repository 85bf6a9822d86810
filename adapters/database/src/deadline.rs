//! How long the database may take, and noticing that it has stopped answering.
//!
//! A statement that runs out of time may only be slow, so it merely has the database probed. If the
//! probe gets no answer either, every statement fails at once until one does.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use sea_orm::{ConnAcquireErr, ConnectionTrait, DatabaseConnection, DbErr};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

const PROBE_WITHIN: Duration = Duration::from_secs(2);

/// The driver's error for a pool that gives no connection stands for every answer that did not come.
pub(crate) const NO_ANSWER: DbErr = DbErr::ConnectionAcquire(ConnAcquireErr::Timeout);

/// What is known of one database's health.
#[derive(Default)]
pub(crate) struct Health {
    is_probing: AtomicBool,
    is_hung: watch::Sender<bool>,
}

impl Health {
    /// Whether a statement has run out of time, and nothing has been heard of the database since.
    pub fn is_in_doubt(&self) -> bool {
        self.is_probing.load(Ordering::SeqCst)
    }

    async fn until_hung(&self) {
        // Waiting fails only without the sender, which is in `self`.
        let _ = self.is_hung.subscribe().wait_for(|is_hung| *is_hung).await;
    }

    async fn probe_until_answered(self: Arc<Self>, connections: DatabaseConnection) {
        // Any other error is an answer too: statements then fail quickly by themselves.
        let ask = || timeout(PROBE_WITHIN, connections.execute_unprepared("SELECT 1"));
        while ask().await.is_err() {
            if !self.is_hung.send_replace(true) {
                tracing::error!("the database does not answer: requests are refused until it does");
            }
        }
        self.is_probing.store(false, Ordering::SeqCst);
        if self.is_hung.send_replace(false) {
            tracing::info!("the database answers again");
        }
    }
}

#[derive(Clone)]
pub(crate) struct Deadline {
    within: Duration,
    health: Arc<Health>,
    probed: DatabaseConnection,
}

impl Deadline {
    pub fn new(within: Duration, health: Arc<Health>, probed: DatabaseConnection) -> Self {
        Self { within, health, probed }
    }

    /// Another deadline for the same database.
    pub fn extended_to(&self, within: Duration) -> Self {
        Self { within, ..self.clone() }
    }

    pub fn is_hung(&self) -> bool {
        *self.health.is_hung.borrow()
    }

    /// Awaits one exchange with the database. One that is given up may still take effect.
    pub async fn keep<T>(
        &self,
        exchange: impl Future<Output = Result<T, DbErr>>,
    ) -> Result<T, DbErr> {
        // It outlives the doubt that is raised below, so that its connection is closed and not reused.
        let mut exchange = pin!(exchange);
        let outcome = tokio::select! {
            biased;
            () = self.health.until_hung() => return Err(NO_ANSWER),
            outcome = &mut exchange => outcome,
            () = sleep(self.within) => Err(NO_ANSWER),
        };
        if matches!(outcome, Err(DbErr::ConnectionAcquire(ConnAcquireErr::Timeout)))
            && !self.health.is_probing.swap(true, Ordering::SeqCst)
        {
            tokio::spawn(self.health.clone().probe_until_answered(self.probed.clone()));
        }
        outcome
    }
}
