//! Counts that every replica shares.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use deadpool_redis::{
    Config, Connection, Pool, Runtime,
    redis::{self, Cmd, FromRedisValue},
};
use postern_application::{Fault, Result, ports::RateLimiter};
use postern_domain::limits::Tally;
use tokio::time::{Instant, timeout};

use crate::InProcess;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(1);
/// After a failure Redis is left alone this long, so that calls do not each wait for it.
const RETRY_AFTER: Duration = Duration::from_secs(2);

/// Counts one occurrence atomically, and starts the window if it is the first. The reply is the
/// count, and the milliseconds that are left of the window.
const COUNT_SCRIPT: &str = "local count = redis.call('INCR', KEYS[1]) \
    if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end \
    return {count, redis.call('PTTL', KEYS[1])}";

/// A rate limiter that counts in Redis, and in this process while Redis is down.
pub struct Redis {
    pool: Pool,
    /// When the latest command failed, or `None` if it succeeded.
    failed_at: Mutex<Option<Instant>>,
    fallback: InProcess,
}

impl Redis {
    /// Makes a limiter for the Redis at `url`, which it connects to at first use.
    pub fn new(url: &str) -> Result<Self> {
        let pool = Config::from_url(url)
            .create_pool(Some(Runtime::Tokio1))
            .map_err(|_| Fault::message("expected a URL such as redis://host:6379"))?;
        Ok(Self { pool, failed_at: Mutex::default(), fallback: InProcess::default() })
    }

    /// Whether Redis answers a `PING`.
    pub async fn answers(&self) -> bool {
        self.query::<String>(&redis::cmd("PING")).await.is_some()
    }

    /// Returns the reply to `command`, or `None` if Redis is down or was a moment ago.
    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        if self.failed_recently() {
            return None;
        }
        let outcome = match timeout(COMMAND_TIMEOUT, self.send::<T>(command)).await {
            Ok(outcome) => outcome,
            Err(elapsed) => Err(elapsed.to_string()),
        };
        match outcome {
            Ok(reply) => {
                self.record_success();
                Some(reply)
            }
            Err(cause) => {
                self.record_failure(&cause);
                None
            }
        }
    }

    async fn send<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, String> {
        let mut connection: Connection =
            self.pool.get().await.map_err(|error| error.to_string())?;
        command.query_async(&mut connection).await.map_err(|error| error.to_string())
    }

    fn failed_recently(&self) -> bool {
        self.failed_at().is_some_and(|failed_at| failed_at.elapsed() < RETRY_AFTER)
    }

    fn record_success(&self) {
        let was_down = self.failed_at().take().is_some();
        if was_down {
            tracing::info!("Redis is back: limits are shared again");
        }
    }

    fn record_failure(&self, cause: &str) {
        let was_down = self.failed_at().replace(Instant::now()).is_some();
        if !was_down {
            tracing::warn!(cause, "Redis is down: limits are counted in this process");
        }
    }

    fn failed_at(&self) -> MutexGuard<'_, Option<Instant>> {
        self.failed_at.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl RateLimiter for Redis {
    async fn count(&self, key: &str, window: Duration) -> Tally {
        let number_of_keys = 1;
        let window_millis = window.as_millis().to_string();
        let mut command = redis::cmd("EVAL");
        command.arg(COUNT_SCRIPT).arg(number_of_keys).arg(redis_key(key)).arg(window_millis);

        let Some((count, millis_left)) = self.query::<(u64, i64)>(&command).await else {
            return self.fallback.count(key, window).await;
        };
        // `PTTL` gives a negative number for a key that is missing or never expires.
        let millis_left = u64::try_from(millis_left).unwrap_or(0);
        Tally { count, resets_in: Duration::from_millis(millis_left) }
    }

    async fn forget(&self, key: &str) {
        let mut command = redis::cmd("DEL");
        command.arg(redis_key(key));
        self.query::<()>(&command).await;
        self.fallback.forget(key).await;
    }
}

fn redis_key(key: &str) -> String {
    format!("postern:limit:{key}")
}
