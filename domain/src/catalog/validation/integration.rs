//! The checks of an `[[integration]]`.

use url::Url;

use super::entry::{Entry, Fault, check_command, check_env, require};
use crate::{
    catalog::{Catalog, Integration, Interpolated, Sandbox, Source, is_variable_name},
    runs::RUNS_INTEGRATION,
    tools::browser,
    web::is_header,
};

/// A tool's full name starts with the integration's, and must leave room for the operation's.
const MAX_OPENAPI_NAME_LENGTH: usize = 32;

/// The highest value of `timeout_seconds`, `idle_seconds` and each count.
const MAX_LIMIT: u32 = 3600;

impl Entry for Integration {
    const TABLE: &str = "integration";

    fn identity(&self) -> String {
        self.name.to_string()
    }

    fn check(&self, catalog: &Catalog) -> Result<(), Fault> {
        self.check_source()?;
        let is_free = catalog.toolsets.iter().all(|toolset| toolset.name != self.name);
        require(is_free, "name", "a [[toolset]] has this name, and so its URL; choose another")?;
        let message = "this entry replaces the stored one whole, so leave the key out instead";
        require(self.unset.is_empty(), "unset", message)?;
        self.check_keys_fit_source()?;
        self.check_process()?;
        self.check_auth()?;
        if let Some(base_url) = &self.base_url {
            check_url("base_url", base_url)?;
        }
        check_env(&self.env)?;
        self.check_headers()?;
        self.check_limits()?;
        self.check_proxy(catalog)?;
        catalog.check_teams("teams", self.teams.iter().flatten())
    }
}

impl Integration {
    fn check_source(&self) -> Result<(), Fault> {
        let source = self.source();
        let has_built_in_name =
            [RUNS_INTEGRATION, browser::INTEGRATION].contains(&self.name.as_str());
        if has_built_in_name && source != Some(Source::Browser) {
            let message = "this name belongs to a built-in integration; choose another";
            return Err(Fault::at("name", message));
        }
        match source {
            Some(Source::Stdio(command)) => check_command(command),
            Some(Source::Http(url)) => check_url("url", url),
            Some(Source::OpenApi(location)) => self.check_openapi(location),
            Some(Source::Browser) => Ok(()),
            None if self.is_addition() => {
                let message = "give exactly one of `command`, `url`, `openapi` and `preset`. \
                               An entry without one adds to an integration, \
                               and none of this name is stored";
                Err(Fault::at("name", message))
            }
            None => {
                let message = "give exactly one of `command`, `url`, `openapi` and `preset`";
                Err(Fault::at("name", message))
            }
        }
    }

    fn check_openapi(&self, location: &str) -> Result<(), Fault> {
        let name_fits = self.name.as_str().len() <= MAX_OPENAPI_NAME_LENGTH;
        require(name_fits, "name", "with `openapi`, a name has at most 32 characters")?;
        if self.openapi_file().is_none() {
            check_url("openapi", &Interpolated(location.into()))?;
        }
        Ok(())
    }

    /// Refuses keys that belong to another kind of source than this integration's.
    fn check_keys_fit_source(&self) -> Result<(), Fault> {
        let is_command = self.command.is_some();
        let is_browser = self.source() == Some(Source::Browser);
        if !is_command {
            require(self.env.is_empty(), "env", "only a `command` takes `env`; use `headers`")?;
            require(self.cwd.is_none(), "cwd", "only a `command` takes `cwd`")?;
            let message = "only a `command` takes `per_user`, `sandbox` and their keys";
            require(!self.shapes_its_process(), "name", message)?;
        }
        if is_command || is_browser {
            let message = "this goes with `url` or `openapi`; a `command` takes `env`";
            require(self.headers.is_empty(), "headers", message)?;
            require(self.base_url.is_none(), "base_url", message)?;
        }
        if (is_command || is_browser) && !self.is_per_user() {
            let message =
                "this goes with `url` or `openapi`; a `command` takes `env`, or `per_user`";
            require(!self.is_personal(), "auth", message)?;
        }
        if is_browser || self.openapi.is_some() {
            let message = "this goes with an MCP server, which has a `command` or a `url`";
            require(self.resources.is_none(), "resources", message)?;
            require(self.questions.is_none(), "questions", message)?;
        }
        if !is_browser {
            let message = "this goes with the integration named `browser`";
            require(self.allow_private.is_empty(), "allow_private", message)?;
            require(self.max_browsers.is_none(), "max_browsers", message)?;
        }
        if !is_browser && !self.is_per_user() {
            let message = "this goes with `per_user`, or with the integration named `browser`";
            require(self.idle_seconds.is_none(), "idle_seconds", message)?;
        }
        Ok(())
    }

