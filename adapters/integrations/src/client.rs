//! The settings that every HTTP client of this crate starts from.

use std::{sync::Arc, time::Duration};

use postern_application::capacity::{Budget, Lease};
use postern_domain::{capacity::SMALL_REPLY_BYTES, network::Network, web::WebReply};
use reqwest::{
    Certificate, Client, ClientBuilder, Proxy, Response,
    header::{ACCEPT_ENCODING, HeaderMap, HeaderValue},
    redirect::{Attempt, Policy},
};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 4;
/// A compressed reply is decoded, but none is asked for: a proxy that compresses holds events back,
/// and a range of compressed bytes could not be decoded.
const IDENTITY: HeaderValue = HeaderValue::from_static("identity");

/// The start of a client that follows no redirect, unless it is given a policy.
pub fn builder(network: &Arc<Network>) -> ClientBuilder {
    let mut builder = Client::builder().no_proxy();
    // To ask for a route, reqwest parses each request's URL again.
    if network.has_proxy() {
        let routes = Arc::clone(network);
        builder = builder.proxy(Proxy::custom(move |url| routes.proxy_for(url).cloned()));
    }
    let certificates = network.trust().certificates.iter();
    let authorities = certificates.filter_map(|der| Certificate::from_der(der).ok());
    builder
        .default_headers(HeaderMap::from_iter([(ACCEPT_ENCODING, IDENTITY)]))
        .tls_certs_merge(authorities)
        .redirect(Policy::none())
        .connect_timeout(CONNECT_WITHIN)
        .user_agent(concat!("postern/", env!("CARGO_PKG_VERSION")))
}

/// A policy that follows a few redirects within the origin, each if `agrees` says so.
///
/// A failure to connect proves that nothing was sent only if no redirect came before it. reqwest
/// gives the same error in both cases, with the first URL, so the caller has to keep track.
pub(crate) fn follow_within_origin(agrees: impl Fn() -> bool + Send + Sync + 'static) -> Policy {
    Policy::custom(
        move |attempt| {
            if may_follow(&attempt) && agrees() { attempt.follow() } else { attempt.stop() }
        },
    )
}

/// Headers hold credentials, which must not follow a redirect to another origin.
fn may_follow(attempt: &Attempt<'_>) -> bool {
    let [first, followed @ ..] = attempt.previous() else { return false };
    followed.len() < MAX_REDIRECTS && first.origin() == attempt.url().origin()
}

/// Room in the budget for one reply. A reply that has to wait for it is held back by TCP.
pub(crate) struct Room {
    budget: Budget,
    host: String,
    /// What the reply says of its size, or else the most that it may have.
    expected_bytes: usize,
    read_bytes: usize,
    lease: Option<Lease>,
}

impl Room {
    pub fn for_reply(response: &Response, max_bytes: usize, budget: &Budget) -> Self {
        let announced = response.content_length().and_then(|length| length.try_into().ok());
        Self {
            budget: budget.clone(),
            host: response.url().authority().into(),
            expected_bytes: announced.unwrap_or(max_bytes).min(max_bytes),
            read_bytes: 0,
            lease: None,
        }
    }

    /// Waits, if these bytes make the reply a large one.
    pub async fn admit(&mut self, bytes: usize) {
        self.read_bytes += bytes;
        if self.read_bytes > SMALL_REPLY_BYTES && self.lease.is_none() {
            self.lease = Some(self.budget.take(&self.host, self.expected_bytes).await);
        }
    }

    /// A stream may go on for hours after one large event.
    pub fn release(&mut self) {
        self.read_bytes = 0;
        self.lease = None;
    }
}

/// Reads a whole response. Returns `None` if its body is over `max_bytes`.
pub(crate) async fn read_reply(
    mut response: Response,
    max_bytes: usize,
    budget: Option<&Budget>,
) -> reqwest::Result<Option<WebReply>> {
    let mut room = budget.map(|budget| Room::for_reply(&response, max_bytes, budget));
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
        if let Some(room) = &mut room {
            room.admit(chunk.len()).await;
        }
        reply.body.extend_from_slice(&chunk);
    }
    Ok(Some(reply))
}
