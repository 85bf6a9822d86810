//! Getting a credential from a token endpoint's reply, and refreshing it.

use chrono::TimeDelta;

use super::{Credential, OAuthClient};
use crate::{
    Timestamp,
    catalog::{Personal, Target},
    secret::Secret,
    text::clean_name,
    web::{WebReply, WebRequest},
};

/// How services say that a grant has ended. Only the first is standard.
const ENDED: [&str; 5] = [
    "invalid_grant",
    "bad_refresh_token",
    "invalid_refresh_token",
    "token_revoked",
    "unauthorized_client",
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokenRefusal {
    #[error("it has ended this grant")]
    Ended,
    #[error("it does not know Postern's client id or secret")]
    UnknownClient,
    #[error("its token endpoint answered {0}")]
    Other(String),
}

impl OAuthClient {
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
    /// `None` if it cannot be refreshed.
    pub fn refresh(&self, target: &Target) -> Option<WebRequest> {
        let Some(Personal::OAuth(app)) = &target.personal else { return None };
        let form =
            [("grant_type", "refresh_token"), ("refresh_token", self.refresh_token.as_deref()?)];
        Some(self.client.as_ref()?.token_request(app, form.into()))
    }

    /// GitHub and Slack report a failure with status 200, so the body decides.
    pub fn renewed(self, reply: &WebReply, now: Timestamp) -> Result<Self, TokenRefusal> {
        let body = reply.json();
        let text = |name: &str| {
            body[name]
                .as_str()
                .filter(|text| !text.is_empty() && text.bytes().all(|b| b.is_ascii_graphic()))
        };
        let Some(token) = text("access_token").filter(|_| reply.is_success()) else {
            return Err(match text("error").filter(|_| reply.status < 500).unwrap_or_default() {
                error if ENDED.contains(&error) => TokenRefusal::Ended,
                "invalid_client" => TokenRefusal::UnknownClient,
                error => TokenRefusal::Other(clean_name(&format!("{} {error}", reply.status), 60)),
            });
        };
        let life = body["expires_in"]
            .as_u64()
            .or(text("expires_in").and_then(|text| text.parse().ok()))
            .filter(|life| *life > 0);
        // Early, so that it does not expire on its way.
        let refresh_at = life
            .map(|life| life.min(1 << 30) as i64)
            .map(|life| now + TimeDelta::milliseconds(1000 * life - (100 * life).min(60_000)));
        Ok(Self {
            token: Secret::new(token),
            refresh_at,
            refresh_token: text("refresh_token").map(Into::into).or(self.refresh_token),
            ..self
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{at, reply, target};

    #[test]
    fn a_token_reply_is_read_by_its_body() {
        let oauth = json!({"authorization_url": "https://a.test/auth", "token_url": "https://a.test/token"});
        let target = target(
            json!({"url": "https://a.test", "auth": "oauth2", "client_id": "id", "client_secret": "s&", "oauth": oauth}),
        );
        let Some(Personal::OAuth(app)) = &target.personal else { panic!() };
        let first = reply(200, json!({"access_token": "a", "refresh_token": "r1"}));
        let first =
            OAuthClient::configured(app).unwrap().credential(&first, &target, at(0)).unwrap();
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
