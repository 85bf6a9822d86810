//! Client ID Metadata Documents: a client whose id is the URL of its own description.

use chrono::TimeDelta;
use serde::Deserialize;
use url::Url;

use crate::{
    Timestamp,
    oauth::{Client, ErrorCode, OAuthError, Registration, freshness::freshness},
    settings::Settings,
    web::{WebReply, climbs},
};

pub const DOCUMENT_BYTES: usize = 64 << 10;

fn refuse(why: impl std::fmt::Display) -> OAuthError {
    ErrorCode::InvalidClient.because(format!("This app's metadata document cannot be used: {why}."))
}

impl Client {
    /// Where the document of `id` is, if `id` is a URL.
    pub fn document_url(id: &str, settings: &Settings) -> Result<Option<Url>, OAuthError> {
        let Some(url) = Url::parse(id)
            .ok()
            .filter(|_| settings.client_documents_enabled && Self::is_plausible_id(id))
        else {
            return Ok(None);
        };
        let plain = url.username().is_empty()
            && url.password().is_none()
            && url.fragment().is_none()
            && !climbs(id);
        if url.scheme() != "https" || url.path() == "/" || !plain {
            return Err(refuse("its client_id must be an https URL with a plain path"));
        }
        let hosts = &settings.client_document_hosts;
        if !hosts.is_empty() && !hosts.iter().any(|listed| listed.names(&url)) {
            return Err(refuse("an admin has not listed its host in oauth.clientMetadataHosts"));
        }
        Ok(Some(url))
    }

    pub fn from_document(
        id: &str,
        fetched: Result<WebReply, String>,
        now: Timestamp,
    ) -> Result<Self, OAuthError> {
        let reply = fetched.map_err(refuse)?;
        let document = reply.json();
        let lists = |member: &str, word: &str| {
            document[member].as_array().is_some_and(|all| all.iter().any(|own| own == word))
        };
        let method = document["token_endpoint_auth_method"].as_str().unwrap_or("none");
        let public = method == "none" || lists("token_endpoint_auth_methods_supported", "none");
        for (holds, why) in [
            (!(300..400).contains(&reply.status), "it redirects, and Postern follows no redirect"),
            (reply.status == 200, "its server does not answer 200"),
            (document["client_id"] == id, "it is not JSON whose client_id is its own URL"),
            (
                public && document["client_secret"].is_null(),
                "it does not allow the authentication method `none`",
            ),
        ] {
            holds.then_some(()).ok_or_else(|| refuse(why))?;
        }
        let request = Registration::deserialize(&document)
            .map_err(|_| refuse("its client_name or redirect_uris are malformed"))?;
        let device = request.wants_device();
        let client = Self::describe(request, id.into(), device, now)
            .map_err(|error| refuse(error.description.trim_end_matches('.')))?;
        Ok(Self {
            device,
            fresh_until: Some(now + TimeDelta::seconds(freshness(&reply, now))),
            ..client
        })
    }

    pub fn is_fresh(&self, now: Timestamp) -> bool {
        self.fresh_until.is_some_and(|until| now < until)
    }

    /// The host that vouches for its name. A registered client has none.
    pub fn publisher(&self) -> Option<String> {
        Url::parse(&self.id).ok()?.host_str().map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{at, reply};

    const ID: &str = "https://app.test/client.json";

    #[test]
    fn only_a_plain_https_url_on_a_listed_host_is_fetched() {
        let mut settings = Settings::default();
        settings.set("oauth.clientMetadataHosts", "app.test, other.test:8443").unwrap();
        for (id, expected) in [
            (ID, Some(true)),
            ("https://other.test:8443/c", Some(true)),
            ("4f6c1a9e-registered", Some(false)),
            ("https://other.test/c", None),
            ("https://app.test.evil.test/c", None),
            ("http://app.test/c", None),
            ("https://app.test", None),
            ("https://app.test/a/../c", None),
            ("https://app.test/c#x", None),
            ("https://user@app.test/c", None),
        ] {
            assert_eq!(
                Client::document_url(id, &settings).ok().map(|url| url.is_some()),
                expected,
                "{id}"
            );
        }
        settings.client_documents_enabled = false;
        assert_eq!(Client::document_url(ID, &settings), Ok(None));
    }

    #[test]
    fn a_document_must_name_itself_and_a_public_client() {
        let method = "token_endpoint_auth_method";
        for (status, changes, accepted) in [
            (200, json!({}), true),
            (
                200,
                json!({method: "private_key_jwt", "token_endpoint_auth_methods_supported": ["private_key_jwt", "none"]}),
                true,
            ),
            (
                200,
                json!({"redirect_uris": null, "grant_types": [crate::oauth::DEVICE_GRANT]}),
                true,
            ),
            (200, json!({method: "private_key_jwt"}), false),
            (200, json!({"client_secret": "x"}), false),
            (200, json!({"client_id": "https://app.test/other.json"}), false),
            (200, json!({"redirect_uris": ["javascript:x"]}), false),
            (200, json!({"redirect_uris": []}), false),
            (302, json!({}), false),
            (404, json!({}), false),
        ] {
            let mut document = json!({"client_id": ID, "redirect_uris": ["https://app.test/cb"]});
            document.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
            assert_eq!(
                Client::from_document(ID, Ok(reply(status, document)), at(0)).is_ok(),
                accepted,
                "{status} {changes}"
            );
        }
    }
}
