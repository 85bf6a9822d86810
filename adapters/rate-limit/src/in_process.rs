//! Counts that only this process sees.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use postern_application::ports::RateLimiter;
use postern_domain::limits::Tally;
use tokio::time::Instant;

/// How many windows are added to each sweep's threshold, so that a small map is not swept often.
const SWEEP_MARGIN: usize = 64;

/// A rate limiter that counts in this process's memory.
#[derive(Default)]
pub struct InProcess(Mutex<Windows>);

#[derive(Default)]
struct Windows {
    by_key: HashMap<String, Window>,
    /// The size of the map at which closed windows are next dropped.
    sweep_at_len: usize,
}

struct Window {
    closes_at: Instant,
    count: u64,
}

impl Windows {
    /// Drops the closed windows whenever the map has doubled, which bounds its size.
    fn sweep_if_due(&mut self, now: Instant) {
        if self.by_key.len() < self.sweep_at_len {
            return;
        }
        self.by_key.retain(|_, window| window.closes_at > now);
        self.sweep_at_len = 2 * self.by_key.len() + SWEEP_MARGIN;
    }
}

impl InProcess {
    fn windows(&self) -> MutexGuard<'_, Windows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl RateLimiter for InProcess {
    async fn count(&self, key: &str, window: Duration) -> Tally {
        let mut windows = self.windows();
        let now = Instant::now();
        windows.sweep_if_due(now);

        let already_closed = Window { closes_at: now, count: 0 };
        let current = windows.by_key.entry(key.into()).or_insert(already_closed);
        if current.closes_at <= now {
            *current = Window { closes_at: now + window, count: 0 };
        }
        current.count += 1;
        Tally { count: current.count, resets_in: current.closes_at - now }
    }

    async fn forget(&self, key: &str) {
        self.windows().by_key.remove(key);
    }
}
