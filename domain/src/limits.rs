//! Size limits and rate limits.

use std::{fmt, net::IpAddr, time::Duration};

use crate::{access::Email, id::UserId, settings::Settings};

const MIB: usize = 1024 * 1024;

/// The size of the largest request body that Postern reads.
pub const REQUEST_BODY_BYTES: usize = 4 * MIB;
/// The same, where the sender has shown no credential.
pub const ANONYMOUS_BODY_BYTES: usize = 64 * 1024;
/// The size of the largest reply that Postern reads from an upstream.
pub const UPSTREAM_REPLY_BYTES: usize = 16 * MIB;

/// The longest that a call waits without sending anything, since clients give up on a reply that
/// is silent for a minute.
pub const SILENT_SECONDS: u32 = 50;

const MINUTE: Duration = Duration::from_secs(60);
/// The window in which guesses of a password or of a device's user code are counted.
const GUESSING_WINDOW: Duration = Duration::from_secs(5 * 60);

const MAX_CONNECT_LINKS: u32 = 30;
const MAX_PASSWORD_ATTEMPTS_PER_ADDRESS: u32 = 10;
const MAX_PASSWORD_ATTEMPTS_PER_EMAIL: u32 = 50;
const MAX_DEVICE_GUESSES: u32 = 10;

/// The bits of an IPv6 address that name its /64 network.
const IPV6_NETWORK_MASK: u128 = u128::MAX << 64;

/// How often one thing may happen in a window that opens with its first occurrence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RateLimit {
    /// Names the counter. Occurrences with the same key are counted together.
    pub key: String,
    pub max: u32,
    pub window: Duration,
}

/// What a limiter has counted in the open window, this occurrence included.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub count: u64,
    pub resets_in: Duration,
}

/// The refusal of something that went over its rate limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Throttled {
    pub retry_after_seconds: u64,
    /// Whether the limit is 0, so that waiting is of no use.
    pub is_stopped: bool,
}

impl fmt::Display for Throttled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_stopped {
            return f.write_str(
                "Too many requests. An admin has set the limit on these to 0, so do not try again.",
            );
        }
        write!(f, "Too many requests. Try again in {} seconds.", self.retry_after_seconds)
    }
}

impl RateLimit {
    /// Limits all HTTP requests from one address. `None` if the settings turn the limit off.
    pub fn requests(settings: &Settings, address: IpAddr) -> Option<Self> {
        Self::per_address("requests", settings.requests_per_minute, address)
    }

    /// Limits client registrations from one address. `None` if the settings turn the limit off.
    pub fn registrations(settings: &Settings, address: IpAddr) -> Option<Self> {
        Self::per_address("registrations", settings.registrations_per_minute, address)
    }

    /// Limits the launches and cancellations of runs by one user's agents.
    pub fn run_writes(settings: &Settings, user: UserId) -> Self {
        Self {
            key: format!("run-writes:{user}"),
            max: settings.run_writes_per_minute,
            window: MINUTE,
        }
    }

    /// Limits one user's calls of integrations' write tools.
    pub fn tool_writes(settings: &Settings, user: UserId) -> Self {
        Self {
            key: format!("tool-writes:{user}"),
            max: settings.tool_writes_per_minute,
            window: MINUTE,
        }
    }

    /// Limits the links that one user asks for to connect an upstream account.
    pub fn connect_links(user: UserId) -> Self {
        Self { key: format!("connect:{user}"), max: MAX_CONNECT_LINKS, window: MINUTE }
    }

    /// Limits the attempts to sign in as `email`. The tight limit is per address, so that one
    /// stranger cannot lock a person out. The loose one bounds guessing from many addresses.
    pub fn password_attempts(email: &Email, address: IpAddr) -> [Self; 2] {
        let from_this_address = Self {
            key: format!("password:{email}:{}", network(address)),
            max: MAX_PASSWORD_ATTEMPTS_PER_ADDRESS,
            window: GUESSING_WINDOW,
        };
        let from_anywhere = Self {
            key: format!("password:{email}"),
            max: MAX_PASSWORD_ATTEMPTS_PER_EMAIL,
            window: GUESSING_WINDOW,
        };
        [from_this_address, from_anywhere]
    }

    /// Limits the guesses at a current password by someone who has got hold of a session.
    pub fn password_changes(user: UserId) -> Self {
        let max = MAX_PASSWORD_ATTEMPTS_PER_ADDRESS;
        Self { key: format!("password-change:{user}"), max, window: GUESSING_WINDOW }
    }

    /// Limits anonymous requests that store a row or make Postern fetch a document, at the same
    /// rate as registrations.
    pub fn introductions(settings: &Settings, address: IpAddr) -> Option<Self> {
        Self::per_address("introductions", settings.registrations_per_minute, address)
    }

    /// Limits the user codes of the device flow that one user may try.
    pub fn device_guesses(user: UserId) -> Self {
        Self { key: format!("device:{user}"), max: MAX_DEVICE_GUESSES, window: GUESSING_WINDOW }
    }

    fn per_address(kind: &str, max: u32, address: IpAddr) -> Option<Self> {
        if max == 0 {
            return None;
        }
        Some(Self { key: format!("{kind}:{}", network(address)), max, window: MINUTE })
    }

    /// Refuses the occurrence that `tally` has just counted, if it is over this limit.
    pub fn judge(&self, tally: Tally) -> Result<(), Throttled> {
        if tally.count <= u64::from(self.max) {
            return Ok(());
        }
        let seconds = tally.resets_in.as_secs_f64().ceil() as u64;
        Err(Throttled { retry_after_seconds: seconds.max(1), is_stopped: self.max == 0 })
    }
}

/// The address under which a client is counted. One IPv6 subscriber holds a whole /64, so that
/// counts as one address.
pub fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) => IpAddr::V6((v6.to_bits() & IPV6_NETWORK_MASK).into()),
        v4 => v4,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_says_whether_waiting_helps() {
        for (max, words) in [(1, "Try again in 60 seconds."), (0, "to 0, so do not try again.")] {
            let limit = RateLimit { key: String::new(), max, window: MINUTE };
            let refusal = limit.judge(Tally { count: 2, resets_in: MINUTE }).unwrap_err();
            assert!(refusal.to_string().ends_with(words), "{refusal}");
        }
    }

    #[test]
    fn the_limit_itself_passes_and_zero_means_none() {
        let address = "127.0.0.1".parse().unwrap();
        let limit = RateLimit::registrations(&Settings::default(), address).unwrap();
        let judge = |count| limit.judge(Tally { count, resets_in: Duration::from_millis(1500) });
        assert_eq!(judge(30), Ok(()));
        assert_eq!(judge(31), Err(Throttled { retry_after_seconds: 2, is_stopped: false }));
        let none = Settings { requests_per_minute: 0, ..Settings::default() };
        assert_eq!(RateLimit::requests(&none, address), None);
    }

    #[test]
    fn addresses_of_one_subscriber_count_together() {
        for (a, b, together) in [
            ("2001:db8::1", "2001:db8::2", true),
            ("2001:db8::1", "2001:db8:0:1::1", false),
            ("::ffff:192.0.2.1", "192.0.2.1", true),
            ("192.0.2.1", "192.0.2.2", false),
        ] {
            assert_eq!(network(a.parse().unwrap()) == network(b.parse().unwrap()), together);
        }
    }
}
