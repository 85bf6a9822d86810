//! The meta-tools that look at tools: `list_integrations`, `search_tools` and `get_tool_schema`.

use std::{collections::HashMap, sync::Arc};

use futures::future::join_all;
use postern_domain::{
    access::{Caller, User},
    calls::{CallError, Operation, ToolNames, add_terms},
    catalog::{Catalog, Name},
    runs::{RunApi, run_listing, run_tool},
    tools::{Listing, OWN_INTEGRATION, OwnTool, SearchIndex, Tool, meta::Search, own_listing},
    upstream::Condition,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::Meanings;
use crate::{
    Result,
    calls::{Directory, Offer, ServedIntegration, Viewer},
    connections::Account,
    ports::Wait,
};

pub(super) struct Discovery {
    directory: Arc<Directory>,
    meanings: Option<Arc<Meanings>>,
}

/// What a user's integrations offer now.
#[derive(Default)]
struct Offers {
    listed: Vec<Offer>,
    /// Those that list no tools until the user connects their account.
    not_connected: Vec<Name>,
    unavailable: Vec<Unavailable>,
}

/// An integration that is down. A search that finds nothing must not read as if it had no such tool.
#[derive(Serialize)]
struct Unavailable {
    integration: Name,
    message: String,
}

/// A tool that a search has found, and that the caller may see.
struct Hit<'a> {
    listing: &'a Listing,
    tool: &'a Tool,
    operation: Operation,
}

impl Hit<'_> {
    fn view(&self, names: &ToolNames<'_>) -> Value {
        let Self { listing, tool, operation } = self;
        match operation {
            Operation::Tool(_) => {
                operation.summary(&names.full_name(&listing.integration, &tool.name))
            }
            built_in => built_in.summary(&built_in.full_name().unwrap_or_default()),
        }
    }
}

impl Discovery {
    pub fn new(directory: Arc<Directory>, meanings: Option<Arc<Meanings>>) -> Self {
        Self { directory, meanings }
    }

    pub async fn integrations(&self, caller: &Caller, accounts: &[Account]) -> Result<Value> {
        let served = self.directory.served().await?;
        let integrations = served.integrations_of(caller.principal()).into_iter();
        let rows = integrations.map(|each| self.integration_row(each, caller.user(), accounts));
        let mut rows = join_all(rows).await;
        for built_in in built_in_listings(served.catalog()) {
            let name = built_in.integration.as_str();
            let is_open = name == OWN_INTEGRATION || caller.integrations().includes(name);
            if is_open && !rows.iter().any(|row| row["name"] == name) {
                rows.push(json!({"name": name, "version": built_in.version, "connected": true}));
            }
        }
        Ok(json!({"integrations": rows}))
    }

    async fn integration_row(
        &self,
        integration: &ServedIntegration,
        user: &User,
        accounts: &[Account],
    ) -> Value {
        let name = integration.entry.name.as_str();
        let Ok(offer) = self.directory.offer(integration, Some(user.id), Wait::Briefly).await
        else {
            return json!({"name": name, "version": "unknown", "connected": false});
        };
        let account = accounts.iter().find(|account| account.integration == name);
        let connected = account.is_none_or(|account| account.connected_at.is_some());
        json!({"name": name, "version": offer.listing.version, "connected": connected})
    }

    pub async fn schema(&self, caller: &Caller, full_name: &str) -> Result<Value, CallError> {
        let viewer = self.directory.viewer(caller).await?;
        let operation = self.directory.resolve(&viewer.served, viewer.principal, full_name).await?;
        let ruling = viewer.decide(&operation);
        ruling.decision.check_visible()?;
        operation.manual(&ruling).ok_or(CallError::ToolNotFound)
    }

