//! Which tools exist, and which operation a name stands for.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use futures::future::join_all;
use postern_domain::{
    Timestamp,
    access::{Caller, Principal},
    calls::{
        CallError, ContentMethod, ContentRequest, IntegrationTool, Operation, Question, Route,
        Ruling, ToolNames, decide,
    },
    catalog::{Catalog, Integration, Name},
    id::UserId,
    rules::KnownTools,
    settings::Settings,
    tools::{Listing, Prompt, Tool},
};

use super::{
    pins::Pins,
    served::{BuiltInSources, ServedCatalog, ServedIntegration},
};
use crate::{
    Ports, Result,
    common::Common,
    connections::UpstreamCredentials,
    ports::{Clock, ListContext, SourceFactory, Wait, Web},
    settings::LiveSettings,
    snapshot::locked,
    targets::{ResolvedCatalog, Targets},
};

pub struct Directory {
    targets: Arc<Targets>,
    settings: Arc<LiveSettings>,
    credentials: Arc<UpstreamCredentials>,
    pins: Arc<Pins>,
    built_in: BuiltInSources,
    factories: Vec<Arc<dyn SourceFactory>>,
    web: Arc<dyn Web>,
    clock: Arc<dyn Clock>,
    /// The revision of the catalog whose sources are open.
    served: Mutex<Option<Arc<ServedCatalog>>>,
}

/// The tools that an integration offers now.
pub(crate) struct Offer {
    pub integration: Arc<Integration>,
    pub listing: Arc<Listing>,
    /// The keys of the pins that hold something.
    pub held: Arc<HashSet<String>>,
}

impl Offer {
    pub fn operation(&self, tool: &Arc<Tool>) -> Operation {
        Operation::Tool(IntegrationTool {
            integration: self.integration.clone(),
            tool: tool.clone(),
            held: self.held.contains(&tool.name),
            details_held: tool.details.as_ref().is_some_and(|text| self.held.contains(&text.key)),
        })
    }

    /// A request about this prompt, or else about resources.
    pub fn content(
        &self,
        catalog: &Catalog,
        method: ContentMethod,
        prompt: Option<&Arc<Prompt>>,
    ) -> ContentRequest {
        ContentRequest {
            integration: self.integration.clone(),
            method,
            prompt: prompt.cloned(),
            held: prompt.is_some_and(|prompt| self.held.contains(&prompt.text.key)),
            serves_resources: catalog.serves_resources(&self.integration),
        }
    }
}

/// A caller who looks at tools without calling one.
pub(crate) struct Viewer<'a> {
    pub principal: Principal<'a>,
    pub served: Arc<ServedCatalog>,
    pub settings: Arc<Settings>,
    now: Timestamp,
}

impl Viewer<'_> {
    /// The decision that a call would get, as far as it does not depend on arguments.
    pub fn decide(&self, operation: &Operation) -> Ruling<'_> {
        let question = Question {
            principal: self.principal,
            operation,
            arguments: None,
            settings: &self.settings,
            now: self.now,
        };
        decide(self.served.catalog(), question)
    }
}

impl Directory {
    pub(crate) fn new(
        ports: &Ports,
        common: &Common,
        targets: Arc<Targets>,
        credentials: Arc<UpstreamCredentials>,
        pins: Arc<Pins>,
        built_in: BuiltInSources,
    ) -> Self {
        Self {
            targets,
            settings: common.settings.clone(),
            credentials,
            pins,
            built_in,
            factories: ports.sources.clone(),
            web: ports.web.clone(),
            clock: ports.clock.clone(),
            served: Mutex::default(),
        }
    }

    /// Brings the sources into line with the catalog, and returns that catalog.
    pub async fn sync(&self) -> Result<Arc<ResolvedCatalog>> {
        Ok(self.served().await?.resolved.clone())
    }

    /// Pins the shared integrations' tools as they appear, whether or not anyone calls them.
    pub async fn review(&self) -> Result<()> {
        let served = self.served().await?;
        let shared = served.integrations.iter().filter(|each| !each.entry.lists_for_each_user());
        join_all(shared.map(|integration| self.offer(integration, None, Wait::Briefly))).await;
        Ok(())
    }

