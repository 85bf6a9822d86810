//! Keeping an API's description loaded, from its file or its URL.

use std::{sync::Arc, time::Duration};

use postern_domain::{
    catalog::{Target, Transport},
    openapi::Api,
    secret::Digest,
    tools::Listing,
    web::WebRequest,
};
use tokio::{io::AsyncReadExt, sync::watch, time::sleep};
use url::Url;

use super::description::{MAX_DESCRIPTION_BYTES, read_description};
use crate::web::Http;

const REREAD_FILE: Duration = Duration::from_secs(10);
const REFETCH: Duration = Duration::from_secs(600);
const RETRY: Duration = Duration::from_secs(3);

pub(super) struct Loaded {
    pub api: Api,
    pub base: Url,
    pub listing: Arc<Listing>,
}

/// `None` until the first attempt has ended.
pub(super) type State = Option<Result<Arc<Loaded>, String>>;

/// A description that once loaded stays in use while a newer one cannot be read.
pub(super) async fn follow(target: Arc<Target>, http: Arc<Http>, publish: watch::Sender<State>) {
    let (mut seen, mut complaint) = (None, None);
    loop {
        let outcome = match fetch(&target, &http).await {
            Ok(bytes) if seen.replace(Digest::of(&bytes)) == seen => Ok(None),
            Ok(bytes) => {
                let target = target.clone();
                tokio::task::spawn_blocking(move || load(&target, &bytes).map(Some))
                    .await
                    .unwrap_or_else(|_| Err("its description cannot be read".into()))
            }
            Err(why) => Err(why),
        };
        match outcome {
            Ok(Some(loaded)) => drop(publish.send_replace(Some(Ok(Arc::new(loaded))))),
            Ok(None) => {}
            Err(why) => {
                if complaint.replace(why.clone()) != complaint {
                    tracing::warn!(integration = %target.name, "unavailable: {why}");
                }
                publish.send_modify(|state| {
                    *state = state.take().filter(Result::is_ok).or(Some(Err(why)))
                });
            }
        }
        let unloaded = !matches!(*publish.borrow(), Some(Ok(_)));
        sleep(match (target.url(), unloaded, &seen) {
            (_, true, None) => RETRY,
            (None, ..) => REREAD_FILE,
            (Some(_), true, _) => REFETCH / 10,
            (Some(_), false, _) => REFETCH,
        })
        .await;
    }
}

async fn fetch(target: &Target, http: &Http) -> Result<Vec<u8>, String> {
    if let Some(url) = target.url() {
        let own = target.origins().contains(&url.origin().ascii_serialization());
        let request = WebRequest::new("GET", url).with_all(if own { &target.headers } else { &[] });
        let reply = http
            .send_within(MAX_DESCRIPTION_BYTES, request, target.timeout)
            .await
            .map_err(|_| "its description cannot be fetched")?;
        return if reply.is_success() {
            Ok(reply.body)
        } else {
            Err(format!("its description's URL answered {}", reply.status))
        };
    }
    let (Transport::OpenApi(path), mut bytes) = (&target.transport, Vec::new()) else {
        return Err("it has no description".into());
    };
    let read = async {
        tokio::fs::File::open(path.expose())
            .await?
            .take(MAX_DESCRIPTION_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .await
    };
    read.await.map_err(|error| format!("its description cannot be read ({})", error.kind()))?;
    Ok(bytes)
}

fn load(target: &Target, bytes: &[u8]) -> Result<Loaded, String> {
    let mut api = read_description(bytes, target.name.as_str())?;
    let base = api.base(target)?;
    for skipped in &api.skipped {
        tracing::info!(integration = %target.name, "skipped {skipped}");
    }
    tracing::info!(integration = %target.name, tools = api.definitions.len(), "connected");
    let listing =
        Listing::new(target.name.as_str(), &api.version, std::mem::take(&mut api.definitions));
    Ok(Loaded { api, base, listing: Arc::new(listing) })
}
