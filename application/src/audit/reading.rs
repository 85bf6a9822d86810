//! Listing, summing and exporting the audit log.

use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use postern_domain::{
    Timestamp,
    access::{Admin, Person},
    audit::{AuditFilter, AuditRow, AuditTally},
    audit_export::Export,
    usage::{Usage, UsageGroup},
};

use super::Audit;
use crate::{Result, ports::AuditLog};

/// How many entries an export reads at a time.
const EXPORT_PAGE_ROWS: usize = 1000;

/// What an export has yet to read.
struct Remaining {
    filter: AuditFilter,
    limit: usize,
}

/// A filter that is answered quickly, however long the log is.
pub struct Window {
    pub filter: AuditFilter,
    /// The time of the oldest entry that it covers, if it may leave older ones out.
    pub ends_at: Option<Timestamp>,
}

impl Audit {
    /// Narrows a filter to the newest [`AuditFilter::WINDOW`] entries of its actor and its days.
    pub async fn window(&self, _: &Admin, filter: AuditFilter) -> Result<Window> {
        self.narrow(filter).await
    }

    pub async fn own_window(&self, person: &Person, filter: AuditFilter) -> Result<Window> {
        self.narrow(own(person, &filter)).await
    }

    async fn narrow(&self, mut filter: AuditFilter) -> Result<Window> {
        let span = self.log.span(&filter.indexed(), AuditFilter::WINDOW).await?;
        let full = span.as_ref().filter(|span| span.count == AuditFilter::WINDOW);
        let ends_at = full.map(|span| span.oldest_at);
        // A clock that was wrong can put a low number among the newest, so numbers alone bound too little.
        filter.since = ends_at.or(filter.since);
        // No entry has the number 0.
        filter.numbers = Some(span.map_or(0..=0, |span| span.numbers));
        Ok(Window { filter, ends_at })
    }

    pub async fn entries(
        &self,
        _: &Admin,
        filter: &AuditFilter,
        limit: usize,
    ) -> Result<Vec<AuditRow>> {
        self.log.entries(filter, limit).await
    }

    pub async fn count(&self, _: &Admin, filter: &AuditFilter) -> Result<u64> {
        self.log.count(filter).await
    }

    /// Those of the entries that a person or their agents made.
    pub async fn own_entries(
        &self,
        person: &Person,
        filter: &AuditFilter,
        limit: usize,
    ) -> Result<Vec<AuditRow>> {
        self.log.entries(&own(person, filter), limit).await
    }

    pub async fn own_count(&self, person: &Person, filter: &AuditFilter) -> Result<u64> {
        self.log.count(&own(person, filter)).await
    }

    /// A tally for the period that begins at each of `starts`, which are in order.
    pub async fn tallies(
        &self,
        _: &Admin,
        filter: &AuditFilter,
        starts: &[Timestamp],
    ) -> Result<Vec<AuditTally>> {
        let since = filter.since.max(starts.first().copied());
        let counted =
            self.log.tallies(&AuditFilter { since, before: None, ..filter.clone() }).await?;
        let empty = |start: &Timestamp| AuditTally { start: *start, ..AuditTally::default() };
        let mut tallies: Vec<_> = starts.iter().map(empty).collect();
        for part in counted {
            if let Some(tally) = tallies.iter_mut().rfind(|tally| tally.start <= part.start) {
                tally.add(&part);
            }
        }
        Ok(tallies)
    }

    /// The groups that have calls, the busiest first.
    pub async fn usage(
        &self,
        _: &Admin,
        filter: &AuditFilter,
        group: UsageGroup,
    ) -> Result<Vec<Usage>> {
        self.log.usage(filter, group).await
    }

    /// The usage of the day that begins at each of `starts`, which are in order.
    pub async fn daily_usage(
        &self,
        _: &Admin,
        filter: &AuditFilter,
        starts: &[Timestamp],
    ) -> Result<Vec<Usage>> {
        let mut days = vec![Usage::default(); starts.len()];
        for period in self.log.usage(filter, UsageGroup::Period).await? {
            let millis = period.key.parse().unwrap_or(0);
            if let Some(day) = starts.iter().rposition(|start| start.timestamp_millis() <= millis) {
                days[day].add(&period);
            }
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

fn own(person: &Person, filter: &AuditFilter) -> AuditFilter {
    AuditFilter { actor: Some(person.user().email.to_string()), ..filter.clone() }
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
    let filter = AuditFilter { before: Some(last.number), skip: 0, ..filter };
    Ok(Some((lines, Remaining { filter, limit: limit - page.len() })))
}
