//! Storing audit rows in batches, so that calls which arrive together share one write.
//!
//! A row that arrives while nothing is being written goes at once, and waits for no batch.

use std::sync::{Arc, Mutex};

use futures::channel::oneshot;
use postern_domain::audit::{AuditEntry, AuditRow};

use crate::{
    Fault,
    ports::{AuditLog, Background},
    snapshot::locked,
};

/// The most rows that one statement stores.
const BATCH_ROWS: usize = 128;

pub(super) struct Writer {
    log: Arc<dyn AuditLog>,
    background: Arc<dyn Background>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<Waiting>,
    /// Whether a task is emptying the queue.
    is_draining: bool,
}

struct Waiting {
    /// The number of the row to replace, or `None` for a new row.
    number: Option<i64>,
    entry: AuditEntry,
    /// Is sent the row's number once it is stored, and is dropped if it was lost.
    stored: oneshot::Sender<i64>,
}

impl Writer {
    pub fn new(log: Arc<dyn AuditLog>, background: Arc<dyn Background>) -> Self {
        Self { log, background, queue: Mutex::default() }
    }

    /// Returns the row's number once it is stored, or `None` if it was lost. The row is stored even if
    /// this future is dropped.
    pub async fn write(self: &Arc<Self>, number: Option<i64>, entry: AuditEntry) -> Option<i64> {
        let (stored, receiver) = oneshot::channel();
        let was_draining = {
            let mut queue = locked(&self.queue);
            queue.waiting.push(Waiting { number, entry, stored });
            std::mem::replace(&mut queue.is_draining, true)
        };
        if !was_draining {
            self.background.spawn(Box::pin(self.clone().drain()));
        }
        receiver.await.ok()
    }

    async fn drain(self: Arc<Self>) {
        while let Some(batch) = self.next_batch() {
            let (new, replacing) = batch.into_iter().partition(|row| row.number.is_none());
            self.complete(replacing).await;
            self.append(new).await;
        }
    }

    fn next_batch(&self) -> Option<Vec<Waiting>> {
        let mut queue = locked(&self.queue);
        if queue.waiting.is_empty() {
            queue.is_draining = false;
            return None;
        }
        let count = queue.waiting.len().min(BATCH_ROWS);
        Some(queue.waiting.drain(..count).collect())
    }

    async fn append(&self, batch: Vec<Waiting>) {
        if batch.is_empty() {
            return;
        }
        let entries = Vec::from_iter(batch.iter().map(|row| row.entry.clone()));
        match self.log.append(&entries).await {
            Ok(numbers) => announce(batch, numbers),
            Err(fault) => report_lost(&batch, &fault),
        }
    }

    async fn complete(&self, batch: Vec<Waiting>) {
        if batch.is_empty() {
            return;
        }
        let to_row =
            |row: &Waiting| Some(AuditRow { number: row.number?, entry: row.entry.clone() });
        let rows = Vec::from_iter(batch.iter().filter_map(to_row));
        match self.log.complete(&rows).await {
            Ok(()) => announce(batch, rows.iter().map(|row| row.number)),
            Err(fault) => report_lost(&batch, &fault),
        }
    }
}

fn announce(batch: Vec<Waiting>, numbers: impl IntoIterator<Item = i64>) {
    for (row, number) in batch.into_iter().zip(numbers) {
        // Whoever asked for the row may have left, which does not matter.
        let _ = row.stored.send(number);
    }
}

fn report_lost(batch: &[Waiting], fault: &Fault) {
    for Waiting { entry, .. } in batch {
        tracing::error!(%fault, action = entry.action, actor = entry.actor, "an audit row was lost");
    }
}
