//! Fetching a client's metadata document, from a URL that a stranger chose.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use postern_domain::{
    address::{self, Allowance, Obstacle},
    network::{Network, may_leave_to_proxy},
    oauth::DOCUMENT_BYTES,
    web::WebReply,
};
use reqwest::redirect::Policy;
use tokio::{net::lookup_host, time::timeout};
use url::Url;

use crate::client::{self, read_reply};

const DOCUMENT_WITHIN: Duration = Duration::from_secs(5);
/// Behind a proxy, a question about an outside name may get no answer at all.
const LOOKUP_BEHIND_PROXY_WITHIN: Duration = Duration::from_secs(2);
/// A host that does not resolve gets the same answer as a private one, so that a stranger learns
/// nothing of the names inside a network.
const NO_PUBLIC_ADDRESS: &str = "its host has no public address, and an admin has not listed it \
                                 in oauth.clientMetadataPrivateHosts";
const NOT_TRUSTED: &str =
    "its server cannot be reached over trusted TLS, because no trusted CA signed its certificate";

pub(crate) async fn fetch(
    network: &Arc<Network>,
    url: Url,
    allowed: &[Allowance],
) -> Result<WebReply, String> {
    match timeout(DOCUMENT_WITHIN, fetch_guarded(network, url, allowed)).await {
        Ok(outcome) => outcome,
        Err(_) => Err("its server did not answer within 5 seconds".into()),
    }
}

/// Fetches a document from the very addresses that were checked, so that the host's name cannot
/// change its meaning in between. A proxy resolves the name again, and then TLS has to bind it.
async fn fetch_guarded(
    network: &Arc<Network>,
    url: Url,
    allowed: &[Allowance],
) -> Result<WebReply, String> {
    let host = url.host_str().unwrap_or_default();
    let is_proxied = network.proxy_for(&url).is_some();
    let resolved = if is_proxied {
        timeout(LOOKUP_BEHIND_PROXY_WITHIN, resolve(&url)).await.unwrap_or_default()
    } else {
        resolve(&url).await
    };

    let builder = client::builder(network).redirect(Policy::none());
    let guarded_builder = match resolved {
        Some(addresses) if all_are_allowed(host, &addresses, allowed) => {
            builder.resolve_to_addrs(host, &addresses)
        }
        None if is_proxied && may_leave_to_proxy(&url, allowed) => builder,
        _ => return Err(NO_PUBLIC_ADDRESS.into()),
    };
    let guarded_client = guarded_builder.build().map_err(not_reached)?;
    let request = guarded_client.get(url).header("accept", "application/json");
    let response = request.send().await.map_err(not_reached)?;
    let reply = read_reply(response, DOCUMENT_BYTES, None).await.map_err(not_reached)?;
    reply.ok_or_else(|| "it is over the limit of 64 KiB".into())
}

async fn resolve(url: &Url) -> Option<Vec<SocketAddr>> {
    let host = url.host_str()?;
    let port = url.port_or_known_default()?;
    let addresses = lookup_host(format!("{host}:{port}")).await.ok()?;
    Some(addresses.collect())
}

fn all_are_allowed(host: &str, addresses: &[SocketAddr], allowed: &[Allowance]) -> bool {
    addresses.iter().all(|resolved| address::check(host, *resolved, allowed, &[]).is_ok())
}

fn not_reached(error: reqwest::Error) -> String {
    match Obstacle::of(&error) {
        Obstacle::UntrustedCertificate => NOT_TRUSTED.into(),
        obstacle => obstacle.to_string(),
    }
}