    fn check_process(&self) -> Result<(), Fault> {
        self.confinement().check(self.sandbox.unwrap_or(Sandbox::None))?;
        let message = "`mounts` goes with sandbox = \"bubblewrap\"";
        require(self.mounts.is_empty() || self.is_sandboxed(), "mounts", message)?;
        let message = "`max_users` goes with per_user = true";
        require(self.max_users.is_none() || self.is_per_user(), "max_users", message)?;

        let takes_credential = self.is_per_user() && self.is_personal();
        let Some(variable) = &self.auth_env else {
            let message = "give `auth_env`, the variable in which the program reads the user's key";
            return require(!takes_credential, "auth", message);
        };
        require(takes_credential, "auth_env", "`auth_env` goes with `per_user` and `auth`")?;
        require(is_variable_name(variable), "auth_env", "expected a name such as GITHUB_TOKEN")?;
        let asks_for_name = self.api_key.as_ref().is_some_and(|key| key.username_label.is_some());
        require(!asks_for_name, "api_key", "a `command` is given the key alone, with no user name")
    }

    fn check_headers(&self) -> Result<(), Fault> {
        let are_valid = self.headers.iter().all(|(name, value)| is_header(name, &value.0));
        require(are_valid, "headers", "a header needs a plain name and a value on one line")
    }

    fn check_limits(&self) -> Result<(), Fault> {
        for (key, limit) in [
            ("timeout_seconds", self.timeout_seconds),
            ("max_concurrency", self.max_concurrency),
            ("idle_seconds", self.idle_seconds),
            ("max_browsers", self.max_browsers),
            ("max_users", self.max_users),
        ] {
            let in_range = limit.is_none_or(|limit| (1..=MAX_LIMIT).contains(&limit));
            require(in_range, key, &format!("`{key}` must be 1 to {MAX_LIMIT}"))?;
        }
        Ok(())
    }

    fn check_proxy(&self, catalog: &Catalog) -> Result<(), Fault> {
        if !self.proxy {
            return Ok(());
        }
        require(self.base_url.is_some(), "proxy", "`proxy` needs `base_url`")?;
        if let Some(rule) = catalog.rules.iter().find(|rule| rule.is_bypassed_by_proxy(&self.name))
        {
            let message =
                format!("the proxy would let callers walk around the rule `{}`", rule.name);
            return Err(Fault::at("proxy", message));
        }
        require(
            !self.is_restricted(),
            "proxy",
            "the proxy would get around this integration's `only`, `output` and `deny` rules; \
             remove one or the other",
        )
    }
}

/// A URL with variables passes, since only the server knows their values.
pub(super) fn check_url(key: &'static str, url: &Interpolated) -> Result<(), Fault> {
    let is_web_url = Url::parse(&url.0).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    let message = "expected a URL that starts with https:// or http://";
    require(is_web_url || url.has_variables(), key, message)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_process_is_declared_whole() {
        let own_key = json!({"per_user": true, "auth": "api_key", "auth_env": "TOKEN"});
        for (mut entry, fault) in [
            (json!({"sandbox": "bubblewrap", "mounts": ["/docs"], "network": []}), None),
            (json!({"network": []}), Some("network")),
            (json!({"mounts": ["/docs"]}), Some("mounts")),
            (json!({"per_user": true, "max_users": 5, "idle_seconds": 60}), None),
            (json!({"max_users": 5}), Some("max_users")),
            (json!({"idle_seconds": 60}), Some("idle_seconds")),
            (own_key, None),
            (json!({"per_user": true, "auth": "api_key"}), Some("auth")),
            (json!({"per_user": true, "auth_env": "TOKEN"}), Some("auth_env")),
            (json!({"auth": "api_key", "auth_env": "TOKEN"}), Some("auth")),
            (json!({"command": null, "url": "https://a.test", "per_user": true}), Some("name")),
        ] {
            entry["name"] = "notes".into();
            entry.as_object_mut().unwrap().entry("command").or_insert(json!(["server"]));
            let integration: Integration = serde_json::from_value(entry.clone()).unwrap();
            let found = integration.check(&Catalog::default()).err();
            assert_eq!(found.map(|fault| fault.key), fault, "{entry}");
        }
    }
}
