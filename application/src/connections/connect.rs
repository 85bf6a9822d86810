//! From a link to a stored connection.

use std::{sync::Arc, time::Duration};

use postern_domain::{
    Timestamp,
    access::{Caller, Denial, Person, PublicUrl, User},
    catalog::{Auth, Integration, Personal, Target},
    connections::{
        Attempt, ConnectRefusal, Connection, Credential, OAuthClient, Progress, TokenRefusal,
    },
    id::AttemptId,
    limits::{RateLimit, SILENT_SECONDS},
    secret::{Digest, Secret},
};
use serde::{Deserialize, Serialize};

use super::{Registry, UpstreamCredentials, registry::upstream};
use crate::{
    Result, Verdict,
    audit::Audit,
    authenticate::Authenticate,
    fault::granted,
    ports::{Clock, ConnectionStore, Entropy, RateLimiter, Vault},
    targets::Targets,
};

/// What the holder of a link does next.
pub enum Next {
    Authorize(String),
    TypeKey { integration: String, help: String },
}

/// An integration that takes the user's own account.
pub struct Account {
    pub integration: String,
    pub by_key: bool,
    pub connected_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
struct Pending {
    client: OAuthClient,
    state: Digest,
    verifier: String,
}

pub struct Connect {
    pub base: PublicUrl,
    pub connections: Arc<dyn ConnectionStore>,
    pub targets: Arc<Targets>,
    pub registry: Arc<Registry>,
    pub upstream_credentials: Arc<UpstreamCredentials>,
    pub authenticate: Arc<Authenticate>,
    pub limiter: Arc<dyn RateLimiter>,
    pub audit: Arc<Audit>,
    pub vault: Arc<dyn Vault>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}

impl Connect {
    /// Returns the attempt, and the kind of account that it takes.
    pub async fn begin(
        &self,
        user: &User,
        integration: &str,
    ) -> Verdict<(AttemptId, Auth), ConnectRefusal> {
        let target = granted!(self.target(user, integration).await?);
        granted!(self.limiter.admit(Some(&RateLimit::connect_links(user.id))).await);
        let attempt = Attempt::begin(self.entropy.id(), user.id, integration, self.clock.now());
        self.connections.add_attempt(&attempt).await?;
        Ok(Ok((
            attempt.id,
            if matches!(target.personal, Some(Personal::ApiKey(_))) {
                Auth::ApiKey
            } else {
                Auth::Oauth2
            },
        )))
    }

    pub async fn wait(
        &self,
        caller: &Caller,
        id: &str,
        seconds: Option<u32>,
    ) -> Verdict<Progress, Denial> {
        let Ok(id) = id.parse().map(AttemptId) else { return Ok(Ok(Progress::Expired)) };
        let deadline = self.clock.now()
            + Duration::from_secs(seconds.unwrap_or(SILENT_SECONDS).min(SILENT_SECONDS).into());
        loop {
            let progress = Attempt::progress(
                self.connections.attempt(id).await?.as_ref(),
                caller.user().id,
                self.clock.now(),
            );
            if progress != Progress::Timeout || self.clock.now() >= deadline {
                return Ok(Ok(progress));
            }
            self.clock.sleep(Duration::from_secs(1)).await;
            granted!(self.authenticate.again(caller).await?);
        }
    }

    pub async fn open(&self, person: &Person, id: AttemptId) -> Verdict<Next, ConnectRefusal> {
        let (_, target) = granted!(self.attempt(person, id).await?);
        let app = match &target.personal {
            Some(Personal::OAuth(app)) => app,
            Some(Personal::ApiKey(key)) => {
                return Ok(Ok(Next::TypeKey {
                    integration: target.name.to_string(),
                    help: key.help.clone(),
                }));
            }
            None => return Ok(Err(ConnectRefusal::NotFound)),
        };
        let (redirect_uri, verifier) = (self.redirect_uri(&target), self.entropy.secret(""));
        let client = granted!(self.registry.client(&target, app, &redirect_uri).await?);
        let state = format!("{id}.{}", self.entropy.secret("").expose());
        let url = client.authorization(app, &redirect_uri, &state, &verifier);
        let pending =
            Pending { client, state: Digest::of(state), verifier: verifier.expose().into() };
        self.connections.note_attempt(id, &self.vault.seal_json(&context(id), &pending)?).await?;
        Ok(Ok(Next::Authorize(url)))
    }

    pub async fn with_key(
        &self,
        person: &Person,
        id: AttemptId,
        key: &Secret,
    ) -> Verdict<String, ConnectRefusal> {
        let (attempt, target) = granted!(self.attempt(person, id).await?);
        self.finish(person, &attempt, &granted!(Credential::api_key(key, &target))).await
    }

