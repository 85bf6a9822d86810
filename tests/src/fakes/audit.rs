use std::collections::BTreeMap;

use async_trait::async_trait;
use postern_application::{Result, ports::AuditLog};
use postern_domain::audit::{AuditDay, AuditEntry, AuditFilter, AuditRow};

use super::MemoryStore;

#[async_trait]
impl AuditLog for MemoryStore {
    async fn append(&self, entries: &[AuditEntry]) -> Result<Vec<i64>> {
        let log = &mut self.audit_state()?.audit;
        let mut numbers = Vec::new();
        for entry in entries {
            let number = log.last().map_or(1, |row| row.number + 1);
            log.push(AuditRow { number, entry: entry.clone() });
            numbers.push(number);
        }
        Ok(numbers)
    }

    async fn complete(&self, rows: &[AuditRow]) -> Result<()> {
        for stored in &mut self.audit_state()?.audit {
            if let Some(row) = rows.iter().find(|row| row.number == stored.number) {
                *stored = row.clone();
            }
        }
        Ok(())
    }

    async fn days(&self, filter: &AuditFilter) -> Result<Vec<AuditDay>> {
        let mut days = BTreeMap::new();
        for AuditRow { entry, .. } in self.entries(filter, usize::MAX).await? {
            let start = entry.at.date_naive().and_time(chrono::NaiveTime::MIN).and_utc();
            let day = days.entry(start).or_insert(AuditDay { start, entries: 0, refused: 0 });
            day.entries += 1;
            day.refused += u64::from(entry.code.is_some());
        }
        Ok(days.into_values().collect())
    }

    async fn entries(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<AuditRow>> {
        let rows = self.state()?.audit.clone();
        let is_wanted = |AuditRow { number, entry }: &AuditRow| {
            filter.actor.as_ref().is_none_or(|actor| *actor == entry.actor)
                && filter.action.as_ref().is_none_or(|action| *action == entry.action)
                && filter.refused.is_none_or(|refused| refused == entry.code.is_some())
                && filter.since.is_none_or(|since| since <= entry.at)
                && filter.before.is_none_or(|before| *number < before)
        };
        Ok(rows.into_iter().rev().filter(is_wanted).take(limit).collect())
    }
}
