//! How much one process takes on, and how that is shared so that nobody can take all of it.

use std::collections::HashMap;

const MIB: usize = 1024 * 1024;

/// Bytes of requests and replies that may be in flight, unless the operator chooses.
pub const DEFAULT_BUFFER_MEGABYTES: usize = 256;
/// Less would leave no room for the largest reply.
pub const MIN_BUFFER_MEGABYTES: usize = 32;
/// A request or a reply up to this size is not counted, and so never waits for a large one.
pub const SMALL_BODY_BYTES: usize = 16 * 1024;
/// Likewise for an upstream's reply, which has to wait and cannot be refused.
pub const SMALL_REPLY_BYTES: usize = 256 * 1024;

/// Password forms that are carried out at once. Their hashes take turns anyway, and a burst whose
/// other work all began together would hold up the calls.
pub const SIGN_INS_AT_ONCE: usize = 4;
/// A longer queue would keep its last person waiting for more than a few seconds.
pub const MAX_QUEUED_SIGN_INS: usize = 256;

/// How far a thread that hashes a password or makes a report steps back for those that serve calls.
pub const SLOW_WORK_NICENESS: i32 = 10;

/// Each hash takes 19 MiB and a whole core, and half of the cores are left to the calls.
pub fn hashes_at_once(cores: usize) -> usize {
    (cores / 2).clamp(1, 2)
}

/// However many files may be open, each call and each session also takes memory.
const MAX_CALLS: usize = 8192;
const MAX_SESSIONS: usize = 2048;

/// Why Postern cannot serve a request just now. It passes by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Overload {
    #[error("Postern has as many connections as its limit on open files allows")]
    Files,
    #[error("Postern has as many calls under way to this integration as it has room for")]
    Calls,
    #[error("Postern has as many bytes in flight as POSTERN_BUFFER_MB allows")]
    Bytes,
    #[error("Postern is busy with other reports")]
    Reports,
    #[error("Postern is busy with other sign-ins")]
    Passwords,
    #[error("Postern's database does not answer")]
    Database,
}

impl Overload {
    pub const ALL: [Self; 6] =
        [Self::Files, Self::Calls, Self::Bytes, Self::Reports, Self::Passwords, Self::Database];
    pub const RETRY_AFTER_SECONDS: u64 = 5;

    /// Its name in the metrics.
    pub fn label(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Calls => "calls",
            Self::Bytes => "bytes",
            Self::Reports => "reports",
            Self::Passwords => "passwords",
            Self::Database => "database",
        }
    }

    pub fn message(self) -> String {
        format!("{self}. Try again in {} seconds.", Self::RETRY_AFTER_SECONDS)
    }
}

/// The most that a process has of each thing at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub open_files: usize,
    /// Clients' connections that are served.
    pub connections: usize,
    /// Further ones, which are accepted only to be told to come back later.
    pub refused_connections: usize,
    /// Calls to integrations, each of which may hold a connection.
    pub calls: usize,
    /// Users' own sessions with MCP servers, each of which may hold a stream open.
    pub sessions: usize,
    pub request_bytes: usize,
    pub reply_bytes: usize,
}

impl Bounds {
    /// The files that are left over are for the database, idle connections and child processes.
    pub fn new(open_files: usize, buffer_megabytes: usize) -> Self {
        Self {
            open_files,
            connections: open_files / 2,
            refused_connections: open_files / 16,
            calls: (open_files / 4).min(MAX_CALLS),
            sessions: (open_files / 8).min(MAX_SESSIONS),
            request_bytes: buffer_megabytes * MIB / 2,
            reply_bytes: buffer_megabytes * MIB / 2,
        }
    }
}

/// An amount that several holders draw on.
///
/// A holder gets more only while it has less than is still free. One that is stuck thus ends with
/// about half, the next with half of the rest, and there is room for those that are not.
#[derive(Debug)]
pub struct Shares {
    total: usize,
    used: usize,
    /// A holder of nothing has no entry.
    held: HashMap<String, usize>,
}

impl Shares {
    pub fn new(total: usize) -> Self {
        Self { total, used: 0, held: HashMap::new() }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    pub fn has_room(&self, holder: &str, amount: usize) -> bool {
        let free = self.total.saturating_sub(self.used);
        let held = self.held.get(holder).copied().unwrap_or(0);
        amount <= free && held < free
    }

    /// What exists already has to be counted, room or not. This says that far too much of it does.
    pub fn is_overdrawn(&self) -> bool {
        self.used / 2 > self.total
    }

    pub fn add(&mut self, holder: &str, amount: usize) {
        self.used += amount;
        match self.held.get_mut(holder) {
            Some(held) => *held += amount,
            None if amount > 0 => drop(self.held.insert(holder.into(), amount)),
            None => {}
        }
    }

    pub fn remove(&mut self, holder: &str, amount: usize) {
        let Some(held) = self.held.get_mut(holder) else { return };
        let amount = amount.min(*held);
        self.used -= amount;
        *held -= amount;
        if *held == 0 {
            self.held.remove(holder);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{limits::UPSTREAM_REPLY_BYTES, testing::seeded};

    #[test]
    fn hashes_leave_half_of_the_cores_free() {
        for (cores, hashes) in [(1, 1), (2, 1), (3, 1), (4, 2), (64, 2)] {
            assert_eq!(hashes_at_once(cores), hashes, "{cores} cores");
        }
    }

    #[test]
    fn each_holder_that_is_stuck_takes_half_of_what_is_left() {
        let mut shares = Shares::new(64);
        for (holder, expected) in [("a", 32), ("b", 16), ("c", 8), ("a", 0)] {
            let mut taken = 0;
            while shares.has_room(holder, 1) {
                shares.add(holder, 1);
                taken += 1;
            }
            assert_eq!(taken, expected, "{holder}");
        }
        assert!(shares.has_room("d", 8));
        assert!(!shares.has_room("d", 9));
    }

    #[test]
    fn it_is_overdrawn_past_twice_its_total() {
        for (used, expected) in [(10, false), (20, false), (22, true)] {
            let mut shares = Shares::new(10);
            shares.add("a", used);
            assert_eq!(shares.is_overdrawn(), expected, "{used}");
        }
    }

    #[test]
    fn the_bounds_leave_files_over_and_room_for_the_largest_reply() {
        for open_files in [256, 1024, 4096, 65_536] {
            let bounds = Bounds::new(open_files, MIN_BUFFER_MEGABYTES);
            let planned =
                bounds.connections + bounds.refused_connections + bounds.calls + bounds.sessions;
            assert!(planned < open_files);
            assert!(Shares::new(bounds.reply_bytes).has_room("a", UPSTREAM_REPLY_BYTES));
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn what_is_taken_with_room_stays_within_the_total_and_all_comes_back(
            steps in prop::collection::vec(("[abc]", 0..40usize, any::<bool>()), 0..60),
        ) {
            let mut shares = Shares::new(100);
            let mut taken = Vec::new();
            for (holder, amount, gives_back) in steps {
                if shares.has_room(&holder, amount) {
                    shares.add(&holder, amount);
                    taken.push((holder, amount));
                }
                if gives_back && let Some((holder, amount)) = taken.pop() {
                    shares.remove(&holder, amount);
                }
                prop_assert_eq!(shares.used(), taken.iter().map(|(_, amount)| amount).sum::<usize>());
                prop_assert!(shares.used() <= 100);
            }
            for (holder, amount) in taken {
                shares.remove(&holder, amount);
            }
            prop_assert!(shares.held.is_empty());
        }
    }
}
