//! From what someone asks for to the run that would do it.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    JsonObject, Timestamp,
    access::User,
    catalog::{Action, Catalog, Repository, Step},
    id::{RepositoryId, RunId, WorkRequestId},
    runs::{Progress, Refusal, Run, RunHead, RunStep, Status, Subject, Work},
};

const COMMAND_SECONDS: u32 = 30 * 60;
const DELIVERY_SECONDS: u32 = 5 * 60;
const HUMAN_SECONDS: u32 = 7 * 86_400;

impl Catalog {
    pub fn plan(
        &self,
        user: &User,
        subject: &Subject,
        fresh: (RunId, WorkRequestId),
        now: Timestamp,
    ) -> Result<Run, Refusal> {
        let new = |repository: &Repository, template: &str, task: String, steps| Run {
            head: RunHead {
                id: fresh.0,
                request: fresh.1,
                ticket: None,
                repository: repository.name.clone(),
                user: user.id,
                template: template.into(),
                status: Status::Running,
                started_at: now,
                ended_at: None,
                cost_micros: 0,
            },
            due_at: None,
            progress: Progress {
                launcher: user.email.clone(),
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
            },
        };
        let mut run;
        match subject {
            Subject::SubmitWorkRequest { repo_id, external_ticket_id, description } => {
                let repository = self.launchable(user, *repo_id)?;
                let template = self.templates_of(user).find(|template| template.default);
                let template = template.ok_or(Refusal::NotFound("default template"))?;
                run = new(
                    repository,
                    &template.name,
                    description.clone(),
                    self.steps(&template.steps, repository)?,
                );
                run.head.ticket = Some(external_ticket_id.clone());
            }
            Subject::StartAgentRun { repo_id, agent, prompt, deliver, base_branch } => {
                let repository = self.launchable(user, *repo_id)?;
                let steps = self.steps(&Step::of_agent_run(agent, *deliver), repository)?;
                run = new(repository, "agent-run", prompt.clone(), steps);
                if let Some(branch) = base_branch.clone() {
                    run.progress.base_branch = branch
                        .try_into()
                        .map_err(|why| Refusal::invalid(&format!("baseBranch: {why}")))?;
                }
            }
            Subject::StartTemplateRun { template_id, payload, label } => {
                let template =
                    self.templates_of(user).find(|template| template.id() == *template_id);
                let template = template.ok_or(Refusal::NotFound("template"))?;
                let repository = self.place(user, template, payload)?;
                let task =
                    format!("{:#}", Value::Object(super::contract::check(template, payload)?));
                run =
                    new(repository, &template.name, task, self.steps(&template.steps, repository)?);
                run.progress.label = label.clone();
            }
        }
        run.advance(now);
        Ok(run)
    }

    /// The payload's `repoId`, or else the template's own repository, or else the user's only one.
    fn place(
        &self,
        user: &User,
        template: &crate::catalog::Template,
        payload: &JsonObject,
    ) -> Result<&Repository, Refusal> {
        let unplaced = || Refusal::invalid("payload.repoId: give an id from list_repositories");
        let active: Vec<_> = self.repositories_of(user).filter(|found| found.active).collect();
        let id = match (payload.get("repoId"), &template.repository, &active[..]) {
            (Some(id), ..) => RepositoryId::deserialize(id).map_err(|_| unplaced())?,
            (None, Some(name), _) => crate::id::derived("repository", name),
            (None, None, [only]) => only.id(),
            _ => return Err(unplaced()),
        };
        self.launchable(user, id)
    }

    fn steps(&self, steps: &[Step], repository: &Repository) -> Result<Vec<RunStep>, Refusal> {
        let planned = |step: &Step| {
            let (work, seconds) = match step.action().map_err(Refusal::invalid)? {
                Action::Agent { reference, prompt } => {
                    let found = self
                        .agent(reference, Some(repository.names().0))
                        .ok_or(Refusal::NotFound("agent"))?;
                    let work = Work::Agent {
                        agent: format!("{}@{}", found.key, found.version),
                        prompt: prompt.map(Into::into),
                    };
                    (work, found.timeout_seconds.unwrap_or(COMMAND_SECONDS))
                }
                Action::Shell { script, sandbox } => {
                    (Work::Shell { script: script.into(), sandbox }, COMMAND_SECONDS)
                }
                Action::Human { title, required_approvers } => {
                    (Work::Human { title: title.into(), required_approvers }, HUMAN_SECONDS)
                }
                Action::Deliver(delivery) => (Work::Deliver(delivery), DELIVERY_SECONDS),
            };
            Ok(RunStep {
                id: step.id.clone(),
                work,
                timeout_seconds: step.timeout_seconds.unwrap_or(seconds),
                status: Status::Pending,
                attempt: 0,
                started_at: None,
                approvers: Vec::new(),
                failure: None,
            })
        };
        steps.iter().map(planned).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        catalog::Delivery,
        runs::testing::catalog,
        testing::{at, id, user},
    };

    #[test]
    fn an_agent_run_is_pinned_to_a_version_and_a_sound_branch() {
        let repo_id = catalog().repositories[0].id();
        for (agent, branch, expected) in [
            ("coder", None, Ok("coder@2")),
            ("coder@1", Some("release/1.2"), Ok("coder@1")),
            ("coder@3", None, Err("NOT_FOUND")),
            ("coder", Some("--upload-pack=x"), Err("INVALID_INPUT")),
            ("coder", Some("$(x)"), Err("INVALID_INPUT")),
        ] {
            let (agent, base_branch) = (agent.into(), branch.map(Into::into));
            let subject = Subject::StartAgentRun {
                repo_id,
                agent,
                prompt: "Go".into(),
                deliver: Delivery::None,
                base_branch,
            };
            let found = catalog().plan(&user(), &subject, (id(1), id(2)), at(0));
            let found = found
                .map(|run| run.progress.steps[0].work.clone())
                .map_err(|refusal| refusal.code().1);
            assert_eq!(
                found,
                expected.map(|agent| Work::Agent { agent: agent.into(), prompt: None })
            );
        }
    }
}
