//! An OAuth request to an upstream's server, from when the browser leaves until it comes back.

use serde::{Deserialize, Serialize};

use super::{ConnectRefusal, OAuthClient};
use crate::{
    catalog::OAuthApp,
    id::AttemptId,
    oauth::AuthorizationResponse,
    secret::{Digest, Secret, exposed},
    web::WebRequest,
};

/// What Postern must remember of its request. It is kept, encrypted, with the attempt.
#[derive(Debug, Serialize, Deserialize)]
pub struct PendingAuthorization {
    pub client: OAuthClient,
    state: Digest,
    #[serde(serialize_with = "exposed")]
    verifier: Secret,
}

impl PendingAuthorization {
    /// A `state` names its attempt, so that the callback can find it, and is otherwise unguessable.
    pub fn state_for(attempt: AttemptId, random: &Secret) -> String {
        format!("{attempt}.{}", random.expose())
    }

    /// The attempt that a response's `state` names.
    pub fn attempt_of(response: &AuthorizationResponse) -> Result<AttemptId, ConnectRefusal> {
        let id = response.state.split('.').next().unwrap_or_default();
        id.parse().map(AttemptId).map_err(|_| ConnectRefusal::Stale)
    }

    pub fn new(client: OAuthClient, state: &str, verifier: Secret) -> Self {
        Self { client, state: Digest::of(state), verifier }
    }

    /// Checks that `response` answers this request, and gives the request that exchanges its code.
    pub fn exchange(
        &self,
        response: &AuthorizationResponse,
        app: &OAuthApp,
        redirect_uri: &str,
    ) -> Result<WebRequest, ConnectRefusal> {
        if Digest::of(&response.state) != self.state {
            return Err(ConnectRefusal::Stale);
        }
        if self.client.issuer.is_some() && self.client.issuer != response.iss {
            return Err(ConnectRefusal::Declined);
        }
        let code = response.code.as_ref().ok_or(ConnectRefusal::Declined)?;
        Ok(self.client.exchange(app, redirect_uri, code, &self.verifier))
    }
}
