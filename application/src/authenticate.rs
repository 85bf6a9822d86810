//! Turning a credential into a caller or a person.

use std::sync::Arc;

use postern_domain::{
    access::{Actor, Caller, Denial, Endpoint, Person, Proof, PublicUrl, SessionClaims},
    oauth::{AccessClaims, KeyPurpose},
    secret::{Digest, Secret},
};

use crate::{
    Result, Verdict,
    fault::granted,
    ports::{AccountStore, Clock, GrantStore},
    settings::LiveSettings,
    signing_keys::SigningKeys,
    upkeep::LastUse,
};

#[derive(Debug, Default)]
pub struct Credentials {
    pub api_key: Option<Secret>,
    pub bearer: Option<Secret>,
}

pub struct Authenticate {
    pub base: PublicUrl,
    pub accounts: Arc<dyn AccountStore>,
    pub grants: Arc<dyn GrantStore>,
    pub keys: Arc<SigningKeys>,
    pub last_use: Arc<LastUse>,
    pub settings: Arc<LiveSettings>,
    pub clock: Arc<dyn Clock>,
}

impl Authenticate {
    /// On an MCP endpoint. The first credential present decides: a bad API key is not rescued by a
    /// good token, which might be someone else's.
    pub async fn on_endpoint(
        &self,
        endpoint: Endpoint,
        given: &Credentials,
    ) -> Verdict<Caller, Denial> {
        let any = endpoint.takes_any_credential();
        if let (Some(token), true) = (&given.bearer, !any || given.api_key.is_none()) {
            let claims = self.keys.verify::<AccessClaims>(KeyPurpose::AccessToken, token.expose());
            if let Some(claims) = claims.await? {
                granted!(claims.check(endpoint, &self.base, self.clock.now()));
                return self.by_access_token(claims).await;
            }
            if !any {
                return Ok(Err(Denial::Invalid));
            }
        }
        if any { self.without_access_token(given).await } else { Ok(Err(Denial::Missing)) }
    }

    /// An API key is an agent's, and a session a person's. An access token is refused.
    pub async fn on_rest(&self, given: &Credentials) -> Verdict<Actor, Denial> {
        match given {
            Credentials { api_key: None, bearer: Some(token) } => {
                Ok(self.person(token).await?.map(Actor::Person))
            }
            _ => Ok(self.without_access_token(given).await?.map(Actor::Agent)),
        }
    }

    /// Like [`Self::again`]. A person's request is always short, so they are not read twice.
    pub async fn still(&self, actor: &Actor) -> Verdict<Actor, Denial> {
        match actor {
            Actor::Agent(caller) => Ok(self.again(caller).await?.map(Actor::Agent)),
            Actor::Person(_) => Ok(Ok(actor.clone())),
        }
    }

    async fn without_access_token(&self, given: &Credentials) -> Verdict<Caller, Denial> {
        match given {
            Credentials { api_key: Some(key), .. } => self.by_api_key(key.digest()).await,
            Credentials { bearer: Some(token), .. } => {
                self.as_agent(self.person(token).await?).await
            }
            _ => Ok(Err(Denial::Missing)),
        }
    }

    pub async fn person(&self, session_token: &Secret) -> Verdict<Person, Denial> {
        let claims = self.keys.verify(KeyPurpose::Session, session_token.expose()).await?;
        self.by_session(granted!(claims.ok_or(Denial::Invalid))).await
    }

    /// The caller as of now, for a call that lasts or does several things.
    pub async fn again(&self, caller: &Caller) -> Verdict<Caller, Denial> {
        self.by_proof(caller.proof().clone()).await
    }

    pub(crate) async fn by_proof(&self, proof: Proof) -> Verdict<Caller, Denial> {
        match proof {
            Proof::AccessToken { claims, .. } => self.by_access_token(claims).await,
            Proof::ApiKey { digest, .. } => self.by_api_key(digest).await,
            Proof::Session(claims) => self.as_agent(self.by_session(claims).await?).await,
        }
    }

    async fn by_access_token(&self, claims: AccessClaims) -> Verdict<Caller, Denial> {
        let standing = granted!(self.grants.standing(claims.grant).await?.ok_or(Denial::Invalid));
        let consent = standing.consent.id;
        Ok(Caller::from_access_token(claims, standing, &*self.settings.get().await?)
            .inspect(|_| self.last_use.note(consent.0)))
    }

    async fn by_api_key(&self, digest: Digest) -> Verdict<Caller, Denial> {
        let (key, user) = granted!(self.accounts.api_key(&digest).await?.ok_or(Denial::Invalid));
        let (id, settings) = (key.id, self.settings.get().await?);
        Ok(Caller::from_api_key(digest, key, user, &settings, self.clock.now())
            .inspect(|_| self.last_use.note(id.0)))
    }

    async fn by_session(&self, claims: SessionClaims) -> Verdict<Person, Denial> {
        let (session, user) =
            granted!(self.accounts.session(claims.sid).await?.ok_or(Denial::Invalid));
        Ok(Person::from_session(claims, &session, user, &self.base, self.clock.now()))
    }

    async fn as_agent(&self, person: Result<Person, Denial>) -> Verdict<Caller, Denial> {
        Ok(Caller::from_session(granted!(person), &*self.settings.get().await?))
    }
}
