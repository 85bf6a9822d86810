//! The list of runs, one run, and the inbox.

use std::collections::BTreeMap;

use actix_web::{
    HttpRequest, HttpResponse,
    http::header::ContentDisposition,
    web::{Data, Path, Payload},
};
use askama::Template;
use postern_application::{
    calls::Gateway,
    runs::{ReadRuns, RunDetails, WriteRuns},
};
use postern_domain::{
    JsonObject,
    access::Actor,
    calls::Call,
    catalog::Repository,
    id::{HumanStepId, RunId, WorkRequestId},
    runs::{Paging, Refusal, Run, RunApi, RunHead, RunPage, RunQuery, Status, Work, run_tool},
    tools::ToolOutput,
};
use serde::Deserialize;
use serde_json::json;

use super::{
    display::{self, DiffLine},
    render::{PageError, PageResult, page, page_with, redirect},
    urls::parse_query,
    visitor::SignedIn,
};

const RUNS_PER_PAGE: u64 = 25;
/// How often the page of a run reloads itself while a step is under way.
const REFRESH_SECONDS: u32 = 3;

#[derive(Template)]
#[template(path = "runs.html")]
struct ListPage<'a> {
    session: &'a SignedIn,
    runs: Vec<RunHead>,
    /// The offset of the page of newer runs, if there is one.
    newer: Option<u64>,
    /// The offset of the page of older runs, if there is one.
    older: Option<u64>,
    repositories: Vec<&'a Repository>,
}

#[derive(Template)]
#[template(path = "run.html")]
struct DetailPage<'a> {
    session: &'a SignedIn,
    run: &'a Run,
    /// Whether this person may cancel the run and answer its questions.
    may_control: bool,
    /// The log of each step, by the step's index.
    logs: BTreeMap<usize, String>,
    diff: Vec<DiffLine>,
}

#[derive(Template)]
#[template(path = "inbox.html")]
struct InboxPage<'a> {
    session: &'a SignedIn,
    waiting: Vec<WaitingRun>,
}

/// A run that waits for a person's answer.
struct WaitingRun {
    run: Run,
    /// Whether this person may give that answer.
    may_control: bool,
}

pub(super) async fn list(
    session: SignedIn,
    read_runs: Data<ReadRuns>,
    request: HttpRequest,
) -> PageResult {
    #[derive(Deserialize)]
    struct Query {
        offset: Option<u32>,
    }
    let Query { offset } = parse_query(&request)?;
    let offset = u64::from(offset.unwrap_or(0));
    let user = session.person.user();
    let catalog = read_runs.catalog().await?;
    let query = RunQuery { paging: Paging { limit: RUNS_PER_PAGE, offset }, ..RunQuery::default() };
    let RunPage { runs, total } = read_runs.list(user, &query).await?;

    let next_offset = offset + RUNS_PER_PAGE;
    let newer = (offset > 0).then_some(offset.saturating_sub(RUNS_PER_PAGE));
    let older = (next_offset < total).then_some(next_offset);
    let repositories =
        catalog.repositories_of(user).filter(|repository| repository.active).collect();
    Ok(page(&ListPage { session: &session, runs, newer, older, repositories }))
}

/// Submits a work request, and goes to the run that it started.
pub(super) async fn start(
    session: SignedIn,
    gateway: Data<Gateway>,
    read_runs: Data<ReadRuns>,
    payload: Payload,
) -> PageResult {
    let mut arguments: JsonObject = session.form(payload).await?;
    arguments.remove("csrf");
    let output = call(&session, &gateway, "submit_work_request", arguments).await?;
    let work_request_id = WorkRequestId::deserialize(&output.value()["workRequestId"]).ok();
    let query = RunQuery { work_request_id, ..RunQuery::default() };
    let runs = read_runs.list(session.person.user(), &query).await?.runs;
    match runs.first() {
        Some(run) => Ok(redirect_to_run(run.id)),
        None => Ok(redirect("/runs")),
    }
}

/// Shows one run, with its logs and its change.
pub(super) async fn show(
    session: SignedIn,
    read_runs: Data<ReadRuns>,
    id: Path<String>,
) -> PageResult {
    let id = parse_run_id(&id)?;
    let RunDetails { run, artifacts } = read_runs.in_full(&session.person, id).await?;
    let catalog = read_runs.catalog().await?;
    let may_control = catalog.controls(session.person.user(), &run.head).is_ok();
    let diff = display::diff(&String::from_utf8_lossy(&artifacts.patch));

    let mut head = HttpResponse::Ok();
    if run.head.status == Status::Running && run.waiting().is_none() {
        head.insert_header(("Refresh", REFRESH_SECONDS));
    }
    let logs = artifacts.logs;
    Ok(page_with(head, &DetailPage { session: &session, run: &run, may_control, logs, diff }))
}

pub(super) async fn download_patch(
    session: SignedIn,
    read_runs: Data<ReadRuns>,
    id: Path<String>,
) -> PageResult {
    let id = parse_run_id(&id)?;
    let RunDetails { run, artifacts } = read_runs.in_full(&session.person, id).await?;
    let attachment = ContentDisposition::attachment(format!("{}.patch", run.head.id));
    Ok(HttpResponse::Ok()
        .content_type("text/plain")
        .insert_header(attachment)
        .body(artifacts.patch))
}

pub(super) async fn cancel(
    session: SignedIn,
    gateway: Data<Gateway>,
    id: Path<String>,
    payload: Payload,
) -> PageResult {
    session.check_csrf(payload).await?;
    let id = parse_run_id(&id)?;
    let arguments = JsonObject::from_iter([("runId".into(), json!(id))]);
    call(&session, &gateway, "cancel_run", arguments).await?;
    Ok(redirect_to_run(id))
}

/// Lists the runs that wait for a person.
pub(super) async fn inbox(session: SignedIn, read_runs: Data<ReadRuns>) -> PageResult {
    let user = session.person.user();
    let catalog = read_runs.catalog().await?;
    let runs = read_runs.waiting(user).await?;
    let mut waiting = Vec::new();
    for run in runs {
        let may_control = catalog.controls(user, &run.head).is_ok();
        waiting.push(WaitingRun { run, may_control });
    }
    Ok(page(&InboxPage { session: &session, waiting }))
}

/// Approves or rejects the step at which a run waits.
pub(super) async fn answer(
    session: SignedIn,
    write_runs: Data<WriteRuns>,
    id: Path<String>,
    payload: Payload,
) -> PageResult {
    #[derive(Deserialize)]
    struct Form {
        step: HumanStepId,
        decision: Decision,
    }
    #[derive(Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Decision {
        Approve,
        Reject,
    }
    let Form { step, decision } = session.form(payload).await?;
    let id = parse_run_id(&id)?;
    let approved = decision == Decision::Approve;
    let answered_run = write_runs.answer(&session.person, id, step, approved).await?;
    Ok(redirect_to_run(answered_run))
}

fn redirect_to_run(id: RunId) -> HttpResponse {
    redirect(&format!("/runs/{id}"))
}

fn parse_run_id(text: &str) -> Result<RunId, Refusal> {
    text.parse().map(RunId).map_err(|_| Refusal::NotFound("run"))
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
