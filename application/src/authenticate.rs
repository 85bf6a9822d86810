//! Turning a credential into a caller or a person.

use std::sync::Arc;

use postern_domain::{
    access::{Actor, Caller, Denial, Endpoint, Person, Proof, PublicUrl, SessionClaims},
    calls::CallError,
    oauth::{AccessClaims, KeyPurpose},
    secret::{Digest, Secret},
};

use crate::{
    Error, IntoVerdict, Ports, Result,
    last_use::LastUse,
    ports::{AccountStore, Clock, GrantStore},
    settings::LiveSettings,
    signing_keys::SigningKeys,
};

/// What a request presents, not yet checked.
#[derive(Debug, Default)]
pub struct Credentials {
    pub api_key: Option<Secret>,
    pub bearer: Option<Secret>,
}

pub struct Authenticate {
    base: PublicUrl,
    keys: Arc<SigningKeys>,
    settings: Arc<LiveSettings>,
    last_use: Arc<LastUse>,
    accounts: Arc<dyn AccountStore>,
    grants: Arc<dyn GrantStore>,
    clock: Arc<dyn Clock>,
}

impl Authenticate {
    pub(crate) fn new(
        ports: &Ports,
        base: PublicUrl,
        keys: Arc<SigningKeys>,
        settings: Arc<LiveSettings>,
        last_use: Arc<LastUse>,
    ) -> Self {
        Self {
            base,
            keys,
            settings,
            last_use,
            accounts: ports.accounts.clone(),
            grants: ports.grants.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// The caller on an MCP endpoint. The first credential present decides: a bad API key is not
    /// rescued by a good token, which might be someone else's.
    pub async fn on_endpoint(
        &self,
        endpoint: Endpoint,
        given: &Credentials,
    ) -> Result<Caller, Error<Denial>> {
        let takes_any = endpoint.takes_any_credential();
        if takes_any && let Some(key) = &given.api_key {
            return self.by_api_key(key.digest()).await;
        }
        let token = given.bearer.as_ref().ok_or(Denial::Missing)?;
        let claims: Option<AccessClaims> =
            self.keys.verify(KeyPurpose::AccessToken, token.expose()).await?;
        match claims {
            Some(claims) => {
                claims.check(endpoint, &self.base, self.clock.now())?;
                self.by_access_token(claims).await
            }
            None if takes_any => self.as_agent(self.person(token).await?).await,
            None => Err(Denial::Invalid.into()),
        }
    }

    /// An API key is an agent's, and a session a person's. An access token is refused.
    pub async fn on_rest(&self, given: &Credentials) -> Result<Actor, Error<Denial>> {
        if let Some(key) = &given.api_key {
            return self.by_api_key(key.digest()).await.map(Actor::Agent);
        }
        let token = given.bearer.as_ref().ok_or(Denial::Missing)?;
        self.person(token).await.map(Actor::Person)
    }

    pub async fn person(&self, session_token: &Secret) -> Result<Person, Error<Denial>> {
        let claims = self.keys.verify(KeyPurpose::Session, session_token.expose()).await?;
        self.by_session(claims.ok_or(Denial::Invalid)?).await
    }

    /// The caller as of now, for a call that lasts or does several things.
    pub async fn again(&self, caller: &Caller) -> Result<Caller, Error<Denial>> {
        self.by_proof(caller.proof().clone()).await
    }

    /// The actor as of now, for a call that is under way. A person's request is always short, so they
    /// are not read twice.
    pub(crate) async fn current(&self, actor: &Actor) -> Result<Actor, CallError> {
        let Actor::Agent(caller) = actor else { return Ok(actor.clone()) };
        let verdict = self.again(caller).await.into_verdict()?;
        verdict.map(Actor::Agent).map_err(|_| CallError::Withdrawn)
    }

    pub(crate) async fn by_proof(&self, proof: Proof) -> Result<Caller, Error<Denial>> {
        match proof {
            Proof::AccessToken { claims, .. } => self.by_access_token(claims).await,
            Proof::ApiKey { digest, .. } => self.by_api_key(digest).await,
            Proof::Session(claims) => self.as_agent(self.by_session(claims).await?).await,
        }
    }

    async fn by_access_token(&self, claims: AccessClaims) -> Result<Caller, Error<Denial>> {
        let standing = self.grants.standing(claims.grant).await?.ok_or(Denial::Invalid)?;
        let consent = standing.consent.id;
        let settings = self.settings.get().await?;
        let caller = Caller::from_access_token(claims, standing, &settings)?;
        self.last_use.note(consent.0);
        Ok(caller)
    }

    async fn by_api_key(&self, digest: Digest) -> Result<Caller, Error<Denial>> {
        let (key, owner) = self.accounts.api_key(&digest).await?.ok_or(Denial::Invalid)?;
        let key_id = key.id;
        let settings = self.settings.get().await?;
        let caller = Caller::from_api_key(digest, key, owner, &settings, self.clock.now())?;
        self.last_use.note(key_id.0);
        Ok(caller)
    }

    async fn by_session(&self, claims: SessionClaims) -> Result<Person, Error<Denial>> {
        let (session, owner) = self.accounts.session(claims.sid).await?.ok_or(Denial::Invalid)?;
        Ok(Person::from_session(claims, &session, owner, &self.base, self.clock.now())?)
    }

    async fn as_agent(&self, person: Person) -> Result<Caller, Error<Denial>> {
        let settings = self.settings.get().await?;
        Ok(Caller::from_session(person, &settings)?)
    }
}
