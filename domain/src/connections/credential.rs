//! What is kept of a connection, and when it is used or refreshed.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use url::Url;
use uuid::Uuid;

use super::{ConnectRefusal, OAuthClient};
use crate::{
    Timestamp,
    catalog::{ApiKeySetup, Personal, Target},
    id::UserId,
    secret::{Secret, exposed},
    text::is_invisible,
};

/// How long one caller has the sole right to refresh a connection. This is longer than a request to
/// a token endpoint may take.
pub const REFRESH_LEASE: TimeDelta = TimeDelta::seconds(20);

const MAX_API_KEY_LENGTH: usize = 4096;
const MAX_USERNAME_LENGTH: usize = 256;

/// GitHub's API and MCP server are on other hosts than its repositories.
const GITHUB_ORIGIN: &str = "https://github.com";
const GITHUB_API_ORIGINS: [&str; 2] = ["https://api.github.com", "https://api.githubcopilot.com"];

/// GitLab's scopes that let a token push, and those of its others that mark a token as GitLab's.
const GITLAB_PUSH_SCOPES: [&str; 3] = ["api", "write_repository", "ai_workflows"];
const GITLAB_OTHER_SCOPES: [&str; 5] =
    ["mcp", "mcp_orbit", "read_api", "read_repository", "read_user"];
const GITLAB_MCP_PATH: &str = "/api/v4/mcp";

/// One user's account at one integration, as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    pub user: UserId,
    pub integration: String,
    /// A value that is new at every change, so that a store can refuse a change to what is no
    /// longer there.
    pub revision: Uuid,
    /// A [`Credential`], encrypted.
    pub sealed: String,
    pub connected_at: Timestamp,
    /// If someone is refreshing the credential, when their [`REFRESH_LEASE`] ends.
    pub claimed_until: Option<Timestamp>,
}

impl Connection {
    /// The text that `sealed` is bound to when it is encrypted, so that a copy in another row does
    /// not decrypt.
    pub fn context(user: UserId, integration: &str) -> String {
        format!("connection:{user}:{integration}")
    }
}

/// A user's API key or OAuth tokens for one integration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credential {
    /// Where the integration was when the user connected it.
    pub(super) origins: Vec<String>,
    /// The API key or the access token.
    #[serde(serialize_with = "exposed")]
    pub token: Secret,
    /// The user name that goes with an API key, if the integration asked for one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) username: Option<String>,
    pub(super) refresh_at: Option<Timestamp>,
    pub(super) refresh_token: Option<String>,
    /// The client that the tokens were issued to, or `None` for an API key. Its scopes are those
    /// that were granted, if the service named them.
    pub(super) client: Option<OAuthClient>,
    /// Since when the service has refused it. A call that succeeds clears this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_at: Option<Timestamp>,
}

impl Credential {
    /// Makes a credential of the key that a user typed or pasted. `username` counts only if the
    /// integration asks for one.
    pub fn api_key(
        typed: &Secret,
        username: &str,
        target: &Target,
    ) -> Result<Self, ConnectRefusal> {
        let Some(Personal::ApiKey(setup)) = &target.personal else {
            return Err(ConnectRefusal::NotFound);
        };
        let key = without_scheme(typed.expose().trim(), setup.prefix());
        let length_fits = (1..=MAX_API_KEY_LENGTH).contains(&key.len());
        let is_printable = key.bytes().all(|b| b.is_ascii_graphic() || b == b' ');
        if !length_fits || !is_printable {
            return Err(ConnectRefusal::BadKey);
        }
        let username = match setup.username_label {
            Some(_) => Some(checked_username(username)?),
            None => None,
        };
        Ok(Self {
            origins: target.origins(),
            token: Secret::new(key),
            username,
            refresh_at: None,
            refresh_token: None,
            client: None,
            refused_at: None,
        })
    }

    /// The name and value of the header, or the variable, that carries this credential. There is none
    /// once the integration has moved to another host, or to the other kind of account.
    pub fn header(&self, target: &Target) -> Option<(String, Secret)> {
        let is_oauth = self.client.is_some();
        let (name, value) = match target.personal.as_ref()? {
            Personal::OAuth(_) if is_oauth => {
                ("Authorization", format!("Bearer {}", self.token.expose()))
            }
            Personal::ApiKey(setup) if !is_oauth => {
                (setup.header.as_str(), self.key_as_sent(setup))
            }
            _ => return None,
        };
        let has_moved = target.origins().iter().any(|origin| !self.origins.contains(origin));
        if has_moved {
            return None;
        }
        if let Some(per_user) = target.per_user() {
            return Some((per_user.auth_env.clone()?, self.token.clone()));
        }
        Some((name.into(), Secret::new(value)))
    }

    /// A key that was stored before its integration asked for user names is sent without one.
    fn key_as_sent(&self, setup: &ApiKeySetup) -> String {
        let key = self.token.expose();
        match &self.username {
            Some(username) if setup.username_label.is_some() => {
                format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{key}")))
            }
            _ => format!("{}{key}", setup.prefix()),
        }
    }

    /// Whether it is time to refresh the access token.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.refresh_at.is_some_and(|at| at <= now)
    }

    /// Whether this is an account at the forge that holds `repository`, with which a run can deliver.
    pub fn reaches(&self, repository: &Url) -> bool {
        // Delivery presents a token alone, which is of no use if it needs its user's name.
        if self.username.is_some() || self.client.as_ref().is_some_and(cannot_push) {
            return false;
        }
        let forge = repository.origin().ascii_serialization();
        if self.origins.contains(&forge) {
            return true;
        }
        forge == GITHUB_ORIGIN
            && self.origins.iter().any(|origin| GITHUB_API_ORIGINS.contains(&origin.as_str()))
    }
}

