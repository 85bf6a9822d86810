//! Calls, errors and latency, summed from the audit log.

use std::collections::HashMap;

use crate::audit::AuditEntry;

/// What the rows of calls are summed by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UsageGroup {
    /// The key is the start of an [`crate::audit::AuditTally::PERIOD`], in milliseconds since 1970.
    Period,
    Tool,
    Person,
    App,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub key: String,
    pub calls: u64,
    /// Those that were refused or failed.
    pub errors: u64,
    /// Those that reached their source, and so have a duration.
    pub timed: u64,
    pub total_ms: u64,
    pub slowest_ms: u64,
}

impl Usage {
    pub fn of(key: String, entry: &AuditEntry) -> Self {
        let calls = entry.count.unwrap_or(1).into();
        let millis = entry.duration_ms.unwrap_or(0).into();
        Self {
            key,
            calls,
            errors: if entry.code.is_some() { calls } else { 0 },
            timed: entry.duration_ms.is_some().into(),
            total_ms: millis,
            slowest_ms: millis,
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.errors += other.errors;
        self.timed += other.timed;
        self.total_ms += other.total_ms;
        self.slowest_ms = self.slowest_ms.max(other.slowest_ms);
    }

    /// Adds up the parts that have the same key, and puts the busiest first.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut by_key: HashMap<String, Self> = HashMap::new();
        for part in parts {
            by_key.entry(part.key.clone()).and_modify(|sum| sum.add(&part)).or_insert(part);
        }
        let mut all = Vec::from_iter(by_key.into_values());
        all.sort_by(|one, other| other.calls.cmp(&one.calls).then_with(|| one.key.cmp(&other.key)));
        all
    }

    pub fn mean_ms(&self) -> Option<u64> {
        self.total_ms.checked_div(self.timed)
    }
}
