//! Storing audit rows in batches, so that calls which arrive together share one write.
//!
//! A row that someone waits for goes at once, with all that came before it. Any other row stays in
//! the queue until then, until it fills a batch, or until the next flush.

use std::sync::{Arc, Mutex, MutexGuard};

use futures::channel::oneshot;
use postern_domain::audit::{AuditEntry, AuditRow};

use crate::{
    Fault, Result,
    ports::{AuditLog, Background},
    snapshot::locked,
};

/// The most rows that one statement stores.
const BATCH_ROWS: usize = 128;
/// With this many rows unstored, no more reads are made.
const BACKLOG_ROWS: usize = 20_000;
/// With this many, the rows of refusals are lost too.
const MAX_ROWS: usize = 2 * BACKLOG_ROWS;

pub(super) struct Writer {
    log: Arc<dyn AuditLog>,
    background: Arc<dyn Background>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    rows: Vec<QueuedRow>,
    /// Whether a task is storing rows.
    is_draining: bool,
}

pub(super) struct PendingRow {
    /// The number of the row to replace, or `None` for a new row.
    pub number: Option<i64>,
    pub entry: AuditEntry,
    /// Whether it is tried again at the next flush, if the log does not take it.
    pub is_retried: bool,
}

struct QueuedRow {
    row: PendingRow,
    /// Each is sent the row's number once it is stored, or else why it was not.
    listeners: Vec<oneshot::Sender<Result<i64>>>,
}

impl Writer {
    pub fn new(log: Arc<dyn AuditLog>, background: Arc<dyn Background>) -> Self {
        Self { log, background, queue: Mutex::default() }
    }

    pub fn defer(self: &Arc<Self>, row: PendingRow) {
        let mut queue = locked(&self.queue);
        queue.push(row);
        // While the log is down, this tries it once for each batch and not once for each row.
        if queue.rows.len().is_multiple_of(BATCH_ROWS) {
            self.start_draining(queue);
        }
    }

    pub fn has_backlog(&self) -> bool {
        locked(&self.queue).rows.len() >= BACKLOG_ROWS
    }

    /// Stores what is queued, and then `row`. Gives the number of the last row, if there was any. They
    /// are stored even if this future is dropped.
    pub async fn flush(self: &Arc<Self>, row: Option<PendingRow>) -> Result<Option<i64>> {
        let not_stored = || Fault::message("the audit log did not take a row");
        let (listener, stored) = oneshot::channel();
        {
            let mut queue = locked(&self.queue);
            if row.is_some_and(|row| !queue.push(row)) {
                return Err(not_stored());
            }
            let Some(last) = queue.rows.last_mut() else { return Ok(None) };
            last.listeners.push(listener);
            self.start_draining(queue);
        }
        stored.await.map_err(|_| not_stored())?.map(Some)
    }

    fn start_draining(self: &Arc<Self>, mut queue: MutexGuard<'_, Queue>) {
        let was_draining = std::mem::replace(&mut queue.is_draining, true);
        drop(queue);
        if !was_draining {
            self.background.spawn(Box::pin(self.clone().drain()));
        }
    }

    async fn drain(self: Arc<Self>) {
        while let Some(batch) = self.next_batch() {
            let (mut new, mut replacing) =
                batch.into_iter().partition(|queued| queued.row.number.is_none());
            let mut outcome = self.complete(&mut replacing).await;
            if outcome.is_ok() {
                outcome = self.append(&mut new).await;
            }
            if let Err(fault) = outcome {
                tracing::error!(%fault, "audit rows could not be stored");
                replacing.append(&mut new);
                return self.postpone(replacing, &fault);
            }
        }
    }

    fn next_batch(&self) -> Option<Vec<QueuedRow>> {
        let mut queue = locked(&self.queue);
        let is_awaited = |queued: &QueuedRow| !queued.listeners.is_empty();
        if queue.rows.len() < BATCH_ROWS && !queue.rows.iter().any(is_awaited) {
            queue.is_draining = false;
            return None;
        }
        let count = queue.rows.len().min(BATCH_ROWS);
        Some(queue.rows.drain(..count).collect())
    }

    /// In an outage all who wait fail at once, and not one batch for each timeout.
    fn postpone(&self, mut failed: Vec<QueuedRow>, fault: &Fault) {
        let mut queue = locked(&self.queue);
        failed.append(&mut queue.rows);
        for listener in failed.iter_mut().flat_map(|queued| queued.listeners.drain(..)) {
            let _ = listener.send(Err(fault.clone()));
        }
        failed.retain(|queued| queued.row.is_retried);
        *queue = Queue { rows: failed, is_draining: false };
    }

    /// Empties `batch` if it is stored, as [`Self::complete`] does.
    async fn append(&self, batch: &mut Vec<QueuedRow>) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let entries = Vec::from_iter(batch.iter().map(|queued| &queued.row.entry));
        let numbers = self.log.append(&entries).await?;
        announce(batch, numbers);
        Ok(())
    }

    async fn complete(&self, batch: &mut Vec<QueuedRow>) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let to_row = |QueuedRow { row, .. }: &QueuedRow| {
            Some(AuditRow { number: row.number?, entry: row.entry.clone() })
        };
        let rows = Vec::from_iter(batch.iter().filter_map(to_row));
        self.log.complete(&rows).await?;
        announce(batch, rows.iter().map(|row| row.number));
        Ok(())
    }
}

impl Queue {
    /// Tells whether there was room.
    fn push(&mut self, row: PendingRow) -> bool {
        if self.rows.len() >= MAX_ROWS {
            tracing::error!(
                action = row.entry.action,
                actor = row.entry.actor,
                "an audit row was lost"
            );
            return false;
        }
        self.rows.push(QueuedRow { row, listeners: Vec::new() });
        true
    }
}

fn announce(batch: &mut Vec<QueuedRow>, numbers: impl IntoIterator<Item = i64>) {
    for (queued, number) in batch.drain(..).zip(numbers) {
        for listener in queued.listeners {
            // Whoever asked for the row may have left, which does not matter.
            let _ = listener.send(Ok(number));
        }
    }
}
