//! The audit log, and how far each webhook has got through it.

use async_trait::async_trait;
use postern_domain::{
    audit::{AuditEntry, AuditFilter, AuditRow, AuditSpan, AuditTally},
    usage::{Usage, UsageGroup},
    webhooks::Cursor,
};

use crate::Result;

#[async_trait]
pub trait AuditLog: Send + Sync {
    /// Stores all of the entries or none, and gives their numbers in the same order.
    async fn append(&self, entries: &[&AuditEntry]) -> Result<Vec<i64>>;

    /// Replaces the entries that were stored under these numbers, each of which comes once.
    async fn complete(&self, rows: &[AuditRow]) -> Result<()>;

    /// The rows that match, newest first.
    async fn entries(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<AuditRow>>;

    async fn count(&self, filter: &AuditFilter) -> Result<u64>;

    /// The span of the newest `limit` rows that match, if any do.
    async fn span(&self, filter: &AuditFilter, limit: u64) -> Result<Option<AuditSpan>>;

    /// Each [`AuditTally::PERIOD`] that has entries, oldest first.
    async fn tallies(&self, filter: &AuditFilter) -> Result<Vec<AuditTally>>;

    /// Sums the rows that match and name an integration, the group with the most calls first.
    async fn usage(&self, filter: &AuditFilter, group: UsageGroup) -> Result<Vec<Usage>>;

    /// The rows above `number`, oldest first, and only those of `actions` unless it is empty. No row
    /// can still appear among them, so a reader who goes on from the last one misses none.
    async fn rows_after(
        &self,
        number: i64,
        actions: &[&str],
        limit: usize,
    ) -> Result<Vec<AuditRow>>;

    /// Those of these rows that still exist, oldest first.
    async fn numbered(&self, numbers: &[i64]) -> Result<Vec<AuditRow>>;
}

#[async_trait]
pub trait WebhookStore: Send + Sync {
    async fn cursor(&self, webhook: &str) -> Result<Option<Cursor>>;

    /// Stores it only if its revision follows the stored one, and tells whether it did.
    async fn put_cursor(&self, webhook: &str, cursor: &Cursor) -> Result<bool>;
}
