//! A REST API, by its description.

use std::{sync::Arc, time::Duration};

use postern_application::ports::{UpstreamCredential, UpstreamError, Web};
use postern_domain::{
    JsonObject,
    catalog::{Target, Transport},
    openapi::Api,
    secret::Digest,
    text::clean_name,
    tools::{Listing, UpstreamReply},
    web::WebRequest,
};
use serde_json::Value;
use tokio::{
    io::AsyncReadExt,
    runtime::Handle,
    sync::watch,
    time::{Instant, sleep, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use crate::{wait::Wait, web::Http};

const MAX_DESCRIPTION_BYTES: usize = 32 << 20;
const REREAD_FILE: Duration = Duration::from_secs(10);
const REFETCH: Duration = Duration::from_secs(600);
const RETRY: Duration = Duration::from_secs(3);

/// Reads an OpenAPI or Swagger description, in JSON or YAML.
pub fn read_description(bytes: &[u8], integration: &str) -> Result<Api, String> {
    if bytes.len() > MAX_DESCRIPTION_BYTES {
        return Err("its description is over the limit of 32 MiB".into());
    }
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    if damaged {
        return Err("its description is not UTF-8 text".into());
    }
    let document: Value = if text.trim_start().starts_with('{') {
        serde_json::from_str(&text)
            .map_err(|error| format!("its description is not valid JSON: {error}"))?
    } else {
        let budget = serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000, max_depth: 128, enforce_alias_anchor_ratio: false };
        let read = serde_saphyr::from_str_with_options(
            &text,
            serde_saphyr::options! { budget: budget, strict_booleans: true },
        );
        read.map_err(|error| {
            format!(
                "its description is not valid YAML: {}",
                clean_name(error.to_string().lines().next().unwrap_or_default(), 200)
            )
        })?
    };
    Api::import(&document, integration)
        .map_err(|why| format!("its description cannot be used: {why}"))
}

struct Loaded {
    api: Api,
    base: Url,
    listing: Arc<Listing>,
}

/// `None` until the first attempt has ended.
type State = Option<Result<Arc<Loaded>, String>>;

pub(crate) struct RestApi {
    target: Arc<Target>,
    http: Arc<Http>,
    declared: Instant,
    state: watch::Receiver<State>,
    _reader: AbortOnDropHandle<()>,
}

impl RestApi {
    pub fn start(target: Arc<Target>, http: Arc<Http>, runtime: &Handle) -> Self {
        let (publish, state) = watch::channel(None);
        let _reader =
            AbortOnDropHandle::new(runtime.spawn(follow(target.clone(), http.clone(), publish)));
        Self { target, http, declared: Instant::now(), state, _reader }
    }

    pub async fn listing(&self, wait: Wait) -> Result<Arc<Listing>, UpstreamError> {
        Ok(self.loaded(wait).await?.listing.clone())
    }

    pub async fn call(
        &self,
        tool: &str,
        arguments: &JsonObject,
        credential: Option<UpstreamCredential>,
    ) -> Result<UpstreamReply, UpstreamError> {
        let loaded = self.loaded(Wait::UntilTimeout).await?;
        let operation =
            loaded.api.operations.get(tool).ok_or_else(|| {
                UpstreamError::Unavailable("its description has just changed".into())
            })?;
        let target = credential.map_or_else(
            || self.target.clone(),
            |credential| Arc::new(self.target.acting_with(&credential.header)),
        );
        let request = match operation.request(&loaded.base, arguments) {
            Ok(request) => request.with_all(&target.headers),
            Err(invalid) => return Ok(UpstreamReply::failed(invalid.to_string())),
        };
        let reply = self.http.send(request, target.timeout).await?;
        if reply.status == 401 {
            Err(UpstreamError::Unauthorized)
        } else {
            Ok(reply.into_result().redacted(&target))
        }
    }

    async fn loaded(&self, wait: Wait) -> Result<Arc<Loaded>, UpstreamError> {
        let mut state = self.state.clone();
        let settled =
            timeout_at(wait.deadline(&self.target, self.declared), state.wait_for(Option::is_some))
                .await;
        let settled = settled.ok().and_then(|state| state.ok()?.clone());
        settled
            .unwrap_or_else(|| Err("its description is still being read".into()))
            .map_err(UpstreamError::Unavailable)
    }
}

/// A description that once loaded stays in use while a newer one cannot be read.
async fn follow(target: Arc<Target>, http: Arc<Http>, publish: watch::Sender<State>) {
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
