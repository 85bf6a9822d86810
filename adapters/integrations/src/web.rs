//! Plain HTTP requests.

use std::{cell::Cell, net::SocketAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use postern_application::{
    Fault,
    ports::{Traces, Web},
};
use postern_domain::{
    address::{self, Allowance},
    calls::UpstreamError,
    limits::UPSTREAM_REPLY_BYTES,
    oauth::DOCUMENT_BYTES,
    web::{WebReply, WebRequest},
};
use reqwest::{Client, RequestBuilder, Response, redirect::Policy};
use tokio::net::lookup_host;
use url::Url;

use crate::{
    client,
    reasons::{CLOSED, INVALID_HEADER, TOO_LARGE, UNREACHABLE},
};

const DOCUMENT_WITHIN: Duration = Duration::from_secs(5);
/// A host that does not resolve gets the same answer as a private one, so that a stranger learns
/// nothing of the names inside a network.
const NO_PUBLIC_ADDRESS: &str = "its host has no public address, and an admin has not listed it \
                                 in oauth.clientMetadataPrivateHosts";

tokio::task_local! {
    /// Whether the request that this task is sending has been redirected. All requests share one
    /// client, whose redirect policy runs in the task that sends.
    static REDIRECTED: Cell<bool>;
}

/// Sends the requests that are not MCP: to REST APIs, to OAuth servers and for metadata documents.
pub struct Http {
    client: Client,
    pub(crate) traces: Arc<dyn Traces>,
}

impl Http {
    pub fn new(traces: Arc<dyn Traces>) -> postern_application::Result<Self> {
        let client = client::builder()
            .redirect(client::follow_within_origin(note_redirect))
            .build()
            .map_err(|error| Fault::new("setting up HTTP", error))?;
        Ok(Self { client, traces })
    }

    /// Sends a request, and fails if the body of its reply is over `max_bytes`.
    pub(crate) async fn send_with_limit(
        &self,
        request: WebRequest,
        timeout: Duration,
        max_bytes: usize,
    ) -> Result<WebReply, UpstreamError> {
        let outgoing = self.prepare(request).timeout(timeout);
        let sending = async { outgoing.send().await.map_err(|error| send_error(&error, timeout)) };
        let response = REDIRECTED.scope(Cell::new(false), sending).await?;
        let reply = read_reply(response, max_bytes)
            .await
            .map_err(|error| outcome_unknown(&error, timeout))?;
        reply.ok_or_else(|| UpstreamError::Interrupted(TOO_LARGE.into()))
    }

    fn prepare(&self, request: WebRequest) -> RequestBuilder {
        let method = request.method.parse().unwrap_or_default();
        let mut outgoing = self.client.request(method, request.url);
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
        outgoing
    }
}

#[async_trait]
impl Web for Http {
    async fn send(
        &self,
        request: WebRequest,
        timeout: Duration,
    ) -> Result<WebReply, UpstreamError> {
        self.send_with_limit(request, timeout, UPSTREAM_REPLY_BYTES).await
    }

    async fn fetch_document(&self, url: Url, allowed: &[Allowance]) -> Result<WebReply, String> {
        match tokio::time::timeout(DOCUMENT_WITHIN, fetch_guarded(url, allowed)).await {
            Ok(outcome) => outcome,
            Err(_) => Err("its server did not answer within 5 seconds".into()),
        }
    }
}

fn note_redirect() {
    let _ = REDIRECTED.try_with(|redirected| redirected.set(true));
}

/// The error for a request that got no final response. It is `Unavailable` only if nothing was
/// sent. reqwest's own text is left out, because it holds the URL, which may hold a key.
fn send_error(error: &reqwest::Error, timeout: Duration) -> UpstreamError {
    let is_first_request = REDIRECTED.try_with(Cell::get).is_ok_and(|redirected| !redirected);
    if is_first_request && error.is_builder() {
        UpstreamError::Unavailable(INVALID_HEADER.into())
    } else if is_first_request && error.is_connect() {
        UpstreamError::Unavailable(UNREACHABLE.into())
    } else {
        outcome_unknown(error, timeout)
    }
}

/// The error for a request that may have had its effect.
fn outcome_unknown(error: &reqwest::Error, timeout: Duration) -> UpstreamError {
    if error.is_connect() {
        UpstreamError::Interrupted(UNREACHABLE.into())
    } else if error.is_timeout() {
        UpstreamError::TimedOut(timeout.as_secs())
    } else {
        UpstreamError::Interrupted(CLOSED.into())
    }
}

/// Fetches a document from the very addresses that were checked, so that the host's name cannot
/// change its meaning in between.
async fn fetch_guarded(url: Url, allowed: &[Allowance]) -> Result<WebReply, String> {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let addresses = checked_addresses(host, port, allowed).await.ok_or(NO_PUBLIC_ADDRESS)?;

    let not_reached = |_: reqwest::Error| "its server cannot be reached over trusted TLS";
    let pinned_client = client::builder()
        .no_proxy()
        .redirect(Policy::none())
        .resolve_to_addrs(host, &addresses)
        .build()
        .map_err(not_reached)?;
    let request = pinned_client.get(url).header("accept", "application/json");
    let response = request.send().await.map_err(not_reached)?;
    let reply = read_reply(response, DOCUMENT_BYTES).await.map_err(not_reached)?;
    reply.ok_or_else(|| "it is over the limit of 64 KiB".into())
}

/// Resolves a host. Returns `None` if that fails, or if any of its addresses may not be reached.
async fn checked_addresses(
    host: &str,
    port: u16,
    allowed: &[Allowance],
) -> Option<Vec<SocketAddr>> {
    let addresses: Vec<_> = lookup_host(format!("{host}:{port}")).await.ok()?.collect();
    for resolved in &addresses {
        if address::check(host, *resolved, allowed, &[]).is_err() {
            return None;
        }
    }
    Some(addresses)
}

/// Reads a whole response. Returns `None` if its body is over `max_bytes`.
async fn read_reply(mut response: Response, max_bytes: usize) -> reqwest::Result<Option<WebReply>> {
    let mut headers = Vec::with_capacity(response.headers().len());
    for (name, value) in response.headers() {
        let value = String::from_utf8_lossy(value.as_bytes()).into_owned();
        headers.push((name.to_string(), value));
    }
    let mut reply = WebReply { status: response.status().as_u16(), headers, body: Vec::new() };
    while let Some(chunk) = response.chunk().await? {
        if reply.body.len() + chunk.len() > max_bytes {
            return Ok(None);
        }
        reply.body.extend(chunk);
    }
    Ok(Some(reply))
}
