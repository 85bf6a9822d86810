//! Getting a credential from a token endpoint's reply, and refreshing it.

use chrono::TimeDelta;
use serde_json::Value;

use super::{Credential, OAuthClient};
use crate::{
    Timestamp,
    catalog::{Personal, Target},
    secret::Secret,
    text::clean_name,
    web::{WebReply, WebRequest},
};

/// The error codes by which services say that a grant has ended. Only the first is standard.
const GRANT_ENDED_ERRORS: [&str; 5] = [
    "invalid_grant",
    "bad_refresh_token",
    "invalid_refresh_token",
    "token_revoked",
    "unauthorized_client",
];

/// How many characters of an unknown error, with its status, are repeated.
const MAX_ERROR_LENGTH: usize = 60;

/// A longer `expires_in` is cut to this, about 34 years, so that no date overflows.
const MAX_LIFETIME_SECONDS: u64 = 1 << 30;

/// A token is refreshed a tenth of its lifetime before it expires, but no earlier than this.
const MAX_REFRESH_MARGIN: TimeDelta = TimeDelta::seconds(60);

/// Why a service's token endpoint gave no token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokenRefusal {
    #[error("it has ended this grant")]
    Ended,
    #[error("it does not know Postern's client id or secret")]
    UnknownClient,
    #[error("its token endpoint answered {0}")]
    Other(String),
}

impl TokenRefusal {
    fn from_reply(status: u16, body: &Value) -> Self {
        // A server that is failing is not believed about the grant or the client.
        let is_server_error = status >= 500;
        let error = if is_server_error { None } else { printable(&body["error"]) };
        match error.unwrap_or_default() {
            error if GRANT_ENDED_ERRORS.contains(&error) => Self::Ended,
            "invalid_client" => Self::UnknownClient,
            error => Self::Other(clean_name(&format!("{status} {error}"), MAX_ERROR_LENGTH)),
        }
    }
}

impl OAuthClient {
    /// Reads a new credential from the reply to [`OAuthClient::exchange`].
    pub fn credential(
        self,
        reply: &WebReply,
        target: &Target,
        now: Timestamp,
    ) -> Result<Credential, TokenRefusal> {
        let blank = Credential {
            origins: target.origins(),
            token: Secret::default(),
            refresh_at: None,
            refresh_token: None,
            client: Some(self),
        };
        blank.renewed(reply, now)
    }
}

impl Credential {
    /// The request for a new access token, or `None` if this credential cannot be refreshed.
    pub fn refresh(&self, target: &Target) -> Option<WebRequest> {
        let Some(Personal::OAuth(app)) = &target.personal else { return None };
        let refresh_token = self.refresh_token.as_deref()?;
        let client = self.client.as_ref()?;
        let grant = [("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        Some(client.token_request(app, &grant))
    }

    /// This credential with the tokens of `reply`. It keeps its refresh token unless the reply has
    /// a new one.
    pub fn renewed(self, reply: &WebReply, now: Timestamp) -> Result<Self, TokenRefusal> {
        let body = reply.json();
        // GitHub and Slack report a failure with status 200, so the status alone cannot decide.
        let access_token = match printable(&body["access_token"]) {
            Some(token) if reply.is_success() => Secret::new(token),
            _ => return Err(TokenRefusal::from_reply(reply.status, &body)),
        };
        let new_refresh_token = printable(&body["refresh_token"]).map(str::to_owned);
        Ok(Self {
            token: access_token,
            refresh_at: refresh_time(&body["expires_in"], now),
            refresh_token: new_refresh_token.or(self.refresh_token),
            ..self
        })
    }
}

/// The text of `value`, if it is one word of printable ASCII and so can go into a header.
fn printable(value: &Value) -> Option<&str> {
    let text = value.as_str()?;
    let is_printable = !text.is_empty() && text.bytes().all(|b| b.is_ascii_graphic());
    is_printable.then_some(text)
}

/// When to refresh a token, if `expires_in` gives its lifetime as a number or in a string. That is
/// a little early, so that the token does not expire on its way to the service.
fn refresh_time(expires_in: &Value, now: Timestamp) -> Option<Timestamp> {
    let seconds = match printable(expires_in) {
        Some(text) => text.parse::<u64>().ok()?,
        None => expires_in.as_u64()?,
    };
    if seconds == 0 {
        return None;
    }
    let lifetime = TimeDelta::seconds(seconds.min(MAX_LIFETIME_SECONDS) as i64);
    let margin = MAX_REFRESH_MARGIN.min(lifetime / 10);
    Some(now + (lifetime - margin))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{at, reply, target};

    #[test]
    fn a_token_reply_is_read_by_its_body() {
        let target = target(json!({
            "url": "https://a.test",
            "auth": "oauth2",
            "client_id": "id",
            "client_secret": "s&",
            "oauth": {
                "authorization_url": "https://a.test/auth",
                "token_url": "https://a.test/token",
            },
        }));
        let Some(Personal::OAuth(app)) = &target.personal else { panic!() };
        let client = OAuthClient::configured(app).unwrap();
        let first_reply = reply(200, json!({"access_token": "a", "refresh_token": "r1"}));
        let first = client.credential(&first_reply, &target, at(0)).unwrap();
        assert_eq!(
            first.refresh(&target).unwrap().body,
            b"grant_type=refresh_token&refresh_token=r1&client_id=id&client_secret=s%26"
        );
        for (status, body, expected) in [
            (
                200,
                json!({"access_token": "b", "refresh_token": "r2", "expires_in": 3600}),
                Ok(("r2", Some(3540))),
            ),
            (200, json!({"access_token": "b", "expires_in": "10"}), Ok(("r1", Some(9)))),
            (200, json!({"access_token": "b", "expires_in": -1}), Ok(("r1", None))),
            (200, json!({"error": "bad_refresh_token"}), Err(TokenRefusal::Ended)),
            (400, json!({"error": "invalid_grant"}), Err(TokenRefusal::Ended)),
            (401, json!({"error": "invalid_client"}), Err(TokenRefusal::UnknownClient)),
            (503, json!({"error": "invalid_grant"}), Err(TokenRefusal::Other("503".into()))),
            (200, json!({"access_token": "b\r\nHost: c"}), Err(TokenRefusal::Other("200".into()))),
        ] {
            let renewed = first.clone().renewed(&reply(status, body.clone()), at(0));
            let expected = expected.map(|(token, seconds)| (token.to_owned(), seconds.map(at)));
            assert_eq!(
                renewed.map(|new| (new.refresh_token.unwrap(), new.refresh_at)),
                expected,
                "{body}"
            );
        }
    }
}
