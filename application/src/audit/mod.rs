//! Writing the audit log. `reading.rs` has the rest of [`Audit`].

mod reading;
mod writer;

use std::sync::{Arc, Mutex};

use postern_domain::{
    Timestamp, access::Author, audit::AuditEntry, audit_floods::Floods, runs::Run,
};
pub use reading::Window;
use writer::{PendingRow, Writer};

use crate::{
    Fault, Ports, Result,
    ports::{AuditLog, Clock},
    snapshot::locked,
};

pub struct Audit {
    log: Arc<dyn AuditLog>,
    writer: Arc<Writer>,
    floods: Mutex<Floods>,
    clock: Arc<dyn Clock>,
}

impl Audit {
    pub(crate) fn new(ports: &Ports) -> Self {
        let log = ports.audit_log.clone();
        let writer = Arc::new(Writer::new(log.clone(), ports.background.clone()));
        Self { log, writer, floods: Mutex::default(), clock: ports.clock.clone() }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The entry for a change that someone made.
    pub(crate) fn entry<'a>(&self, by: impl Into<Author<'a>>, action: &str) -> AuditEntry {
        AuditEntry::of_change(by.into(), action, self.now())
    }

    /// Records what a person did to `target`.
    pub(crate) async fn note(&self, by: impl Into<Author<'_>>, action: &str, target: &str) {
        let mut entry = self.entry(by, action);
        entry.target = Some(target.into());
        self.record(entry).await;
    }

    /// Like [`Self::note`], with what changed.
    pub(crate) async fn note_change(
        &self,
        by: impl Into<Author<'_>>,
        action: &str,
        target: &str,
        detail: String,
    ) {
        let mut entry = self.entry(by, action);
        entry.target = Some(target.into());
        entry.detail = Some(detail);
        self.record(entry).await;
    }

    /// Records what a person did about an OAuth client.
    pub(crate) async fn note_app(
        &self,
        by: impl Into<Author<'_>>,
        action: &str,
        client_id: String,
        client_name: Option<String>,
    ) {
        let mut entry = self.entry(by, action);
        entry.client_id = Some(client_id);
        entry.client_name = client_name;
        self.record(entry).await;
    }

    /// Records that the run has begun to wait for a person, if it just has.
    pub(crate) async fn note_if_waiting(&self, run: &Run) {
        if let Some(entry) = AuditEntry::of_waiting_run(run, self.now()) {
            self.record(entry).await;
        }
    }

    /// Stores the row of something that has happened. A failure changes no answer, or an agent would
    /// do that thing again. The row is then kept, and tried again.
    pub(crate) async fn record(&self, entry: AuditEntry) {
        let _ = self.writer.flush(Some(PendingRow { number: None, entry, is_retried: true })).await;
    }

    /// Records a refusal that `source` could repeat without bound.
    pub(crate) async fn record_or_count(&self, source: &str, entry: AuditEntry) {
        let own_row = locked(&self.floods).admit(source, entry);
        if let Some(entry) = own_row {
            self.record(entry).await;
        }
    }

    /// Stores the row of something that must not happen without one, and gives its number.
    pub(crate) async fn begin(&self, entry: AuditEntry) -> Result<Option<i64>> {
        self.writer.flush(Some(PendingRow { number: None, entry, is_retried: false })).await
    }

    /// Replaces the row that [`Self::begin`] stored under `number`.
    pub(crate) async fn complete(&self, number: i64, entry: AuditEntry) {
        let row = PendingRow { number: Some(number), entry, is_retried: true };
        let _ = self.writer.flush(Some(row)).await;
    }

    /// Leaves a new row, or the replacement of row `number`, to the next flush.
    pub(crate) fn defer(&self, number: Option<i64>, entry: AuditEntry) {
        self.writer.defer(PendingRow { number, entry, is_retried: true });
    }

    /// Fails while the log is too far behind to take the row of one more read.
    pub(crate) fn check_keeps_up(&self) -> Result<()> {
        if self.writer.has_backlog() {
            return Err(Fault::message("too many audit rows wait to be stored"));
        }
        Ok(())
    }

    /// Stores the rows that were deferred, and those of the floods that are due.
    pub async fn flush(&self) -> Result<()> {
        let due = locked(&self.floods).due(self.now());
        self.store_with(due).await
    }

    /// Stores all that this process still holds, before it stops.
    pub async fn close(&self) -> Result<()> {
        let counted = locked(&self.floods).drain();
        self.store_with(counted).await
    }

    async fn store_with(&self, floods: Vec<AuditEntry>) -> Result<()> {
        for entry in floods {
            self.defer(None, entry);
        }
        self.writer.flush(None).await?;
        Ok(())
    }
}
