//! From what someone asks for to the run that would do it.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    JsonObject, Timestamp,
    access::{IntegrationChoice, User},
    catalog::{Action, BranchName, Catalog, Delivery, Repository, Step, Template},
    id::{self, RepositoryId, TemplateId},
    runs::{NewRunIds, Progress, Refusal, Run, RunHead, RunStep, Status, Subject, Work, contract},
};

// How long each kind of step may take, unless the catalog says otherwise.
const COMMAND_TIMEOUT_SECONDS: u32 = 30 * 60;
const DELIVERY_TIMEOUT_SECONDS: u32 = 5 * 60;
const HUMAN_TIMEOUT_SECONDS: u32 = 7 * 24 * 60 * 60;

/// What an agent run, which has no template, shows as its template's name.
const AGENT_RUN_TEMPLATE: &str = "agent-run";

impl Catalog {
    /// The run that would do what the user asks for, with its first step ready.
    pub fn plan(
        &self,
        user: &User,
        subject: &Subject,
        ids: NewRunIds,
        now: Timestamp,
    ) -> Result<Run, Refusal> {
        let planner = Planner { catalog: self, user, ids, now };
        let mut run = match subject {
            Subject::SubmitWorkRequest { repo_id, external_ticket_id, description } => {
                planner.work_request(*repo_id, external_ticket_id, description)?
            }
            Subject::StartAgentRun { repo_id, agent, prompt, deliver, base_branch } => {
                planner.agent_run(*repo_id, agent, prompt, *deliver, base_branch.as_deref())?
            }
            Subject::StartTemplateRun { template_id, payload, label } => {
                planner.template_run(*template_id, payload, label.as_deref())?
            }
        };
        run.advance(now);
        Ok(run)
    }
}

/// What the three kinds of launch have in common.
struct Planner<'a> {
    catalog: &'a Catalog,
    user: &'a User,
    ids: NewRunIds,
    now: Timestamp,
}

impl Planner<'_> {
    fn work_request(
        &self,
        repo_id: RepositoryId,
        ticket: &str,
        description: &str,
    ) -> Result<Run, Refusal> {
        check_not_blank("description", description)?;
        let repository = self.catalog.launchable_repository(self.user, repo_id)?;
        let template = self.catalog.templates_of(self.user).find(|template| template.default);
        let template = template.ok_or(Refusal::NotFound("default template"))?;
        let steps = self.steps(&template.steps, repository)?;
        let mut run = self.new_run(repository, &template.name, description.to_owned(), steps);
        run.head.ticket = Some(ticket.to_owned());
        Ok(run)
    }

    fn agent_run(
        &self,
        repo_id: RepositoryId,
        agent: &str,
        prompt: &str,
        delivery: Delivery,
        base_branch: Option<&str>,
    ) -> Result<Run, Refusal> {
        check_not_blank("prompt", prompt)?;
        let repository = self.catalog.launchable_repository(self.user, repo_id)?;
        let steps = self.steps(&Step::of_agent_run(agent, delivery), repository)?;
        let mut run = self.new_run(repository, AGENT_RUN_TEMPLATE, prompt.to_owned(), steps);
        if let Some(branch) = base_branch {
            run.progress.base_branch = BranchName::try_from(branch.to_owned())
                .map_err(|why| Refusal::invalid(&format!("baseBranch: {why}")))?;
        }
        Ok(run)
    }

    fn template_run(
        &self,
        template_id: TemplateId,
        payload: &JsonObject,
        label: Option<&str>,
    ) -> Result<Run, Refusal> {
        let template =
            self.catalog.templates_of(self.user).find(|template| template.id() == template_id);
        let template = template.ok_or(Refusal::NotFound("template"))?;
        let repo_id = self.choose_repository(template, payload)?;
        let repository = self.catalog.launchable_repository(self.user, repo_id)?;
        let checked_payload = contract::check(template, payload)?;
        let task = format!("{:#}", Value::Object(checked_payload));
        let steps = self.steps(&template.steps, repository)?;
        let mut run = self.new_run(repository, &template.name, task, steps);
        run.progress.label = label.map(str::to_owned);
        Ok(run)
    }

    /// The payload's `repoId`, or else the template's own repository, or else the user's only one.
    fn choose_repository(
        &self,
        template: &Template,
        payload: &JsonObject,
    ) -> Result<RepositoryId, Refusal> {
        let id_needed = || Refusal::invalid("payload.repoId: give an id from list_repositories");
        if let Some(repo_id) = payload.get("repoId") {
            return RepositoryId::deserialize(repo_id).map_err(|_| id_needed());
        }
        if let Some(name) = &template.repository {
            return Ok(id::derived("repository", name));
        }
        let visible = self.catalog.repositories_of(self.user);
        let active: Vec<_> = visible.filter(|repository| repository.active).collect();
        match active.as_slice() {
            [only] => Ok(only.id()),
            _ => Err(id_needed()),
        }
    }

    fn steps(&self, steps: &[Step], repository: &Repository) -> Result<Vec<RunStep>, Refusal> {
        steps.iter().map(|step| self.step(step, repository)).collect()
    }

    /// Copies a step out of the catalog, and pins its agent to a version.
    fn step(&self, step: &Step, repository: &Repository) -> Result<RunStep, Refusal> {
        match step.action().map_err(Refusal::invalid)? {
            Action::Agent { reference, prompt } => {
                let (organization, _) = repository.names();
                let agent = self.catalog.agent(reference, Some(organization));
                let agent = agent.ok_or(Refusal::NotFound("agent"))?;
                let work = Work::Agent {
                    agent: format!("{}@{}", agent.key, agent.version),
                    prompt: prompt.map(Into::into),
                };
                let timeout_seconds = agent.timeout_seconds.unwrap_or(COMMAND_TIMEOUT_SECONDS);
                Ok(pending_step(step, work, timeout_seconds))
            }
            Action::Shell { script, sandbox } => {
                let work = Work::Shell {
                    script: script.into(),
                    sandbox,
                    confinement: step.confinement(),
                    has_env: !step.env.is_empty(),
                    edits: step.edits(),
                };
                Ok(pending_step(step, work, COMMAND_TIMEOUT_SECONDS))
            }
            Action::Human { title, required_approvers } => {
                let work = Work::Human {
                    title: title.into(),
                    required_approvers,
                    teams: step.approvers.clone(),
                    excludes_launcher: step.exclude_launcher,
                };
                Ok(pending_step(step, work, HUMAN_TIMEOUT_SECONDS))
            }
            Action::Deliver(delivery) => {
                Ok(pending_step(step, Work::Deliver(delivery), DELIVERY_TIMEOUT_SECONDS))
            }
        }
    }

    fn new_run(
        &self,
        repository: &Repository,
        template: &str,
        task: String,
        steps: Vec<RunStep>,
    ) -> Run {
        let head = RunHead {
            id: self.ids.run,
            request: self.ids.request,
            ticket: None,
            repository: repository.name.clone(),
            user: self.user.id,
            template: template.into(),
            status: Status::Running,
            started_at: self.now,
            ended_at: None,
            cost_micros: 0,
        };
        let progress = Progress {
            launcher: self.user.email.clone(),
            label: None,
            task,
            base_branch: repository.default_branch.clone(),
            base_commit: None,
            steps,
            tokens_in: 0,
            tokens_out: 0,
            diff_stat: None,
            branch: None,
            pull_request: None,
            change: None,
            answers: Vec::new(),
            feedback: None,
            cancelled_by: None,
            is_from_agent: false,
            integrations: IntegrationChoice::ALL,
            client_id: String::new(),
        };
        Run { head, due_at: None, progress }
    }
}

