//! What the portal and the admin API may not declare, since an admin's session is not a shell.
//!
//! Nothing that they store may run a program, read a file or the environment, or send a secret
//! that they cannot read to a place where they could. What a file has stored may stay as it is.

use std::collections::BTreeMap;

use url::Url;

use super::{
    Action, Agent, Auth, Catalog, Fault, Integration, Interpolated, Problem, Repository, Template,
    validation::Entry,
};
use crate::webhooks::Webhook;

impl Catalog {
    /// Holds each of the whole entries of `file` against the stored one of its name.
    pub(super) fn check_remote(&self, file: &Self) -> Result<(), Problem> {
        check_table(&file.integrations, &self.integrations, check_integration)?;
        check_table(&file.webhooks, &self.webhooks, check_webhook)?;
        check_table(&file.repositories, &self.repositories, check_repository)?;
        check_table(&file.agents, &self.agents, |_: &Agent, _| {
            Err(only_from_file("command", "an agent"))
        })?;
        check_table(&file.templates, &self.templates, check_template)
    }
}

fn check_table<E: Entry>(
    given: &[E],
    stored: &[E],
    check: fn(&E, Option<&E>) -> Result<(), Fault>,
) -> Result<(), Problem> {
    for (index, entry) in given.iter().enumerate() {
        let earlier = stored.iter().find(|earlier| earlier.identity() == entry.identity());
        if earlier != Some(entry) {
            check(entry, earlier).map_err(|fault| entry.problem(index, fault))?;
        }
    }
    Ok(())
}

fn check_integration(entry: &Integration, earlier: Option<&Integration>) -> Result<(), Fault> {
    let is_same_program = |earlier: &Integration| {
        earlier.command == entry.command
            && earlier.env == entry.env
            && earlier.cwd == entry.cwd
            && earlier.sandbox == entry.sandbox
            && earlier.confinement() == entry.confinement()
            && earlier.per_user == entry.per_user
            && earlier.max_users == entry.max_users
            && earlier.idle_seconds == entry.idle_seconds
            && earlier.auth_env == entry.auth_env
    };
    if entry.command.is_some() && !earlier.is_some_and(is_same_program) {
        return Err(only_from_file("command", "a command, its `env`, its `cwd` or its sandbox"));
    }
    let file = entry.openapi_file();
    if file.is_some() && file != earlier.and_then(Integration::openapi_file) {
        return Err(only_from_file("openapi", "a local path"));
    }
    let allowed = earlier.map(|earlier| earlier.allow_private.as_slice()).unwrap_or_default();
    if entry.allow_private.iter().any(|allowance| !allowed.contains(allowance)) {
        return Err(only_from_file("allow_private", "a private address for the browser"));
    }
    Wiring::of_integration(entry).check(earlier.map(Wiring::of_integration).unwrap_or_default())
}

fn check_webhook(entry: &Webhook, earlier: Option<&Webhook>) -> Result<(), Fault> {
    Wiring::of_webhook(entry).check(earlier.map(Wiring::of_webhook).unwrap_or_default())
}

/// Steps run a repository's code on the server, so choosing its URL is as good as giving a command.
fn check_repository(entry: &Repository, earlier: Option<&Repository>) -> Result<(), Fault> {
    let Some(earlier) = earlier.filter(|earlier| earlier.url == entry.url) else {
        return Err(only_from_file("url", "a repository's `url`"));
    };
    if entry.setup != earlier.setup || entry.setup_env != earlier.setup_env {
        return Err(only_from_file("setup", "a repository's `setup`"));
    }
    if entry.submodules && !earlier.submodules {
        return Err(only_from_file("submodules", "`submodules`, which the server fetches"));
    }
    if entry.token != earlier.token && entry.token.as_ref().is_some_and(Interpolated::has_variables)
    {
        return Err(only_from_file("token", VARIABLE));
    }
    Ok(())
}

fn check_template(entry: &Template, earlier: Option<&Template>) -> Result<(), Fault> {
    let is_new_script = |step: &super::Step| {
        let is_stored = earlier.is_some_and(|earlier| earlier.steps.contains(step));
        !is_stored && matches!(step.action(), Ok(Action::Shell { .. }))
    };
    if entry.steps.iter().any(is_new_script) {
        return Err(only_from_file("steps", "a shell step"));
    }
    Ok(())
}

const VARIABLE: &str = "a ${VARIABLE}";

fn only_from_file(key: &'static str, what: &str) -> Fault {
    Fault::at(key, format!("only `postern apply` on the server may declare or change {what}"))
}

/// An entry's texts that are filled in from the environment, and where its requests go.
#[derive(Default)]
struct Wiring {
    /// By their key, and the name of a header.
    texts: BTreeMap<(&'static str, String), Interpolated>,
    destinations: Vec<String>,
}

/// The keys whose whole value is a secret.
const SECRET_KEYS: [&str; 3] = ["headers", "client_secret", "secret"];

impl Wiring {
    fn of_integration(entry: &Integration) -> Self {
        let mut wiring = Self::default();
        let description = entry.openapi.clone().map(Interpolated);
        for (key, url) in
            [("url", &entry.url), ("base_url", &entry.base_url), ("openapi", &description)]
        {
            wiring.add_url(key, url.as_ref());
        }
        wiring.add_text("client_id", entry.client_id.as_ref());
        wiring.add_text("client_secret", entry.client_secret.as_ref());
        let headers = entry.headers.iter();
        wiring
            .texts
            .extend(headers.map(|(name, value)| (("headers", name.clone()), value.clone())));

        let oauth = &entry.oauth;
        let endpoints = [&oauth.authorization_url, &oauth.token_url, &oauth.revocation_url];
        wiring
            .destinations
            .extend(endpoints.into_iter().flatten().map(|url| origin_of(url.as_str())));
        // In these two cases a document says where requests go, and another could say otherwise.
        if entry.base_url.is_none() {
            wiring.destinations.extend(entry.openapi.iter().map(|at| format!("described by {at}")));
        }
        if entry.auth == Some(Auth::Oauth2) && oauth.token_url.is_none() {
            wiring
                .destinations
                .extend(entry.url.iter().map(|url| format!("discovered at {}", url.0)));
        }
        wiring
    }

