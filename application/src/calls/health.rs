//! How each integration is doing, for admins.

use std::{collections::HashSet, sync::Arc};

use futures::future::join_all;
use postern_domain::{
    access::Admin,
    calls::CallError,
    catalog::Integration,
    id::UserId,
    tools::{Listing, ToolStanding},
};

use super::{directory::Directory, served::ServedIntegration};
use crate::{Result, ports::Wait};

pub struct Health {
    pub integration: Arc<Integration>,
    /// The error says why it cannot be listed. It is `Ok(None)` for an integration that lists tools
    /// for each user, where the admin has no account.
    pub listing: Result<Option<Arc<Listing>>, String>,
    held: Arc<HashSet<String>>,
}

/// A tool, and what the catalog and its pin make of it.
pub struct ToolHealth<'a> {
    pub name: &'a str,
    pub standing: ToolStanding,
}

impl Health {
    /// A few words on an integration that works, or why it does not.
    pub fn summary(&self) -> Result<String, String> {
        match &self.listing {
            Ok(Some(listing)) => Ok(format!("{} tools", listing.tools().count())),
            Ok(None) => Ok("it lists tools for each user who connects".into()),
            Err(why) => Err(why.clone()),
        }
    }

    pub fn tools(&self) -> Vec<ToolHealth<'_>> {
        let Ok(Some(listing)) = &self.listing else { return Vec::new() };
        let tools = listing.tools().map(|tool| ToolHealth {
            name: &tool.name,
            standing: self.integration.standing(tool, self.held.contains(&tool.name)),
        });
        tools.collect()
    }

    pub fn holds_tools(&self) -> bool {
        !self.held.is_empty()
    }

    /// Names in the catalog's rules that the upstream does not list, and which therefore guard nothing.
    pub fn stray_rules(&self) -> Vec<&str> {
        let Ok(Some(listing)) = &self.listing else { return Vec::new() };
        let names = self.integration.tools.keys().map(String::as_str);
        names.filter(|name| listing.get(name).is_none()).collect()
    }
}

impl Directory {
    pub async fn health(&self, by: &Admin, wait: Wait) -> Result<Vec<Health>> {
        let served = self.served().await?;
        let user = by.person().map(|person| person.user().id);
        let checks = served.integrations.iter().map(|each| self.health_of(each, user, wait));
        Ok(join_all(checks).await)
    }

    async fn health_of(
        &self,
        served: &ServedIntegration,
        user: Option<UserId>,
        wait: Wait,
    ) -> Health {
        let integration = served.entry.clone();
        match self.offer(served, user, wait).await {
            Ok(offer) => Health { integration, listing: Ok(Some(offer.listing)), held: offer.held },
            Err(CallError::NotConnected { .. }) => {
                Health { integration, listing: Ok(None), held: Arc::default() }
            }
            Err(error) => {
                Health { integration, listing: Err(error.message()), held: Arc::default() }
            }
        }
    }
}
