//! Consents, and the grants made under them.

use super::{ErrorCode, OAuthError, Scope};
use crate::{
    Timestamp,
    access::{Access, Endpoint, User},
    id::{ConsentId, GrantId, UserId},
};

/// What a user allows one client on one endpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Consent {
    pub id: ConsentId,
    pub user: UserId,
    pub client: String,
    pub endpoint: Endpoint,
    pub access: Access,
    /// Rises when the access changes, which ends every earlier grant without comparing clocks.
    pub generation: i64,
}

/// One sign-in of a client: its code, and every token that descends from the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub id: GrantId,
    pub generation: i64,
    pub scope: Scope,
    pub revoked: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefreshToken {
    pub grant: GrantId,
    pub expires_at: Timestamp,
    pub spent_at: Option<Timestamp>,
}

/// Everything that decides whether a grant still stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub grant: Grant,
    pub consent: Consent,
    pub client_name: Option<String>,
    pub client_disabled: bool,
    pub user: User,
}

impl Standing {
    pub fn holds(&self) -> bool {
        !self.grant.revoked
            && self.grant.generation == self.consent.generation
            && !self.client_disabled
            && self.user.is_active()
    }

    pub fn belongs_to(&self, client_id: &str) -> Result<(), OAuthError> {
        let foreign = || ErrorCode::InvalidGrant.because("This grant belongs to another client.");
        (self.consent.client == client_id).then_some(()).ok_or_else(foreign)
    }

    pub(super) fn check(&self, client_id: &str) -> Result<(), OAuthError> {
        self.belongs_to(client_id)?;
        let ended = || ErrorCode::InvalidGrant.because("This grant has ended. Authorize again.");
        self.holds().then_some(()).ok_or_else(ended)
    }

    pub(super) fn issue(self, scope: Scope, now: Timestamp) -> Redemption {
        let life = self.consent.endpoint.refresh_token_life(self.grant.scope.offline);
        let expires_at = life.map(|life| now + life);
        let refresh = expires_at.map(|expires_at| RefreshToken {
            grant: self.grant.id,
            expires_at,
            spent_at: None,
        });
        Redemption::Issue { standing: Box::new(self), scope, refresh }
    }
}

/// A consent, as its user sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct App {
    pub consent: Consent,
    pub name: Option<String>,
    pub returns_to: Option<String>,
    pub used_at: Option<Timestamp>,
}

/// The verdict on a code or a refresh token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Redemption {
    /// An access token of `scope` is due, and `refresh` is to be stored.
    Issue {
        standing: Box<Standing>,
        scope: Scope,
        refresh: Option<RefreshToken>,
    },
    Refuse(OAuthError),
    /// A replay that suggests theft: the grant is to be revoked.
    Revoke(GrantId, OAuthError),
}

impl Redemption {
    pub fn unknown(what: &str) -> Self {
        Self::Refuse(ErrorCode::InvalidGrant.because(format!("Unknown {what}. Authorize again.")))
    }

    /// The verdict in a word, for tables of cases.
    #[cfg(test)]
    pub(super) fn word(&self) -> &'static str {
        match self {
            Self::Issue { .. } => "issue",
            Self::Refuse(error) => error.code.as_str(),
            Self::Revoke(..) => "revoke",
        }
    }
}