    pub(crate) async fn served(&self) -> Result<Arc<ServedCatalog>> {
        let resolved = self.targets.get().await?;
        let mut current = locked(&self.served);
        if let Some(served) = &*current
            && Arc::ptr_eq(&served.resolved, &resolved)
        {
            return Ok(served.clone());
        }
        let served =
            ServedCatalog::open(resolved, self.built_in.clone(), &self.factories, &self.web);
        Ok(current.insert(Arc::new(served)).clone())
    }

    pub(crate) async fn viewer<'a>(&self, caller: &'a Caller) -> Result<Viewer<'a>> {
        let served = self.served().await?;
        let settings = self.settings.get().await?;
        Ok(Viewer { principal: caller.principal(), served, settings, now: self.clock.now() })
    }

    /// The operation that a full name stands for. Whether the user may see it is not yet decided.
    pub(crate) async fn resolve(
        &self,
        served: &ServedCatalog,
        Principal { user, integrations, .. }: Principal<'_>,
        full_name: &str,
    ) -> Result<Operation, CallError> {
        let route = ToolNames::of(user, served.catalog()).route(full_name);
        match route.ok_or(CallError::ToolNotFound)? {
            Route::RunTool(spec) => Ok(Operation::RunTool(spec)),
            Route::Own(tool) => Ok(Operation::Own(tool)),
            // It is not even asked for its tools, since its failure would show that it exists.
            Route::Integration { integration, .. } if !integrations.includes(integration) => {
                Err(CallError::ToolNotFound)
            }
            Route::Integration { integration, tool } => {
                let integration = served.integration(integration)?;
                let offer = self.offer(integration, Some(user.id), Wait::UntilTimeout).await?;
                let tool = offer.listing.get(tool).ok_or(CallError::ToolNotFound)?;
                Ok(offer.operation(tool))
            }
        }
    }

    /// The listings that are the same for everyone, as far as they are at hand.
    pub async fn shared_listings(&self) -> Result<Vec<Arc<Listing>>> {
        Ok(self.known_tools(Wait::Briefly).await?.listings)
    }

    /// The tools that are the same for everyone. Nothing is pinned, or stored in any other way.
    pub(crate) async fn known_tools(&self, wait: Wait) -> Result<KnownTools> {
        let served = self.served().await?;
        let listings = served.integrations.iter().map(|each| async move {
            let shared = each.tools().ok().filter(|_| !each.entry.lists_for_each_user())?;
            shared.source.list(ListContext { user: None, credential: None, wait }).await.ok()
        });
        let listings = join_all(listings).await;
        let mut known = KnownTools::default();
        for (integration, listing) in served.integrations.iter().zip(listings) {
            match listing {
                Some(listing) => known.listings.push(listing),
                None => known.unlisted.push(integration.entry.name.clone()),
            }
        }
        Ok(known)
    }

    /// What the integration of this name offers. It is `None` for any other toolset, which has only tools.
    pub(crate) async fn offer_of_toolset(
        &self,
        viewer: &Viewer<'_>,
        toolset: &Name,
    ) -> Result<Option<Offer>, CallError> {
        let open = viewer.served.integrations_of(viewer.principal);
        let Some(integration) = open.into_iter().find(|each| each.entry.name == *toolset) else {
            return Ok(None);
        };
        self.offer(integration, Some(viewer.principal.user.id), Wait::UntilTimeout).await.map(Some)
    }

    /// Asks an integration for its tools: with the account of `user`, if it lists for each user.
    pub(crate) async fn offer(
        &self,
        integration: &ServedIntegration,
        user: Option<UserId>,
        wait: Wait,
    ) -> Result<Offer, CallError> {
        let entry = &integration.entry;
        let destination = integration.tools()?;
        let list = |credential| destination.source.list(ListContext { user, credential, wait });
        let listing = match (destination.target, user) {
            _ if !entry.lists_for_each_user() => list(None).await?,
            (Some(target), Some(user)) if entry.is_personal() => {
                self.credentials.with(user, target, list).await?
            }
            (_, Some(_)) => list(None).await?,
            (_, None) => {
                let integration = entry.name.clone();
                return Err(CallError::NotConnected { integration, was_refused: false });
            }
        };
        let held = self.pins.held_in(entry, &listing).await?;
        Ok(Offer { integration: entry.clone(), listing, held })
    }
}
