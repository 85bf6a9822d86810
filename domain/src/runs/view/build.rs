//! Fills the views from the catalog and from runs.

use super::allowlist::*;
use crate::{
    access::{PublicUrl, User},
    catalog::{Agent, Catalog, Delivery, Repository},
    id::{self, RepositoryId, RunId},
    runs::{
        Launch, Launched, Paging, Refusal, Run, RunHead, RunPage, Subject, Work, contract,
        usage::MICROS_PER_USD,
    },
    text::clean_name,
    tools::ToolOutput,
};

const MAX_NAME_CHARS: usize = 120;
const MAX_TEMPLATE_DESCRIPTION_CHARS: usize = 500;
const MAX_AGENT_DESCRIPTION_CHARS: usize = 300;
/// How many pending human steps are listed at most.
pub const MAX_HUMAN_STEPS: usize = 100;

fn page(total: u64, paging: Paging) -> Page {
    Page { total, limit: paging.limit, offset: paging.offset }
}

/// The templates that the user may launch.
pub fn templates(catalog: &Catalog, user: &User) -> Templates {
    let rows = catalog.templates_of(user).map(|template| TemplateRow {
        id: template.id(),
        name: clean_name(&template.name, MAX_NAME_CHARS),
        description: clean_name(&template.description, MAX_TEMPLATE_DESCRIPTION_CHARS),
        input_schema: template.input_schema.as_ref().and_then(contract::reduce),
    });
    Templates { templates: rows.collect() }
}

/// For each agent key, the version that a launch would get. With a repository, the agents of its
/// organization count too.
pub fn agents(
    catalog: &Catalog,
    user: &User,
    repository: Option<RepositoryId>,
) -> Result<Agents, Refusal> {
    let organization = match repository {
        Some(repo_id) => {
            let (organization, _) = catalog.visible_repository(user, repo_id)?.names();
            Some(organization)
        }
        None => None,
    };
    let mut rows = Vec::new();
    for agent in &catalog.agents {
        let resolved = catalog.agent(agent.key.as_str(), organization);
        if resolved == Some(agent) {
            rows.push(agent_row(agent));
        }
    }
    Ok(Agents { agents: rows })
}

fn agent_row(agent: &Agent) -> AgentRow {
    let name = agent.name.as_deref().unwrap_or(agent.key.as_str());
    AgentRow {
        key: agent.key.to_string(),
        version: agent.version,
        name: clean_name(name, MAX_NAME_CHARS),
        description: clean_name(&agent.description, MAX_AGENT_DESCRIPTION_CHARS),
    }
}

/// One page of the repositories that the user may see.
pub fn repositories(catalog: &Catalog, user: &User, paging: Paging) -> Repositories {
    let total = catalog.repositories_of(user).count() as u64;
    let rows = catalog
        .repositories_of(user)
        .skip(paging.offset as usize)
        .take(paging.limit as usize)
        .map(|repository| repository_row(catalog, repository));
    Repositories { repositories: rows.collect(), page: page(total, paging) }
}

fn repository_row(catalog: &Catalog, repository: &Repository) -> RepositoryRow {
    let (organization, name) = repository.names();
    let slug = repository.team.as_str();
    let team_name = catalog.team(&repository.team).and_then(|team| team.name.as_deref());
    RepositoryRow {
        id: repository.id(),
        organization_name: organization.into(),
        repo_name: name.into(),
        default_branch: repository.default_branch.to_string(),
        is_active: repository.active,
        team: TeamRef {
            id: id::derived("team", slug),
            name: clean_name(team_name.unwrap_or(slug), MAX_NAME_CHARS),
            slug: slug.into(),
        },
    }
}

/// A page of runs, shown as the work requests that they carry out.
pub fn work_requests(listed: RunPage, user: &User, paging: Paging) -> WorkRequests {
    let rows = listed.runs.into_iter().map(|head| RequestRow {
        request: RequestRef { id: head.request, external_ticket_id: head.ticket },
        created_at: head.started_at,
        is_mine: head.user == user.id,
        workflows: vec![RunRef { id: head.id, status: head.status }],
    });
    WorkRequests { work_requests: rows.collect(), page: page(listed.total, paging) }
}

/// A page of runs.
pub fn runs(listed: RunPage, paging: Paging) -> Runs {
    let rows = listed.runs.into_iter().map(run_row);
    Runs { runs: rows.collect(), page: page(listed.total, paging) }
}

fn run_row(head: RunHead) -> RunRow {
    RunRow {
        id: head.id,
        status: head.status,
        template_name: clean_name(&head.template, MAX_NAME_CHARS),
        started_at: head.started_at,
        ended_at: head.ended_at,
        cost_usd_accrued: head.cost_micros as f64 / MICROS_PER_USD,
        work_request: RequestRef { id: head.request, external_ticket_id: head.ticket },
    }
}

