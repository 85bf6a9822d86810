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
    render::{Answer, Stop, page, page_with, redirect},
    show,
    urls::query,
    visitor::SignedIn,
};

const PAGE: u64 = 25;

#[derive(Template)]
#[template(path = "runs.html")]
struct ListPage<'a> {
    who: &'a SignedIn,
    runs: Vec<RunHead>,
    newer: Option<u64>,
    older: Option<u64>,
    repositories: Vec<&'a Repository>,
}

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    who: &'a SignedIn,
    run: &'a Run,
    controls: bool,
    logs: BTreeMap<usize, String>,
    diff: Vec<(&'static str, String)>,
}

#[derive(Template)]
#[template(path = "inbox.html")]
struct InboxPage<'a> {
    who: &'a SignedIn,
    /// Each with whether this person may answer it.
    waiting: Vec<(Run, bool)>,
}

pub(super) async fn list(who: SignedIn, read: Data<ReadRuns>, request: HttpRequest) -> Answer {
    #[derive(Deserialize)]
    struct Place {
        offset: Option<u32>,
    }
    let offset = query::<Place>(&request)?.offset.unwrap_or(0).into();
    let (user, catalog) = (who.person.user(), read.catalog.get().await?);
    let (runs, total) = read
        .list(user, &RunQuery { paging: Paging { limit: PAGE, offset }, ..RunQuery::default() })
        .await?;
    Ok(page(&ListPage {
        who: &who,
        runs,
        newer: (offset > 0).then(|| offset.saturating_sub(PAGE)),
        older: Some(offset + PAGE).filter(|next| *next < total),
        repositories: catalog.repositories_of(user).filter(|found| found.active).collect(),
    }))
}

pub(super) async fn start(who: SignedIn, tools: Data<RunTools>, payload: Payload) -> Answer {
    let mut fields: JsonObject = who.form(payload).await?;
    fields.remove("csrf");
    let started = call(&who, &tools, "submit_work_request", fields).await?;
    let work_request_id = WorkRequestId::deserialize(&started.value()["workRequestId"]).ok();
    let (runs, _) = tools
        .read_runs
        .list(who.person.user(), &RunQuery { work_request_id, ..RunQuery::default() })
        .await?;
    Ok(redirect(&runs.first().map_or("/runs".into(), |run| format!("/runs/{}", run.id))))
}

pub(super) async fn one(who: SignedIn, read: Data<ReadRuns>, id: Path<String>) -> Answer {
    let (run, Artifacts { patch, logs }) = read.in_full(&who.person, run_id(&id)?).await??;
    let controls = read.catalog.get().await?.controls(who.person.user(), &run.head).is_ok();
    let mut head = HttpResponse::Ok();
    if run.head.status == Status::Running && run.waiting().is_none() {
        head.insert_header(("Refresh", 3));
    }
    Ok(page_with(
        head,
        &RunPage {
            who: &who,
            run: &run,
            controls,
            logs,
            diff: show::diff(&String::from_utf8_lossy(&patch)),
        },
    ))
}

pub(super) async fn patch(who: SignedIn, read: Data<ReadRuns>, id: Path<String>) -> Answer {
    let (run, artifacts) = read.in_full(&who.person, run_id(&id)?).await??;
    let name = header::ContentDisposition::attachment(format!("{}.patch", run.head.id));
    Ok(HttpResponse::Ok().content_type("text/plain").insert_header(name).body(artifacts.patch))
}

pub(super) async fn cancel(
    who: SignedIn,
    tools: Data<RunTools>,
    id: Path<String>,
    payload: Payload,
) -> Answer {
    let (_, id) = (who.form::<IgnoredAny>(payload).await?, run_id(&id)?);
    call(&who, &tools, "cancel_run", JsonObject::from_iter([("runId".into(), json!(id))])).await?;
    Ok(redirect(&format!("/runs/{id}")))
}

pub(super) async fn inbox(who: SignedIn, read: Data<ReadRuns>) -> Answer {
    let (user, catalog) = (who.person.user(), read.catalog.get().await?);
    let with_control = |run: Run| {
        let controls = catalog.controls(user, &run.head).is_ok();
        (run, controls)
    };
    Ok(page(&InboxPage {
        who: &who,
        waiting: read.waiting(user).await?.into_iter().map(with_control).collect(),
    }))
}

pub(super) async fn answer(
    who: SignedIn,
    write: Data<WriteRuns>,
    id: Path<String>,
    payload: Payload,
) -> Answer {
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
    let Fields { step, decision } = who.form(payload).await?;
    let run =
        write.answer(&who.person, run_id(&id)?, step, decision == Decision::Approve).await??;
    Ok(redirect(&format!("/runs/{run}")))
}

fn run_id(text: &str) -> Result<RunId, Refusal> {
    text.parse().map(RunId).map_err(|_| Refusal::NotFound("run"))
}

async fn call(
    who: &SignedIn,
    tools: &RunTools,
    tool: &str,
    arguments: JsonObject,
) -> Result<ToolOutput, Stop> {
    let spec = run_tool(RunApi::Rest, tool).ok_or(Refusal::NotFound("tool"))?;
    Ok(tools.call(&Actor::Person(who.person.clone()), spec, arguments, None).await??)
}
