//! What someone asks for when they launch a run.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    JsonObject,
    catalog::Delivery,
    id::{RepositoryId, TemplateId},
};

/// What is to be run: one variant for each tool that launches, with that tool's arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "name",
    content = "arguments",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub enum Subject {
    SubmitWorkRequest {
        repo_id: RepositoryId,
        external_ticket_id: String,
        description: String,
    },
    StartAgentRun {
        repo_id: RepositoryId,
        agent: String,
        prompt: String,
        deliver: Delivery,
        base_branch: Option<String>,
    },
    StartTemplateRun {
        template_id: TemplateId,
        payload: JsonObject,
        label: Option<String>,
    },
}

/// A call of a tool that launches a run.
#[derive(Clone, Debug, PartialEq)]
pub struct LaunchRequest {
    pub subject: Subject,
    /// The idempotency key, as the caller sent it.
    pub key: Option<String>,
    /// The `budgetTier` argument, which only the REST routes take.
    pub tier: Option<Value>,
}