/// One run, with its steps and what it has produced.
pub fn run(run: &Run, base: &PublicUrl) -> RunView {
    let steps = run.progress.steps.iter().map(|step| StepRow {
        node_id: step.id.to_string(),
        status: step.status,
        attempt: step.attempt,
        failed: step.failure.is_some(),
    });
    RunView {
        row: run_row(run.head.clone()),
        tokens_input_total: run.progress.tokens_in,
        tokens_output_total: run.progress.tokens_out,
        steps: steps.collect(),
        result: run.progress.pull_request.clone(),
        dashboard_url: run.head.url(base),
        branch: run.progress.branch.as_ref().map(ToString::to_string),
        failure: run.failure().map(|failure| FailureRef { r#type: failure.kind }),
        diff_stat: run.progress.diff_stat,
    }
}

/// How a wait ended: the run as its last poll saw it, if there was one.
pub fn waited(last_seen: Option<&Run>, changed: bool, base: &PublicUrl) -> Waited {
    let Some(last_seen) = last_seen else {
        return Waited { run: None, changed, pending_human_step: None };
    };
    let pending_human_step = human_step(last_seen, base).map(|row| row.step);
    Waited { run: Some(run(last_seen, base)), changed, pending_human_step }
}

/// The human steps at which these runs wait.
pub fn human_steps(waiting: &[Run], base: &PublicUrl) -> HumanSteps {
    let rows = waiting.iter().take(MAX_HUMAN_STEPS).filter_map(|run| human_step(run, base));
    HumanSteps { human_steps: rows.collect(), truncated: waiting.len() >= MAX_HUMAN_STEPS }
}

fn human_step(run: &Run, base: &PublicUrl) -> Option<HumanStepRow> {
    let (id, step) = run.waiting()?;
    let Work::Human { title, required_approvers, .. } = &step.work else { return None };
    let title = clean_name(title, MAX_NAME_CHARS);
    Some(HumanStepRow {
        step: HumanStepRef { id, title, inbox_url: base.at("/inbox") },
        run_id: run.head.id,
        kind: "APPROVAL",
        node_id: step.id.to_string(),
        requested_at: step.started_at,
        timeout_at: run.due_at,
        required_approvers: *required_approvers,
        current_approvers: step.approvers.len(),
    })
}

/// What became of a launch. For an agent run that it started, this includes the run's limits.
pub fn launched(launched: Launched, subject: &Subject, launch: &Launch) -> ToolOutput {
    let status = match launched {
        Launched::Started(_) => LaunchStatus::Started,
        Launched::AlreadySubmitted(_) => LaunchStatus::AlreadySubmitted,
        Launched::AlreadyRunning(_) => LaunchStatus::AlreadyRunning,
    };
    let submitted = Submitted { status, work_request_id: launched.request() };
    let Subject::StartAgentRun { deliver, .. } = *subject else { return submitted.into() };
    let started_run = match launched {
        Launched::Started(_) => launch.planned.as_ref().ok(),
        Launched::AlreadySubmitted(_) | Launched::AlreadyRunning(_) => None,
    };
    let effective = started_run.map(|run| limits(run, deliver));
    Delegated { submitted, effective }.into()
}

fn limits(run: &Run, deliver: Delivery) -> Limits {
    let steps = &run.progress.steps;
    Limits {
        deliver,
        max_steps: steps.len(),
        max_wall_clock_seconds: steps.iter().map(|step| step.timeout_seconds).sum(),
    }
}

/// The result of a cancellation. A work request has one run, so it is never partial.
pub fn cancelled(run: RunId) -> Cancelled {
    Cancelled { status: "CANCELLED", run_ids: vec![run], not_cancelled: Vec::new() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        runs::{Event, RunApi, run_tool, testing},
        testing::{at, base, seeded, user},
        text::is_invisible,
    };

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_invisible_character_survives_in_a_name(
            name in r"(\p{Cc}|\p{Cf}|\p{Co}|[\u{E0000}-\u{E01EF}]|\p{L}| ){0,200}",
        ) {
            let mut catalog = testing::catalog();
            catalog.templates[0].name = name.clone();
            catalog.templates[0].description = name.clone();
            catalog.agents[1].name = Some(name.clone());
            catalog.teams[0].name = Some(name.clone());
            let mut run = testing::run();
            run.progress.steps[0].work = Work::Human { title: name.clone(), required_approvers: 1, teams: Vec::new(), excludes_launcher: false };
            run.head.template = name;

            let template = templates(&catalog, &user()).templates.remove(0);
            let agent = agents(&catalog, &user(), None).unwrap().agents.remove(0);
            let repository =
                repositories(&catalog, &user(), Paging::default()).repositories.remove(0);
            let wait = waited(Some(&run), false, &base());
            for (name, max) in [
                (template.name, MAX_NAME_CHARS),
                (template.description, MAX_TEMPLATE_DESCRIPTION_CHARS),
                (agent.name, MAX_NAME_CHARS),
                (repository.team.name, MAX_NAME_CHARS),
                (wait.run.unwrap().row.template_name, MAX_NAME_CHARS),
                (wait.pending_human_step.unwrap().title, MAX_NAME_CHARS),
            ] {
                prop_assert!(!name.contains(is_invisible) && name.chars().count() <= max);
            }
        }
    }

    #[test]
    fn a_wait_fits_its_schema_with_a_run_and_without() {
        let schema = run_tool(RunApi::Mcp, "wait_for_run").unwrap().output.as_ref().unwrap();
        let ended = testing::run().apply(&Event::Cancel { by: None }, at(1)).unwrap();
        for last_seen in [None, Some(&ended)] {
            assert!(jsonschema::is_valid(schema, &json!(waited(last_seen, false, &base()))));
        }
        assert_eq!(
            json!(waited(None, false, &base())),
            json!({"changed": false, "pendingHumanStep": null})
        );
    }
}
