//! Keeping an API's description loaded, from its file or its URL.

use std::{sync::Arc, time::Duration};

use postern_domain::{catalog::Target, openapi::Api, secret::Digest, tools::Listing};
use tokio::{
    sync::{Mutex, watch},
    time::{sleep, timeout},
};
use url::Url;

use super::{
    description::Reading,
    source::{Source, off_thread},
};
use crate::web::Http;

const REREAD_FILE: Duration = Duration::from_secs(10);
const REFETCH: Duration = Duration::from_secs(600);
/// The pause while a URL has given only descriptions that cannot be used, or that lack a file.
const REFETCH_UNUSABLE: Duration = Duration::from_secs(60);
/// The pause while nothing at all has been read.
const RETRY: Duration = Duration::from_secs(3);
/// The limit on reading all files of a description, each of which has the integration's timeout.
const READ_WITHIN: Duration = Duration::from_secs(600);

/// A description that is ready for calls.
pub(super) struct Loaded {
    pub api: Api,
    pub base: Url,
    pub listing: Arc<Listing>,
}

/// The description in use, or why there is none. It is `None` until the first attempt has ended.
pub(super) type State = Option<Result<Arc<Loaded>, String>>;

/// A neighbour as it was last read.
struct Neighbour {
    location: Url,
    /// There is none if it could not be read.
    digest: Option<Digest>,
}

/// The files that were last read, and what came of them.
struct Attempt {
    entry_digest: Digest,
    neighbours: Vec<Neighbour>,
    outcome: Result<(), String>,
}

pub(super) struct Loader {
    target: Arc<Target>,
    http: Arc<Http>,
    publish: watch::Sender<State>,
    last_attempt: Option<Attempt>,
    /// The neighbours that went into the description in use.
    in_use: Vec<Url>,
    /// Whether the description in use lacks a neighbour.
    is_partial: bool,
    last_logged_failure: Option<String>,
}

impl Loader {
    pub fn new(target: Arc<Target>, http: Arc<Http>, publish: watch::Sender<State>) -> Self {
        Self {
            target,
            http,
            publish,
            last_attempt: None,
            in_use: Vec::new(),
            is_partial: false,
            last_logged_failure: None,
        }
    }

    /// Reads the description again and again, and publishes each new version.
    pub async fn run(mut self) {
        loop {
            let outcome = timeout(READ_WITHIN, self.refresh()).await;
            match outcome {
                Ok(Ok(())) => self.last_logged_failure = None,
                Ok(Err(reason)) => self.report_failure(reason),
                Err(_) => self.report_failure("its description takes too long to read".into()),
            }
            sleep(self.pause()).await;
        }
    }

    async fn refresh(&mut self) -> Result<(), String> {
        let source = Source::of(self.target.clone(), self.http.clone()).await?;
        let read = source.read(&source.entry).await;
        let bytes = read.map_err(|why| format!("its description {why}"))?;
        let entry_digest = Digest::of(&bytes);
        if let Some(last) = &self.last_attempt
            && last.entry_digest == entry_digest
            && are_unchanged(&last.neighbours, &source).await
        {
            return last.outcome.clone();
        }
        let mut neighbours = Vec::new();
        let outcome = self.load(&source, bytes, &mut neighbours).await;
        self.last_attempt = Some(Attempt { entry_digest, neighbours, outcome: outcome.clone() });
        outcome
    }

    /// Publishes the description whose entry file is `bytes`, and notes the `neighbours` it reads.
    async fn load(
        &mut self,
        source: &Source,
        bytes: Vec<u8>,
        neighbours: &mut Vec<Neighbour>,
    ) -> Result<(), String> {
        let reading = read_all(source, bytes, neighbours).await?;
        // A file that fails for a while must not take away the tools that it has given.
        if reading.unusable.iter().any(|location| self.in_use.contains(location)) {
            return Err("a file that its description refers to can no longer be read".into());
        }
        let unusable = reading.unusable.clone();
        let target = self.target.clone();
        let loaded = in_turn(move || import(&target, &reading)).await?;
        self.in_use = neighbours.iter().map(|neighbour| neighbour.location.clone()).collect();
        self.in_use.retain(|location| !unusable.contains(location));
        self.is_partial = !unusable.is_empty();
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
        if !is_loaded && self.last_attempt.is_none() {
            RETRY
        } else if self.target.url().is_none() {
            REREAD_FILE
        } else if is_loaded && !self.is_partial {
            REFETCH
        } else {
            REFETCH_UNUSABLE
        }
    }

    fn is_loaded(&self) -> bool {
        matches!(*self.publish.borrow(), Some(Ok(_)))
    }
}

async fn are_unchanged(neighbours: &[Neighbour], source: &Source) -> bool {
    for neighbour in neighbours {
        let digest = source.read(&neighbour.location).await.ok().map(Digest::of);
        if digest != neighbour.digest {
            return false;
        }
    }
    true
}

/// Reads each neighbour that the entry file leads to, and notes it in `neighbours`.
async fn read_all(
    source: &Source,
    bytes: Vec<u8>,
    neighbours: &mut Vec<Neighbour>,
) -> Result<Reading, String> {
    let entry = source.entry.clone();
    let mut reading = in_turn(move || Reading::begin(entry, &bytes)).await?;
    loop {
        let wanted = reading.wanted()?;
        if wanted.is_empty() {
            return Ok(reading);
        }
        for location in wanted {
            let read = source.read(&location).await;
            let digest = read.as_ref().ok().map(Digest::of);
            neighbours.push(Neighbour { location: location.clone(), digest });
            reading = in_turn(move || reading.add(location, read).map(|()| reading)).await?;
        }
    }
}

/// Parsing a large description takes a core and much memory, so the process does one at a time.
async fn in_turn<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    static TURN: Mutex<()> = Mutex::const_new(());
    let _turn = TURN.lock().await;
    off_thread(work).await
}

fn import(target: &Target, reading: &Reading) -> Result<Loaded, String> {
    let mut api = reading.import(target.name.as_str(), Some(target))?;
    let base = api.base(target)?;
    for skipped in &api.skipped {
        tracing::warn!(integration = %target.name, "skipped {skipped}");
    }
    tracing::info!(integration = %target.name, tools = api.definitions.len(), "connected");
    let definitions = std::mem::take(&mut api.definitions);
    let listing = Listing::new(target.name.as_str(), &api.version, definitions);
    let skipped = api.skipped.iter().map(|skipped| format!("skipped {skipped}"));
    let listing = listing.with_warnings(skipped.collect());
    Ok(Loaded { api, base, listing: Arc::new(listing) })
}
