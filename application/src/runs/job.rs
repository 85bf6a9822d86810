//! Turning a run's step into a job for the runner, with the catalog's variables filled in.

use std::time::Duration;

use postern_domain::{
    access::PublicUrl,
    catalog::{Catalog, Delivery, Resolver, UnsetVariable},
    runs::{Run, RunStep, Work},
    secret::Secret,
};

use crate::ports::{DraftRequest, Environment, Job, StepCommand, Task};

/// Why a step cannot start, in words for the run's page.
#[derive(Debug, thiserror::Error)]
pub(super) enum Misconfigured {
    #[error("The repository is no longer in the catalog.")]
    NoRepository,
    #[error("The agent is no longer in the catalog.")]
    NoAgent,
    #[error("It cannot start: {0}.")]
    Unset(#[from] UnsetVariable),
}

pub(super) struct JobBuilder<'a> {
    pub catalog: &'a Catalog,
    pub environment: &'a dyn Environment,
    pub base: &'a PublicUrl,
}

impl JobBuilder<'_> {
    /// Gives `None` for a step with nothing to do. `patch` is the run's change so far.
    pub fn build(
        &self,
        run: &Run,
        step: &RunStep,
        patch: Vec<u8>,
    ) -> Result<Option<Job>, Misconfigured> {
        let repository = self.catalog.repository(&run.head.repository);
        let repository = repository.ok_or(Misconfigured::NoRepository)?;
        let lookup = |name: &str| self.environment.var(name);
        let mut resolver = Resolver::new(&lookup);

        let task = match &step.work {
            Work::Agent { agent, prompt } => {
                let stdin = run.prompt(prompt.as_deref());
                Task::Command(self.agent_command(run, agent, stdin, &mut resolver)?)
            }
            Work::Shell { script, sandbox } => Task::Command(StepCommand {
                words: ["sh", "-c", "--", script].map(Secret::new).into(),
                stdin: run.prompt(None),
                sandbox: *sandbox,
                ..StepCommand::default()
            }),
            Work::Deliver(delivery) if *delivery != Delivery::None && !patch.is_empty() => {
                let mut draft = None;
                if *delivery == Delivery::DraftPr
                    && let Some(forge) = repository.forge
                {
                    draft = repository.web_url().map(|web_url| DraftRequest { forge, web_url });
                }
                Task::Deliver { proposal: run.proposal(self.base), draft }
            }
            Work::Deliver(_) | Work::Human { .. } => return Ok(None),
        };
        let token = match &repository.token {
            Some(token) => Some(resolver.resolve_secret(token)?),
            None => None,
        };
        Ok(Some(Job {
            url: repository.url.clone(),
            token,
            base_branch: run.progress.base_branch.clone(),
            base_commit: run.progress.base_commit.clone(),
            patch,
            timeout: Duration::from_secs(step.timeout_seconds.into()),
            task,
            secrets: resolver.into_secrets(),
        }))
    }

    fn agent_command(
        &self,
        run: &Run,
        agent: &str,
        stdin: String,
        resolver: &mut Resolver<'_>,
    ) -> Result<StepCommand, Misconfigured> {
        let agent = self.catalog.agent(agent, Some(run.head.organization()));
        let agent = agent.ok_or(Misconfigured::NoAgent)?;
        Ok(StepCommand {
            words: resolver.resolve_all(&agent.command)?,
            env: resolver.resolve_values(&agent.env)?,
            stdin,
            sandbox: agent.sandbox,
            mounts: agent.mounts.clone(),
            prices: agent.usd_per_million_tokens,
        })
    }
}
