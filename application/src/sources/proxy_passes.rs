//! `curl_session`, which issues a pass to the proxy, and the check of a pass that is presented.

use std::sync::Arc;

use async_trait::async_trait;
use postern_domain::{
    JsonObject,
    access::{Actor, Caller, Denial, PublicUrl},
    calls::{Answer, CallError, Operation, proxy::Pass},
    secret::Secret,
};

use crate::{
    Error, Ports, Result,
    authenticate::Authenticate,
    common::Common,
    ports::{CallContext, Clock, ToolSource, Vault},
};

const SEALING_CONTEXT: &str = "proxy-pass";

pub struct ProxyPasses {
    base: PublicUrl,
    authenticate: Arc<Authenticate>,
    vault: Arc<dyn Vault>,
    clock: Arc<dyn Clock>,
}

impl ProxyPasses {
    pub(crate) fn new(ports: &Ports, common: &Common) -> Self {
        Self {
            base: common.base.clone(),
            authenticate: common.authenticate.clone(),
            vault: ports.vault.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// The caller whose pass this is, as of now.
    pub async fn admit(&self, token: &Secret, integration: &str) -> Result<Caller, Error<Denial>> {
        let pass: Option<Pass> = self.vault.open_json(SEALING_CONTEXT, token.expose());
        let pass = pass.ok_or(Denial::Invalid)?;
        let proof = pass.present(integration, self.clock.now())?;
        self.authenticate.by_proof(proof).await
    }
}

#[async_trait]
impl ToolSource for ProxyPasses {
    async fn perform(
        &self,
        operation: &Operation,
        _: JsonObject,
        context: CallContext<'_>,
    ) -> Result<Answer, CallError> {
        let Operation::ProxyPass { integrations } = operation else {
            return Err(CallError::NoProxy);
        };
        let Actor::Agent(caller) = context.actor else { return Err(CallError::NoProxy) };
        let pass = Pass::issue(caller, integrations.clone(), self.clock.now());
        let token = self.vault.seal_json(SEALING_CONTEXT, &pass)?;
        Ok(Answer::view(pass.view(&token, &self.base)))
    }
}
