//! Turning a credential into a caller or a person.

use std::sync::Arc;

use postern_domain::{
    access::{
        Actor, Caller, Credentials, Denial, Endpoint, Person, Presented, PresentedToRest, Proof,
        PublicUrl, SessionClaims,
    },
    calls::CallError,
    oauth::{AccessClaims, KeyPurpose},
    runs::{RunTarget, StepPass},
    secret::{Digest, Secret},
};

use crate::{
    Error, IntoVerdict, Ports, Result,
    last_use::LastUse,
    ports::{AccountStore, Clock, GrantStore, RunStore, Vault},
    settings::LiveSettings,
    signing_keys::SigningKeys,
};

pub struct Authenticate {
    base: PublicUrl,
    keys: Arc<SigningKeys>,
    settings: Arc<LiveSettings>,
    last_use: Arc<LastUse>,
    accounts: Arc<dyn AccountStore>,
    grants: Arc<dyn GrantStore>,
    runs: Arc<dyn RunStore>,
    vault: Arc<dyn Vault>,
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
            runs: ports.runs.clone(),
            vault: ports.vault.clone(),
            clock: ports.clock.clone(),
        }
    }

    pub async fn on_endpoint(
        &self,
        endpoint: &Endpoint,
        given: &Credentials,
    ) -> Result<Caller, Error<Denial>> {
        let presented = given.on_endpoint(endpoint)?;
        let token = match &presented {
            Presented::ApiKey(key) => return self.by_api_key(key.digest()).await,
            Presented::StepPass(sealed) => {
                let pass = self.vault.open_json(StepPass::SEALING_CONTEXT, sealed.expose());
                return Box::pin(self.by_step(pass.ok_or(Denial::Invalid)?)).await;
            }
            Presented::AccessToken(token) | Presented::AccessTokenOrSession(token) => token,
        };
        let claims: Option<AccessClaims> =
            self.keys.verify(KeyPurpose::AccessToken, token.expose()).await?;
        if let Some(claims) = claims {
            claims.check(endpoint, &self.base, self.clock.now())?;
            return self.by_access_token(claims).await;
        }
        match presented {
            Presented::AccessTokenOrSession(_) => self.as_agent(self.person(token).await?).await,
            _ => Err(Denial::Invalid.into()),
        }
    }

    pub async fn on_rest(&self, given: &Credentials) -> Result<Actor, Error<Denial>> {
        match given.on_rest()? {
            PresentedToRest::ApiKey(key) => self.by_api_key(key.digest()).await.map(Actor::Agent),
            PresentedToRest::Session(token) => self.person(token).await.map(Actor::Person),
        }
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
            Proof::Step { pass, .. } => Box::pin(self.by_step(pass)).await,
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

    async fn by_step(&self, pass: StepPass) -> Result<Caller, Error<Denial>> {
        let run = self.runs.run(RunTarget::Run(pass.run)).await?.ok_or(Denial::Invalid)?;
        let launcher = self.accounts.by_id(run.head.user).await?.ok_or(Denial::Invalid)?;
        let settings = self.settings.get().await?;
        Ok(Caller::from_step(pass, run, launcher, &settings, self.clock.now())?)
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
