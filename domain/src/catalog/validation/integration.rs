//! The checks of an `[[integration]]`.

use url::Url;

use super::entry::{Checked, Entry, check_env, require};
use crate::{
    catalog::{Catalog, Integration, Interpolated, Source, ToolAccess, ToolRule},
    runs::RUNS_INTEGRATION,
    tools::browser,
    web::is_header,
};

impl Integration {
    fn check_source(&self) -> Checked {
        let source = self.source();
        let built_in = [RUNS_INTEGRATION, browser::INTEGRATION].contains(&self.name.as_str());
        let (is_browser, is_command) = (source == Some(Source::Browser), self.command.is_some());
        require(
            !built_in || is_browser,
            "name",
            "this name belongs to a built-in integration; choose another",
        )?;
        match source {
            None => require(
                false,
                "name",
                "give exactly one of `command`, `url`, `openapi` and `preset`",
            )?,
            Some(Source::Stdio(command)) => {
                let named = command.first().is_some_and(|program| !program.0.is_empty());
                require(named, "command", "`command` must start with a program")?;
            }
            Some(Source::Http(url)) => check_url("url", url)?,
            Some(Source::OpenApi(place)) => {
                require(
                    self.name.as_str().len() <= 32,
                    "name",
                    "with `openapi`, a name has at most 32 characters",
                )?;
                if self.openapi_file().is_none() {
                    check_url("openapi", &Interpolated(place.into()))?;
                }
            }
            Some(Source::Browser) => {}
        }
        let (on_web, web_only) = (
            !is_browser && !is_command,
            "this goes with `url` or `openapi`; a `command` takes `env`",
        );
        let browser_only = "this goes with the integration named `browser`";
        for (key, given, fits, why) in [
            (
                "env",
                !self.env.is_empty(),
                is_command,
                "only a `command` takes `env`; use `headers`",
            ),
            ("cwd", self.cwd.is_some(), is_command, "only a `command` takes `cwd`"),
            ("headers", !self.headers.is_empty(), on_web, web_only),
            ("auth", self.is_personal(), on_web, web_only),
            ("base_url", self.base_url.is_some(), on_web, web_only),
            ("allow_private", !self.allow_private.is_empty(), is_browser, browser_only),
            ("max_browsers", self.max_browsers.is_some(), is_browser, browser_only),
            ("idle_seconds", self.idle_seconds.is_some(), is_browser, browser_only),
        ] {
            require(!given || fits, key, why)?;
        }
        Ok(())
    }
}

impl Entry for Integration {
    const TABLE: &str = "integration";

    fn identity(&self) -> String {
        self.name.to_string()
    }

    fn check(&self, within: &Catalog) -> Checked {
        self.check_source()?;
        self.check_auth()?;
        self.base_url.iter().try_for_each(|url| check_url("base_url", url))?;
        check_env(self.env.keys())?;
        let headers_sound = self.headers.iter().all(|(name, value)| is_header(name, &value.0));
        require(headers_sound, "headers", "a header needs a plain name and a value on one line")?;
        for (key, number) in [
            ("timeout_seconds", self.timeout_seconds),
            ("idle_seconds", self.idle_seconds),
            ("max_browsers", self.max_browsers),
        ] {
            require(
                number.is_none_or(|number| (1..=3600).contains(&number)),
                key,
                &format!("`{key}` must be 1 to 3600"),
            )?;
        }
        require(!self.proxy || self.base_url.is_some(), "proxy", "`proxy` needs `base_url`")?;
        let restricts =
            |rule: &ToolRule| rule.output.is_some() || rule.access == Some(ToolAccess::Deny);
        require(
            !self.proxy || !self.tools.values().any(restricts),
            "proxy",
            "the proxy would get around this integration's `output` and `deny` rules; remove one or the other",
        )?;
        within.check_teams("teams", self.teams.iter().flatten())
    }
}

fn check_url(key: &'static str, url: &Interpolated) -> Checked {
    let web = Url::parse(&url.0).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    require(web || url.has_variables(), key, "expected a URL that starts with https:// or http://")
}
