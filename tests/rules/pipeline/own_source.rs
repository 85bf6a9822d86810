//! A source that the product does not have. It knows no guard, and these tests show that all apply.

use std::sync::Arc;

use async_trait::async_trait;
use postern_application::ports::{CallContext, ListContext, SourceFactory, ToolSource};
use postern_domain::{
    JsonObject,
    calls::{Answer, CallError, Operation},
    catalog::{Name, Target},
    tools::Listing,
};
use postern_tests::fakes::{FakeOutside, Received};

pub struct OwnFactory(pub Arc<FakeOutside>);

impl SourceFactory for OwnFactory {
    fn open(&self, target: &Arc<Target>) -> Option<Arc<dyn ToolSource>> {
        if target.name.as_str() != "own" {
            return None;
        }
        Some(Arc::new(OwnSource { name: target.name.clone(), outside: self.0.clone() }))
    }
}

struct OwnSource {
    name: Name,
    outside: Arc<FakeOutside>,
}

#[async_trait]
impl ToolSource for OwnSource {
    async fn list(&self, _: ListContext) -> Result<Arc<Listing>, CallError> {
        Ok(self.outside.tools_of(self.name.as_str()))
    }

    async fn perform(
        &self,
        operation: &Operation,
        _: JsonObject,
        _: CallContext<'_>,
    ) -> Result<Answer, CallError> {
        let operation = format!("by the own source: {}", operation.tool()?.name);
        let reply = self.outside.take_tool_call(Received { operation, credential: None }).await;
        reply.map(Answer::Upstream).map_err(|error| error.at(&self.name))
    }
}
