//! Plain HTTP requests.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use postern_application::{
    Fault,
    ports::{Traces, UpstreamError, Web},
};
use postern_domain::{
    address::Allowance,
    limits::UPSTREAM_REPLY_BYTES,
    oauth::DOCUMENT_BYTES,
    web::{WebReply, WebRequest},
};
use reqwest::{Client, Response, header::HeaderValue, redirect::Policy};
use url::Url;

use crate::{
    client,
    reasons::{CLOSED, INVALID_HEADER, TOO_LARGE, UNREACHABLE},
};

pub struct Http {
    client: Client,
    pub(crate) traces: Arc<dyn Traces>,
}

const DOCUMENT_WITHIN: Duration = Duration::from_secs(5);

impl Http {
    pub fn new(traces: Arc<dyn Traces>) -> postern_application::Result<Self> {
        client::builder()
            .build()
            .map(|client| Self { client, traces })
            .map_err(|error| Fault::new("setting up HTTP", error))
    }

    pub(crate) async fn send_within(
        &self,
        limit: usize,
        request: WebRequest,
        timeout: Duration,
    ) -> Result<WebReply, UpstreamError> {
        // An error's own text holds the URL, which may hold a key.
        let failed = |error: reqwest::Error| match error {
            _ if error.is_builder() => UpstreamError::Unavailable(INVALID_HEADER.into()),
            _ if error.is_connect() => UpstreamError::Unavailable(UNREACHABLE.into()),
            _ if error.is_timeout() => UpstreamError::TimedOut(timeout.as_secs()),
            _ => UpstreamError::Interrupted(CLOSED.into()),
        };
        let mut outgoing = self
            .client
            .request(request.method.parse().unwrap_or_default(), request.url)
            .timeout(timeout);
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
        let reply = read(outgoing.send().await.map_err(failed)?, limit).await.map_err(failed)?;
        reply.ok_or_else(|| UpstreamError::Interrupted(TOO_LARGE.into()))
    }
}

#[async_trait]
impl Web for Http {
    async fn send(
        &self,
        request: WebRequest,
        timeout: Duration,
    ) -> Result<WebReply, UpstreamError> {
        self.send_within(UPSTREAM_REPLY_BYTES, request, timeout).await
    }

    async fn fetch_document(&self, url: Url, allowed: &[Allowance]) -> Result<WebReply, String> {
        let late = |_| Err("its server did not answer within 5 seconds".into());
        tokio::time::timeout(DOCUMENT_WITHIN, fetch_guarded(url, allowed))
            .await
            .unwrap_or_else(late)
    }
}

/// The request goes to the very addresses that were checked, so the name cannot change its meaning in between.
async fn fetch_guarded(url: Url, allowed: &[Allowance]) -> Result<WebReply, String> {
    let (host, port) =
        (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    // One answer for both, which tells a stranger nothing of the names inside a network.
    let closed = "its host has no public address, and an admin has not listed it in oauth.clientMetadataPrivateHosts";
    let addresses: Vec<_> =
        tokio::net::lookup_host(format!("{host}:{port}")).await.map_err(|_| closed)?.collect();
    addresses
        .iter()
        .try_for_each(|found| postern_domain::address::check(host, *found, allowed, &[]))
        .map_err(|_| closed)?;
    let unreached = |_| "its server cannot be reached over trusted TLS";
    let direct = client::builder()
        .no_proxy()
        .redirect(Policy::none())
        .resolve_to_addrs(host, &addresses)
        .build()
        .map_err(unreached)?;
    let response =
        direct.get(url).header("accept", "application/json").send().await.map_err(unreached)?;
    Ok(read(response, DOCUMENT_BYTES)
        .await
        .map_err(unreached)?
        .ok_or("it is over the limit of 64 KiB")?)
}

/// `None` if the body is over `limit`.
async fn read(mut response: Response, limit: usize) -> reqwest::Result<Option<WebReply>> {
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    let headers =
        response.headers().iter().map(|(name, value)| (name.to_string(), text(value))).collect();
    let mut reply = WebReply { status: response.status().as_u16(), headers, body: Vec::new() };
    while let Some(chunk) = response.chunk().await? {
        if reply.body.len() + chunk.len() > limit {
            return Ok(None);
        }
        reply.body.extend(chunk);
    }
    Ok(Some(reply))
}
