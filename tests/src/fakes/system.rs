//! A clock that tests move, predictable randomness, and stand-ins for what is outside.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::Duration,
};

use async_trait::async_trait;
use chrono::TimeDelta;
use futures::future::BoxFuture;
use postern_application::{
    Result,
    ports::{
        Background, CallMetrics, Clock, Entropy, Environment, Job, Passwords, RunEngine,
        StepRunner, Traces, Web,
    },
};
use postern_domain::{
    Timestamp,
    address::Allowance,
    calls::UpstreamError,
    calls::UpstreamOutcome,
    capacity::Overload,
    catalog::Name,
    id::RunId,
    runs::Report,
    secret::Secret,
    web::{WebReply, WebRequest},
};

use crate::sample;

/// A clock that moves when a test advances it, and when anything sleeps.
#[derive(Default)]
pub struct FakeClock {
    milliseconds: AtomicI64,
}

impl FakeClock {
    pub fn advance(&self, seconds: i64) {
        self.milliseconds.fetch_add(1000 * seconds, Ordering::SeqCst);
    }
}

#[async_trait]
impl Clock for FakeClock {
    fn now(&self) -> Timestamp {
        sample::at(0) + TimeDelta::milliseconds(self.milliseconds.load(Ordering::SeqCst))
    }

    async fn sleep(&self, duration: Duration) {
        self.milliseconds.fetch_add(duration.as_millis().try_into().unwrap(), Ordering::SeqCst);
        tokio::task::yield_now().await;
    }
}

pub struct FakeSystem;

impl CallMetrics for FakeSystem {
    fn count(&self, _: &Name, _: UpstreamOutcome, _: Option<Duration>) {}
    fn count_overload(&self, _: Overload) {}
}

impl Traces for FakeSystem {
    fn join(&self, _: &tracing::Span, _: &str) {}

    fn current(&self) -> Option<String> {
        None
    }
}

impl Entropy for FakeSystem {
    fn bytes(&self) -> [u8; 32] {
        sample::digest().0.as_bytes()[..32].try_into().unwrap()
    }
}

impl Environment for FakeSystem {
    fn var(&self, _: &str) -> Option<String> {
        None
    }
}

impl Background for FakeSystem {
    fn spawn(&self, work: BoxFuture<'static, ()>) {
        tokio::spawn(work);
    }

    fn spawn_here(&self, work: BoxFuture<'static, ()>) {
        tokio::spawn(work);
    }
}

/// Tests call the worker themselves.
#[async_trait]
impl RunEngine for FakeSystem {
    async fn notify(&self, _: RunId) {}
}

#[async_trait]
impl Passwords for FakeSystem {
    async fn hash(&self, password: &Secret) -> Result<String> {
        Ok(password.digest().0)
    }

    async fn verify(&self, password: &Secret, hash: Option<&str>) -> Result<bool> {
        Ok(hash == Some(&password.digest().0))
    }
}

mockall::mock! {
    pub Internet {}

    #[async_trait]
    impl Web for Internet {
        async fn send(&self, request: WebRequest, timeout: Duration)
            -> Result<WebReply, UpstreamError>;
        async fn fetch_document(&self, url: url::Url, allowed: &[Allowance]) -> Result<WebReply, String>;
    }
}

mockall::mock! {
    pub Runner {}

    #[async_trait]
    impl StepRunner for Runner {
        async fn perform(&self, job: Job) -> Report;
    }
}
