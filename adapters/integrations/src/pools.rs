//! The clients that keep connections to upstreams open between requests.

use std::{sync::Arc, thread::available_parallelism, time::Duration};

use postern_domain::network::Network;
use reqwest::{Client, ClientBuilder, redirect::Policy};
use thread_local::ThreadLocal;
use url::Url;

use crate::client;

/// A request that is sent just as the server closes an idle connection has an unknown outcome, so
/// Postern closes it first. Node and uvicorn wait 5 s, and load balancers, which end TLS, a minute.
const KEEP_IDLE_PLAIN: Duration = Duration::from_secs(4);
const KEEP_IDLE_TLS: Duration = Duration::from_secs(50);
/// A burst of calls would otherwise leave as many files open.
const MAX_IDLE_PER_HOST: usize = 64;

/// A connection is served by the thread that opened it, so a request from another thread wakes that
/// one and is woken by it. Without TLS it is cheaper for each thread to open its own.
pub(crate) struct Pools {
    network: Arc<Network>,
    redirects: fn() -> Policy,
    plain: ThreadLocal<Client>,
    tls: Client,
}

impl Pools {
    pub fn new(network: Arc<Network>, redirects: fn() -> Policy) -> reqwest::Result<Self> {
        let tls = client::builder(&network).redirect(redirects());
        let tls = tls.pool_idle_timeout(KEEP_IDLE_TLS).pool_max_idle_per_host(MAX_IDLE_PER_HOST);
        Ok(Self { tls: tls.build()?, network, redirects, plain: ThreadLocal::new() })
    }

    pub fn client_for(&self, url: &Url) -> reqwest::Result<&Client> {
        if url.scheme() != "http" {
            return Ok(&self.tls);
        }
        self.plain.get_or_try(|| self.plain_builder().build())
    }

    fn plain_builder(&self) -> ClientBuilder {
        let cores = available_parallelism().map_or(1, usize::from);
        let builder = client::builder(&self.network)
            .redirect((self.redirects)())
            .pool_idle_timeout(KEEP_IDLE_PLAIN)
            .pool_max_idle_per_host(MAX_IDLE_PER_HOST.div_ceil(cores));
        // The system's certificates take long to read, and only a proxy could need them.
        if self.network.has_proxy() { builder } else { builder.tls_certs_only([]) }
    }
}
