//! Writing and reading the audit log.

mod writer;

use std::sync::Arc;

use chrono::{NaiveTime, TimeDelta};
use futures::{Stream, StreamExt, stream};
use postern_domain::{
    Timestamp,
    access::{Actor, Admin, Person},
    audit::{AuditDay, AuditEntry, AuditFilter, AuditRow},
    audit_export::Export,
};
use writer::Writer;

use crate::{
    Ports, Result,
    ports::{AuditLog, Clock},
};

/// How many entries an export reads at a time.
const EXPORT_PAGE_ROWS: usize = 1000;

pub struct Audit {
    log: Arc<dyn AuditLog>,
    writer: Arc<Writer>,
    clock: Arc<dyn Clock>,
}

/// What an export has yet to read.
struct Remaining {
    filter: AuditFilter,
    limit: usize,
}

impl Audit {
    pub(crate) fn new(ports: &Ports) -> Self {
        let log = ports.audit_log.clone();
        let writer = Arc::new(Writer::new(log.clone(), ports.background.clone()));
        Self { log, writer, clock: ports.clock.clone() }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The entry for something that a person did, or that was done at the command line.
    pub(crate) fn entry(&self, by: Option<&Person>, action: &str) -> AuditEntry {
        let actor = by.cloned().map(Actor::Person);
        AuditEntry::new(actor.as_ref(), action, self.now())
    }

    /// Records what a person did to `target`.
    pub(crate) async fn note(&self, by: Option<&Person>, action: &str, target: &str) {
        let mut entry = self.entry(by, action);
        entry.target = Some(target.into());
        self.record(entry).await;
    }

    /// Records what a person did about an OAuth client.
    pub(crate) async fn note_app(
        &self,
        by: Option<&Person>,
        action: &str,
        client_id: String,
        client_name: Option<String>,
    ) {
        let mut entry = self.entry(by, action);
        entry.client_id = Some(client_id);
        entry.client_name = client_name;
        self.record(entry).await;
    }

    /// Stores a new row, and gives its number. A failure is logged and changes no answer, or an agent
    /// would retry what has already happened.
    pub(crate) async fn record(&self, entry: AuditEntry) -> Option<i64> {
        self.writer.write(None, entry).await
    }

    /// Replaces the row that [`Self::record`] stored under `number`.
    pub(crate) async fn complete(&self, number: i64, entry: AuditEntry) {
        self.writer.write(Some(number), entry).await;
    }

    pub async fn entries(
        &self,
        _: &Admin,
        filter: &AuditFilter,
        limit: usize,
    ) -> Result<Vec<AuditRow>> {
        self.log.entries(filter, limit).await
    }

    /// What was done by a person and by their agents, newest first.
    pub(crate) async fn entries_of(
        &self,
        person: &Person,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<AuditRow>> {
        let actor = Some(person.user().email.to_string());
        self.log.entries(&AuditFilter { actor, before, ..AuditFilter::default() }, limit).await
    }

    /// The last `count` days, today included, whether or not they have entries.
    pub async fn days(&self, _: &Admin, filter: &AuditFilter, count: i64) -> Result<Vec<AuditDay>> {
        let today = self.now().date_naive().and_time(NaiveTime::MIN).and_utc();
        let first = today - TimeDelta::days(count - 1);
        let since = filter.since.max(Some(first));
        let busy = self.log.days(&AuditFilter { since, before: None, ..filter.clone() }).await?;

        let mut days = Vec::new();
        for offset in 0..count {
            let start = first + TimeDelta::days(offset);
            let counted = busy.iter().copied().find(|day| day.start == start);
            days.push(counted.unwrap_or(AuditDay { start, entries: 0, refused: 0 }));
        }
        Ok(days)
    }

    /// A file of up to `limit` entries, newest first. It comes in pieces, so no log is too large.
    pub fn export(
        &self,
        _: &Admin,
        filter: AuditFilter,
        format: Export,
        limit: usize,
    ) -> impl Stream<Item = Result<String>> + use<> {
        let log = self.log.clone();
        let pages = stream::try_unfold(Remaining { filter, limit }, move |remaining| {
            export_page(log.clone(), format, remaining)
        });
        let header = Some(format.header()).filter(|header| !header.is_empty());
        stream::iter(header.map(Ok)).chain(pages)
    }
}

/// The lines of the next page and what remains after it, or `None` at the end.
async fn export_page(
    log: Arc<dyn AuditLog>,
    format: Export,
    remaining: Remaining,
) -> Result<Option<(String, Remaining)>> {
    let Remaining { filter, limit } = remaining;
    let page = log.entries(&filter, limit.min(EXPORT_PAGE_ROWS)).await?;
    let Some(last) = page.last() else { return Ok(None) };
    let lines = page.iter().map(|row| format.line(&row.entry)).collect();
    let filter = AuditFilter { before: Some(last.number), ..filter };
    Ok(Some((lines, Remaining { filter, limit: limit - page.len() })))
}
