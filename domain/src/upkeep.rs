//! How long expired records are kept before they are deleted.

use chrono::TimeDelta;

use crate::{Timestamp, calls::idempotency, settings::Settings};

const EXPIRED_CODE_DAYS: u32 = 1;
const EXPIRED_API_KEY_DAYS: u32 = 30;
const UNUSED_CLIENT_DAYS: u32 = 7;
/// By then a call has ended, and its audit entry has been completed.
const ENTRY_SETTLES_IN: TimeDelta = TimeDelta::hours(1);

/// The cutoffs of one clean-up. A record is deleted if it is older than the cutoff of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sweep {
    /// Sessions, password links, refresh tokens, quotas' periods, approvals' arguments and the stash,
    /// by their expiry.
    pub tokens: Timestamp,
    /// Codes, device codes, connect links and approvals by their expiry, and grants with no refresh
    /// token by their start. The delay lets a late use be answered as late rather than unknown, and
    /// outlasts any access token. Leavers' tokens that could not be revoked, and spent
    /// assertions, go by it too.
    pub codes: Timestamp,
    /// Results kept under an idempotency key, by the call's start.
    pub keyed_calls: Timestamp,
    /// API keys and tokens, by their expiry. The delay lets their owner see why one stopped working.
    pub api_keys: Timestamp,
    /// Clients that never signed in, unless an admin has disabled them.
    pub clients: Timestamp,
    /// Audit entries, or `None` if all are kept.
    pub audit: Option<Timestamp>,
    /// The audit entries of reads, or `None` if they are kept as long as the others.
    pub reads: Option<Timestamp>,
    /// Audit entries older than this no longer change, so a store may keep their sums.
    pub settled: Timestamp,
}

impl Sweep {
    /// The cutoffs of a clean-up that runs at `now`.
    pub fn at(now: Timestamp, settings: &Settings) -> Self {
        let cutoff = |days| (days > 0).then(|| days_before(now, days));
        Self {
            tokens: now,
            codes: days_before(now, EXPIRED_CODE_DAYS),
            keyed_calls: now - idempotency::KEPT_FOR,
            api_keys: days_before(now, EXPIRED_API_KEY_DAYS),
            clients: days_before(now, UNUSED_CLIENT_DAYS),
            audit: cutoff(settings.audit_retention_days),
            reads: cutoff(settings.read_retention_days),
            settled: now - ENTRY_SETTLES_IN,
        }
    }

    /// The cutoff that the audit entry of a read meets first, or that of any other entry.
    pub fn audit_cutoff(&self, is_read: bool) -> Option<Timestamp> {
        if is_read { self.audit.max(self.reads) } else { self.audit }
    }
}

/// A time too early to represent becomes the Unix epoch, which no record is older than.
fn days_before(now: Timestamp, days: u32) -> Timestamp {
    now.checked_sub_signed(TimeDelta::days(days.into())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn the_audit_log_is_kept_as_long_as_the_setting_says() {
        for (audit_retention_days, expected) in
            [(0, None), (2, Some(at(-2 * 86_400))), (u32::MAX, Some(Timestamp::default()))]
        {
            let settings = Settings { audit_retention_days, ..Settings::default() };
            assert_eq!(Sweep::at(at(0), &settings).audit, expected);
        }
    }
}
