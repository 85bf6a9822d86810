//! Writing and reading the audit log.

use std::sync::Arc;

use chrono::TimeDelta;
use futures::{Stream, StreamExt, stream};
use postern_domain::{
    access::{Actor, Admin, Person},
    audit::{AuditDay, AuditEntry, AuditFilter},
    audit_export::Export,
};

use crate::{
    Result,
    ports::{AuditLog, Clock},
};

pub struct Audit {
    pub audit_log: Arc<dyn AuditLog>,
    pub clock: Arc<dyn Clock>,
}

impl Audit {
    pub fn begin(&self, actor: Option<&Actor>, action: &str) -> AuditEntry {
        AuditEntry::new(actor, action, self.clock.now())
    }

    /// Something that a person did, or that was done at the command line.
    pub async fn note(&self, by: Option<&Person>, action: &str, target: &str) {
        let actor = by.cloned().map(Actor::Person);
        self.record(AuditEntry {
            target: Some(target.into()),
            ..self.begin(actor.as_ref(), action)
        })
        .await;
    }

    pub(crate) async fn note_app(
        &self,
        by: &Person,
        action: &str,
        client: String,
        name: Option<String>,
    ) {
        let entry = self.begin(Some(&Actor::Person(by.clone())), action);
        self.record(AuditEntry { client_id: Some(client), client_name: name, ..entry }).await;
    }

    /// A failure here changes no answer, or an agent would retry what has already happened.
    pub async fn record(&self, entry: AuditEntry) {
        if let Err(fault) = self.audit_log.append(&entry).await {
            tracing::error!(%fault, action = entry.action, actor = entry.actor, "an audit row was lost");
        }
    }

    pub async fn entries(
        &self,
        _: &Admin,
        filter: &AuditFilter,
        limit: usize,
    ) -> Result<Vec<(i64, AuditEntry)>> {
        self.audit_log.entries(filter, limit).await
    }

    /// The last `count` days, today included, whether or not they have entries.
    pub async fn days(&self, _: &Admin, filter: &AuditFilter, count: i64) -> Result<Vec<AuditDay>> {
        let today = self.clock.now().date_naive().and_time(chrono::NaiveTime::MIN).and_utc();
        let first = today - TimeDelta::days(count - 1);
        let busy = self
            .audit_log
            .days(&AuditFilter {
                since: filter.since.max(Some(first)),
                before: None,
                ..filter.clone()
            })
            .await?;
        let day = |start| {
            busy.iter().copied().find(|day| day.start == start).unwrap_or(AuditDay {
                start,
                entries: 0,
                refused: 0,
            })
        };
        Ok((0..count).map(|place| day(first + TimeDelta::days(place))).collect())
    }

    /// A file of up to `limit` entries, newest first, in pieces, so that no log is too large.
    pub fn export(
        self: Arc<Self>,
        _: &Admin,
        filter: AuditFilter,
        format: Export,
        limit: usize,
    ) -> impl Stream<Item = Result<String>> + use<> {
        let pages =
            stream::try_unfold((self, filter, limit), move |(audit, filter, left)| async move {
                let page = audit.audit_log.entries(&filter, left.min(1000)).await?;
                let text = page.iter().map(|(_, entry)| format.line(entry)).collect();
                Ok(page.last().map(|(last, _)| {
                    (
                        text,
                        (audit, AuditFilter { before: Some(*last), ..filter }, left - page.len()),
                    )
                }))
            });
        stream::iter(Some(format.header()).filter(|header| !header.is_empty()).map(Ok)).chain(pages)
    }
}
