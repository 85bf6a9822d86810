use std::collections::BTreeMap;

use async_trait::async_trait;
use postern_application::{Result, ports::AuditLog};
use postern_domain::audit::{AuditDay, AuditEntry, AuditFilter};

use super::MemoryStore;

#[async_trait]
impl AuditLog for MemoryStore {
    async fn append(&self, entry: &AuditEntry) -> Result<()> {
        let log = &mut self.audit_state()?.audit;
        log.push((log.last().map_or(1, |(number, _)| number + 1), entry.clone()));
        Ok(())
    }

    async fn days(&self, filter: &AuditFilter) -> Result<Vec<AuditDay>> {
        let mut days = BTreeMap::new();
        for (_, entry) in self.entries(filter, usize::MAX).await? {
            let start = entry.at.date_naive().and_time(chrono::NaiveTime::MIN).and_utc();
            let day = days.entry(start).or_insert(AuditDay { start, entries: 0, refused: 0 });
            (day.entries, day.refused) =
                (day.entries + 1, day.refused + u64::from(entry.code.is_some()));
        }
        Ok(days.into_values().collect())
    }

    async fn entries(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<(i64, AuditEntry)>> {
        let numbered = self.state()?.audit.clone();
        let wanted = |(number, entry): &(i64, AuditEntry)| {
            filter.actor.as_ref().is_none_or(|actor| *actor == entry.actor)
                && filter.action.as_ref().is_none_or(|action| *action == entry.action)
                && filter.refused.is_none_or(|refused| refused == entry.code.is_some())
                && filter.since.is_none_or(|since| since <= entry.at)
                && filter.before.is_none_or(|before| *number < before)
        };
        Ok(numbered.into_iter().rev().filter(wanted).take(limit).collect())
    }
}
