//! The allowlist: every field that an agent can be told about runs is named here.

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

/// Declares views, and lets each be a tool's output. Nothing else of this module's can.
macro_rules! views {
    ($($name:ident { $($(#[$how:meta])? $field:ident: $kind:ty),* $(,)? })*) => {$(
        #[derive(Debug, Serialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        pub struct $name { $($(#[$how])? pub(super) $field: $kind),* }

        impl From<$name> for ToolOutput {
            fn from(view: $name) -> Self {
                Self::of_view(&view)
            }
        }
    )*};
}

views! {
    Page { total: u64, limit: u64, offset: u64 }
    Templates { templates: Vec<TemplateRow> }
    TemplateRow { id: TemplateId, name: String, description: String, input_schema: Option<JsonObject> }
    Agents { agents: Vec<AgentRow> }
    AgentRow { key: String, version: u32, name: String, description: String }
    Repositories { repositories: Vec<RepositoryRow>, #[serde(flatten)] page: Page }
    RepositoryRow {
        id: RepositoryId, organization_name: String, repo_name: String, default_branch: String,
        is_active: bool, team: TeamRef,
    }
    TeamRef { id: Uuid, name: String, slug: String }
    WorkRequests { work_requests: Vec<RequestRow>, #[serde(flatten)] page: Page }
    RequestRow { #[serde(flatten)] request: RequestRef, created_at: Timestamp, is_mine: bool, workflows: Vec<RunRef> }
    RequestRef { id: WorkRequestId, external_ticket_id: Option<String> }
    RunRef { id: RunId, status: Status }
    Runs { runs: Vec<RunRow>, #[serde(flatten)] page: Page }
    RunRow {
        id: RunId, status: Status, template_name: String, started_at: Timestamp, ended_at: Option<Timestamp>,
        cost_usd_accrued: f64, work_request: RequestRef,
    }
    RunView {
        #[serde(flatten)] row: RunRow, tokens_input_total: u64, tokens_output_total: u64, steps: Vec<StepRow>,
        result: Option<PullRequest>, dashboard_url: String, branch: Option<String>,
        failure: Option<FailureRef>, diff_stat: Option<DiffStat>,
    }
    StepRow { node_id: String, status: Status, attempt: u32, failed: bool }
    FailureRef { r#type: FailureKind }
    Waited { #[serde(flatten)] run: Option<RunView>, changed: bool, pending_human_step: Option<HumanStepRef> }
    HumanStepRef { id: HumanStepId, title: String, inbox_url: String }
    HumanSteps { human_steps: Vec<HumanStepRow>, truncated: bool }
    HumanStepRow {
        #[serde(flatten)] step: HumanStepRef, run_id: RunId, kind: &'static str, node_id: String,
        requested_at: Option<Timestamp>, timeout_at: Option<Timestamp>, required_approvers: u32,
        current_approvers: usize,
    }
    Submitted { status: LaunchStatus, work_request_id: WorkRequestId }
    Delegated { #[serde(flatten)] submitted: Submitted, effective: Option<Limits> }
    Limits { deliver: Delivery, max_steps: usize, max_wall_clock_seconds: u32 }
    Cancelled { status: &'static str, run_ids: Vec<RunId>, not_cancelled: Vec<Spared> }
    Spared { run_id: RunId, reason: String }
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum LaunchStatus {
    Started,
    AlreadySubmitted,
    AlreadyRunning,
}
