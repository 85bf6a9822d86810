//! Fills the views from the catalog and from runs.

use super::allowlist::*;
use crate::{
    access::{PublicUrl, User},
    catalog::{Agent, Catalog},
    id::{RepositoryId, RunId},
    runs::{Launch, Launched, Paging, Refusal, Run, RunHead, Subject, Work, contract},
    text::clean_name,
    tools::ToolOutput,
};

const NAME: usize = 120;
pub const MAX_HUMAN_STEPS: usize = 100;

fn page(total: u64, Paging { limit, offset }: Paging) -> Page {
    Page { total, limit, offset }
}

pub fn templates(catalog: &Catalog, user: &User) -> Templates {
    let rows = catalog.templates_of(user).map(|template| TemplateRow {
        id: template.id(),
        name: clean_name(&template.name, NAME),
        description: clean_name(&template.description, 500),
        input_schema: template.input_schema.as_ref().and_then(contract::reduce),
    });
    Templates { templates: rows.collect() }
}

pub fn agents(
    catalog: &Catalog,
    user: &User,
    repository: Option<RepositoryId>,
) -> Result<Agents, Refusal> {
    let owner =
        repository.map(|id| catalog.reachable(user, id)).transpose()?.map(|found| found.names().0);
    let chosen = |agent: &&Agent| catalog.agent(agent.key.as_str(), owner) == Some(*agent);
    let rows = catalog.agents.iter().filter(chosen).map(|agent| AgentRow {
        key: agent.key.to_string(),
        version: agent.version,
        name: clean_name(agent.name.as_deref().unwrap_or(agent.key.as_str()), NAME),
        description: clean_name(&agent.description, 300),
    });
    Ok(Agents { agents: rows.collect() })
}

pub fn repositories(catalog: &Catalog, user: &User, paging: Paging) -> Repositories {
    let rows =
        catalog.repositories_of(user).skip(paging.offset as usize).take(paging.limit as usize).map(
            |found| {
                let (slug, team) = (
                    found.team.as_str(),
                    catalog.team(&found.team).and_then(|team| team.name.as_deref()),
                );
                RepositoryRow {
                    id: found.id(),
                    organization_name: found.names().0.into(),
                    repo_name: found.names().1.into(),
                    default_branch: found.default_branch.to_string(),
                    is_active: found.active,
                    team: TeamRef {
                        id: crate::id::derived("team", slug),
                        name: clean_name(team.unwrap_or(slug), NAME),
                        slug: slug.into(),
                    },
                }
            },
        );
    Repositories {
        repositories: rows.collect(),
        page: page(catalog.repositories_of(user).count() as u64, paging),
    }
}

pub fn work_requests(
    (heads, total): (Vec<RunHead>, u64),
    user: &User,
    paging: Paging,
) -> WorkRequests {
    let rows = heads.into_iter().map(|head| RequestRow {
        request: RequestRef { id: head.request, external_ticket_id: head.ticket },
        created_at: head.started_at,
        is_mine: head.user == user.id,
        workflows: vec![RunRef { id: head.id, status: head.status }],
    });
    WorkRequests { work_requests: rows.collect(), page: page(total, paging) }
}

pub fn runs((heads, total): (Vec<RunHead>, u64), paging: Paging) -> Runs {
    Runs { runs: heads.into_iter().map(row).collect(), page: page(total, paging) }
}

fn row(head: RunHead) -> RunRow {
    RunRow {
        id: head.id,
        status: head.status,
        template_name: clean_name(&head.template, NAME),
        started_at: head.started_at,
        ended_at: head.ended_at,
        cost_usd_accrued: head.cost_micros as f64 / 1e6,
        work_request: RequestRef { id: head.request, external_ticket_id: head.ticket },
    }
}

