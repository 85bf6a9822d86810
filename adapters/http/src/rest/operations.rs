//! Which run tool each REST path stands for.

use postern_domain::{
    runs::{RunApi, run_tool},
    tools::ToolSpec,
};

const PREFIX: &str = "/api/v1";
/// Each path and its tool. A read is a `GET`, and a write a `POST`.
const ROUTES: [(&str, &str); 12] = [
    ("/workflow-templates", "list_templates"),
    ("/workflow-templates/{templateId}/runs", "start_template_run"),
    ("/agent-runs/agents", "list_agents"),
    ("/agent-runs", "start_agent_run"),
    ("/repositories", "list_repositories"),
    ("/work-requests", "list_work_requests"),
    ("/work-requests", "submit_work_request"),
    ("/workflow-runs", "list_runs"),
    ("/workflow-runs/{runId}", "get_run"),
    ("/workflow-runs/{runId}/cancel", "cancel_run"),
    ("/human-steps", "list_pending_human_steps"),
    ("/inbox", "list_pending_human_steps"),
];

pub(super) struct RestOperation {
    pub path: String,
    pub spec: &'static ToolSpec,
}

pub(super) fn operations() -> impl Iterator<Item = RestOperation> {
    ROUTES.into_iter().filter_map(|(path, tool)| {
        let spec = run_tool(RunApi::Rest, tool)?;
        Some(RestOperation { path: format!("{PREFIX}{path}"), spec })
    })
}