/// Whether the tokens of `client` are known not to push. Only GitLab's scopes tell: an app's token
/// at GitHub or Gitea may push whichever scopes were asked for.
fn cannot_push(client: &OAuthClient) -> bool {
    let has_any =
        |known: &[&str]| client.scopes.iter().any(|scope| known.contains(&scope.as_str()));
    let resource = client.resource.as_deref().unwrap_or_default();
    let is_gitlabs = has_any(&GITLAB_OTHER_SCOPES) || resource.ends_with(GITLAB_MCP_PATH);
    is_gitlabs && !has_any(&GITLAB_PUSH_SCOPES)
}

/// HTTP Basic authentication ends the user name at the first colon, so it can hold none.
fn checked_username(typed: &str) -> Result<String, ConnectRefusal> {
    let username = typed.trim();
    let length_fits = (1..=MAX_USERNAME_LENGTH).contains(&username.chars().count());
    if !length_fits || username.contains(|c: char| c == ':' || is_invisible(c)) {
        return Err(ConnectRefusal::BadUsername);
    }
    Ok(username.to_owned())
}

/// Drops a scheme such as `Bearer ` that was pasted along with the key. A prefix that does not end
/// in a space is no scheme, and could be the start of the key itself.
fn without_scheme<'a>(typed: &'a str, prefix: &str) -> &'a str {
    if !prefix.ends_with(' ') {
        return typed;
    }
    typed.strip_prefix(prefix).unwrap_or(typed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        connections::testing::discovered,
        testing::{at, reply, target},
    };

    #[test]
    fn a_key_is_sent_as_declared_and_only_to_the_host_that_it_was_given_for() {
        let target_at =
            |url, api_key| target(json!({"url": url, "auth": "api_key", "api_key": api_key}));
        let usual = target_at("https://a.test/mcp", json!({}));
        for (typed, current_target, expected) in [
            (" k3y\r\n", &usual, Some("Authorization: Bearer k3y")),
            (
                "Bearer k3y",
                &target_at("https://a.test/v2", json!({"header": "X-Key"})),
                Some("X-Key: k3y"),
            ),
            ("k3y", &target_at("https://b.test/mcp", json!({})), None),
            ("k3y", &target(json!({"url": "https://a.test/mcp", "auth": "oauth2"})), None),
        ] {
            let key = Credential::api_key(&Secret::new(typed), "", &usual).unwrap();
            let header = key.header(current_target);
            let line = header.map(|(name, value)| format!("{name}: {}", value.expose()));
            assert_eq!(line.as_deref(), expected);
        }
        for typed in ["", "a\r\nHost: b", "k\u{200B}ey"] {
            assert_eq!(
                Credential::api_key(&Secret::new(typed), "", &usual),
                Err(ConnectRefusal::BadKey)
            );
        }
    }

    #[test]
    fn a_credential_delivers_only_to_its_own_forge() {
        for (url, repository, reaches) in [
            ("https://git.test/api/v1", "https://git.test/a/b.git", true),
            ("https://api.githubcopilot.com/mcp/", "https://github.com/a/b.git", true),
            ("https://api.githubcopilot.com/mcp/", "https://git.test/a/b.git", false),
            ("https://git.test/api/v1", "http://git.test/a/b.git", false),
        ] {
            let forge = target(json!({"url": url, "auth": "api_key"}));
            let key = Credential::api_key(&Secret::new("k"), "", &forge).unwrap();
            assert_eq!(key.reaches(&repository.parse().unwrap()), reaches, "{url} {repository}");
        }
    }

    #[test]
    fn a_key_goes_with_a_user_name_only_where_one_was_asked_for() {
        let target_with = |api_key: serde_json::Value| {
            target(json!({"url": "https://a.test/mcp", "auth": "api_key", "api_key": api_key}))
        };
        let plain = target_with(json!({}));
        let named = target_with(json!({"username_label": "Your email"}));
        let key = Secret::new("open sesame");
        for (when_typed, when_sent, expected) in [
            // The example of RFC 7617.
            (&named, &named, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="),
            (&plain, &named, "Bearer open sesame"),
            (&named, &plain, "Bearer open sesame"),
        ] {
            let credential = Credential::api_key(&key, " Aladdin ", when_typed).unwrap();
            let (_, value) = credential.header(when_sent).unwrap();
            assert_eq!(value.expose(), expected);
        }
        for username in ["", " ", "a:b", "a\nb", "a\u{200B}b"] {
            let refused = Credential::api_key(&key, username, &named);
            assert_eq!(refused, Err(ConnectRefusal::BadUsername));
        }
    }

    #[test]
    fn a_token_that_cannot_push_does_not_deliver() {
        let forge = target(json!({"url": "https://git.test/api/v4/mcp", "auth": "oauth2"}));
        let repository: Url = "https://git.test/a/b.git".parse().unwrap();
        for (resource, asked, granted, reaches) in [
            (None, "mcp", None, false),
            (None, "read_api openid", None, false),
            (None, "api", Some("mcp"), false),
            (Some("https://git.test/api/v4/mcp"), "", None, false),
            (Some("https://git.test/api/v4/mcp"), "mcp write_repository", None, true),
            (None, "api", Some(""), true),
            (None, "repo read:org", Some("read:org,repo"), true),
            (None, "", None, true),
        ] {
            let mut client = discovered(asked).client;
            client.resource = resource.map(str::to_owned);
            let tokens = reply(200, json!({"access_token": "t", "scope": granted}));
            let credential = client.credential(&tokens, &forge, at(0)).unwrap();
            assert_eq!(credential.reaches(&repository), reaches, "{asked} {granted:?}");
        }
    }
}
