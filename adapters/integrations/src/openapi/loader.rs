//! Keeping an API's description loaded, from its file or its URL.

use std::{io, sync::Arc, time::Duration};

use postern_domain::{
    catalog::{Target, Transport},
    openapi::Api,
    secret::Digest,
    tools::Listing,
    web::WebRequest,
};
use tokio::{fs::File, io::AsyncReadExt, sync::watch, task::spawn_blocking, time::sleep};
use url::Url;

use super::description::{MAX_DESCRIPTION_BYTES, read_description};
use crate::web::Http;

const REREAD_FILE: Duration = Duration::from_secs(10);
const REFETCH: Duration = Duration::from_secs(600);
/// The pause while a URL has given only descriptions that cannot be used.
const REFETCH_UNUSABLE: Duration = Duration::from_secs(60);
/// The pause while nothing at all has been read.
const RETRY: Duration = Duration::from_secs(3);

/// A description that is ready for calls.
pub(super) struct Loaded {
    pub api: Api,
    pub base: Url,
    pub listing: Arc<Listing>,
}

/// The description in use, or why there is none. It is `None` until the first attempt has ended.
pub(super) type State = Option<Result<Arc<Loaded>, String>>;

pub(super) struct Loader {
    target: Arc<Target>,
    http: Arc<Http>,
    publish: watch::Sender<State>,
    /// The digest of the bytes that were last read, whether or not they could be used.
    last_digest: Option<Digest>,
    last_logged_failure: Option<String>,
}

impl Loader {
    pub fn new(target: Arc<Target>, http: Arc<Http>, publish: watch::Sender<State>) -> Self {
        Self { target, http, publish, last_digest: None, last_logged_failure: None }
    }

    /// Reads the description again and again, and publishes each new version.
    pub async fn run(mut self) {
        loop {
            if let Err(reason) = self.refresh().await {
                self.report_failure(reason);
            }
            sleep(self.pause()).await;
        }
    }

    async fn refresh(&mut self) -> Result<(), String> {
        let bytes = read_bytes(&self.target, &self.http).await?;
        let digest = Digest::of(&bytes);
        if self.last_digest.as_ref() == Some(&digest) {
            return Ok(());
        }
        self.last_digest = Some(digest);

        let target = self.target.clone();
        let loaded = match spawn_blocking(move || load(&target, &bytes)).await {
            Ok(outcome) => outcome?,
            Err(_) => return Err("its description cannot be read".into()),
        };
        self.publish.send_replace(Some(Ok(Arc::new(loaded))));
        Ok(())
    }

    /// A description that once loaded stays in use while a newer one cannot be read.
    fn report_failure(&mut self, reason: String) {
        if self.last_logged_failure.as_ref() != Some(&reason) {
            tracing::warn!(integration = %self.target.name, "unavailable: {reason}");
            self.last_logged_failure = Some(reason.clone());
        }
        if !self.is_loaded() {
            self.publish.send_modify(|state| *state = Some(Err(reason)));
        }
    }

    fn pause(&self) -> Duration {
        let is_loaded = self.is_loaded();
        if !is_loaded && self.last_digest.is_none() {
            RETRY
        } else if self.target.url().is_none() {
            REREAD_FILE
        } else if is_loaded {
            REFETCH
        } else {
            REFETCH_UNUSABLE
        }
    }

    fn is_loaded(&self) -> bool {
        matches!(*self.publish.borrow(), Some(Ok(_)))
    }
}

async fn read_bytes(target: &Target, http: &Http) -> Result<Vec<u8>, String> {
    if let Some(url) = target.url() {
        return download(url, target, http).await;
    }
    let Transport::OpenApi(path) = &target.transport else {
        return Err("it has no description".into());
    };
    read_file(path.expose())
        .await
        .map_err(|error| format!("its description cannot be read ({})", error.kind()))
}

async fn download(url: Url, target: &Target, http: &Http) -> Result<Vec<u8>, String> {
    // The headers hold the API's credentials, which a host that only describes it must not get.
    let is_api_origin = target.origins().contains(&url.origin().ascii_serialization());
    let mut request = WebRequest::new("GET", url);
    if is_api_origin {
        request = request.with_all(&target.headers);
    }
    let reply = http
        .send_with_limit(request, target.timeout, MAX_DESCRIPTION_BYTES)
        .await
        .map_err(|_| "its description cannot be fetched")?;
    if !reply.is_success() {
        return Err(format!("its description's URL answered {}", reply.status));
    }
    Ok(reply.body)
}

/// Reads at most one byte over the limit, which is enough to tell that a file is too large.
async fn read_file(path: &str) -> io::Result<Vec<u8>> {
    let file = File::open(path).await?;
    let mut bytes = Vec::new();
    file.take(MAX_DESCRIPTION_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

fn load(target: &Target, bytes: &[u8]) -> Result<Loaded, String> {
    let mut api = read_description(bytes, target.name.as_str())?;
    let base = api.base(target)?;
    for skipped in &api.skipped {
        tracing::info!(integration = %target.name, "skipped {skipped}");
    }
    tracing::info!(integration = %target.name, tools = api.definitions.len(), "connected");
    let definitions = std::mem::take(&mut api.definitions);
    let listing = Listing::new(target.name.as_str(), &api.version, definitions);
    Ok(Loaded { api, base, listing: Arc::new(listing) })
}
