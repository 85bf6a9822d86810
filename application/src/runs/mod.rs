//! The use cases behind the run tools, their REST routes and their pages.

mod read;
mod worker;
mod write;

use std::sync::Arc;

use postern_domain::{
    JsonObject,
    access::{Access, Actor},
    audit::AuditEntry,
    runs::{Refusal, RunCall},
    secret::Digest,
    tools::{ToolOutput, ToolSpec},
};
pub use read::{Listener, ReadRuns};
use serde_json::json;
pub use worker::Worker;
pub use write::WriteRuns;

use crate::{Verdict, fault::granted};

/// A tool and its route both come through here, so the guards cannot differ.
pub struct RunTools {
    pub read_runs: Arc<ReadRuns>,
    pub write_runs: Arc<WriteRuns>,
}

impl RunTools {
    pub async fn call(
        &self,
        actor: &Actor,
        spec: &ToolSpec,
        arguments: JsonObject,
        listener: Option<&dyn Listener>,
    ) -> Verdict<ToolOutput, Refusal> {
        let attempt = (spec.needs() == Access::Write).then(|| Digest::of_json(json!(arguments)));
        let entry = || AuditEntry {
            input_digest: attempt,
            ..self.write_runs.audit.begin(Some(actor), spec.name)
        };
        match RunCall::parse(spec, arguments) {
            RunCall::Read(query) => self.read_runs.answer(actor, granted!(query), listener).await,
            // Boxed, so that an open wait does not hold room for them.
            RunCall::Launch(request) => {
                Box::pin(self.write_runs.launch(actor, request, entry())).await
            }
            RunCall::Cancel(target) => {
                Box::pin(self.write_runs.cancel(actor, target, entry())).await
            }
        }
    }
}
