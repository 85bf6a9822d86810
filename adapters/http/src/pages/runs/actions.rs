//! What a person does to a run: cancel it, answer it or retry it.

use actix_web::web::{Data, Path};
use postern_application::{
    calls::Gateway,
    runs::{ReadRuns, WriteRuns},
};
use postern_domain::{
    JsonObject,
    id::{HumanStepId, RunId},
    runs::{Choice, RunHead, Status},
};
use serde::Deserialize;
use serde_json::json;

use super::{call, parse_run_id, typed, url_of};
use crate::pages::{
    display,
    kit::{ActionResult, Done, Form, PageError, Question, SignedIn},
};

pub(super) async fn cancel(
    session: SignedIn,
    form: Form,
    gateway: Data<Gateway>,
    read_runs: Data<ReadRuns>,
    id: Path<String>,
) -> ActionResult {
    let id = parse_run_id(&id)?;
    confirm_end(&session, &form, &read_runs, id, "Cancel", "Yes, cancel it").await?;
    let arguments = JsonObject::from_iter([("runId".into(), json!(id))]);
    call(&session, &gateway, "cancel_run", arguments).await?;
    Ok(Done::back(&form, &url_of(id), "The run is cancelled."))
}

/// Answers the step at which a run waits.
pub(super) async fn answer(
    session: SignedIn,
    form: Form,
    write_runs: Data<WriteRuns>,
    read_runs: Data<ReadRuns>,
    id: Path<String>,
) -> ActionResult {
    #[derive(Deserialize)]
    struct Fields {
        step: HumanStepId,
        decision: Choice,
    }
    let Fields { step, decision } = form.parse()?;
    let id = parse_run_id(&id)?;
    if decision == Choice::Reject {
        confirm_end(&session, &form, &read_runs, id, "Reject", "Yes, reject it").await?;
    }
    let answered =
        write_runs.answer(&session.person, id, step, decision, &typed(&form, "reason")).await;
    answered.map_err(|error| PageError::from(error).beside_named(&["reason"]))?;
    let notice = match decision {
        Choice::Approve => "You have approved the step.",
        Choice::Reject => "You have rejected the step.",
        Choice::RequestChanges => "Your request has gone back to the agent.",
    };
    Ok(Done::back(&form, &url_of(id), notice))
}

pub(super) async fn retry(
    session: SignedIn,
    form: Form,
    write_runs: Data<WriteRuns>,
    id: Path<String>,
) -> ActionResult {
    let id = parse_run_id(&id)?;
    write_runs.retry(&session.person, id).await?;
    Ok(Done::back(&form, &url_of(id), "The run goes on from the step that failed."))
}

/// Asks before a run in flight is ended. Of any other run, the use case says what is wrong.
async fn confirm_end(
    session: &SignedIn,
    form: &Form,
    read_runs: &ReadRuns,
    id: RunId,
    verb: &str,
    yes: &'static str,
) -> Result<(), PageError> {
    let Ok(run) = read_runs.one(&session.person, id).await else { return Ok(()) };
    if run.head.status != Status::Running {
        return Ok(());
    }
    let RunHead { ticket, repository, cost_micros, .. } = &run.head;
    form.confirm(Question {
        title: format!("{verb} {} on {repository}?", ticket.as_deref().unwrap_or("the run")),
        consequences: vec![
            "The run ends here, and cannot be resumed.".into(),
            format!(
                "{} started it, and it has cost {} so far.",
                run.progress.launcher,
                display::dollars(cost_micros)
            ),
        ],
        yes,
    })
}
