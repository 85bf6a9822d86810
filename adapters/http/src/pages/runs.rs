//! The list of runs, one run, and the inbox.

use std::collections::BTreeMap;

use actix_web::{
    HttpRequest, HttpResponse,
    http::header,
    web::{Data, Path, Payload},
};
use askama::Template;
use postern_application::{
    Result,
    ports::Artifacts,
    runs::{ReadRuns, RunTools, WriteRuns},
};
use postern_domain::{
    JsonObject,
    catalog::Repository,
    id::{HumanStepId, RunId, WorkRequestId},
    runs::{Actor, Paging, Refusal, Run, RunApi, RunHead, RunQuery, Status, Work, run_tool},
    tools::ToolOutput,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::{
    display,
    render::{PageError, PageResult, page, page_with, redirect},
    urls::query,
    visitor::SignedIn,
};

const PAGE: u64 = 25;

#[derive(Template)]
#[template(path = "runs.html")]
struct ListPage<'a> {
    session: &'a SignedIn,
    runs: Vec<RunHead>,
    newer: Option<u64>,
    older: Option<u64>,
    repositories: Vec<&'a Repository>,
}

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    session: &'a SignedIn,
    run: &'a Run,
    controls: bool,
    logs: BTreeMap<usize, String>,
    diff: Vec<(&'static str, String)>,
}

#[derive(Template)]
#[template(path = "inbox.html")]
struct InboxPage<'a> {
    session: &'a SignedIn,
    /// Each with whether this person may answer it.
    waiting: Vec<(Run, bool)>,
}

pub(super) async fn list(
    session: SignedIn,
    read: Data<ReadRuns>,
    request: HttpRequest,
) -> PageResult {
    #[derive(Deserialize)]
    struct Place {
        offset: Option<u32>,
    }
    let offset = query::<Place>(&request)?.offset.unwrap_or(0).into();
    let (user, catalog) = (session.person.user(), read.catalog.get().await?);
    let (runs, total) = read
        .list(user, &RunQuery { paging: Paging { limit: PAGE, offset }, ..RunQuery::default() })
        .await?;
    Ok(page(&ListPage {
        session: &session,
        runs,
        newer: (offset > 0).then(|| offset.saturating_sub(PAGE)),
        older: Some(offset + PAGE).filter(|next| *next < total),
        repositories: catalog.repositories_of(user).filter(|found| found.active).collect(),
    }))
}

pub(super) async fn start(
    session: SignedIn,
    tools: Data<RunTools>,
    payload: Payload,
) -> PageResult {
    let mut fields: JsonObject = session.form(payload).await?;
    fields.remove("csrf");
    let started = call(&session, &tools, "submit_work_request", fields).await?;
    let work_request_id = WorkRequestId::deserialize(&started.value()["workRequestId"]).ok();
    let (runs, _) = tools
        .read_runs
        .list(session.person.user(), &RunQuery { work_request_id, ..RunQuery::default() })
        .await?;
    Ok(redirect(&runs.first().map_or("/runs".into(), |run| format!("/runs/{}", run.id))))
}

pub(super) async fn one(session: SignedIn, read: Data<ReadRuns>, id: Path<String>) -> PageResult {
    let (run, Artifacts { patch, logs }) = read.in_full(&session.person, run_id(&id)?).await??;
    let controls = read.catalog.get().await?.controls(session.person.user(), &run.head).is_ok();
    let mut head = HttpResponse::Ok();
    if run.head.status == Status::Running && run.waiting().is_none() {
        head.insert_header(("Refresh", 3));
    }
    Ok(page_with(
        head,
        &RunPage {
            session: &session,
            run: &run,
            controls,
            logs,
            diff: display::diff(&String::from_utf8_lossy(&patch)),
        },
    ))
}

pub(super) async fn patch(session: SignedIn, read: Data<ReadRuns>, id: Path<String>) -> PageResult {
    let (run, artifacts) = read.in_full(&session.person, run_id(&id)?).await??;
    let name = header::ContentDisposition::attachment(format!("{}.patch", run.head.id));
    Ok(HttpResponse::Ok().content_type("text/plain").insert_header(name).body(artifacts.patch))
}

pub(super) async fn cancel(
    session: SignedIn,
    tools: Data<RunTools>,
    id: Path<String>,
    payload: Payload,
) -> PageResult {
    let (_, id) = (session.form::<IgnoredAny>(payload).await?, run_id(&id)?);
    call(&session, &tools, "cancel_run", JsonObject::from_iter([("runId".into(), json!(id))]))
        .await?;
    Ok(redirect(&format!("/runs/{id}")))
}

pub(super) async fn inbox(session: SignedIn, read: Data<ReadRuns>) -> PageResult {
    let (user, catalog) = (session.person.user(), read.catalog.get().await?);
    let with_control = |run: Run| {
        let controls = catalog.controls(user, &run.head).is_ok();
        (run, controls)
    };
    Ok(page(&InboxPage {
        session: &session,
        waiting: read.waiting(user).await?.into_iter().map(with_control).collect(),
    }))
}

pub(super) async fn answer(
    session: SignedIn,
    write: Data<WriteRuns>,
    id: Path<String>,
    payload: Payload,
) -> PageResult {
    #[derive(Deserialize)]
    struct Fields {
        step: HumanStepId,
        decision: Decision,
    }
    #[derive(Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Decision {
        Approve,
        Reject,
    }
    let Fields { step, decision } = session.form(payload).await?;
    let run =
        write.answer(&session.person, run_id(&id)?, step, decision == Decision::Approve).await??;
    Ok(redirect(&format!("/runs/{run}")))
}

fn run_id(text: &str) -> Result<RunId, Refusal> {
    text.parse().map(RunId).map_err(|_| Refusal::NotFound("run"))
}

async fn call(
    session: &SignedIn,
    tools: &RunTools,
    tool: &str,
    arguments: JsonObject,
) -> Result<ToolOutput, PageError> {
    let spec = run_tool(RunApi::Rest, tool).ok_or(Refusal::NotFound("tool"))?;
    Ok(tools.call(&Actor::Person(session.person.clone()), spec, arguments, None).await??)
}
