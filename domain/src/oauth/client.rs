//! Clients and their dynamic registration (RFC 7591).

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ErrorCode, OAuthError, RedirectUri, grant_type::grant_types};
use crate::{Timestamp, settings::Settings, text::clean_name};

const MAX_REDIRECT_URIS: usize = 20;

/// Every client is public: it has no secret, and proves itself by PKCE.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Client {
    pub id: String,
    /// The client's own claim, which nobody has checked.
    pub name: Option<String>,
    pub redirect_uris: Vec<RedirectUri>,
    pub disabled: bool,
    pub created_at: Timestamp,
    /// Whether it may use the device flow. A document must ask for that, or anyone could phish in
    /// its publisher's name.
    pub device: bool,
    /// Until when its metadata document need not be fetched again.
    pub fresh_until: Option<Timestamp>,
}

/// The members that Postern reads. Real clients ask for secrets, scopes and grants that they then
/// do without, so the rest is answered with what is allowed, not refused.
#[derive(Debug, Deserialize)]
pub struct Registration {
    client_name: Option<String>,
    redirect_uris: Option<Vec<String>>,
    #[serde(default)]
    grant_types: Value,
}

impl Registration {
    pub(super) fn wants_device(&self) -> bool {
        self.grant_types
            .as_array()
            .is_some_and(|grants| grants.iter().any(|grant| grant == super::DEVICE_GRANT))
    }
}

impl Client {
    pub fn register(
        request: Registration,
        id: String,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Self, OAuthError> {
        let headless = settings.device_flow_enabled && request.wants_device();
        Self::describe(request, id, headless, now)
    }

    pub(super) fn describe(
        request: Registration,
        id: String,
        headless: bool,
        now: Timestamp,
    ) -> Result<Self, OAuthError> {
        let uris = request.redirect_uris.unwrap_or_default();
        if uris.len() > MAX_REDIRECT_URIS || (uris.is_empty() && !headless) {
            let why = format!("redirect_uris must list 1 to {MAX_REDIRECT_URIS} URIs.");
            return Err(ErrorCode::InvalidClientMetadata.because(why));
        }
        Ok(Self {
            id,
            name: request.client_name.map(|name| clean_name(&name, 100)).filter(|n| !n.is_empty()),
            redirect_uris: uris.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?,
            disabled: false,
            created_at: now,
            device: true,
            fresh_until: None,
        })
    }

    /// Whether `id` could name a client at all, so that no store is asked about junk.
    pub fn is_plausible_id(id: &str) -> bool {
        id.len() <= 512 && id.bytes().all(|byte| byte.is_ascii_graphic())
    }

    pub fn usable(found: Option<Self>) -> Result<Self, OAuthError> {
        let refuse = |why| Err(ErrorCode::InvalidClient.because(why));
        match found {
            Some(client) if client.disabled => refuse("An admin has disabled this app."),
            Some(client) => Ok(client),
            None => refuse(
                "This app is not registered here. To reset it, clear its saved sign-in, or remove \
                 this server from the app and add it again.",
            ),
        }
    }

    pub fn registration_reply(&self, settings: &Settings) -> Value {
        let (mut grants, redirects) = (grant_types(settings), !self.redirect_uris.is_empty());
        grants.retain(|grant| redirects || *grant != "authorization_code");
        let mut reply = json!({
            "client_id": self.id,
            "client_id_issued_at": self.created_at.timestamp(),
            "redirect_uris": self.redirect_uris,
            "token_endpoint_auth_method": "none",
            "grant_types": grants,
            "response_types": Vec::from_iter(redirects.then_some("code")),
        });
        if let Some(name) = &self.name {
            reply["client_name"] = name.as_str().into();
        }
        reply
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn registration_needs_one_to_twenty_safe_uris() {
        let uri = "https://app.test/cb";
        for (request, expected) in [
            (json!({"redirect_uris": [uri], "client_name": "A\u{202E}b", "x": 1}), Ok(Some("Ab"))),
            (json!({"redirect_uris": vec![uri; 20], "client_name": " "}), Ok(None)),
            (json!({"redirect_uris": vec![uri; 21]}), Err(ErrorCode::InvalidClientMetadata)),
            (json!({}), Err(ErrorCode::InvalidClientMetadata)),
            (json!({"redirect_uris": [uri, "data:,"]}), Err(ErrorCode::InvalidRedirectUri)),
        ] {
            let client = Client::register(
                serde_json::from_value(request).unwrap(),
                "c".into(),
                &Settings::default(),
                at(0),
            );
            assert_eq!(client.as_ref().map(|c| c.name.as_deref()).map_err(|e| e.code), expected);
        }
    }
}
