//! Holding the tools whose definitions have changed, until an admin accepts them.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use postern_domain::{
    Timestamp,
    access::Admin,
    catalog::Integration,
    secret::Digest,
    tools::{Held, Listing},
};

use crate::{Result, audit::Audit, catalog::LiveCatalog, ports::PinStore, snapshot::locked};
/// How soon an acceptance reaches a replica.
const HELD_SECONDS: i64 = 2;
const CLEAR_SECONDS: i64 = 60;

type Review = (Timestamp, Digest, Arc<HashSet<String>>);

pub struct Pins {
    store: Arc<dyn PinStore>,
    catalog: Arc<LiveCatalog>,
    audit: Arc<Audit>,
    /// The latest review of each shared integration, and of each listing that some users see.
    reviews: Mutex<HashMap<String, Review>>,
}

impl Pins {
    pub fn new(store: Arc<dyn PinStore>, catalog: Arc<LiveCatalog>, audit: Arc<Audit>) -> Self {
        Self { store, catalog, audit, reviews: Mutex::default() }
    }

    /// The names of the listing's tools that are held.
    pub(super) async fn of(
        &self,
        integration: &Integration,
        listing: &Listing,
    ) -> Result<Arc<HashSet<String>>> {
        if !integration.is_pinned() {
            return Ok(Arc::default());
        }
        let (now, varies) = (self.audit.now(), integration.lists_for_each_user());
        let current = |(at, _, held): &Review| {
            (now - *at).num_seconds() < if held.is_empty() { CLEAR_SECONDS } else { HELD_SECONDS }
        };
        let key = if varies { &listing.digest.0 } else { &listing.integration };
        if let Some((_, _, held)) = locked(&self.reviews)
            .get(key)
            .filter(|review| review.1 == listing.digest && current(review))
        {
            return Ok(held.clone());
        }
        let held = Arc::new(self.store.review(listing, varies).await?);
        let mut reviews = locked(&self.reviews);
        if !held.is_empty() && reviews.get(key).is_none_or(|(_, _, earlier)| *earlier != held) {
            tracing::warn!(
                integration = listing.integration,
                tools = held.len(),
                "changed tools are held: see `postern tools held`"
            );
        }
        reviews.retain(|_, (at, ..)| (now - *at).num_seconds() < CLEAR_SECONDS);
        reviews.insert(key.clone(), (now, listing.digest.clone(), held.clone()));
        Ok(held)
    }

    pub async fn held(&self) -> Result<Vec<Held>> {
        let (catalog, mut held) = (self.catalog.get().await?, self.store.held().await?);
        held.retain(|held| {
            catalog.integration(&held.integration).is_some_and(Integration::is_pinned)
        });
        Ok(held)
    }

    /// `None` if nothing of this fingerprint is held, as when it has changed again.
    pub async fn accept(&self, by: &Admin, fingerprint: &str) -> Result<Option<Held>> {
        let Some(held) =
            self.held().await?.into_iter().find(|held| held.fingerprint() == fingerprint)
        else {
            return Ok(None);
        };
        let varies = self
            .catalog
            .get()
            .await?
            .integration(&held.integration)
            .is_some_and(Integration::lists_for_each_user);
        self.store.accept(&held, varies).await?;
        locked(&self.reviews).clear();
        self.audit
            .note(by.person(), "tool.accept", &format!("{}_{}", held.integration, held.tool))
            .await;
        Ok(Some(held))
    }
}
