//! Testing an integration that an admin has described, and keeping it until they save it.

use std::{sync::Arc, time::Duration};

use postern_domain::{
    access::Admin,
    calls::CallError,
    catalog::{EditRefusal, Integration, IntegrationRequest, Resolver, Target},
    secret::Secret,
    stash::Shelf,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    Error, Fault, Ports, Result,
    catalog::LiveCatalog,
    common::Common,
    connections::Registry,
    ports::{CatalogFormat, Entropy, ListContext, SourceFactory, Wait},
    stash::Stash,
};

/// A person is waiting, so this is shorter than a call's.
const TEST_TIMEOUT: Duration = Duration::from_secs(15);

/// An entry that has passed its test. It is kept encrypted, so that its secret is typed only once.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub entry: Integration,
    /// Empty for one that lists tools only to someone who has connected an account.
    pub tools: Vec<String>,
}

pub struct Drafts {
    catalog: Arc<LiveCatalog>,
    format: Arc<dyn CatalogFormat>,
    sources: Vec<Arc<dyn SourceFactory>>,
    registry: Arc<Registry>,
    stash: Arc<Stash>,
    entropy: Arc<dyn Entropy>,
}

impl Drafts {
    pub(crate) fn new(
        ports: &Ports,
        common: &Common,
        registry: Arc<Registry>,
        stash: Arc<Stash>,
    ) -> Self {
        Self {
            catalog: common.catalog.clone(),
            format: ports.catalog_format.clone(),
            sources: ports.sources.clone(),
            registry,
            stash,
            entropy: ports.entropy.clone(),
        }
    }

    pub fn presets(&self) -> &[Integration] {
        self.format.presets()
    }

    /// Gives the id of the draft. It calls none of the integration's tools.
    pub async fn test(
        &self,
        by: &Admin,
        request: &IntegrationRequest,
    ) -> Result<Uuid, Error<EditRefusal>> {
        let person = by.person().ok_or_else(|| Fault::message("a draft is kept for a session"))?;
        let entry = request.entry(self.presets())?;
        self.catalog.reload().await?.check_new(&entry)?;
        let tools = self.list_tools(&entry).await.map_err(test_failed)?;

        let id = self.entropy.id();
        self.stash.put(person, Shelf::Messages, &key_of(id), &Draft { entry, tools }).await?;
        Ok(id)
    }

    /// Tries a new secret of a saved entry, so that a mistyped one does not replace one that works.
    pub async fn test_secret(
        &self,
        _: &Admin,
        name: &str,
        secret: &Secret,
    ) -> Result<(), Error<EditRefusal>> {
        let mut entry = self.catalog.reload().await?.portal_integration(name)?.clone();
        entry.replace_secret(secret)?;
        self.list_tools(&entry).await.map_err(test_failed)?;
        Ok(())
    }

    pub async fn find(&self, by: &Admin, id: Uuid) -> Result<Option<Draft>> {
        match by.person() {
            Some(person) => self.stash.get(person, &key_of(id)).await,
            None => Ok(None),
        }
    }

    async fn list_tools(&self, entry: &Integration) -> Result<Vec<String>, String> {
        let target = entry.target(Resolver::new(&|_| None)).map_err(|unset| unset.to_string())?;
        let target = Arc::new(Target { timeout: TEST_TIMEOUT, ..target });
        let source = self.sources.iter().find_map(|factory| factory.open_apart(&target));
        let source = source.ok_or("no kind of integration fits it")?;

        let listing = match entry.lists_for_each_user() {
            true => None,
            false => Some(
                source
                    .list(ListContext { user: None, credential: None, wait: Wait::UntilTimeout })
                    .await,
            ),
        };
        if let Some(outage) = source.diagnose().await {
            return Err(outage.reason.clone());
        }
        self.registry.check(&target).await?;
        let listing = listing.transpose().map_err(|error: CallError| error.message())?;
        Ok(listing
            .iter()
            .flat_map(|listing| listing.tools())
            .map(|tool| tool.name.clone())
            .collect())
    }
}

fn test_failed(why: String) -> EditRefusal {
    EditRefusal::Invalid(format!("The test failed, so nothing was saved: {why}."))
}

fn key_of(id: Uuid) -> String {
    format!("draft:{id}")
}
