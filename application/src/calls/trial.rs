//! Asking a service whether it takes a key.

use std::sync::OnceLock;

use postern_domain::{
    JsonObject,
    access::{Actor, Person},
    calls::{Answer, CallError, IntegrationTool, Operation},
    connections::Trial,
};

use super::directory::Directory;
use crate::ports::{CallContext, ListContext, UpstreamCredential, Wait};

impl Directory {
    /// An MCP server is asked for its tools, and a REST API for one harmless read. This is no call:
    /// nobody chooses what is sent, and nobody sees the answer.
    pub(crate) async fn try_credential(
        &self,
        person: &Person,
        integration: &str,
        credential: Option<UpstreamCredential>,
    ) -> Result<Trial, CallError> {
        let served = self.served().await?;
        let integration = served.integration(integration)?;
        let source = integration.tools()?.source;
        let user = Some(person.user().id);
        let context =
            ListContext { user, credential: credential.clone(), wait: Wait::UntilTimeout };
        let listing = source.list(context).await?;
        let entry = &integration.entry;
        // A program lists its tools whatever key it is given.
        if entry.is_per_user() {
            return Ok(Trial::Untried);
        }
        if entry.lists_for_each_user() {
            return Ok(Trial::Accepted);
        }

        let Some(tool) = entry.trial_tool(&listing) else { return Ok(Trial::Untried) };
        let tool = IntegrationTool::trusted(entry.clone(), tool.clone());
        let actor = Actor::Person(person.clone());
        let context =
            CallContext { actor: &actor, credential, client: None, touched_run: &OnceLock::new() };
        match source.perform(&Operation::Tool(tool), JsonObject::new(), context).await? {
            Answer::Upstream(reply) if !reply.is_error => Ok(Trial::Accepted),
            _ => Ok(Trial::Inconclusive),
        }
    }
}
