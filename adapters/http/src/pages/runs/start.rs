//! Starting a run: for a ticket, or from a template.

use actix_web::{
    http::StatusCode,
    web::{Data, Path},
};
use askama::Template;
use postern_application::{calls::Gateway, runs::ReadRuns};
use postern_domain::{
    JsonObject,
    access::User,
    catalog::{self, Catalog},
    id::WorkRequestId,
    runs::{FieldKind, Refusal, RunQuery, TemplateForm},
    tools::ToolOutput,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{call, list::active_repositories, typed, url_of};
use crate::pages::kit::{ActionResult, Done, Form, PageError, PageResult, Screen, SignedIn, page};

#[derive(Template)]
#[template(path = "runs/template.html")]
struct TemplatePage<'a> {
    screen: Screen,
    template: &'a catalog::Template,
    form: TemplateForm,
    repositories: Vec<(String, String)>,
    /// The id of the template's own repository, if it has one.
    usual_repository: String,
}

/// Submits a work request, and goes to the run that it started.
pub(super) async fn work_request(
    session: SignedIn,
    form: Form,
    gateway: Data<Gateway>,
    read_runs: Data<ReadRuns>,
) -> ActionResult {
    let mut arguments: JsonObject = form.parse()?;
    arguments.insert("description".into(), typed(&form, "description").into());
    let started = call(&session, &gateway, "submit_work_request", arguments).await;
    let output = started
        .map_err(|error| error.beside_named(&["externalTicketId", "description", "repoId"]))?;
    let location = page_of(&output, &session, &read_runs).await?;
    if output.value()["status"] == "already_running" {
        let refused = form.already_done(&location, "A run is already working on this ticket.");
        return refused.map_err(|error| {
            error.beside("externalTicketId").leading_to("Open that run", location)
        });
    }
    Ok(Done::at(location, "This is the run for your request."))
}

pub(super) async fn show_template(
    SignedIn { person, screen, .. }: SignedIn,
    read_runs: Data<ReadRuns>,
) -> PageResult {
    let catalog = read_runs.catalog().await?;
    let template = find_template(&catalog, person.user(), screen.here.segment(2))?;
    let own = template.repository.as_ref().and_then(|name| catalog.repository(name));
    page(&TemplatePage {
        screen,
        template,
        form: TemplateForm::of(template),
        repositories: active_repositories(&catalog, person.user()),
        usual_repository: own.map(|repository| repository.id().to_string()).unwrap_or_default(),
    })
}

pub(super) async fn template(
    session: SignedIn,
    form: Form,
    gateway: Data<Gateway>,
    read_runs: Data<ReadRuns>,
    id: Path<String>,
) -> ActionResult {
    let catalog = read_runs.catalog().await?;
    let template = find_template(&catalog, session.person.user(), &id)?;
    let mut payload = JsonObject::new();
    for (index, field) in TemplateForm::of(template).fields.iter().enumerate() {
        let name = field_name(&index);
        let filled = field.fill(&mut payload, &typed(&form, &name));
        filled.map_err(|why| PageError::new(StatusCode::BAD_REQUEST, why).beside(&name))?;
    }
    payload.extend(form.filled("repoId").map(|id| ("repoId".into(), id.into())));

    let mut arguments = JsonObject::from_iter([
        ("templateId".into(), json!(template.id())),
        ("payload".into(), payload.into()),
    ]);
    arguments.extend(form.filled("label").map(|label| ("label".into(), label.into())));
    let output = call(&session, &gateway, "start_template_run", arguments).await?;
    Ok(Done::at(page_of(&output, &session, &read_runs).await?, "This is your run."))
}

fn find_template<'a>(
    catalog: &'a Catalog,
    user: &'a User,
    id: &str,
) -> Result<&'a catalog::Template, Refusal> {
    let mut templates = catalog.templates_of(user);
    templates.find(|template| template.id().to_string() == id).ok_or(Refusal::NotFound("template"))
}

/// A payload's key could be any text, or the name of one of the form's own fields.
fn field_name(index: &usize) -> String {
    format!("input{index}")
}

/// The options of a choice: each value as JSON, and as it reads.
fn options(values: &[Value]) -> Vec<(String, String)> {
    let option = |value: &Value| {
        (value.to_string(), value.as_str().map_or(value.to_string(), str::to_owned))
    };
    [(String::new(), String::new())].into_iter().chain(values.iter().map(option)).collect()
}

/// The page of the run that a launch has answered with.
async fn page_of(
    launched: &ToolOutput,
    session: &SignedIn,
    read_runs: &ReadRuns,
) -> Result<String, PageError> {
    let work_request_id = WorkRequestId::deserialize(&launched.value()["workRequestId"]).ok();
    let query = RunQuery { work_request_id, ..RunQuery::default() };
    let runs = read_runs.list(session.person.user(), &query).await?.runs;
    Ok(runs.first().map_or("/runs".into(), |run| url_of(run.id)))
}