    /// Each integration has a callback of its own, so that one service cannot pass off another's code.
    pub async fn with_code(
        &self,
        person: &Person,
        integration: &str,
        state: &str,
        answer: (Option<Secret>, Option<String>),
    ) -> Verdict<String, ConnectRefusal> {
        let id = granted!(
            state
                .split('.')
                .next()
                .and_then(|id| id.parse().ok())
                .map(AttemptId)
                .ok_or(ConnectRefusal::Stale)
        );
        let (attempt, target) = granted!(self.attempt(person, id).await?);
        let pending = attempt
            .sealed
            .as_ref()
            .and_then(|sealed| self.vault.open_json::<Pending>(&context(id), sealed));
        let pending = pending.filter(|pending| {
            pending.state == Digest::of(state) && attempt.integration == integration
        });
        let (Some(Pending { client, verifier, .. }), Some(Personal::OAuth(app))) =
            (pending, &target.personal)
        else {
            return Ok(Err(ConnectRefusal::Stale));
        };
        let (code, issuer) = answer;
        let code = granted!(
            code.filter(|_| client.issuer.is_none() || client.issuer == issuer)
                .ok_or(ConnectRefusal::Declined)
        );
        let redirect_uri = self.redirect_uri(&target);
        let reply = granted!(
            self.registry
                .send(client.exchange(app, &redirect_uri, &code, &Secret::new(verifier)))
                .await
                .map_err(upstream)
        );
        let credential = client.clone().credential(&reply, &target, self.clock.now());
        if app.client_id.is_none() && matches!(credential, Ok(_) | Err(TokenRefusal::UnknownClient))
        {
            self.registry
                .remember(&target, credential.is_ok().then_some((&redirect_uri, &client)))
                .await?;
        }
        self.finish(person, &attempt, &granted!(credential.map_err(upstream))).await
    }

    pub async fn accounts(&self, user: &User) -> Result<Vec<Account>> {
        let (served, own) =
            (self.targets.get().await?, self.connections.connections(user.id).await?);
        let account = |integration: &Integration| {
            let name = integration.name.as_str();
            let usable = |found: &&Connection| {
                found.integration == name
                    && served.target(name).is_ok_and(|target| {
                        self.upstream_credentials.open(found, &target).is_some()
                    })
            };
            Account {
                integration: name.into(),
                by_key: integration.auth == Some(Auth::ApiKey),
                connected_at: own.iter().find(usable).map(|found| found.connected_at),
            }
        };
        Ok(served
            .catalog
            .integrations_of(user)
            .filter(|found| found.is_personal())
            .map(account)
            .collect())
    }

    pub async fn disconnect(
        &self,
        person: &Person,
        integration: &str,
    ) -> Verdict<(), ConnectRefusal> {
        granted!(self.target(person.user(), integration).await?);
        self.connections.disconnect(person.user().id, integration).await?;
        self.audit.note(Some(person), "integration.disconnect", integration).await;
        Ok(Ok(()))
    }

    /// Returns the integration's name.
    async fn finish(
        &self,
        person: &Person,
        Attempt { id, user, integration, .. }: &Attempt,
        credential: &Credential,
    ) -> Verdict<String, ConnectRefusal> {
        let connection = Connection {
            user: *user,
            integration: integration.clone(),
            revision: self.entropy.id(),
            sealed: self.vault.seal_json(&Connection::context(*user, integration), credential)?,
            connected_at: self.clock.now(),
            claimed_until: None,
        };
        if !self.connections.connect(*id, &connection).await? {
            return Ok(Err(ConnectRefusal::Stale));
        }
        self.audit.note(Some(person), "integration.connect", integration).await;
        Ok(Ok(connection.integration))
    }

    async fn attempt(
        &self,
        person: &Person,
        id: AttemptId,
    ) -> Verdict<(Attempt, Arc<Target>), ConnectRefusal> {
        let attempt =
            granted!(Attempt::open(self.connections.attempt(id).await?, person, self.clock.now()));
        Ok(self.target(person.user(), &attempt.integration).await?.map(|target| (attempt, target)))
    }

    async fn target(&self, user: &User, name: &str) -> Verdict<Arc<Target>, ConnectRefusal> {
        let served = self.targets.get().await?;
        if !served
            .catalog
            .integrations_of(user)
            .any(|found| found.name.as_str() == name && found.is_personal())
        {
            return Ok(Err(ConnectRefusal::NotFound));
        }
        Ok(served
            .target(name)
            .map_err(|_| upstream("a variable that it needs is not set on the server")))
    }

    fn redirect_uri(&self, target: &Target) -> String {
        self.base.at(&format!("/connections/{}/callback", target.name))
    }
}

fn context(id: AttemptId) -> String {
    format!("attempt:{id}")
}