    pub async fn search(&self, caller: &Caller, search: &Search) -> Result<Value> {
        let viewer = self.directory.viewer(caller).await?;
        let mut offers = self.offers(&viewer).await;
        let is_wanted = |name: &str| search.integration.as_deref().is_none_or(|only| only == name);

        let index = index_of(&offers.listed, viewer.served.catalog());
        let offers_by_name: HashMap<&str, &Offer> =
            offers.listed.iter().map(|offer| (offer.listing.integration.as_str(), offer)).collect();
        let ranked = match self.similarities(&search.query, &index).await {
            Some(similarities) => index.search_with_meaning(&search.query, &similarities),
            None => index.search(&search.query),
        };
        let mut hits = Vec::new();
        for (listing, tool) in ranked {
            if is_wanted(&listing.integration)
                && let Some(operation) = operation_of(&offers_by_name, listing, tool)
                && viewer.decide(&operation).decision.check_visible().is_ok()
            {
                hits.push(Hit { listing, tool, operation });
            }
        }

        let names = ToolNames::of(caller.user(), viewer.served.catalog());
        let best = || hits.iter().take(search.limit());
        let mut tools = Vec::from_iter(best().map(|hit| hit.view(&names)));
        if search.with_schemas {
            add_terms(
                &mut tools,
                best().map(|hit| hit.operation.terms(&viewer.decide(&hit.operation))),
            );
        }
        let mut result = json!({"tools": tools, "total": hits.len()});
        offers.not_connected.retain(|name| is_wanted(name.as_str()));
        if !offers.not_connected.is_empty() {
            result["connectToSearch"] = json!(offers.not_connected);
        }
        offers.unavailable.retain(|down| is_wanted(down.integration.as_str()));
        if !offers.unavailable.is_empty() {
            result["unavailable"] = json!(offers.unavailable);
        }
        Ok(result)
    }

    /// A query with no word in it only lists, and has no meaning.
    async fn similarities(&self, query: &str, index: &SearchIndex) -> Option<Vec<f32>> {
        let meanings = self.meanings.as_ref().filter(|_| query.contains(char::is_alphanumeric))?;
        meanings.similarities(query, index.listings()).await
    }

    async fn offers(&self, viewer: &Viewer<'_>) -> Offers {
        let user = viewer.principal.user;
        let integrations = viewer.served.integrations_of(viewer.principal);
        let ask = |integration| self.directory.offer(integration, Some(user.id), Wait::Briefly);
        let answers = join_all(integrations.iter().copied().map(ask)).await;
        let mut offers = Offers::default();
        for (served, answer) in integrations.into_iter().zip(answers) {
            let integration = served.entry.name.clone();
            match answer {
                Ok(offer) => {
                    // A REST API that is down still has its description.
                    if let Condition::Down(outage) = served.condition() {
                        let message = format!("{integration} is unavailable: {}.", outage.reason);
                        offers.unavailable.push(Unavailable { integration, message });
                    }
                    offers.listed.push(offer);
                }
                Err(CallError::NotConnected { .. }) => offers.not_connected.push(integration),
                Err(error) => {
                    offers.unavailable.push(Unavailable { integration, message: error.message() });
                }
            }
        }
        offers
    }
}

/// The index of these offers and of the built-in tools.
fn index_of(offers: &[Offer], catalog: &Catalog) -> SearchIndex {
    let offered = offers.iter().map(|offer| offer.listing.clone());
    SearchIndex::new(offered.chain(built_in_listings(catalog)).collect())
}

pub(super) fn built_in_listings(catalog: &Catalog) -> impl Iterator<Item = Arc<Listing>> {
    [run_listing(), own_listing(catalog)].into_iter()
}

/// A tool that belongs to no offer is a built-in one. Its name alone does not tell, since the catalog
/// may have an integration called `postern`.
fn operation_of(
    offers: &HashMap<&str, &Offer>,
    listing: &Listing,
    tool: &Arc<Tool>,
) -> Option<Operation> {
    match offers.get(listing.integration.as_str()) {
        Some(offer) if offer.listing.digest == listing.digest => Some(offer.operation(tool)),
        _ if listing.integration == OWN_INTEGRATION => {
            OwnTool::named(&tool.name).map(Operation::Own)
        }
        _ => run_tool(RunApi::Mcp, &tool.name).map(Operation::RunTool),
    }
}
