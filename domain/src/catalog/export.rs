//! The catalog as a file would declare it, with a variable in place of whatever may be a secret.

use std::collections::BTreeMap;

use url::Url;

use super::{
    Catalog, Integration, Interpolated, Owner, Pattern, ToolAccess, is_credential_name,
    is_variable_name,
};

/// A run of letters and digits that is this long is taken for a token.
const MIN_TOKEN_LENGTH: usize = 16;

#[derive(Debug, Default, PartialEq)]
pub struct Exported {
    pub catalog: Catalog,
    /// The variables that stand for secrets.
    pub variables: Vec<String>,
    /// The entries that a file would take from the portal, such as `team support`.
    pub from_portal: Vec<String>,
}

impl Catalog {
    pub fn export(&self) -> Exported {
        let mut catalog = self.clone();
        let mut export = Exported::default();
        for team in &mut catalog.teams {
            export.take_over(&mut team.owner, format!("team {}", team.slug));
        }
        for entry in &mut catalog.integrations {
            export.take_over(&mut entry.owner, format!("integration {}", entry.name));
            export.hide_in_integration(entry);
            // A sandbox shows a `cwd` that a file names, and this one was only that file's folder.
            if entry.is_sandboxed() && !entry.cwd_required {
                entry.cwd = None;
            }
            entry.cwd_required = false;
            entry.adopt_client_limits();
        }
        for agent in &mut catalog.agents {
            export.hide_in_command(agent.key.as_str(), &mut agent.command);
            export.hide_values(agent.key.as_str(), &mut agent.env);
        }
        for repository in &mut catalog.repositories {
            export.hide(&repository.name, "token", repository.token.as_mut());
            export.hide_values(&repository.name, &mut repository.setup_env);
        }
        for template in &mut catalog.templates {
            for step in &mut template.steps {
                export.hide_values(&format!("{}_{}", template.name, step.id), &mut step.env);
            }
        }
        // A chat's URL is its secret.
        for webhook in &mut catalog.webhooks {
            export.hide(webhook.name.as_str(), "url", Some(&mut webhook.url));
            export.hide(webhook.name.as_str(), "secret", webhook.secret.as_mut());
        }
        Exported { catalog, ..export }
    }
}

impl Exported {
    fn take_over(&mut self, owner: &mut Owner, entry: String) {
        if !std::mem::take(owner).is_file() {
            self.from_portal.push(entry);
        }
    }

    fn hide_in_integration(&mut self, entry: &mut Integration) {
        let name = entry.name.as_str();
        self.hide_values(name, &mut entry.env);
        self.hide_values(name, &mut entry.headers);
        self.hide(name, "client_secret", entry.client_secret.as_mut());
        self.hide_in_command(name, entry.command.as_deref_mut().unwrap_or_default());

        let mut description = entry.openapi.take().map(Interpolated);
        let urls = [
            ("url", &mut entry.url),
            ("base_url", &mut entry.base_url),
            ("openapi", &mut description),
        ];
        for (key, url) in urls {
            self.hide(name, key, url.as_mut().filter(|url| may_hold_secret(&url.0)));
        }
        entry.openapi = description.map(|location| location.0);
    }

    fn hide_in_command(&mut self, entry: &str, command: &mut [Interpolated]) {
        let mut follows_credential_flag = false;
        for (index, word) in command.iter_mut().enumerate() {
            let is_secret = follows_credential_flag || may_hold_secret(&word.0);
            let is_flag = word.0.starts_with('-') && !word.0.contains('=');
            follows_credential_flag = is_flag && is_credential_name(&word.0);
            self.hide(entry, &format!("arg_{index}"), is_secret.then_some(word));
        }
    }

    fn hide_values(&mut self, entry: &str, values: &mut BTreeMap<String, Interpolated>) {
        for (name, value) in values {
            self.hide(entry, name, Some(value));
        }
    }

    fn hide(&mut self, entry: &str, key: &str, text: Option<&mut Interpolated>) {
        let Some(text) = text.filter(|text| !is_only_a_variable(&text.0)) else { return };
        let words = format!("{entry}_{key}").to_ascii_uppercase();
        let mut name = words.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        // Two secrets under one variable would send one service the other's.
        while !is_variable_name(&name) || self.variables.contains(&name) {
            name.insert(0, '_');
        }
        text.0 = format!("${{{name}}}");
        self.variables.push(name);
    }
}

