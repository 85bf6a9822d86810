//! The pages about runs.

mod actions;
mod change;
mod detail;
mod list;
mod start;

use actix_web::web::Data;
use postern_application::calls::Gateway;
use postern_domain::{
    JsonObject,
    access::Actor,
    calls::Call,
    id::RunId,
    runs::{Refusal, RunApi, run_tool},
    tools::ToolOutput,
};

use super::kit::{Form, PageError, Routes, SignedIn};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/runs", list::show);
    routes.action("/runs", start::work_request);
    routes.page("/runs/templates/{id}", start::show_template);
    routes.action("/runs/templates/{id}", start::template);
    routes.page("/runs/{id}", detail::show);
    routes.get("/runs/{id}/live", detail::live);
    routes.get("/runs/{id}/patch", detail::download_patch);
    routes.get("/runs/{id}/logs/{step}", detail::download_log);
    routes.action("/runs/{id}/cancel", actions::cancel);
    routes.action("/runs/{id}/answer", actions::answer);
    routes.action("/runs/{id}/retry", actions::retry);
}

fn url_of(id: RunId) -> String {
    format!("/runs/{id}")
}

fn parse_run_id(text: &str) -> Result<RunId, Refusal> {
    text.parse().map(RunId).map_err(|_| Refusal::NotFound("run"))
}

/// A text area's text as it was typed. A browser sends each end of a line as CRLF.
fn typed(form: &Form, name: &str) -> String {
    form.text(name).replace("\r\n", "\n")
}

/// Calls a run tool as the signed-in person, so that a page passes the same guards as the REST API.
async fn call(
    session: &SignedIn,
    gateway: &Data<Gateway>,
    tool: &str,
    arguments: JsonObject,
) -> Result<ToolOutput, PageError> {
    let spec = run_tool(RunApi::Rest, tool).ok_or(Refusal::NotFound("tool"))?;
    let actor = Actor::Person(session.person.clone());
    let output = gateway.call(Call::of_run_tool(actor, spec, arguments), None).await?;
    Ok(output.into_tool_output()?)
}
