//! Time, randomness, the environment and counting.

use std::time::Duration;

use async_trait::async_trait;
use futures::{channel::oneshot, future::BoxFuture};
use postern_domain::{
    Timestamp,
    calls::UpstreamOutcome,
    capacity::Overload,
    catalog::Name,
    limits::{RateLimit, Tally, Throttled},
    secret::Secret,
};
use uuid::Uuid;

use crate::{Fault, Result};

#[async_trait]
pub trait Clock: Send + Sync {
    /// To the millisecond, which is what stores keep.
    fn now(&self) -> Timestamp;
    async fn sleep(&self, duration: Duration);
}

pub trait Entropy: Send + Sync {
    /// Bytes that nobody can predict.
    fn bytes(&self) -> [u8; 32];
}

impl dyn Entropy {
    pub fn id<T: From<Uuid>>(&self) -> T {
        let random = self.bytes();
        let first_half = std::array::from_fn(|index| random[index]);
        uuid::Builder::from_random_bytes(first_half).into_uuid().into()
    }

    pub fn secret(&self, prefix: &str) -> Secret {
        Secret::from_random(prefix, &self.bytes())
    }
}

/// Runs work that must not stop when the request that began it does.
pub trait Background: Send + Sync {
    fn spawn(&self, work: BoxFuture<'static, ()>);

    /// Runs it on this thread, which saves waking another. A shutdown waits for the requests and not
    /// for such work, so it must have little left to do once its request has ended.
    fn spawn_here(&self, work: BoxFuture<'static, ()>);
}

impl dyn Background {
    /// Awaits `work`, which goes on if this future is dropped.
    pub(crate) async fn finish<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        self.spawn(Box::pin(async move {
            // Whoever asked may have left, which does not matter.
            let _ = sender.send(work.await);
        }));
        receiver.await.map_err(|_| Fault::message("work in the background was cut off"))
    }
}

/// The server's environment variables.
pub trait Environment: Send + Sync {
    fn var(&self, name: &str) -> Option<String>;
}

/// It cannot fail: a limiter that loses its shared store counts in the process.
#[async_trait]
pub trait RateLimiter: Send + Sync {
    /// Counts one occurrence, atomically.
    async fn count(&self, key: &str, window: Duration) -> Tally;
    async fn forget(&self, key: &str);
}

impl dyn RateLimiter {
    /// Counts one occurrence against the limit, if there is one.
    pub async fn admit(&self, limit: Option<&RateLimit>) -> Result<(), Throttled> {
        let Some(limit) = limit else { return Ok(()) };
        limit.judge(self.count(&limit.key, limit.window).await)
    }
}

/// Counts the calls to each integration, and those for which there was no room.
pub trait CallMetrics: Send + Sync {
    /// `took` is `None` for a call that failed before it was handed to its source.
    fn count(&self, integration: &Name, outcome: UpstreamOutcome, took: Option<Duration>);
    fn count_overload(&self, overload: Overload);
}

/// Distributed tracing, in the terms of W3C Trace Context. With no collector it does nothing.
pub trait Traces: Send + Sync {
    /// Makes `span` part of the trace that a request named.
    fn join(&self, span: &tracing::Span, traceparent: &str);
    /// The `traceparent` of the current span, to send upstream.
    fn current(&self) -> Option<String>;
}
