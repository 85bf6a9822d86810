//! A clock that tests move, predictable randomness, and stand-ins for what is outside.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures::future::BoxFuture;
use postern_application::{
    Result,
    ports::{
        Background, Browsers, Clock, Entropy, Environment, Job, Passwords, RunEngine, StepRunner,
        UpstreamCredential, UpstreamError, Upstreams, Web,
    },
};
use postern_domain::{
    JsonObject, Timestamp,
    address::Allowance,
    catalog::{BrowserLimits, Target},
    id::{RunId, UserId},
    runs::Report,
    secret::Secret,
    tools::{Listing, UpstreamReply, browser::BrowserCall},
    web::{WebReply, WebRequest},
};

use crate::sample;

#[derive(Default)]
pub struct FakeClock(AtomicI64);

impl FakeClock {
    pub fn advance(&self, seconds: i64) {
        self.0.fetch_add(seconds, Ordering::SeqCst);
    }
}

#[async_trait]
impl Clock for FakeClock {
    fn now(&self) -> Timestamp {
        sample::at(self.0.load(Ordering::SeqCst))
    }

    async fn sleep(&self, duration: Duration) {
        self.advance(duration.as_secs().try_into().unwrap());
        tokio::task::yield_now().await;
    }
}

pub struct FakeSystem;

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
    pub Outside {}

    #[async_trait]
    impl Upstreams for Outside {
        fn serve(&self, targets: Vec<Arc<Target>>);
        async fn listing_at_hand(&self, integration: &str, acting: Option<UpstreamCredential>)
            -> Result<Arc<Listing>, UpstreamError>;
        async fn listing(&self, integration: &str, acting: Option<UpstreamCredential>)
            -> Result<Arc<Listing>, UpstreamError>;
        async fn call(&self, integration: &str, tool: &str, args: JsonObject, acting: Option<UpstreamCredential>)
            -> Result<UpstreamReply, UpstreamError>;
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
    pub Browser {}

    #[async_trait]
    impl Browsers for Browser {
        async fn call(&self, user: UserId, call: BrowserCall, limits: &BrowserLimits, time: Duration)
            -> Result<UpstreamReply, UpstreamError>;
    }
}

mockall::mock! {
    pub Runner {}

    #[async_trait]
    impl StepRunner for Runner {
        async fn perform(&self, job: Job) -> Report;
    }
}