    fn of_webhook(entry: &Webhook) -> Self {
        let mut wiring = Self::default();
        wiring.add_url("url", Some(&entry.url));
        wiring.add_text("secret", entry.secret.as_ref());
        wiring
    }

    fn add_url(&mut self, key: &'static str, url: Option<&Interpolated>) {
        self.add_text(key, url);
        self.destinations.extend(url.map(|url| origin_of(&url.0)));
    }

    fn add_text(&mut self, key: &'static str, text: Option<&Interpolated>) {
        self.texts.extend(text.map(|text| ((key, String::new()), text.clone())));
    }

    fn check(&self, earlier: Self) -> Result<(), Fault> {
        let mut keeps_secret = false;
        for (place @ (key, _), text) in &self.texts {
            let is_kept = earlier.texts.get(place) == Some(text);
            if text.has_variables() && !is_kept {
                return Err(only_from_file(key, VARIABLE));
            }
            keeps_secret |= is_kept && (text.has_variables() || SECRET_KEYS.contains(key));
        }
        let has_moved = self.destinations.iter().any(|place| !earlier.destinations.contains(place));
        if keeps_secret && has_moved {
            let message = "this would send a stored secret to another origin. \
                Remove the entry, and add it again with its secret";
            return Err(Fault::at("name", message));
        }
        Ok(())
    }
}

/// Text that has variables, or is no URL, equals only itself.
fn origin_of(url: &str) -> String {
    match Url::parse(url) {
        Ok(parsed) if !url.contains("${") => parsed.origin().ascii_serialization(),
        _ => url.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::catalog::{ApplyRequest, FileKind};

    #[test]
    fn an_admins_session_is_not_a_shell() {
        let catalog = |value: Value| serde_json::from_value::<Catalog>(value).unwrap();
        let headers = json!({"Authorization": "Bearer ${TOKEN}"});
        let stored = catalog(json!({
            "organization": [{"name": "acme"}],
            "team": [{"slug": "a"}],
            "integration": [
                {"name": "files", "command": ["serve"], "env": {"MODE": "read"}},
                {"name": "tracker", "url": "https://a.test/mcp", "headers": headers},
                {"name": "api", "openapi": "https://a.test/1.json", "headers": {"Key": "typed"}},
            ],
        }));
        let template = |step: Value| json!({"name": "t", "steps": [step]});
        for (table, entry, is_allowed) in [
            (
                "integration",
                json!({"name": "new", "url": "https://b.test", "headers": {"Key": "k"}}),
                true,
            ),
            ("integration", json!({"name": "files", "teams": ["a"]}), true),
            (
                "integration",
                json!({"name": "tracker", "url": "https://a.test/v2", "headers": headers}),
                true,
            ),
            ("integration", json!({"name": "tracker", "url": "https://b.test/mcp"}), true),
            ("integration", json!({"name": "new", "command": ["sh"]}), false),
            ("integration", json!({"name": "files", "command": ["serve"]}), false),
            ("integration", json!({"name": "new", "openapi": "/etc/api.json"}), false),
            ("integration", json!({"name": "new", "openapi": "https://b.test/${TOKEN}"}), false),
            (
                "integration",
                json!({"name": "new", "url": "https://a.test/mcp", "headers": headers}),
                false,
            ),
            ("integration", json!({"name": "browser", "allow_private": ["10.0.0.0/8"]}), false),
            (
                "integration",
                json!({"name": "tracker", "url": "https://b.test/mcp", "headers": headers}),
                false,
            ),
            (
                "integration",
                json!({"name": "tracker", "base_url": "https://b.test", "proxy": true}),
                false,
            ),
            ("integration", json!({"name": "api", "base_url": "https://a.test:8443"}), false),
            (
                "integration",
                json!({"name": "api", "openapi": "https://a.test/2.json", "headers": {"Key": "typed"}}),
                false,
            ),
            (
                "webhook",
                json!({"name": "w", "url": "https://b.test", "events": ["approval"], "format": "slack"}),
                true,
            ),
            (
                "webhook",
                json!({"name": "w", "url": "https://b.test/${TOKEN}", "events": ["approval"], "format": "slack"}),
                false,
            ),
            ("agent", json!({"key": "a", "command": ["sh"]}), false),
            ("repository", json!({"name": "acme/a", "url": "/srv/a", "team": "a"}), false),
            ("template", template(json!({"id": "a", "human": "Go?"})), true),
            ("template", template(json!({"id": "a", "shell": "env"})), false),
        ] {
            let file = catalog(json!({table: [entry]}));
            let judge = |kind| {
                stored.judge(ApplyRequest { file: &file, kind, prune: false }, &[]).map(drop)
            };
            assert_eq!(judge(FileKind::Catalog), Ok(()), "{entry}");
            assert_eq!(judge(FileKind::Remote).is_ok(), is_allowed, "{entry}");
        }
    }
}
