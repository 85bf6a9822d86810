//! The checks of how users connect their own accounts at an `[[integration]]`.

use super::entry::{Checked, require};
use crate::{
    catalog::{Auth, Integration, OAuthSetup},
    web::is_header,
};

impl Integration {
    pub(super) fn check_auth(&self) -> Checked {
        let sound = self.api_key.iter().all(|key| is_header(&key.header, key.prefix()));
        require(sound, "api_key", "a header needs a plain name and a prefix on one line")?;
        // A file could be edited to name another server, and users' credentials would follow it.
        let placed =
            !self.is_personal() || self.openapi_file().is_none() || self.base_url.is_some();
        require(
            placed,
            "auth",
            "give `base_url`, the only place that users' credentials are sent to",
        )?;
        // A preset describes every way to connect, whichever is used.
        let own = self.preset.is_none();
        require(
            self.auth == Some(Auth::ApiKey) || !own || self.api_key.is_none(),
            "api_key",
            "`api_key` goes with auth = \"api_key\"",
        )?;
        if self.auth != Some(Auth::Oauth2) {
            let given = [
                ("client_id", self.client_id.is_some()),
                ("client_secret", self.client_secret.is_some()),
                ("oauth", own && self.oauth != OAuthSetup::default()),
            ];
            return given.into_iter().try_for_each(|(key, given)| {
                require(!given, key, &format!("`{key}` goes with auth = \"oauth2\""))
            });
        }
        let endpoints: Vec<_> =
            self.oauth.authorization_url.iter().chain(&self.oauth.token_url).collect();
        let discoverable = endpoints.is_empty() && self.url.is_some();
        let on_web = endpoints.iter().all(|url| matches!(url.scheme(), "http" | "https"));
        require(
            discoverable || (endpoints.len() == 2 && on_web),
            "auth",
            "give `oauth.authorization_url` and `oauth.token_url`, as web URLs. Only with `url` can both be discovered",
        )?;
        require(
            self.client_id.is_some() || (discoverable && self.client_secret.is_none()),
            "auth",
            "register Postern as an OAuth app there, and give its `client_id` and `client_secret`",
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_way_to_connect_is_declared_whole() {
        let url = "https://api.test";
        for (mut entry, fault) in [
            (json!({"url": url, "auth": "oauth2"}), None),
            (json!({"openapi": "a.yaml", "auth": "api_key", "base_url": url}), None),
            (json!({"openapi": "a.yaml", "auth": "api_key"}), Some("auth")),
            (json!({"openapi": url, "auth": "oauth2"}), Some("auth")),
            (json!({"url": url, "auth": "oauth2", "client_secret": "x"}), Some("auth")),
            (json!({"url": url, "api_key": {}}), Some("api_key")),
            (json!({"url": url, "client_secret": "x"}), Some("client_secret")),
            (json!({"url": url, "oauth": {"scopes": []}}), Some("oauth")),
        ] {
            entry["name"] = "api".into();
            let integration: Integration = serde_json::from_value(entry.clone()).unwrap();
            assert_eq!(integration.check_auth().err().map(|fault| fault.key), fault, "{entry}");
        }
    }
}
