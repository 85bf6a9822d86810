//! The embeddings of tools: making them in the background, and comparing a query with them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, Weak},
    time::Duration,
};

use futures::future::{Either, select};
use postern_domain::{
    secret::Digest,
    tools::{Embedding, Listing, Passage},
};

use super::discovery::built_in_listings;
use crate::{
    Fault, Ports, Result,
    calls::Directory,
    ports::{Clock, Embedder, EmbeddingStore, Entropy},
    snapshot::locked,
};

/// A batch is small, so that a query never waits long for the cores.
const BATCH: usize = 16;
/// After this long a search goes on by words alone.
const QUERY_WITHIN: Duration = Duration::from_secs(2);

pub struct Meanings {
    embedder: Arc<dyn Embedder>,
    store: Arc<dyn EmbeddingStore>,
    directory: Arc<Directory>,
    entropy: Arc<dyn Entropy>,
    clock: Arc<dyn Clock>,
    /// The model's fingerprint, once it is loaded.
    model: OnceLock<Digest>,
    /// By the digest of each listing that is served or has been searched, for as long as it lives.
    listings: Mutex<HashMap<Digest, Known>>,
}

struct Known {
    listing: Weak<Listing>,
    /// One for each tool, once all of them are there.
    embeddings: Option<Arc<[Embedding]>>,
}

/// How many of the tools that are the same for everyone have a stored embedding.
pub struct Coverage {
    pub embedded: usize,
    pub tools: usize,
}

impl Meanings {
    /// It is `None` if no model is configured.
    pub(crate) fn new(ports: &Ports, directory: Arc<Directory>) -> Option<Self> {
        Some(Self {
            embedder: ports.embedder.clone()?,
            store: ports.embeddings.clone(),
            directory,
            entropy: ports.entropy.clone(),
            clock: ports.clock.clone(),
            model: OnceLock::new(),
            listings: Mutex::default(),
        })
    }

    pub async fn load(&self) -> Result<&Digest> {
        let fingerprint = self.embedder.load().await?;
        Ok(self.model.get_or_init(|| fingerprint))
    }

    /// Gets the embeddings of every listing that lacks them.
    pub async fn catch_up(&self) -> Result<()> {
        let model = self.load().await?;
        let shared = self.shared_listings().await?;
        self.embeddings_of(&shared);

        let mut lacking = Vec::new();
        locked(&self.listings).retain(|_, known| {
            lacking.extend(known.listing.upgrade().filter(|_| known.embeddings.is_none()));
            known.listing.strong_count() > 0
        });
        for listing in lacking {
            let embeddings = self.obtain(&listing.passages(model)).await?;
            let known = Known { listing: Arc::downgrade(&listing), embeddings: Some(embeddings) };
            locked(&self.listings).insert(listing.digest.clone(), known);
        }
        Ok(())
    }

    pub async fn coverage(&self) -> Result<Coverage> {
        let model = self.load().await?;
        let listings = self.shared_listings().await?;
        let passages = listings.iter().flat_map(|listing| listing.passages(model));
        let keys = Vec::from_iter(passages.map(|passage| passage.key));
        let stored = self.store.embeddings(&keys).await?;
        Ok(Coverage {
            embedded: keys.iter().filter(|key| stored.contains_key(key)).count(),
            tools: keys.len(),
        })
    }

    /// How alike the query is to each tool of these listings. It is `None` unless all are embedded.
    pub(super) async fn similarities(
        &self,
        query: &str,
        listings: &[Arc<Listing>],
    ) -> Option<Vec<f32>> {
        let embeddings = self.embeddings_of(listings)?;
        let embedding = self.embedder.embed(vec![query.to_owned()]);
        let Either::Left((embedded, _)) = select(embedding, self.clock.sleep(QUERY_WITHIN)).await
        else {
            return None;
        };
        let embedded =
            embedded.inspect_err(|fault| tracing::warn!(%fault, "a search went by words alone"));
        let query = embedded.ok()?.pop()?;
        let tools = embeddings.iter().flat_map(|of_listing| of_listing.iter());
        Some(tools.map(|tool| tool.similarity(&query)).collect())
    }

    /// Notes the listings that are new, for [`Self::catch_up`].
    fn embeddings_of(&self, listings: &[Arc<Listing>]) -> Option<Vec<Arc<[Embedding]>>> {
        self.model.get()?;
        let mut all = locked(&self.listings);
        let mut found = Vec::new();
        for listing in listings {
            let new = || Known { listing: Weak::new(), embeddings: None };
            let known = all.entry(listing.digest.clone()).or_insert_with(new);
            known.listing = Arc::downgrade(listing);
            found.push(known.embeddings.clone());
        }
        found.into_iter().collect()
    }

    async fn shared_listings(&self) -> Result<Vec<Arc<Listing>>> {
        let mut listings = self.directory.shared_listings().await?;
        listings.extend(built_in_listings(self.directory.served().await?.catalog()));
        Ok(listings)
    }

    /// Reads the embeddings that are stored, and makes the others.
    async fn obtain(&self, passages: &[Passage]) -> Result<Arc<[Embedding]>> {
        let mut found = self.store.embeddings(&keys_of(passages)).await?;
        let mut missing =
            Vec::from_iter(passages.iter().filter(|each| !found.contains_key(&each.key)).cloned());
        // Texts of one length need no padding.
        missing.sort_by_key(|passage| passage.text.len());
        let mut batches = Vec::from_iter(missing.chunks(BATCH));
        // Replicas that start together begin at different batches, and so share the work.
        let [start, ..] = self.entropy.bytes();
        let first = usize::from(start) * batches.len() / 256;
        batches.rotate_left(first);
        for batch in batches {
            found.extend(self.obtain_batch(batch).await?);
        }
        let embeddings = passages.iter().map(|passage| found.get(&passage.key).cloned());
        embeddings
            .collect::<Option<_>>()
            .ok_or_else(|| Fault::message("the search model left a text out"))
    }

    async fn obtain_batch(&self, batch: &[Passage]) -> Result<HashMap<Digest, Embedding>> {
        let mut found = self.store.embeddings(&keys_of(batch)).await?;
        let missing = Vec::from_iter(batch.iter().filter(|each| !found.contains_key(&each.key)));
        if missing.is_empty() {
            return Ok(found);
        }
        let embeddings =
            self.embedder.embed(missing.iter().map(|each| each.text.clone()).collect()).await?;
        let made = missing.iter().map(|each| each.key.clone()).zip(embeddings).collect();
        self.store.put_embeddings(&made).await?;
        found.extend(made);
        Ok(found)
    }
}

fn keys_of(passages: &[Passage]) -> Vec<Digest> {
    passages.iter().map(|passage| passage.key.clone()).collect()
}
