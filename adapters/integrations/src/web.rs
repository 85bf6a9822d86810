//! Plain HTTP requests.

use std::{cell::Cell, sync::Arc, time::Duration};

use async_trait::async_trait;
use postern_application::{
    Fault,
    capacity::Capacity,
    ports::{Entropy, Sandboxes, Traces, Web},
};
use postern_domain::{
    address::{Allowance, Obstacle},
    calls::UpstreamError,
    limits::UPSTREAM_REPLY_BYTES,
    network::Network,
    upstream::{Failure, Outage},
    web::{WebReply, WebRequest},
};
use reqwest::{Method, Request, Response};
use tokio::{runtime::Handle, time::timeout};
use url::Url;

use crate::{
    client::{self, read_reply},
    document,
    pools::Pools,
};

const PROBE_WITHIN: Duration = Duration::from_secs(5);

tokio::task_local! {
    /// Whether the request that this task is sending has been redirected. Requests share
    /// clients, whose redirect policy runs in the task that sends.
    static REDIRECTED: Cell<bool>;
    /// Whether that request may be redirected. If this is not set, it may.
    static FOLLOWS_REDIRECTS: bool;
}

/// The HTTP client that every request to an upstream goes through, and what else they all need.
pub struct Http {
    pools: Pools,
    pub(crate) capacity: Arc<Capacity>,
    pub(crate) traces: Arc<dyn Traces>,
    pub(crate) entropy: Arc<dyn Entropy>,
    /// Background tasks run here, whichever thread first sees a new catalog.
    pub(crate) runtime: Handle,
    pub(crate) network: Arc<Network>,
    pub(crate) sandboxes: Arc<dyn Sandboxes>,
}

impl Http {
    pub fn new(
        traces: Arc<dyn Traces>,
        entropy: Arc<dyn Entropy>,
        network: Arc<Network>,
        sandboxes: Arc<dyn Sandboxes>,
        capacity: Arc<Capacity>,
    ) -> postern_application::Result<Self> {
        let redirects = || client::follow_within_origin(take_redirect);
        let pools = Pools::new(network.clone(), redirects);
        Ok(Self {
            pools: pools.map_err(|error| Fault::new("setting up HTTP", error))?,
            capacity,
            traces,
            entropy,
            network,
            sandboxes,
            runtime: Handle::current(),
        })
    }

    /// Sends a request, and fails if the body of its reply is over `max_bytes`.
    pub(crate) async fn send_with_limit(
        &self,
        request: WebRequest,
        within: Duration,
        max_bytes: usize,
    ) -> Result<WebReply, Failure> {
        let follows_redirects = request.follows_redirects;
        let request = self.prepare(request).map_err(|_| Failure::InvalidRequest)?;
        let exchange = async {
            let response =
                FOLLOWS_REDIRECTS.scope(follows_redirects, self.execute(request)).await?;
            // A description may be larger than the whole budget, and has a bound of its own.
            let budget = (max_bytes <= UPSTREAM_REPLY_BYTES).then_some(&self.capacity.reply_bytes);
            let reply = read_reply(response, max_bytes, budget).await;
            reply.map_err(|_| Failure::Closed)?.ok_or(Failure::TooLarge)
        };
        timeout(within, exchange).await.unwrap_or(Err(Failure::Silent(within)))
    }

    /// Sends a request, and returns once the headers of its reply have come.
    pub(crate) async fn execute(&self, request: Request) -> Result<Response, Failure> {
        let client = self.pools.client_for(request.url()).map_err(|_| Failure::InvalidRequest)?;
        let sending = async { client.execute(request).await.map_err(send_failure) };
        REDIRECTED.scope(Cell::new(false), sending).await
    }

    /// Why no connection to the host of `url` can be made, if none can. No credential is sent, so any
    /// reply will do.
    pub(crate) async fn probe(&self, url: &Url) -> Option<Arc<Outage>> {
        let origin = url.origin().ascii_serialization().parse().ok()?;
        let request = self.execute(Request::new(Method::HEAD, origin));
        match timeout(PROBE_WITHIN, request).await {
            Ok(Err(Failure::Unreachable(obstacle))) => Some(Arc::new(obstacle.into())),
            Ok(_) => None,
            Err(_) => Some(Arc::new(Obstacle::Unreachable.into())),
        }
    }

    fn prepare(&self, request: WebRequest) -> reqwest::Result<Request> {
        let method = request.method.parse().unwrap_or_default();
        let mut outgoing = self.pools.client_for(&request.url)?.request(method, request.url);
        for (name, value) in &request.headers {
            outgoing = outgoing.header(name, value.expose());
        }
        if let Some(traceparent) = self.traces.current() {
            outgoing = outgoing.header("traceparent", traceparent);
        }
        if !request.body.is_empty() {
            outgoing = outgoing.body(request.body);
        } else if ["POST", "PUT", "PATCH"].contains(&request.method.as_str()) {
            outgoing = outgoing.header("content-length", 0);
        }
        outgoing.build()
    }
}

#[async_trait]
impl Web for Http {
    async fn send(
        &self,
        request: WebRequest,
        timeout: Duration,
    ) -> Result<WebReply, UpstreamError> {
        self.send_with_limit(request, timeout, UPSTREAM_REPLY_BYTES)
            .await
            .map_err(Failure::into_call_error)
    }

    async fn fetch_document(&self, url: Url, allowed: &[Allowance]) -> Result<WebReply, String> {
        document::fetch(&self.network, url, allowed).await
    }
}

/// Tells whether the request that this task is sending follows a redirect, and notes it if so.
fn take_redirect() -> bool {
    let follows = FOLLOWS_REDIRECTS.try_get().unwrap_or(true);
    if follows {
        let _ = REDIRECTED.try_with(|redirected| redirected.set(true));
    }
    follows
}

/// The failure of a request that got no final response. reqwest's own text is left out, because it
/// holds the URL, which may hold a key.
fn send_failure(error: reqwest::Error) -> Failure {
    let failure = if error.is_builder() {
        Failure::InvalidRequest
    } else if error.is_connect() {
        Failure::Unreachable(Obstacle::of(&error))
    } else {
        Failure::Closed
    };
    // A server that answered with a redirect has seen the request, whatever failed next.
    let was_redirected = REDIRECTED.try_with(Cell::get).unwrap_or(true);
    if was_redirected { failure.midway() } else { failure }
}
