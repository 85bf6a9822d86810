//! Doing one step of a run, under a claim. Every engine calls this.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::future::{Either, select};
use postern_domain::{
    Timestamp,
    access::PublicUrl,
    catalog::{Catalog, Delivery, Resolver, UnsetVariable},
    id::RunId,
    runs::{Claim, Event, FailureKind, LEASE, Report, Run, RunStep, RunTarget, Work},
    secret::{Secret, redact},
};

use crate::{
    Result,
    catalog::LiveCatalog,
    connections::UpstreamCredentials,
    ports::{Clock, Environment, Job, RunStore, StepCommand, StepRunner, Task},
    settings::LiveSettings,
};

/// Also how soon a cancellation reaches the step, on whichever machine it runs.
const RENEW_EVERY: Duration = Duration::from_secs(1);
const FINISH_TRIES: u32 = 30;

pub struct Worker {
    pub base: PublicUrl,
    pub runs: Arc<dyn RunStore>,
    pub runner: Arc<dyn StepRunner>,
    pub catalog: Arc<LiveCatalog>,
    pub settings: Arc<LiveSettings>,
    pub upstream_credentials: Arc<UpstreamCredentials>,
    pub environment: Arc<dyn Environment>,
    pub clock: Arc<dyn Clock>,
}

impl Worker {
    /// How long until the run next needs a visit. `None` once it has ended.
    pub async fn next_visit(&self, id: RunId) -> Result<Option<Duration>> {
        let due_at = self.runs.run(RunTarget::Run(id)).await?.and_then(|run| run.due_at);
        Ok(due_at.map(|at| (at - self.clock.now()).to_std().unwrap_or_default()))
    }

    pub async fn due(&self, limit: usize) -> Result<Vec<RunId>> {
        self.runs.due(self.clock.now(), limit).await
    }

    /// Does what is due: one step, or the end of a run that timed out or kept crashing.
    pub async fn visit(&self, id: RunId) -> Result<()> {
        // The catalog is read first, so that a failure to read it costs no attempt.
        let (catalog, began) = (self.catalog.reload().await?, self.clock.now());
        let Ok(run) = self.runs.transition(id, &Event::Visit, began).await? else { return Ok(()) };
        let Some((claim, (_, step))) = run.claim().zip(run.current()) else { return Ok(()) };
        tracing::info!(run = %id, step = %step.id, attempt = claim.attempt, "step begins");
        let patch = self.runs.artifacts(id).await?.patch;
        let report = match self.job(&catalog, &run, step, patch) {
            Ok(Some(job)) => {
                match select(pin!(self.perform(&run, job)), pin!(self.hold(id, claim, began))).await
                {
                    Either::Left((report, _)) => report,
                    Either::Right(_) => return Ok(()),
                }
            }
            Ok(None) => Report { skipped: true, ..Report::default() },
            Err(why) => Report {
                failure: Some(FailureKind::Misconfigured.because(why)),
                ..Report::default()
            },
        };
        let (finish, mut tries) = (Event::Finish(claim, Box::new(report)), 1);
        // The work is paid for, so it is worth waiting out a short outage.
        while let Err(fault) = self.runs.transition(id, &finish, self.clock.now()).await {
            if tries == FINISH_TRIES {
                return Err(fault);
            }
            tries += 1;
            self.clock.sleep(RENEW_EVERY).await;
        }
        Ok(())
    }

    async fn perform(&self, run: &Run, mut job: Job) -> Report {
        let personal =
            self.settings.get().await.is_ok_and(|settings| settings.user_credentials_enabled);
        if let (Task::Deliver(..), true, Ok(url)) = (&job.task, personal, job.url.parse()) {
            let Ok(own) = self.upstream_credentials.for_repository(run.head.user, &url).await
            else {
                let why = "The launcher's own connection to the forge does not work. They can connect it again.";
                return Report {
                    failure: Some(FailureKind::DeliveryFailed.because(why)),
                    ..Report::default()
                };
            };
            job.secrets.extend(own.clone());
            job.token = own.or(job.token);
        }
        let secrets = job.secrets.clone();
        without(&secrets, self.runner.perform(job).await)
    }

    /// Returns once the claim is lost, or before it could lapse unseen.
    async fn hold(&self, id: RunId, claim: Claim, mut renewed: Timestamp) {
        let renew = Event::Renew(claim);
        loop {
            self.clock.sleep(RENEW_EVERY).await;
            let now = self.clock.now();
            let Ok(left) = (renewed + LEASE - RENEW_EVERY - now).to_std() else { return };
            match select(self.runs.transition(id, &renew, now), self.clock.sleep(left)).await {
                Either::Left((Ok(Ok(_)), _)) => renewed = now,
                Either::Left((Err(_), _)) => {}
                Either::Left((Ok(Err(_)), _)) | Either::Right(_) => return,
            }
        }
    }

    /// `None` for a step with nothing to do.
    fn job(
        &self,
        catalog: &Catalog,
        run: &Run,
        step: &RunStep,
        patch: Vec<u8>,
    ) -> Result<Option<Job>, String> {
        let repository = catalog
            .repository(&run.head.repository)
            .ok_or("The repository is no longer in the catalog.")?;
        let (lookup, unset) = (
            |name: &str| self.environment.var(name),
            |error: UnsetVariable| format!("It cannot start: {error}."),
        );
        let mut resolver = Resolver::new(&lookup);
        let task = match &step.work {
            Work::Agent { agent, prompt } => {
                let agent = catalog
                    .agent(agent, Some(run.head.organization()))
                    .ok_or("The agent is no longer in the catalog.")?;
                Task::Command(StepCommand {
                    words: resolver.resolve_all(&agent.command).map_err(unset)?,
                    env: resolver.resolve_values(&agent.env).map_err(unset)?,
                    stdin: run.prompt(prompt.as_deref()),
                    sandbox: agent.sandbox,
                    mounts: agent.mounts.clone(),
                    prices: agent.usd_per_million_tokens,
                })
            }
            Work::Shell { script, sandbox } => Task::Command(StepCommand {
                words: ["sh", "-c", "--", script].map(Secret::new).into(),
                stdin: run.prompt(None),
                sandbox: *sandbox,
                ..StepCommand::default()
            }),
            Work::Deliver(delivery) if *delivery != Delivery::None && !patch.is_empty() => {
                let forge = repository.forge.filter(|_| *delivery == Delivery::DraftPr);
                Task::Deliver(run.proposal(&self.base), forge.zip(repository.web_url()))
            }
            Work::Deliver(_) | Work::Human { .. } => return Ok(None),
        };
        Ok(Some(Job {
            url: repository.url.clone(),
            token: repository
                .token
                .as_ref()
                .map(|token| resolver.resolve_secret(token))
                .transpose()
                .map_err(unset)?,
            base_branch: run.progress.base_branch.clone(),
            base_commit: run.progress.base_commit.clone(),
            patch,
            timeout: Duration::from_secs(step.timeout_seconds.into()),
            task,
            secrets: resolver.into_secrets(),
        }))
    }
}

fn without(secrets: &[Secret], report: Report) -> Report {
    let failure =
        report.failure.map(|failure| failure.kind.because(redact(&failure.message, secrets)));
    Report { log: redact(&report.log, secrets), failure, ..report }
}