/// Such as `${TOKEN}` or `Bearer ${TOKEN}`. A default could be a secret.
fn is_only_a_variable(text: &str) -> bool {
    let text = ["Bearer ", "Basic ", "token "]
        .iter()
        .find_map(|scheme| text.strip_prefix(scheme))
        .unwrap_or(text);
    text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(is_variable_name)
}

/// Whether a URL or an argument has a password, a value under a name such as `key`, or a token.
fn may_hold_secret(text: &str) -> bool {
    let address = text.split_once('=').map_or(text, |(_, value)| value);
    let has_user = |url: &str| Url::parse(url).is_ok_and(|url| url.authority().contains('@'));
    let names_secret = |pair: &str| {
        let named = pair.split_once('=').or(pair.split_once(": "));
        named.is_some_and(|(name, value)| is_credential_name(name) && !is_only_a_variable(value))
    };
    let is_token = |run: &str| {
        run.len() >= MIN_TOKEN_LENGTH
            && !run.contains(['$', '{'])
            && run.contains(|c: char| c.is_ascii_digit())
    };
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_${".contains(c));
    has_user(text)
        || has_user(address)
        || text.split(['?', '&', ';']).any(names_secret)
        || runs.any(is_token)
}

impl Integration {
    /// Turns the limits that a client's file set into keys that a catalog can give, and that are no looser.
    fn adopt_client_limits(&mut self) {
        let limits = std::mem::take(&mut self.from_client);
        for pattern in limits.denied {
            self.tools.entry(pattern).or_default().access = Some(ToolAccess::Deny);
        }
        let covered = |these: &[Pattern], by: &[Pattern]| {
            let is_covered = |one: &&Pattern| by.iter().any(|other| other.matches(one.as_str()));
            Vec::from_iter(these.iter().filter(is_covered).cloned())
        };
        self.only = match (self.only.take(), limits.only) {
            (Some(own), Some(clients)) => {
                Some([covered(&own, &clients), covered(&clients, &own)].concat())
            }
            (own, clients) => own.or(clients),
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn whatever_may_be_a_secret_becomes_a_variable() {
        let url = "https://a.test/mcp";
        for (mut entry, is_hidden) in [
            (json!({"url": url, "headers": {"Authorization": "Bearer ${TOKEN}"}}), false),
            (json!({"url": "https://a.test/v2/mcp?tools=all&key=${KEY}"}), false),
            (
                json!({"command": ["npx", "-y", "@scope/server-filesystem@1.2", "--token", "${T}", "/srv"]}),
                false,
            ),
            (json!({"url": url, "headers": {"X-Tenant": "hunter2"}}), true),
            (json!({"url": url, "headers": {"Key": "${KEY:-hunter2}"}}), true),
            (json!({"url": url, "client_secret": "hunter2"}), true),
            (json!({"url": "https://hunter2@a.test/mcp"}), true),
            (json!({"url": "https://a.test/mcp?a=b&api_key=hunter2"}), true),
            (json!({"url": "https://a.test/s/hunter2-5f0c1d9e7a/mcp"}), true),
            (json!({"openapi": "https://a.test/api.json?token=hunter2"}), true),
            (json!({"command": ["serve"], "env": {"MODE": "hunter2"}}), true),
            (json!({"command": ["serve", "--api-key", "hunter2"]}), true),
            (json!({"command": ["serve", "--password=hunter2"]}), true),
            (json!({"command": ["serve", "--header", "Authorization: Bearer hunter2"]}), true),
            (json!({"command": ["serve", "--db=postgres://me:hunter2@db.test/a"]}), true),
        ] {
            entry["name"] = "1st".into();
            let catalog: Catalog = serde_json::from_value(json!({"integration": [entry]})).unwrap();
            let export = catalog.export();
            assert_eq!(export.catalog != catalog, is_hidden, "{entry}");
            assert!(!json!(export.catalog).to_string().contains("hunter2"), "{entry}");
            assert_eq!(export.catalog.export().catalog, export.catalog, "{entry}");
        }
    }

    #[test]
    fn an_export_shows_a_sandbox_no_folder_that_it_did_not_see() {
        for (cwd_required, exported) in [(true, Some("/etc/postern".into())), (false, None)] {
            let entry = json!({"name": "a", "sandbox": "bubblewrap", "cwd": "/etc/postern", "cwd_required": cwd_required});
            let catalog: Catalog = serde_json::from_value(json!({"integration": [entry]})).unwrap();
            assert_eq!(catalog.export().catalog.integrations[0].cwd, exported);
        }
    }
}
