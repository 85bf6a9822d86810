//! Requests to an integration's HTTP API, to which Postern adds the credential.

use std::sync::Arc;

use async_trait::async_trait;
use postern_domain::{
    JsonObject,
    calls::{Answer, CallError, Operation},
    catalog::Target,
};

use crate::ports::{CallContext, ToolSource, Web};

pub(crate) struct ProxySource {
    target: Arc<Target>,
    web: Arc<dyn Web>,
}

impl ProxySource {
    pub fn new(target: Arc<Target>, web: Arc<dyn Web>) -> Self {
        Self { target, web }
    }
}

#[async_trait]
impl ToolSource for ProxySource {
    async fn perform(
        &self,
        operation: &Operation,
        _: JsonObject,
        context: CallContext<'_>,
    ) -> Result<Answer, CallError> {
        let Operation::ProxyRequest { request, .. } = operation else {
            return Err(CallError::NoProxy);
        };
        let target = match &context.credential {
            Some(credential) => Arc::new(self.target.acting_with(&credential.header)),
            None => self.target.clone(),
        };
        let outgoing = request.toward(&target)?;
        let reply = self.web.send(outgoing, target.timeout).await;
        reply.map_err(|error| error.at(&target.name))?.into_proxy_answer(&target)
    }
}
