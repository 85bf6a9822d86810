use std::collections::BTreeMap;

use async_trait::async_trait;
use chrono::DurationRound;
use postern_application::{
    Result,
    ports::{AuditLog, WebhookStore},
};
use postern_domain::{
    audit::{AuditEntry, AuditFilter, AuditRow, AuditSpan, AuditTally, Outcome},
    text::contains,
    usage::{Usage, UsageGroup},
    webhooks::Cursor,
};

use super::MemoryStore;

#[async_trait]
impl AuditLog for MemoryStore {
    async fn append(&self, entries: &[&AuditEntry]) -> Result<Vec<i64>> {
        let log = &mut self.audit_state()?.audit;
        let mut numbers = Vec::new();
        for entry in entries {
            let number = log.last().map_or(1, |row| row.number + 1);
            log.push(AuditRow { number, entry: AuditEntry::clone(entry) });
            numbers.push(number);
        }
        Ok(numbers)
    }

    async fn complete(&self, rows: &[AuditRow]) -> Result<()> {
        let log = &mut self.audit_state()?.audit;
        for row in rows {
            match log.binary_search_by_key(&row.number, |stored| stored.number) {
                Ok(place) => log[place] = row.clone(),
                Err(place) => log.insert(place, row.clone()),
            }
        }
        Ok(())
    }

    async fn entries(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<AuditRow>> {
        let newest_first = self.matching(filter)?.into_iter().rev();
        Ok(newest_first.skip(filter.skip as usize).take(limit).collect())
    }

    async fn count(&self, filter: &AuditFilter) -> Result<u64> {
        Ok(self.matching(filter)?.len() as u64)
    }

    async fn span(&self, filter: &AuditFilter, limit: u64) -> Result<Option<AuditSpan>> {
        let newest = self.entries(filter, limit as usize).await?;
        Ok(newest.iter().map(|row| row.entry.at).min().map(|oldest_at| AuditSpan {
            numbers: newest[newest.len() - 1].number..=newest[0].number,
            oldest_at,
            count: newest.len() as u64,
        }))
    }

    async fn tallies(&self, filter: &AuditFilter) -> Result<Vec<AuditTally>> {
        let mut tallies = BTreeMap::new();
        for AuditRow { entry, .. } in self.matching(filter)? {
            let start = entry.at.duration_trunc(AuditTally::PERIOD).unwrap();
            let tally = tallies.entry(start).or_insert(AuditTally { start, ..Default::default() });
            match entry.outcome() {
                Outcome::Done => tally.done += 1,
                Outcome::Refused => tally.refused += 1,
                Outcome::Failed => tally.failed += 1,
            }
        }
        Ok(tallies.into_values().collect())
    }

    async fn usage(&self, filter: &AuditFilter, group: UsageGroup) -> Result<Vec<Usage>> {
        let mut calls = Vec::new();
        let rows = self.matching(filter)?;
        for AuditRow { entry, .. } in rows.iter().filter(|row| row.entry.integration.is_some()) {
            let period = entry.at.duration_trunc(AuditTally::PERIOD).unwrap();
            let key = match group {
                UsageGroup::Period => period.timestamp_millis().to_string(),
                UsageGroup::Tool => entry.action.clone(),
                UsageGroup::Person => entry.actor.clone(),
                UsageGroup::App => entry.app().unwrap_or_default().into(),
            };
            calls.push(Usage::of(key, entry));
        }
        Ok(Usage::merge(calls))
    }

    async fn rows_after(
        &self,
        number: i64,
        actions: &[&str],
        limit: usize,
    ) -> Result<Vec<AuditRow>> {
        let is_wanted = |row: &&AuditRow| {
            row.number > number
                && (actions.is_empty() || actions.contains(&row.entry.action.as_str()))
        };
        Ok(self.state()?.audit.iter().filter(is_wanted).take(limit).cloned().collect())
    }

    async fn numbered(&self, numbers: &[i64]) -> Result<Vec<AuditRow>> {
        Ok(self
            .state()?
            .audit
            .iter()
            .filter(|row| numbers.contains(&row.number))
            .cloned()
            .collect())
    }
}

#[async_trait]
impl WebhookStore for MemoryStore {
    async fn cursor(&self, webhook: &str) -> Result<Option<Cursor>> {
        Ok(self.state()?.cursors.get(webhook).cloned())
    }

    async fn put_cursor(&self, webhook: &str, cursor: &Cursor) -> Result<bool> {
        let cursors = &mut self.state()?.cursors;
        let follows =
            cursor.revision == cursors.get(webhook).map_or(0, |stored| stored.revision) + 1;
        if follows {
            cursors.insert(webhook.into(), cursor.clone());
        }
        Ok(follows)
    }
}

impl MemoryStore {
    fn matching(&self, filter: &AuditFilter) -> Result<Vec<AuditRow>> {
        let searched = [&["actor", "action"][..], &AuditFilter::SEARCHED].concat();
        let is_wanted = |AuditRow { number, entry }: &AuditRow| {
            filter.actor.as_ref().is_none_or(|actor| *actor == entry.actor)
                && filter.action.as_ref().is_none_or(|action| *action == entry.action)
                && filter.part_of_action.as_ref().is_none_or(|part| contains(&entry.action, part))
                && filter.text.as_ref().is_none_or(|text| mentions(entry, &searched, text))
                && filter.app.as_ref().is_none_or(|app| mentions(entry, &AuditFilter::APP, app))
                && (filter.integration.is_none() || filter.integration == entry.integration)
                && filter.read.is_none_or(|read| read == entry.read)
                && (filter.outcomes.is_empty() || filter.outcomes.contains(&entry.outcome()))
                && filter.since.is_none_or(|since| since <= entry.at)
                && filter.until.is_none_or(|until| entry.at < until)
                && filter.numbers.as_ref().is_none_or(|numbers| numbers.contains(number))
                && filter.before.is_none_or(|before| *number < before)
        };
        Ok(self.state()?.audit.iter().filter(|row| is_wanted(row)).cloned().collect())
    }
}

fn mentions(entry: &AuditEntry, names: &[&str], text: &str) -> bool {
    let members = serde_json::json!(entry);
    names.iter().filter_map(|name| members.get(name)).any(|member| match member.as_str() {
        Some(words) => contains(words, text),
        None => !member.is_null() && contains(&member.to_string(), text),
    })
}
