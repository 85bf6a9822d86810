//! Reads that may go through a whole table. They take turns on connections of their own, so that they
//! hold up no call.

use std::time::Duration;

use postern_application::Result;
use postern_domain::{audit::AuditFilter, capacity::Overload};
use sea_orm::sqlx::sqlite::SqlitePoolOptions;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::{fault::OrFault, pool::Pool};

pub(crate) const REPORT_CONNECTIONS: u32 = 2;
pub(crate) const REPORT_DEADLINE: Duration = Duration::from_secs(120);
const TURN_WITHIN: Duration = Duration::from_secs(10);

pub(crate) struct Reports {
    pub pool: Pool,
    turns: Semaphore,
    /// Searches of the whole audit log go one at a time, so that other reports always get a turn.
    whole_searches: Semaphore,
}

/// The right to run statements on [`Self::pool`], one at a time.
pub(crate) struct Turn<'a> {
    pub pool: &'a Pool,
    _permit: SemaphorePermit<'a>,
    _search_permit: Option<SemaphorePermit<'a>>,
}

impl Reports {
    pub fn new(pool: Pool) -> Self {
        let turns = Semaphore::new(REPORT_CONNECTIONS as usize);
        Self { pool, turns, whole_searches: Semaphore::new(1) }
    }

    pub async fn turn(&self) -> Result<Turn<'_>> {
        let permit = acquire(&self.turns, TURN_WITHIN).await?;
        Ok(Turn { pool: &self.pool, _permit: permit, _search_permit: None })
    }

    /// A turn for a statement that reads the audit rows of `filter`.
    pub async fn turn_for(&self, filter: &AuditFilter) -> Result<Turn<'_>> {
        if !filter.is_whole_search() {
            return self.turn().await;
        }
        let permit = acquire(&self.whole_searches, REPORT_DEADLINE).await?;
        Ok(Turn { _search_permit: Some(permit), ..self.turn().await? })
    }
}

async fn acquire(permits: &Semaphore, within: Duration) -> Result<SemaphorePermit<'_>> {
    let waited = timeout(within, permits.acquire()).await;
    waited.map_err(|_| Overload::Reports)?.or_fault()
}

/// SQLite runs a report in this process, on its connection's own thread. This lowers that thread's
/// priority, as only Linux can.
pub(crate) fn yield_to_calls(pool: SqlitePoolOptions) -> SqlitePoolOptions {
    const STEPS_BETWEEN_CALLBACKS: i32 = 100_000;
    // sqlx runs no other code of ours on that thread.
    let on_progress = || {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(
            None,
            postern_domain::capacity::SLOW_WORK_NICENESS,
        );
        true
    };
    pool.after_connect(move |connection, _| {
        Box::pin(async move {
            let mut handle = connection.lock_handle().await?;
            handle.set_progress_handler(STEPS_BETWEEN_CALLBACKS, on_progress);
            Ok(())
        })
    })
}