fn check_not_blank(argument: &str, task: &str) -> Result<(), Refusal> {
    if task.trim().is_empty() {
        return Err(Refusal::invalid(&format!("{argument}: say what should be done")));
    }
    Ok(())
}

fn pending_step(step: &Step, work: Work, default_timeout_seconds: u32) -> RunStep {
    RunStep {
        id: step.id.clone(),
        work,
        timeout_seconds: step.timeout_seconds.unwrap_or(default_timeout_seconds),
        status: Status::Pending,
        attempt: 0,
        started_at: None,
        approvers: Vec::new(),
        failure: None,
        earlier_attempts: 0,
        send_backs_left: step.send_backs(),
        approved_change: None,
        is_outdated: false,
        is_winding_down: false,
        refused_hosts: Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        runs::testing::{catalog, new_ids},
        testing::{at, user},
    };

    #[test]
    fn an_agent_run_is_pinned_to_a_version_and_a_valid_branch() {
        let repo_id = catalog().repositories[0].id();
        for (agent, branch, expected) in [
            ("coder", None, Ok("coder@2")),
            ("coder@1", Some("release/1.2"), Ok("coder@1")),
            ("coder@3", None, Err("NOT_FOUND")),
            ("coder", Some("--upload-pack=x"), Err("INVALID_INPUT")),
            ("coder", Some("$(x)"), Err("INVALID_INPUT")),
        ] {
            let subject = Subject::StartAgentRun {
                repo_id,
                agent: agent.into(),
                prompt: "Go".into(),
                deliver: Delivery::None,
                base_branch: branch.map(Into::into),
            };
            let first_work = match catalog().plan(&user(), &subject, new_ids(), at(0)) {
                Ok(run) => Ok(run.progress.steps[0].work.clone()),
                Err(refusal) => Err(refusal.status().code),
            };
            let expected = expected.map(|agent| Work::Agent { agent: agent.into(), prompt: None });
            assert_eq!(first_work, expected);
        }
    }
}
