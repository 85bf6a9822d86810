//! The catalog as it is stored, which has a format number of its own.
//!
//! Replicas of two releases share it during an upgrade. It is written in the oldest format that can
//! hold it, so an older replica goes on serving until an operator uses something that it does not
//! know. That replica then refuses the whole catalog, since what it would skip may be a guard.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Agent, Catalog, Integration, Repository, Step};
use crate::JsonObject;

/// Format 1 is stored without its number. [`Integration::oldest_format`] says what each later one adds.
const NEWEST_FORMAT: u64 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "The stored catalog was written by a newer Postern, so this one serves no tools. Upgrade it."
)]
pub struct NewerCatalog;

#[derive(Serialize)]
struct Stored<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<u64>,
    #[serde(flatten)]
    catalog: &'a Catalog,
}

impl Catalog {
    pub fn to_stored(&self) -> impl Serialize {
        let format = Some(self.oldest_format()).filter(|format| *format > 1);
        Stored { format, catalog: self }
    }

    /// Reads what this release or an earlier one stored. A key that is not known is refused too.
    pub fn from_stored(json: &[u8]) -> Result<Self, NewerCatalog> {
        let mut members: JsonObject = serde_json::from_slice(json).map_err(|_| NewerCatalog)?;
        let format = members.remove("format").unwrap_or(1.into());
        if format.as_u64().is_none_or(|format| format > NEWEST_FORMAT) {
            return Err(NewerCatalog);
        }
        Self::deserialize(Value::Object(members)).map_err(|_| NewerCatalog)
    }

    /// For a new key, raise [`NEWEST_FORMAT`], give that number here while the key is in use, and mark
    /// the key `skip_serializing_if` unused. Without the last, older replicas refuse every catalog.
    fn oldest_format(&self) -> u64 {
        let of_tables = if self.runs_need_format_7() {
            7
        } else if self.teams.iter().any(|team| !team.groups.is_empty() || !team.owner.is_file()) {
            6
        } else if !self.toolsets.is_empty() {
            5
        } else if !self.rules.is_empty() || !self.webhooks.is_empty() {
            4
        } else {
            1
        };
        self.integrations.iter().map(Integration::oldest_format).fold(of_tables, u64::max)
    }

    fn runs_need_format_7(&self) -> bool {
        let mut steps = self.templates.iter().flat_map(|template| &template.steps);
        let is_new =
            |agent: &Agent| agent.confinement().goes_beyond_mounts() || !agent.tools.is_empty();
        self.agents.iter().any(is_new)
            || self.repositories.iter().any(Repository::needs_format_7)
            || steps.any(Step::needs_format_7)
    }
}

impl Integration {
    fn oldest_format(&self) -> u64 {
        // An older replica would take a pattern for one tool's name, and so skip its rule.
        let has_pattern = self.tools.keys().any(|key| !key.is_exact());
        let needs_format_3 = self.cwd_required
            || self.max_concurrency.is_some()
            || self.parallel_writes.is_some()
            || self.only.is_some()
            || !self.from_client.is_empty()
            || self.api_key.as_ref().is_some_and(|setup| setup.username_label.is_some())
            || has_pattern;
        if self.shapes_its_process() {
            7
        } else if self.oauth.revocation_url.is_some() || !self.owner.is_file() {
            6
        } else if self.questions.is_some() || self.resources.is_some() {
            5
        } else if self.tools.values().any(|rule| rule.audit.is_some()) {
            4
        } else if needs_format_3 {
            3
        } else if self.oauth.issuer.is_some() {
            2
        } else {
            1
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_catalog_is_stored_in_the_oldest_format_that_holds_it() {
        for (key, keys, format) in [
            ("issuer", json!({}), None),
            ("issuer", json!({"oauth": {"issuer": "https://id.test"}}), Some(2)),
            ("revocation_url", json!({"oauth": {}}), None),
            ("revocation_url", json!({"oauth": {"revocation_url": "https://id.test/"}}), Some(6)),
            ("username_label", json!({"api_key": {}}), None),
            ("username_label", json!({"api_key": {"username_label": "Email"}}), Some(3)),
            ("cwd_required", json!({"cwd": "/srv"}), None),
            ("cwd_required", json!({"cwd": "/srv", "cwd_required": true}), Some(3)),
            ("max_concurrency", json!({}), None),
            ("max_concurrency", json!({"max_concurrency": 1}), Some(3)),
            ("parallel_writes", json!({}), None),
            ("parallel_writes", json!({"parallel_writes": true}), Some(3)),
            ("from_client", json!({}), None),
            ("from_client", json!({"from_client": {"denied": ["drop"]}}), Some(3)),
            ("audit", json!({"tools": {"read": {"access": "read"}}}), None),
            ("audit", json!({"tools": {"read": {"audit": ["path"]}}}), Some(4)),
            ("network", json!({}), None),
            ("network", json!({"sandbox": "bubblewrap", "network": []}), Some(7)),
            ("per_user", json!({"per_user": true}), Some(7)),
            ("owner", json!({}), None),
            ("owner", json!({"owner": "portal"}), Some(6)),
            ("only", json!({}), None),
            ("only", json!({"only": []}), Some(3)),
            ("*", json!({"tools": {"drop": {"access": "deny"}}}), None),
            ("*", json!({"tools": {"drop_*": {"access": "deny"}}}), Some(3)),
        ] {
            let mut entry = keys;
            entry["name"] = "a".into();
            let catalog: Catalog = serde_json::from_value(json!({"integration": [entry]})).unwrap();
            let stored = json!(catalog.to_stored());
            assert_eq!(stored["format"].as_u64(), format, "{key}");
            assert_eq!(stored.to_string().contains(key), format.is_some(), "{key}");
            assert_eq!(Catalog::from_stored(stored.to_string().as_bytes()), Ok(catalog));
        }
    }

    #[test]
    fn an_older_replica_refuses_runs_whose_guards_it_would_skip() {
        let agent = json!({"key": "a", "command": ["a"]});
        let repository = json!({"name": "o/r", "url": "/r", "team": "t"});
        let step = json!({"id": "s", "shell": "make"});
        let released = json!({"agent": [agent], "repository": [repository], "template": [{"name": "t", "steps": [step]}]});
        let format_of = |file: &Value| {
            json!(Catalog::deserialize(file).unwrap().to_stored())["format"].as_u64()
        };
        assert_eq!(format_of(&released), None);
        for (entry, key, value) in [
            ("/agent/0", "network", json!([])),
            ("/agent/0", "memory_mb", json!(64)),
            ("/agent/0", "tools", json!(["*"])),
            ("/repository/0", "forge", json!("gitlab")),
            ("/repository/0", "setup", json!("npm ci")),
            ("/template/0/steps/0", "mounts", json!(["/opt"])),
            ("/template/0/steps/0", "edits", json!(false)),
            ("/template/0/steps/0", "exclude_launcher", json!(true)),
        ] {
            let mut file = released.clone();
            file.pointer_mut(entry).unwrap()[key] = value;
            assert_eq!(format_of(&file), Some(7), "{key}");
        }
    }

    #[test]
    fn what_is_not_understood_is_refused_whole() {
        for stored in [
            json!({"format": NEWEST_FORMAT + 1}),
            json!({"format": "next"}),
            json!({"unknown_guard": []}),
            json!({"integration": [{"name": "a", "unknown_guard": true}]}),
        ] {
            assert_eq!(Catalog::from_stored(stored.to_string().as_bytes()), Err(NewerCatalog));
        }
    }
}
