//! A person's approval of a client, and what is stored for it.

use super::{Code, Consent, Grant, Scope};
use crate::{
    Timestamp,
    access::Endpoint,
    id::{ConsentId, GrantId, UserId},
    secret::Digest,
};

/// A person's yes on the consent page.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Approval {
    pub user: UserId,
    pub client: String,
    pub endpoint: Endpoint,
    pub scope: Scope,
    /// A device has none.
    pub callback: Option<Callback>,
}

/// Where the code goes, and what must be shown to redeem it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Callback {
    pub uri: super::RedirectUri,
    pub challenge: Digest,
}

impl Approval {
    pub fn returns_to(&self) -> Option<String> {
        use super::Destination::{App, Loopback, Website};
        let (Website(place) | Loopback(place) | App(place)) =
            self.callback.as_ref()?.uri.destination();
        Some(place)
    }

    /// Consenting again to the same access keeps the generation, so no other machine is signed out.
    pub fn record(
        &self,
        earlier: Option<Consent>,
        (consent_id, grant_id): (ConsentId, GrantId),
        now: Timestamp,
    ) -> (Consent, Grant, Option<Code>) {
        let (id, generation) = earlier.map_or((consent_id, 1), |earlier| {
            (earlier.id, earlier.generation + i64::from(earlier.access != self.scope.access))
        });
        let consent = Consent {
            id,
            user: self.user,
            client: self.client.clone(),
            endpoint: self.endpoint,
            access: self.scope.access,
            generation,
        };
        let code = self.callback.as_ref().map(|callback| Code {
            grant: grant_id,
            redirect_uri: callback.uri.as_str().into(),
            challenge: callback.challenge.clone(),
            expires_at: now + Code::LIFE,
            spent: false,
        });
        (consent, Grant { id: grant_id, generation, scope: self.scope, revoked: false }, code)
    }
}
