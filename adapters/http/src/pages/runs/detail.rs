//! One run: its page, what keeps that page up to date, and its downloads.

use std::collections::BTreeMap;

use actix_web::{
    HttpRequest, HttpResponse,
    http::header::ContentDisposition,
    web::{Data, Path},
};
use askama::Template;
use postern_application::runs::{ReadRuns, RunDetails};
use postern_domain::{
    runs::{Choice, Diff, Refusal, Run, Status, Work},
    secret::Digest,
    text::plain_terminal_text,
};
use serde::Serialize;
use serde_json::json;

use super::{change::ChangeView, parse_run_id};
use crate::pages::{
    display,
    kit::{Here, PageResult, Screen, SignedIn, Visitor, page},
};

/// A log that is no longer than this is shown unasked.
const SHORT_LOG_BYTES: usize = 400;

#[derive(Template)]
#[template(path = "runs/detail.html")]
struct DetailPage<'a> {
    screen: Screen,
    run: &'a Run,
    /// Whether this person may cancel the run and retry it.
    may_control: bool,
    may_answer: Result<(), Refusal>,
    /// The log of each step, by the step's index.
    logs: BTreeMap<usize, String>,
    change: ChangeView<'a>,
}

impl DetailPage<'_> {
    fn log(&self, step: &usize) -> &str {
        self.logs.get(step).map_or("", String::as_str)
    }

    fn opens_log(&self, index: &usize) -> bool {
        let status = self.run.progress.steps[*index].status;
        status != Status::Success || self.log(index).len() <= SHORT_LOG_BYTES
    }
}

/// What the page's script asks for while a run may still change.
#[derive(Serialize)]
struct Live {
    state: String,
    log: Option<LiveLog>,
}

#[derive(Serialize)]
struct LiveLog {
    step: usize,
    digest: String,
    text: String,
}

/// It changes with everything that the page shows, but for the log of the step under way.
fn state_of(run: &Run) -> String {
    Digest::of(json!([run.head.status, run.progress]).to_string()).0
}

fn may_still_change(run: &Run) -> bool {
    run.head.status == Status::Running || run.progress.steps.iter().any(|step| step.is_winding_down)
}

pub(super) async fn show(
    SignedIn { person, screen, .. }: SignedIn,
    read_runs: Data<ReadRuns>,
) -> PageResult {
    let id = parse_run_id(screen.here.segment(1))?;
    let RunDetails { run, artifacts } = read_runs.in_full(&person, id).await?;
    let catalog = read_runs.catalog().await?;
    let blob_sizes = run.progress.change.as_ref().map(|change| change.blob_sizes.clone());
    let diff = Diff::parse(&artifacts.patch, &blob_sizes.unwrap_or_default());
    // Release 0.1.0 stored a log as it was printed.
    let logs = artifacts.logs.iter().map(|(step, log)| (*step, plain_terminal_text(log)));
    page(&DetailPage {
        change: ChangeView::new(diff, &screen.here),
        screen,
        run: &run,
        may_control: catalog.controls(person.user(), &run.head).is_ok(),
        may_answer: catalog.may_answer(person.user(), &run),
        logs: logs.collect(),
    })
}

/// The log is left out if the parameter `log` already has its digest.
pub(super) async fn live(
    request: HttpRequest,
    visitor: Visitor,
    read_runs: Data<ReadRuns>,
    id: Path<String>,
) -> PageResult {
    let Some(person) = visitor.person().await? else {
        return Ok(HttpResponse::Unauthorized().finish());
    };
    let run = read_runs.one(&person, parse_run_id(&id)?).await?;
    let mut log = None;
    if let Some(claim) = run.claim() {
        let text = read_runs.log(&person, run.head.id, claim.step).await?;
        log = Some(LiveLog { step: claim.step, digest: Digest::of(&text).0, text });
    }
    let log = log.filter(|log| log.digest != Here::of(&request).get("log"));
    Ok(HttpResponse::Ok().json(Live { state: state_of(&run), log }))
}

pub(super) async fn download_patch(
    session: SignedIn,
    read_runs: Data<ReadRuns>,
    id: Path<String>,
) -> PageResult {
    let RunDetails { run, artifacts } =
        read_runs.in_full(&session.person, parse_run_id(&id)?).await?;
    Ok(download(format!("{}.patch", run.head.id), artifacts.patch))
}

pub(super) async fn download_log(
    session: SignedIn,
    read_runs: Data<ReadRuns>,
    path: Path<(String, usize)>,
) -> PageResult {
    let (id, step) = path.into_inner();
    let id = parse_run_id(&id)?;
    let log = read_runs.log(&session.person, id, step).await?;
    Ok(download(format!("{id}-{step}.log"), plain_terminal_text(&log).into()))
}

fn download(name: String, content: Vec<u8>) -> HttpResponse {
    HttpResponse::Ok()
        .content_type("text/plain")
        .insert_header(ContentDisposition::attachment(name))
        .body(content)
}
