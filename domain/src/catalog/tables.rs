//! The catalog's tables, and how entries are looked up in them.

use std::{collections::BTreeSet, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    Action, Agent, Integration, Name, Organization, Repository, Step, Team, Template, Toolset,
};
use crate::{rules::RuleSet, webhooks::Webhook};

/// Everything that an operator has declared, or the part of it that one file declares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    #[serde(rename = "organization")]
    pub organizations: Vec<Organization>,
    #[serde(rename = "team")]
    pub teams: Vec<Team>,
    #[serde(rename = "integration")]
    pub integrations: Vec<Integration>,
    #[serde(rename = "repository")]
    pub repositories: Vec<Repository>,
    #[serde(rename = "agent")]
    pub agents: Vec<Agent>,
    #[serde(rename = "template")]
    pub templates: Vec<Template>,
    #[serde(rename = "rule", skip_serializing_if = "RuleSet::is_empty")]
    pub rules: RuleSet,
    #[serde(rename = "webhook", skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<Webhook>,
    #[serde(rename = "toolset", skip_serializing_if = "Vec::is_empty")]
    pub toolsets: Vec<Toolset>,
    /// The teams whose `members` are known to be a file's. Any other list was stored by a release that
    /// kept admins' choices in it too. This is stored beside the catalog, where older replicas pass it over.
    #[serde(skip)]
    pub teams_listed_by_file: BTreeSet<Name>,
}

impl Catalog {
    /// Resolves each relative path against `folder`, which holds the file that declared it.
    pub fn anchor(&mut self, folder: &Path) {
        for integration in &mut self.integrations {
            integration.anchor(folder);
        }
        for repository in &mut self.repositories {
            repository.anchor(folder);
        }
        for agent in &mut self.agents {
            agent.anchor_mounts(folder);
        }
        for step in self.templates.iter_mut().flat_map(|template| &mut template.steps) {
            step.anchor_mounts(folder);
        }
    }

    /// Resolves `key` or `key@version`: the organization's own agent first, then the newest.
    pub fn agent(&self, reference: &str, organization: Option<&str>) -> Option<&Agent> {
        let (key, version) = match reference.split_once('@') {
            Some((key, version)) => (key, Some(version.parse::<u32>().ok()?)),
            None => (reference, None),
        };
        self.agents
            .iter()
            .filter(|agent| agent.key.as_str() == key)
            .filter(|agent| version.is_none_or(|version| version == agent.version))
            .filter(|agent| agent.is_available_to(organization))
            .max_by_key(|agent| (agent.organization.is_some(), agent.version))
    }

    /// The step of this template, unless it has since been given another script than a run copied.
    pub fn shell_step(&self, template: &str, id: &Name, script: &str) -> Option<&Step> {
        let template = self.templates.iter().find(|each| each.name == template)?;
        let step = template.steps.iter().find(|step| step.id == *id)?;
        matches!(step.action(), Ok(Action::Shell { script: own, .. }) if own == script)
            .then_some(step)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_organization_overrides_and_the_newest_version_wins() {
        let catalog: Catalog = serde_json::from_value(json!({"agent": [
            {"key": "a", "version": 1, "command": ["x"]},
            {"key": "a", "version": 3, "command": ["x"]},
            {"key": "a", "version": 2, "command": ["x"], "organization": "acme"},
        ]}))
        .unwrap();
        for (reference, organization, version) in [
            ("a", None, Some(3)),
            ("a", Some("acme"), Some(2)),
            ("a@1", Some("acme"), Some(1)),
            ("a@2", Some("other"), None),
            ("a@x", None, None),
            ("b", None, None),
        ] {
            let agent = catalog.agent(reference, organization);
            assert_eq!(agent.map(|agent| agent.version), version);
        }
    }
}
