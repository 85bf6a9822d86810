//! The allowlist: every field that an agent can be told about runs is named here.
//!
//! These types are also the tools' output schemas. They take plain comments, because `JsonSchema`
//! reads doc comments, and one may change a schema's shape or the order of its keys.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use crate::{
    JsonObject, Timestamp,
    catalog::Delivery,
    id::{HumanStepId, RepositoryId, RunId, TemplateId, WorkRequestId},
    runs::{DiffStat, FailureKind, PullRequest, Status},
    tools::ToolOutput,
};

/// Lets each of these views be a tool's output. Nothing else about runs can become one.
macro_rules! tool_outputs {
    ($($view:ident),* $(,)?) => {$(
        impl From<$view> for ToolOutput {
            fn from(view: $view) -> Self {
                Self::of_view(&view)
            }
        }
    )*};
}

tool_outputs!(
    Templates,
    Agents,
    Repositories,
    WorkRequests,
    Runs,
    RunView,
    Waited,
    HumanSteps,
    Submitted,
    Delegated,
    Cancelled
);

// Where a list's rows lie among all that match.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub(super) total: u64,
    pub(super) limit: u64,
    pub(super) offset: u64,
}

// The result of `list_templates`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Templates {
    pub(super) templates: Vec<TemplateRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TemplateRow {
    pub(super) id: TemplateId,
    pub(super) name: String,
    pub(super) description: String,
    pub(super) input_schema: Option<JsonObject>,
}

// The result of `list_agents`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agents {
    pub(super) agents: Vec<AgentRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentRow {
    pub(super) key: String,
    pub(super) version: u32,
    pub(super) name: String,
    pub(super) description: String,
}

// The result of `list_repositories`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Repositories {
    pub(super) repositories: Vec<RepositoryRow>,
    #[serde(flatten)]
    pub(super) page: Page,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RepositoryRow {
    pub(super) id: RepositoryId,
    pub(super) organization_name: String,
    pub(super) repo_name: String,
    pub(super) default_branch: String,
    pub(super) is_active: bool,
    pub(super) team: TeamRef,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TeamRef {
    pub(super) id: Uuid,
    pub(super) name: String,
    pub(super) slug: String,
}

// The result of `list_work_requests`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkRequests {
    pub(super) work_requests: Vec<RequestRow>,
    #[serde(flatten)]
    pub(super) page: Page,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequestRow {
    #[serde(flatten)]
    pub(super) request: RequestRef,
    pub(super) created_at: Timestamp,
    pub(super) is_mine: bool,
    pub(super) workflows: Vec<RunRef>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequestRef {
    pub(super) id: WorkRequestId,
    pub(super) external_ticket_id: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunRef {
    pub(super) id: RunId,
    pub(super) status: Status,
}

// The result of `list_runs`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Runs {
    pub(super) runs: Vec<RunRow>,
    #[serde(flatten)]
    pub(super) page: Page,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunRow {
    pub(super) id: RunId,
    pub(super) status: Status,
    pub(super) template_name: String,
    pub(super) started_at: Timestamp,
    pub(super) ended_at: Option<Timestamp>,
    pub(super) cost_usd_accrued: f64,
    pub(super) work_request: RequestRef,
}

// The result of `get_run`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunView {
    #[serde(flatten)]
    pub(super) row: RunRow,
    pub(super) tokens_input_total: u64,
    pub(super) tokens_output_total: u64,
    pub(super) steps: Vec<StepRow>,
    pub(super) result: Option<PullRequest>,
    pub(super) dashboard_url: String,
    pub(super) branch: Option<String>,
    pub(super) failure: Option<FailureRef>,
    pub(super) diff_stat: Option<DiffStat>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepRow {
    pub(super) node_id: String,
    pub(super) status: Status,
    pub(super) attempt: u32,
    pub(super) failed: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailureRef {
    pub(super) r#type: FailureKind,
}

// The result of `wait_for_run`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Waited {
    #[serde(flatten)]
    pub(super) run: Option<RunView>,
    pub(super) changed: bool,
    pub(super) pending_human_step: Option<HumanStepRef>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HumanStepRef {
    pub(super) id: HumanStepId,
    pub(super) title: String,
    pub(super) inbox_url: String,
}

// The result of `list_pending_human_steps`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HumanSteps {
    pub(super) human_steps: Vec<HumanStepRow>,
    pub(super) truncated: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HumanStepRow {
    #[serde(flatten)]
    pub(super) step: HumanStepRef,
    pub(super) run_id: RunId,
    pub(super) kind: &'static str,
    pub(super) node_id: String,
    pub(super) requested_at: Option<Timestamp>,
    pub(super) timeout_at: Option<Timestamp>,
    pub(super) required_approvers: u32,
    pub(super) current_approvers: usize,
}

// The result of `submit_work_request` and `start_template_run`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Submitted {
    pub(super) status: LaunchStatus,
    pub(super) work_request_id: WorkRequestId,
}

// The result of `start_agent_run`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delegated {
    #[serde(flatten)]
    pub(super) submitted: Submitted,
    pub(super) effective: Option<Limits>,
}

// The limits under which an agent run was started.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub(super) deliver: Delivery,
    pub(super) max_steps: usize,
    pub(super) max_wall_clock_seconds: u32,
}

// The result of `cancel_run`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cancelled {
    pub(super) status: &'static str,
    pub(super) run_ids: Vec<RunId>,
    pub(super) not_cancelled: Vec<Spared>,
}

// A run that a cancellation left running.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spared {
    pub(super) run_id: RunId,
    pub(super) reason: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum LaunchStatus {
    Started,
    AlreadySubmitted,
    AlreadyRunning,
}
