//! Turning a run's step into a job for the runner, with the catalog's variables filled in.

use std::{sync::Arc, time::Duration};

use postern_domain::{
    access::PublicUrl,
    catalog::{Catalog, Delivery, Repository, Resolver, UnsetVariable},
    runs::{Claim, Edits, Run, RunStep, StepPass, StepTools, Work},
    secret::Secret,
};

use crate::{
    Fault,
    ports::{DraftRequest, Environment, Job, LiveStep, Setup, StepCommand, Task, Vault},
};

/// Why a step cannot start, in words for the run's page.
#[derive(Debug, thiserror::Error)]
pub(super) enum Misconfigured {
    #[error("The repository is no longer in the catalog.")]
    NoRepository,
    #[error("The agent is no longer in the catalog.")]
    NoAgent,
    #[error("The template no longer has this script, so the step's `env` is not known.")]
    NoStep,
    #[error("The stored change is not the one that the run recorded.")]
    OtherPatch,
    #[error("It cannot start: {0}.")]
    Unset(#[from] UnsetVariable),
    #[error("Its token could not be made: {0}.")]
    NoToken(#[from] Fault),
}

pub(super) struct JobBuilder<'a> {
    pub catalog: &'a Catalog,
    pub environment: &'a dyn Environment,
    pub vault: &'a Arc<dyn Vault>,
    pub base: &'a PublicUrl,
    pub run: &'a Run,
    pub claim: Claim,
}

impl JobBuilder<'_> {
    /// Gives `None` for a step with nothing to do. `patch` is the run's change so far.
    pub fn build(&self, patch: Vec<u8>, live: Arc<LiveStep>) -> Result<Option<Job>, Misconfigured> {
        let run = self.run;
        let step = &run.progress.steps[self.claim.step];
        let repository = self.catalog.repository(&run.head.repository);
        let repository = repository.ok_or(Misconfigured::NoRepository)?;
        if !run.has_patch(&patch) {
            return Err(Misconfigured::OtherPatch);
        }
        let lookup = |name: &str| self.environment.var(name);
        let mut resolver = Resolver::new(&lookup);

        let task = match (self.command(step, &mut resolver)?, &step.work) {
            (Some(mut command), _) => {
                command.setup = setup_of(repository, &mut resolver)?;
                live.log().mask(command.tools.as_ref().map(|tools| tools.token.clone()).as_slice());
                Task::Command(Box::new(command))
            }
            (None, Work::Deliver(delivery)) if *delivery != Delivery::None && !patch.is_empty() => {
                self.delivery(*delivery, repository)
            }
            (None, _) => return Ok(None),
        };
        let token = match &repository.token {
            Some(token) => Some(resolver.resolve_secret(token)?),
            None => None,
        };
        live.log().mask(&resolver.into_secrets());
        Ok(Some(Job {
            run: run.head.id,
            url: repository.url.clone(),
            token,
            base_branch: run.progress.base_branch.clone(),
            base_commit: run.progress.base_commit.clone(),
            patch,
            has_submodules: repository.submodules,
            has_lfs: repository.lfs,
            timeout: Duration::from_secs(step.timeout_seconds.into()),
            task,
            live,
        }))
    }

    /// It is `None` for a step that runs no command.
    fn command(
        &self,
        step: &RunStep,
        resolver: &mut Resolver<'_>,
    ) -> Result<Option<StepCommand>, Misconfigured> {
        match &step.work {
            Work::Agent { agent, prompt } => {
                self.agent_command(agent, prompt.as_deref(), resolver).map(Some)
            }
            Work::Shell { script, sandbox, confinement, has_env, edits } => {
                let mut env = Vec::new();
                if *has_env {
                    let declared =
                        self.catalog.shell_step(&self.run.head.template, &step.id, script);
                    env = resolver.resolve_values(&declared.ok_or(Misconfigured::NoStep)?.env)?;
                }
                Ok(Some(StepCommand {
                    words: ["sh", "-c", "--", script].map(Secret::new).into(),
                    env,
                    stdin: self.run.prompt(None),
                    sandbox: *sandbox,
                    confinement: confinement.clone(),
                    edits: *edits,
                    ..StepCommand::default()
                }))
            }
            Work::Deliver(_) | Work::Human { .. } => Ok(None),
        }
    }

    fn agent_command(
        &self,
        agent: &str,
        preface: Option<&str>,
        resolver: &mut Resolver<'_>,
    ) -> Result<StepCommand, Misconfigured> {
        let agent = self.catalog.agent(agent, Some(self.run.head.organization()));
        let agent = agent.ok_or(Misconfigured::NoAgent)?;
        let mut tools = None;
        if !agent.tools.is_empty() {
            let pass = StepPass::new(self.run.head.id, self.claim, agent.tools.clone());
            let sealed = self.vault.seal_json(StepPass::SEALING_CONTEXT, &pass)?;
            tools = Some(StepTools::new(self.base, &sealed));
        }
        Ok(StepCommand {
            words: resolver.resolve_all(&agent.command)?,
            env: resolver.resolve_values(&agent.env)?,
            stdin: self.run.agent_prompt(preface),
            sandbox: agent.sandbox,
            confinement: agent.confinement(),
            setup: None,
            edits: Edits::All,
            is_agent: true,
            prices: agent.usd_per_million_tokens,
            tools,
        })
    }

    fn delivery(&self, delivery: Delivery, repository: &Repository) -> Task {
        let mut draft = None;
        if delivery == Delivery::DraftPr
            && let Some(forge) = repository.forge
        {
            draft = repository.web_url().map(|web_url| DraftRequest { forge, web_url });
        }
        Task::Deliver { proposal: self.run.proposal(self.base), draft }
    }
}

fn setup_of(
    repository: &Repository,
    resolver: &mut Resolver<'_>,
) -> Result<Option<Setup>, UnsetVariable> {
    let Some(script) = repository.setup.clone() else { return Ok(None) };
    let env = resolver.resolve_values(&repository.setup_env)?;
    Ok(Some(Setup { script, env, inputs: repository.setup_inputs.clone() }))
}
