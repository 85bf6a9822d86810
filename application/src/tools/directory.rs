//! Which tools exist, and which of them a caller can see.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use futures::future::join_all;
use postern_domain::{
    access::{Access, Caller},
    catalog::{Integration, Target, Transport},
    id::UserId,
    runs::{RUNS_INTEGRATION, RunApi, run_listing, run_tool},
    tools::{Failure, FieldPath, Listing, SearchIndex, Tool, ToolSpec, browser, meta::Search},
};
use serde_json::{Value, json};

use super::not_run;
use crate::{
    Result,
    connections::{Account, UpstreamCredentials},
    ports::{Upstreams, Wait},
    snapshot::locked,
    tools::{Pins, ResolvedCatalog, Targets},
};

/// Users with different connections search different sets of tools.
const INDEXES: usize = 8;

/// A tool that the caller can see, and that is not held.
pub(super) struct Found {
    pub target: Arc<Target>,
    pub tool: Arc<Tool>,
    pub needs: Access,
    pub allowlist: Option<Vec<FieldPath>>,
}

pub struct Directory {
    targets: Arc<Targets>,
    upstreams: Arc<dyn Upstreams>,
    upstream_credentials: Arc<UpstreamCredentials>,
    pins: Arc<Pins>,
    /// What the upstreams were last told of.
    told: Mutex<Arc<ResolvedCatalog>>,
    /// The most recently used last.
    indexes: Mutex<Vec<Arc<SearchIndex>>>,
}

impl Directory {
    pub fn new(
        targets: Arc<Targets>,
        upstreams: Arc<dyn Upstreams>,
        upstream_credentials: Arc<UpstreamCredentials>,
        pins: Arc<Pins>,
    ) -> Self {
        Self {
            targets,
            upstreams,
            upstream_credentials,
            pins,
            told: Mutex::default(),
            indexes: Mutex::default(),
        }
    }

    /// Brings the upstreams into line with the catalog.
    pub async fn sync(&self) -> Result<Arc<ResolvedCatalog>> {
        let served = self.targets.get().await?;
        let mut told = locked(&self.told);
        if !Arc::ptr_eq(&told, &served) {
            for (integration, unset) in served
                .targets
                .iter()
                .filter_map(|(name, target)| Some((name, target.as_ref().err()?)))
            {
                tracing::error!(integration, "not started: {unset}");
            }
            self.upstreams.serve(served.targets.values().flatten().cloned().collect());
            *told = served.clone();
        }
        Ok(served)
    }

    /// Pins the shared integrations' tools as they appear, whether or not anyone calls them.
    pub async fn review(&self) -> Result<()> {
        let served = self.sync().await?;
        let shared =
            served.catalog.integrations.iter().filter(|found| !found.lists_for_each_user());
        join_all(shared.map(|found| self.offer(&served, found, None, false))).await;
        Ok(())
    }

    pub(super) async fn integrations(
        &self,
        caller: &Caller,
        accounts: &[Account],
    ) -> Result<Value> {
        let (served, user) = (self.sync().await?, caller.user());
        let rows = served.catalog.integrations_of(user).map(|integration| async {
            let listing = self.offer(&served, integration, Some(user.id), false).await.ok().map(|(listing, _)| listing);
            let lacks_account = accounts.iter().any(|own| own.integration == integration.name.as_str() && own.connected_at.is_none());
            let version = listing.as_ref().map_or("unknown", |listing| &listing.version);
            json!({"name": integration.name, "version": version, "connected": listing.is_some() && !lacks_account})
        });
        let mut rows = join_all(rows).await;
        rows.push(
            json!({"name": RUNS_INTEGRATION, "version": run_listing().version, "connected": true}),
        );
        Ok(json!({"integrations": rows}))
    }

