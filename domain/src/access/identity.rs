//! Sign-in through an identity provider: checking its ID token, and finding the user's account.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Email, Role, SignInRefusal, User, UserStatus};
use crate::{Timestamp, id::UserId, secret::Secret};

const CLOCK_SKEW_SECONDS: f64 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    Google,
    Oidc,
}

impl Provider {
    pub const GOOGLE_ISSUER: &str = "https://accounts.google.com";

    pub fn slug(self) -> &'static str {
        match self {
            Self::Google => "google",
            Self::Oidc => "oidc",
        }
    }
}

/// The claims of an ID token whose signature has been verified.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct IdentityClaims {
    pub iss: String,
    pub sub: String,
    pub aud: Value,
    pub azp: Option<String>,
    pub exp: f64,
    pub nbf: f64,
    pub nonce: Secret,
    pub email: Option<String>,
    /// Some providers send this as a string.
    pub email_verified: Value,
    pub hd: Option<String>,
}

/// A person as a provider vouches for them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub issuer: String,
    pub subject: String,
    pub email: Email,
    /// The organization's domain, when the provider vouches for one.
    pub domain: Option<String>,
}

impl IdentityClaims {
    /// The checks of OpenID Connect Core 3.1.3.7, and a verified email.
    pub fn verify(
        self,
        issuer: &str,
        client_id: &str,
        nonce: &Secret,
        now: Timestamp,
    ) -> Result<Identity, SignInRefusal> {
        let google = issuer == Provider::GOOGLE_ISSUER;
        let now = now.timestamp() as f64;
        let audience = self.aud.as_array().map_or(std::slice::from_ref(&self.aud), Vec::as_slice);
        let for_us = match &self.azp {
            Some(party) => party == client_id && audience.iter().any(|aud| aud == client_id),
            None => audience == [client_id],
        };
        let checks = [
            ("issuer", self.iss == issuer || (google && self.iss == "accounts.google.com")),
            ("audience", for_us),
            // An ID token lives for minutes or hours; an absurd expiry is no expiry.
            ("expiry", (-CLOCK_SKEW_SECONDS..366.0 * 86_400.0).contains(&(self.exp - now))),
            ("start of validity", self.nbf <= now + CLOCK_SKEW_SECONDS),
            ("nonce", self.nonce == *nonce),
            ("subject", (1..=255).contains(&self.sub.len()) && !self.sub.contains('\0')),
        ];
        if let Some((check, _)) = checks.into_iter().find(|(_, passed)| !passed) {
            return Err(SignInRefusal::BadToken(check));
        }
        let verified = self.email_verified == true || self.email_verified == "true";
        let email = self.email.filter(|_| verified).and_then(|email| email.parse::<Email>().ok());
        let email = email.ok_or(SignInRefusal::UnverifiedEmail)?;
        // Anyone can open a Google account under a company's address; only `hd` shows membership.
        let domain = if google { self.hd } else { Some(email.domain().to_owned()) };
        Ok(Identity { issuer: issuer.into(), subject: self.sub, email, domain })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Admission {
    Known(User),
    /// The user with this email is known by this identity from now on.
    Link(User),
    Create(User),
    Refuse(SignInRefusal),
}

/// `by_email` says whether that user has another identity at the same issuer: an address that was
/// handed on must not inherit the account.
pub fn admit(
    identity: &Identity,
    by_identity: Option<User>,
    by_email: Option<(User, bool)>,
    allowed_domains: &[String],
    fresh_id: UserId,
) -> Admission {
    match (by_identity, by_email) {
        (Some(user), _) => Admission::Known(user),
        (None, Some((_, true))) => Admission::Refuse(SignInRefusal::EmailTaken),
        (None, Some((user, false))) => Admission::Link(user),
        (None, None) => {
            let allowed = identity.domain.as_ref().is_some_and(|domain| {
                allowed_domains.iter().any(|allowed| allowed.eq_ignore_ascii_case(domain))
            });
            let status = if allowed { UserStatus::Active } else { UserStatus::Pending };
            let email = identity.email.clone();
            Admission::Create(User { id: fresh_id, email, role: Role::Member, status })
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{SignInRefusal::*, *};
    use crate::testing::*;

    fn verify(issuer: &str, changes: Value) -> Result<Identity, SignInRefusal> {
        let mut claims = json!({
            "iss": issuer, "sub": "7", "aud": "us", "exp": at(300).timestamp(), "nonce": "n",
            "email": "Ada@example.test", "email_verified": true,
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let claims: IdentityClaims = serde_json::from_value(claims).unwrap();
        claims.verify(issuer, "us", &Secret::new("n"), at(0))
    }

    #[test]
    fn an_id_token_must_be_ours_fresh_and_verified() {
        for (changes, refusal) in [
            (json!({}), None),
            (json!({"aud": ["us"], "email_verified": "true"}), None),
            (json!({"aud": ["us", "them"], "azp": "us"}), None),
            (json!({"aud": ["us", "them"]}), Some(BadToken("audience"))),
            (json!({"azp": "them"}), Some(BadToken("audience"))),
            (json!({"iss": "accounts.google.com"}), Some(BadToken("issuer"))),
            (json!({"exp": at(-61).timestamp()}), Some(BadToken("expiry"))),
            (json!({"exp": 1e300}), Some(BadToken("expiry"))),
            (json!({"nonce": "other"}), Some(BadToken("nonce"))),
            (json!({"sub": ""}), Some(BadToken("subject"))),
            (json!({"email_verified": false}), Some(UnverifiedEmail)),
        ] {
            assert_eq!(verify("https://id.test", changes.clone()).err(), refusal, "{changes}");
        }
    }

    #[test]
    fn google_has_two_spellings_and_vouches_by_hd() {
        let status = |changes| {
            let identity = verify(Provider::GOOGLE_ISSUER, changes).unwrap();
            assert_eq!(identity.issuer, Provider::GOOGLE_ISSUER);
            match admit(&identity, None, None, &["Example.test".into()], id(1)) {
                Admission::Create(user) => user.status,
                other => panic!("{other:?}"),
            }
        };
        assert_eq!(status(json!({"iss": "accounts.google.com"})), UserStatus::Pending);
        assert_eq!(status(json!({"hd": "example.test"})), UserStatus::Active);
    }

    #[test]
    fn a_reassigned_address_does_not_inherit_the_account() {
        let identity = verify("https://id.test", json!({})).unwrap();
        let admit = |known, by_email| admit(&identity, known, by_email, &[], id(2));
        assert_eq!(admit(Some(user()), None), Admission::Known(user()));
        assert_eq!(admit(None, Some((user(), false))), Admission::Link(user()));
        assert_eq!(admit(None, Some((user(), true))), Admission::Refuse(EmailTaken));
    }
}
