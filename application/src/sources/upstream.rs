//! The tools of an MCP server, or of a REST API that has an OpenAPI description.

use std::sync::Arc;

use async_trait::async_trait;
use postern_domain::{
    JsonObject,
    access::Departure,
    calls::{Answer, CallError, Operation},
    catalog::{Name, Target, Transport},
    tools::Listing,
    upstream::{Condition, Outage, Request},
};

use crate::ports::{
    CallContext, ListContext, SourceFactory, ToolSource, UpstreamCaller, Upstreams,
};

pub struct UpstreamFactory(pub Arc<dyn Upstreams>);

#[async_trait]
impl SourceFactory for UpstreamFactory {
    fn open(&self, target: &Arc<Target>) -> Option<Arc<dyn ToolSource>> {
        match target.transport {
            Transport::Stdio(_) | Transport::Http(_) | Transport::OpenApi(_) => {
                let integration = target.name.clone();
                Some(Arc::new(UpstreamSource { integration, upstreams: self.0.clone() }))
            }
            Transport::Browser(_) => None,
        }
    }

    fn open_apart(&self, target: &Arc<Target>) -> Option<Arc<dyn ToolSource>> {
        let apart = Self(self.0.clone().apart());
        apart.retain(vec![target.clone()]);
        apart.open(target)
    }

    fn retain(&self, targets: Vec<Arc<Target>>) {
        self.0.serve(targets);
    }

    async fn erase(&self, departure: Departure) -> crate::Result<()> {
        self.0.erase(departure).await
    }
}

struct UpstreamSource {
    integration: Name,
    upstreams: Arc<dyn Upstreams>,
}

#[async_trait]
impl ToolSource for UpstreamSource {
    async fn list(&self, context: ListContext) -> Result<Arc<Listing>, CallError> {
        let name = self.integration.as_str();
        let listing = self.upstreams.listing(name, context).await;
        listing.map_err(|error| error.at(&self.integration))
    }

    fn condition(&self) -> Condition {
        self.upstreams.condition(self.integration.as_str())
    }

    async fn diagnose(&self) -> Option<Arc<Outage>> {
        self.upstreams.diagnose(self.integration.as_str()).await
    }

    async fn perform(
        &self,
        operation: &Operation,
        arguments: JsonObject,
        context: CallContext<'_>,
    ) -> Result<Answer, CallError> {
        let name = self.integration.as_str();
        let request = match operation {
            Operation::Content(content) => {
                Request::Content { method: content.method, params: arguments }
            }
            _ => Request::Tool { name: &operation.tool()?.upstream_name, arguments },
        };
        let CallContext { actor, credential, client, .. } = context;
        let caller = UpstreamCaller { user: actor.user().id, credential, client };
        let reply = self.upstreams.call(name, request, caller).await;
        reply.map(Answer::Upstream).map_err(|error| error.at(&self.integration))
    }
}
