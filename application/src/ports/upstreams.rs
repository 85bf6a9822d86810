//! The servers behind the gateway.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use postern_domain::{
    access::Departure,
    address::Allowance,
    calls::UpstreamError,
    catalog::{BrowserLimits, Target},
    id::UserId,
    secret::Secret,
    tools::{Listing, UpstreamReply, browser::BrowserCall},
    upstream::{Condition, Outage, Request},
    web::{WebReply, WebRequest},
};
use url::Url;

use super::{ClientChannel, ListContext};

/// A user, and the header of their own account at an integration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UpstreamCredential {
    pub user: UserId,
    pub header: (String, Secret),
}

/// For whom a call is made.
pub struct UpstreamCaller<'a> {
    pub user: UserId,
    pub credential: Option<UpstreamCredential>,
    pub client: Option<&'a dyn ClientChannel>,
}

/// How long to wait for an integration that is not connected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Only for a connection that was just begun, so that one outage does not hold up a search.
    Briefly,
    /// Up to the integration's timeout.
    UntilTimeout,
}

/// The connections to MCP servers and to REST APIs that have an OpenAPI description.
#[async_trait]
pub trait Upstreams: Send + Sync {
    /// Connects to these and to no others. One that has not changed keeps its connection.
    fn serve(&self, targets: Vec<Arc<Target>>);

    /// Another set of connections, which shares none with this one.
    fn apart(self: Arc<Self>) -> Arc<dyn Upstreams>;

    async fn listing(
        &self,
        integration: &str,
        context: ListContext,
    ) -> Result<Arc<Listing>, UpstreamError>;

    /// What is known of it without asking it.
    fn condition(&self, integration: &str) -> Condition;

    /// Why it cannot be used, if it cannot. One that keeps no connection open is tried.
    async fn diagnose(&self, integration: &str) -> Option<Arc<Outage>>;

    /// Never sent again if it may have had its effect.
    async fn call(
        &self,
        integration: &str,
        request: Request<'_>,
        caller: UpstreamCaller<'_>,
    ) -> Result<UpstreamReply, UpstreamError>;

    /// Ends the user's own processes and deletes their homes, unless those were made after they left.
    async fn erase(&self, departure: Departure) -> crate::Result<()>;
}

#[async_trait]
pub trait Web: Send + Sync {
    /// It follows a redirect only within the origin, and reads at most 16 MiB.
    async fn send(&self, request: WebRequest, timeout: Duration)
    -> Result<WebReply, UpstreamError>;
    /// A GET of a URL that a stranger chose: bounded, with no redirect, and to no private address
    /// but those `allowed`. The error says why, for the person who signs in.
    async fn fetch_document(&self, url: Url, allowed: &[Allowance]) -> Result<WebReply, String>;
}

#[async_trait]
pub trait Browsers: Send + Sync {
    /// In this user's own browser, which is started if need be.
    async fn call(
        &self,
        user: UserId,
        call: BrowserCall,
        limits: &BrowserLimits,
        timeout: Duration,
    ) -> Result<UpstreamReply, UpstreamError>;

    /// Closes the user's browser and deletes its profile, unless that was made after they left.
    async fn erase(&self, departure: Departure) -> crate::Result<()>;
}
