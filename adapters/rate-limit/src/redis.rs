//! Counts that every replica shares.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use deadpool_redis::{
    Config, Connection, Pool, Runtime,
    redis::{self, Cmd, FromRedisValue, aio::MultiplexedConnection},
};
use postern_application::{Fault, Result, ports::RateLimiter};
use postern_domain::limits::Tally;
use tokio::time::{sleep, timeout};

use crate::InProcess;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(1);
const PROBE_PAUSE: Duration = Duration::from_millis(500);

/// Counts one occurrence atomically, and starts the window if it is the first. The reply is the
/// count, and the milliseconds that are left of the window.
const COUNT_SCRIPT: &str = "local count = redis.call('INCR', KEYS[1]) \
    if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end \
    return {count, redis.call('PTTL', KEYS[1])}";

/// A rate limiter that counts in Redis, and in this process while Redis is down.
pub struct Redis {
    link: Arc<Link>,
    fallback: InProcess,
}

struct Link {
    pool: Pool,
    /// All commands share it. The pool would ping before each one.
    connection: Mutex<Option<MultiplexedConnection>>,
    /// While it is set, only a probe in the background waits for Redis.
    is_down: AtomicBool,
}

impl Redis {
    /// Makes a limiter for the Redis at `url`, which it connects to at first use.
    pub fn new(url: &str) -> Result<Self> {
        let pool = Config::from_url(url)
            .create_pool(Some(Runtime::Tokio1))
            .map_err(|_| Fault::message("expected a URL such as redis://host:6379"))?;
        let link = Link { pool, connection: Mutex::default(), is_down: AtomicBool::new(false) };
        Ok(Self { link: Arc::new(link), fallback: InProcess::default() })
    }

    /// Whether Redis answers a `PING`.
    pub async fn answers(&self) -> bool {
        self.link.query::<String>(&redis::cmd("PING")).await.is_ok()
    }

    /// Returns the reply to `command`, or `None` if Redis is down.
    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        if self.link.is_down.load(Ordering::Relaxed) {
            return None;
        }
        let outcome = self.link.query(command).await;
        if let Err(cause) = &outcome
            && !self.link.is_down.swap(true, Ordering::Relaxed)
        {
            tracing::warn!(cause, "Redis is down: limits are counted in this process");
            tokio::spawn(self.link.clone().probe_until_back());
        }
        outcome.ok()
    }
}

impl Link {
    async fn probe_until_back(self: Arc<Self>) {
        // A Redis that is full or read-only answers a ping, so the probe counts as a call would.
        let probe = count_command("probe", COMMAND_TIMEOUT);
        while self.query::<(u64, i64)>(&probe).await.is_err() {
            sleep(PROBE_PAUSE).await;
        }
        self.is_down.store(false, Ordering::Relaxed);
        tracing::info!("Redis is back: limits are shared again");
    }

    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, String> {
        let timed = timeout(COMMAND_TIMEOUT, self.send(command)).await;
        let outcome = timed.unwrap_or_else(|elapsed| Err(elapsed.to_string()));
        if outcome.is_err() {
            *self.connection() = None;
        }
        outcome
    }

    async fn send<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, String> {
        let shared = self.connection().clone();
        if let Some(mut connection) = shared {
            match command.query_async(&mut connection).await {
                // Redis may have closed the connection because it was idle.
                Err(error) if error.is_connection_dropped() => {}
                outcome => return outcome.map_err(|error| error.to_string()),
            }
        }
        let pooled = self.pool.get().await.map_err(|error| error.to_string())?;
        let mut connection = Connection::take(pooled);
        *self.connection() = Some(connection.clone());
        command.query_async(&mut connection).await.map_err(|error| error.to_string())
    }

    fn connection(&self) -> MutexGuard<'_, Option<MultiplexedConnection>> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl RateLimiter for Redis {
    async fn count(&self, key: &str, window: Duration) -> Tally {
        let command = count_command(key, window);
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

fn count_command(key: &str, window: Duration) -> Cmd {
    let number_of_keys = 1;
    let window_millis = window.as_millis().to_string();
    let mut command = redis::cmd("EVAL");
    command.arg(COUNT_SCRIPT).arg(number_of_keys).arg(redis_key(key)).arg(window_millis);
    command
}

fn redis_key(key: &str) -> String {
    format!("postern:limit:{key}")
}
