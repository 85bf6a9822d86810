//! The catalog's tables, and how entries are looked up in them.

use serde::{Deserialize, Serialize};

use super::{Agent, Integration, Name, Organization, Repository, Template};
use crate::access::{Email, User};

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
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Team {
    pub slug: Name,
    pub name: Option<String>,
    /// They need not have signed in yet.
    /// A file that leaves it out keeps the members that admins have chosen.
    pub members: Option<Vec<Email>>,
}

impl Catalog {
    pub fn team(&self, slug: &Name) -> Option<&Team> {
        self.teams.iter().find(|team| team.slug == *slug)
    }

    pub fn is_member(&self, user: &User, slug: &Name) -> bool {
        self.team(slug)
            .is_some_and(|team| team.members.iter().flatten().any(|member| *member == user.email))
    }

    /// A file whose application leaves `email` in exactly these teams. The error is a slug that names none.
    pub fn placing(&self, email: &Email, slugs: &[String]) -> Result<Self, String> {
        if let Some(unknown) =
            slugs.iter().find(|slug| self.teams.iter().all(|team| team.slug.as_str() != *slug))
        {
            return Err(unknown.clone());
        }
        let moved = |team: &Team| {
            let mut members = team.members.clone().unwrap_or_default();
            match (members.contains(email), slugs.iter().any(|slug| slug == team.slug.as_str())) {
                (true, false) => members.retain(|member| member != email),
                (false, true) => members.push(email.clone()),
                _ => return None,
            }
            Some(Team { members: Some(members), ..team.clone() })
        };
        Ok(Self { teams: self.teams.iter().filter_map(moved).collect(), ..Self::default() })
    }

    /// Whether a `teams` key admits the user. Without the key everyone is admitted.
    pub fn admits(&self, user: &User, teams: Option<&[Name]>) -> bool {
        teams.is_none_or(|teams| teams.iter().any(|slug| self.is_member(user, slug)))
    }

    /// Fixes what is relative to the file that declared it.
    pub fn anchor(&mut self, folder: &std::path::Path) {
        self.integrations.iter_mut().for_each(|integration| integration.anchor(folder));
        self.repositories.iter_mut().for_each(|repository| repository.anchor(folder));
        self.agents.iter_mut().for_each(|agent| agent.anchor(folder));
    }

    /// Resolves `key` or `key@version`: the organization's own agent first, then the newest.
    pub fn agent(&self, reference: &str, organization: Option<&str>) -> Option<&Agent> {
        let (key, version) = match reference.split_once('@') {
            Some((key, version)) => (key, Some(version.parse::<u32>().ok()?)),
            None => (reference, None),
        };
        let fits = |agent: &&Agent| {
            agent.key.as_str() == key
                && version.is_none_or(|version| version == agent.version)
                && agent.organization.as_ref().is_none_or(|own| Some(own.as_str()) == organization)
        };
        self.agents.iter().filter(fits).max_by_key(|a| (a.organization.is_some(), a.version))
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
            assert_eq!(catalog.agent(reference, organization).map(|a| a.version), version);
        }
    }
}
