//! `curl_session`, and the proxy that its token opens.

use std::sync::Arc;

use postern_domain::{
    access::{Actor, Caller, Denial, PublicUrl},
    audit::AuditEntry,
    catalog::Target,
    id::UserId,
    secret::{Digest, Secret},
    text::clip,
    tools::{
        Failure,
        proxy::{PASS_SECONDS, Pass, Relayed},
    },
    web::WebReply,
};
use serde_json::{Value, json};

use super::CallLimits;
use crate::{
    Verdict,
    audit::Audit,
    authenticate::Authenticate,
    connections::UpstreamCredentials,
    fault::granted,
    ports::{Background, Clock, UpstreamCredential, UpstreamError, Vault, Web},
    tools::Targets,
};

const CONTEXT: &str = "proxy-pass";

pub struct Proxy {
    pub base: PublicUrl,
    pub targets: Arc<Targets>,
    pub upstream_credentials: Arc<UpstreamCredentials>,
    pub limits: Arc<CallLimits>,
    pub authenticate: Arc<Authenticate>,
    pub audit: Arc<Audit>,
    pub web: Arc<dyn Web>,
    pub background: Arc<dyn Background>,
    pub vault: Arc<dyn Vault>,
    pub clock: Arc<dyn Clock>,
}

impl Proxy {
    pub(super) async fn session(
        &self,
        caller: &Caller,
        integrations: Vec<String>,
    ) -> Verdict<Value, Failure> {
        let (url, names) = (self.base.at("/c"), integrations.join(","));
        let first = integrations.first().cloned().unwrap_or_default();
        let pass = granted!(Pass::issue(
            caller,
            integrations,
            &self.targets.get().await?.catalog,
            self.clock.now()
        ));
        granted!(self.limits.count_write(caller.user().id).await);
        self.audit
            .record(AuditEntry {
                target: Some(names),
                ..self.audit.begin(Some(&Actor::Agent(caller.clone())), "curl_session")
            })
            .await;
        Ok(Ok(json!({
            "token": self.vault.seal_json(CONTEXT, &pass)?,
            "expiresIn": PASS_SECONDS,
            "proxyBaseUrl": url,
            "usage": format!("curl -H \"Authorization: Bearer $TOKEN\" {url}/{first}/<path of its API>"),
        })))
    }

    /// The caller whose pass this is, as of now.
    pub async fn admit(&self, token: &Secret, integration: &str) -> Verdict<Caller, Denial> {
        let pass: Pass =
            granted!(self.vault.open_json(CONTEXT, token.expose()).ok_or(Denial::Invalid));
        self.authenticate.by_proof(granted!(pass.present(integration, self.clock.now()))).await
    }

    /// Every request is audited, so it goes on if its client leaves.
    pub async fn relay(
        self: Arc<Self>,
        caller: Caller,
        integration: String,
        request: Relayed,
    ) -> Verdict<WebReply, Failure> {
        let served = self.targets.get().await?;
        granted!(served.catalog.proxied(&caller, &integration));
        let (target, background) = (granted!(served.target(&integration)), self.background.clone());
        background
            .finish(async move {
                let (user, action) =
                    (caller.user().id, format!("proxy.{}", request.method.to_lowercase()));
                let mut entry = self.audit.begin(Some(&Actor::Agent(caller)), clip(&action, 20));
                entry.input_digest = Some(Digest::of_json(json!([
                    request.path,
                    request.query,
                    Digest::of(&request.body)
                ])));
                entry.target = Some(integration);
                let reply = self.send(user, &target, &request).await;
                match &reply {
                    Ok(reply) if reply.status >= 400 => {
                        entry.refuse((reply.status, "UPSTREAM_FAILED"))
                    }
                    Ok(reply) => entry.status = reply.status,
                    Err(failure) => entry.refuse(failure.code()),
                }
                self.audit.record(entry).await;
                reply
            })
            .await
    }

    async fn send(
        &self,
        user: UserId,
        target: &Arc<Target>,
        request: &Relayed,
    ) -> Result<WebReply, Failure> {
        if request.is_write() {
            self.limits.count_write(user).await?;
        }
        let (outgoing, _slot) = (request.toward(target)?, self.limits.enter(user).await?);
        let send = |acting: Option<UpstreamCredential>| {
            let own = acting
                .map_or_else(|| Target::clone(target), |acting| target.acting_with(&acting.header));
            let outgoing = outgoing.clone().with_all(&own.headers);
            async move {
                let reply = self.web.send(outgoing, own.timeout).await?;
                if reply.status == 401 {
                    Err(UpstreamError::Unauthorized)
                } else {
                    Ok(reply.relayed(&own.credentials()))
                }
            }
        };
        self.upstream_credentials.with(user, target, send).await
    }
}