pub fn run(run: &Run, base: &PublicUrl) -> RunView {
    let steps = run.progress.steps.iter().map(|step| StepRow {
        node_id: step.id.to_string(),
        status: step.status,
        attempt: step.attempt,
        failed: step.failure.is_some(),
    });
    RunView {
        row: row(run.head.clone()),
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

pub fn waited(found: Option<&Run>, changed: bool, base: &PublicUrl) -> Waited {
    let pending_human_step = found.and_then(|run| human_step(run, base)).map(|row| row.step);
    Waited { run: found.map(|found| run(found, base)), changed, pending_human_step }
}

pub fn human_steps(waiting: &[Run], base: &PublicUrl) -> HumanSteps {
    let rows = waiting.iter().take(MAX_HUMAN_STEPS).filter_map(|run| human_step(run, base));
    HumanSteps { human_steps: rows.collect(), truncated: waiting.len() >= MAX_HUMAN_STEPS }
}

fn human_step(run: &Run, base: &PublicUrl) -> Option<HumanStepRow> {
    let (id, step) = run.waiting()?;
    let Work::Human { title, required_approvers } = &step.work else { return None };
    Some(HumanStepRow {
        step: HumanStepRef { id, title: clean_name(title, NAME), inbox_url: base.at("/inbox") },
        run_id: run.head.id,
        kind: "APPROVAL",
        node_id: step.id.to_string(),
        requested_at: step.started_at,
        timeout_at: run.due_at,
        required_approvers: *required_approvers,
        current_approvers: step.approvers.len(),
    })
}

pub fn launched(launched: Launched, subject: &Subject, launch: &Launch) -> ToolOutput {
    let (status, started) = match launched {
        Launched::Started(_) => (LaunchStatus::Started, launch.planned.as_ref().ok()),
        Launched::AlreadySubmitted(_) => (LaunchStatus::AlreadySubmitted, None),
        Launched::AlreadyRunning(_) => (LaunchStatus::AlreadyRunning, None),
    };
    let submitted = Submitted { status, work_request_id: launched.request() };
    let Subject::StartAgentRun { deliver, .. } = *subject else { return submitted.into() };
    let effective = started.map(|run| &run.progress.steps).map(|steps| Limits {
        deliver,
        max_steps: steps.len(),
        max_wall_clock_seconds: steps.iter().map(|step| step.timeout_seconds).sum(),
    });
    Delegated { submitted, effective }.into()
}

/// A work request has one run, so a cancellation is never partial.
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
        fn no_invisible_character_survives_in_a_name(name in r"(\p{Cc}|\p{Cf}|\p{Co}|[\u{E0000}-\u{E01EF}]|\p{L}| ){0,200}") {
            let (mut catalog, mut run) = (testing::catalog(), testing::run());
            (catalog.templates[0].name, catalog.templates[0].description) = (name.clone(), name.clone());
            (catalog.agents[1].name, catalog.teams[0].name) = (Some(name.clone()), Some(name.clone()));
            run.progress.steps[0].work = Work::Human { title: name.clone(), required_approvers: 1 };
            run.head.template = name;
            let (template, shown) = (templates(&catalog, &user()).templates.remove(0), waited(Some(&run), false, &base()));
            for (name, max) in [
                (template.name, NAME),
                (template.description, 500),
                (agents(&catalog, &user(), None).unwrap().agents.remove(0).name, NAME),
                (repositories(&catalog, &user(), Paging::default()).repositories.remove(0).team.name, NAME),
                (shown.run.unwrap().row.template_name, NAME),
                (shown.pending_human_step.unwrap().title, NAME),
            ] {
                prop_assert!(!name.contains(is_invisible) && name.chars().count() <= max);
            }
        }
    }

    #[test]
    fn a_wait_fits_its_schema_with_a_run_and_without() {
        let schema = run_tool(RunApi::Mcp, "wait_for_run").unwrap().output.as_ref().unwrap();
        let ended = testing::run().apply(&Event::Cancel, at(1)).unwrap();
        for found in [None, Some(&ended)] {
            assert!(jsonschema::is_valid(schema, &json!(waited(found, false, &base()))));
        }
        assert_eq!(
            json!(waited(None, false, &base())),
            json!({"changed": false, "pendingHumanStep": null})
        );
    }
}
