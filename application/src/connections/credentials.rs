//! Using a user's connection, and refreshing it once however many calls and replicas race.

use std::{sync::Arc, time::Duration};

use postern_domain::{
    calls::CallError,
    catalog::{Personal, Target},
    connections::{Connection, Credential, REFRESH_LEASE, TokenRefusal},
    id::UserId,
    secret::Secret,
    web::WebRequest,
};
use url::Url;

use super::Registry;
use crate::{
    Verdict,
    ports::{Background, Clock, ConnectionStore, Entropy, UpstreamCredential, Vault},
    targets::Targets,
};

const LOOK_EVERY: Duration = Duration::from_millis(100);

pub struct UpstreamCredentials {
    pub connections: Arc<dyn ConnectionStore>,
    pub targets: Arc<Targets>,
    pub registry: Arc<Registry>,
    pub background: Arc<dyn Background>,
    pub vault: Arc<dyn Vault>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}

impl UpstreamCredentials {
    /// Does `work` with the user's account. A token that is refused is refreshed, and tried once more.
    pub(crate) async fn with<T, F>(
        self: &Arc<Self>,
        user: UserId,
        target: &Arc<Target>,
        work: impl Fn(Option<UpstreamCredential>) -> F,
    ) -> Result<T, CallError>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let present = |credential: &Credential| {
            credential.header(target).map(|header| UpstreamCredential { user, header })
        };
        let first = self.fresh(user, target, None).await?;
        let outcome = work(present(&first)).await;
        if !outcome.as_ref().is_err_and(CallError::is_unauthorized) {
            return outcome;
        }
        let second = self.fresh(user, target, Some(first.token)).await?;
        match work(present(&second)).await {
            Err(error) if error.is_unauthorized() => Err(not_connected(target)),
            outcome => outcome,
        }
    }

    /// The user's own token at the forge that holds `repository`, if they have connected it.
    pub(crate) async fn for_repository(
        self: &Arc<Self>,
        user: UserId,
        repository: &Url,
    ) -> Result<Option<Secret>, CallError> {
        let served = self.targets.get().await?;
        for connection in self.connections.connections(user).await? {
            if let Ok(target) = served.target(&connection.integration)
                && self
                    .open(&connection, &target)
                    .is_some_and(|credential| credential.reaches(repository))
            {
                return Ok(Some(self.fresh(user, &target, None).await?.token));
            }
        }
        Ok(None)
    }

    /// `None` for a connection that is of no use to the integration as it is declared now.
    pub(super) fn open(&self, connection: &Connection, target: &Target) -> Option<Credential> {
        let context = Connection::context(connection.user, &connection.integration);
        self.vault
            .open_json(&context, &connection.sealed)
            .filter(|credential: &Credential| credential.header(target).is_some())
    }

    async fn fresh(
        self: &Arc<Self>,
        user: UserId,
        target: &Arc<Target>,
        refused: Option<Secret>,
    ) -> Result<Credential, CallError> {
        let (absent, was_refused) = (|| not_connected(target), refused.is_some());
        let (mut stale, mut waited) = (refused, false);
        loop {
            let stored = self
                .connections
                .connection(user, target.name.as_str())
                .await?
                .ok_or_else(absent)?;
            let (credential, now) =
                (self.open(&stored, target).ok_or_else(absent)?, self.clock.now());
            if !stale.as_ref().map_or(credential.is_due(now), |stale| *stale == credential.token) {
                return Ok(credential);
            }
            stale = Some(credential.token.clone());
            let Some(request) = credential.refresh(target) else {
                return if was_refused { Err(absent()) } else { Ok(credential) };
            };
            match stored.claimed_until {
                Some(until) if now < until => waited = true,
                // A service may answer a refresh with the same token.
                None if waited && !credential.is_due(now) => return Ok(credential),
                None if waited => return Err(unrefreshed(target, None)),
                _ => {
                    let refresh = self.clone().refresh(stored, credential, request, target.clone());
                    if let Some(renewed) =
                        self.background.finish(refresh).await.and_then(|done| done)??
                    {
                        return Ok(renewed);
                    }
                    waited = true;
                }
            }
            self.clock.sleep(LOOK_EVERY).await;
        }
    }

    /// `None` if someone else got there first. It outlives its caller, or a rotated token would be lost.
    async fn refresh(
        self: Arc<Self>,
        stored: Connection,
        credential: Credential,
        request: WebRequest,
        target: Arc<Target>,
    ) -> Verdict<Option<Credential>, CallError> {
        let claimed = Connection {
            revision: self.entropy.id(),
            claimed_until: Some(self.clock.now() + REFRESH_LEASE),
            ..stored.clone()
        };
        if !self.connections.replace(&stored, Some(&claimed)).await? {
            return Ok(Ok(None));
        }
        let reply =
            self.registry.send(request).await.map_err(|_| TokenRefusal::Other("nothing".into()));
        let renewed = reply.and_then(|reply| credential.renewed(&reply, self.clock.now()));
        let mut next = Connection { revision: self.entropy.id(), claimed_until: None, ..stored };
        if let Ok(renewed) = &renewed {
            next.sealed = self
                .vault
                .seal_json(&Connection::context(next.user, &next.integration), renewed)?;
        }
        let registered =
            matches!(&target.personal, Some(Personal::OAuth(app)) if app.client_id.is_none());
        let forgotten = registered && renewed == Err(TokenRefusal::UnknownClient);
        if forgotten {
            self.registry.remember(&target, None).await?;
        }
        let ended = forgotten || renewed == Err(TokenRefusal::Ended);
        self.connections.replace(&claimed, Some(&next).filter(|_| !ended)).await?;
        Ok(renewed.map(Some).map_err(|why| {
            if ended { not_connected(&target) } else { unrefreshed(&target, Some(why)) }
        }))
    }
}

fn not_connected(target: &Target) -> CallError {
    CallError::NotConnected { integration: target.name.clone() }
}

fn unrefreshed(target: &Target, refusal: Option<TokenRefusal>) -> CallError {
    CallError::RefreshFailed { integration: target.name.clone(), refusal }
}