    pub(super) async fn search(&self, caller: &Caller, search: &Search) -> Result<Value> {
        let (served, user) = (self.sync().await?, caller.user());
        let own: Vec<_> = served.catalog.integrations_of(user).collect();
        let offers =
            join_all(own.iter().map(|found| self.offer(&served, found, Some(user.id), false)))
                .await;
        let index = self.index_of(
            offers
                .iter()
                .flatten()
                .map(|(listing, _)| listing.clone())
                .chain([run_listing()])
                .collect(),
        );
        let wanted = |name: &str| search.integration.as_deref().is_none_or(|only| only == name);
        let rules: HashMap<_, _> = own
            .iter()
            .zip(&offers)
            .map(|(found, offer)| (found.name.as_str(), (found, offer)))
            .collect();
        let mut found = index.search(&search.query);
        found.retain(|(listing, tool)| {
            let shown = |(integration, offer): &(&&Integration, &Offer)| {
                integration.needs(tool).is_some()
                    && offer.as_ref().is_ok_and(|(_, held)| !held.contains(&tool.name))
            };
            wanted(&listing.integration)
                && rules.get(listing.integration.as_str()).is_none_or(shown)
        });
        let tools = found.iter().take(search.limit).map(|(listing, tool)| json!({"name": listing.full_name(tool), "description": tool.description, "integration": listing.integration}));
        let mut reply = json!({"tools": tools.collect::<Vec<_>>(), "total": found.len()});
        let unlisted = offers.iter().filter_map(|offer| {
            if let Err(Failure::NotConnected(name)) = offer { Some(name) } else { None }
        });
        if let unlisted @ [_, ..] = &unlisted.filter(|name| wanted(name)).collect::<Vec<_>>()[..] {
            reply["connectToSearch"] = json!(unlisted);
        }
        Ok(reply)
    }

    pub(super) async fn schema(&self, caller: &Caller, full_name: &str) -> Value {
        match built_in(full_name) {
            Some(spec) => json!({"schema": spec.input.json()}),
            None => self.find(caller, full_name).await.map_or_else(
                |failure| failure.to_json(),
                |found| json!({"schema": found.tool.schema.json()}),
            ),
        }
    }

    pub(super) async fn find(&self, caller: &Caller, full_name: &str) -> Result<Found, Failure> {
        let served = self.sync().await.map_err(not_run)?;
        let (integration, name) =
            served.catalog.route(caller, full_name).ok_or(Failure::NotFound)?;
        let (listing, held) =
            self.offer(&served, integration, Some(caller.user().id), true).await?;
        let (tool, needs) = listing
            .get(name)
            .and_then(|tool| Some((tool.clone(), integration.needs(tool)?)))
            .ok_or(Failure::NotFound)?;
        if held.contains(name) {
            return Err(Failure::held());
        }
        Ok(Found {
            target: served.target(&listing.integration)?,
            needs,
            allowlist: integration.allowlist(&tool).map(Into::into),
            tool,
        })
    }

    /// An integration's tools, and the names of those that are held. `patient` waits for a connection.
    pub(super) async fn offer(
        &self,
        served: &ResolvedCatalog,
        integration: &Integration,
        user: Option<UserId>,
        patient: bool,
    ) -> Offer {
        let name = integration.name.as_str();
        let target = served.target(name)?;
        let wait = if patient { Wait::UntilTimeout } else { Wait::Briefly };
        let list = |credential| self.upstreams.listing(name, credential, wait);
        let listing = match (&target.transport, user.filter(|_| integration.lists_for_each_user()))
        {
            (Transport::Browser(_), _) => browser::listing(),
            (_, Some(user)) => self.upstream_credentials.with(user, &target, list).await?,
            (_, None) => list(None).await.map_err(|error| error.at(&target))?,
        };
        let held = self.pins.of(integration, &listing).await.map_err(not_run)?;
        Ok((listing, held))
    }

    fn index_of(&self, listings: Vec<Arc<Listing>>) -> Arc<SearchIndex> {
        let mut indexes = locked(&self.indexes);
        let known = indexes.iter().position(|index| index.is_of(&listings));
        let index = known
            .map_or_else(|| Arc::new(SearchIndex::new(listings)), |place| indexes.remove(place));
        if indexes.len() == INDEXES {
            indexes.remove(0);
        }
        indexes.push(index.clone());
        index
    }
}

type Offer = Result<(Arc<Listing>, Arc<HashSet<String>>), Failure>;

pub(super) fn built_in(full_name: &str) -> Option<&'static ToolSpec> {
    run_tool(RunApi::Mcp, full_name.strip_prefix(RUNS_INTEGRATION)?.strip_prefix('_')?)
}
