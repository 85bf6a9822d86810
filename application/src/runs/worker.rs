//! Doing one step of a run, under a claim. Every engine calls this.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::future::{Either, select};
use postern_domain::{
    Timestamp,
    access::PublicUrl,
    calls::CallError,
    id::RunId,
    runs::{
        Claim, Event, FailureKind, LEASE, Refusal, Report, Run, RunTarget, StepFailure, Transcript,
    },
    secret::Secret,
    settings::Settings,
};

use super::job::JobBuilder;
use crate::{
    Ports, Result,
    audit::Audit,
    catalog::LiveCatalog,
    common::Common,
    connections::UpstreamCredentials,
    ports::{Artifacts, Clock, Environment, Job, LiveStep, RunStore, StepRunner, Task, Vault},
    settings::LiveSettings,
};

/// How often a claim is renewed. That is also how soon a line of the log is stored, and a
/// cancellation reaches the step on any machine.
const RENEW_EVERY: Duration = Duration::from_millis(500);
/// How long a cancelled step has to say what it had come to.
const WIND_DOWN: Duration = Duration::from_secs(30);
/// How often a report is offered to a store that is failing.
const FINISH_TRIES: u32 = 60;

/// Why a worker no longer holds its step.
enum Loss {
    Cancelled,
    /// Another worker may have the step by now.
    Lapsed,
}

pub struct Worker {
    base: PublicUrl,
    runs: Arc<dyn RunStore>,
    runner: Arc<dyn StepRunner>,
    catalog: Arc<LiveCatalog>,
    settings: Arc<LiveSettings>,
    audit: Arc<Audit>,
    credentials: Arc<UpstreamCredentials>,
    environment: Arc<dyn Environment>,
    vault: Arc<dyn Vault>,
    clock: Arc<dyn Clock>,
}

impl Worker {
    pub(crate) fn new(
        ports: &Ports,
        common: &Common,
        credentials: Arc<UpstreamCredentials>,
    ) -> Self {
        Self {
            base: common.base.clone(),
            runs: ports.runs.clone(),
            runner: ports.runner.clone(),
            catalog: common.catalog.clone(),
            settings: common.settings.clone(),
            audit: common.audit.clone(),
            credentials,
            environment: ports.environment.clone(),
            vault: ports.vault.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// How long until the run next needs a visit. `None` once it has ended.
    pub async fn next_visit(&self, id: RunId) -> Result<Option<Duration>> {
        let run = self.runs.run(RunTarget::Run(id)).await?;
        let Some(due_at) = run.and_then(|run| run.due_at) else { return Ok(None) };
        let time_left = due_at - self.clock.now();
        Ok(Some(time_left.to_std().unwrap_or(Duration::ZERO)))
    }

    pub async fn due(&self, limit: usize) -> Result<Vec<RunId>> {
        self.runs.due(self.clock.now(), limit).await
    }

    /// Does what is due: one step, or the end of a run that timed out or kept crashing.
    pub async fn visit(&self, id: RunId) -> Result<()> {
        // These are read first, so that a failure to read them costs no attempt.
        let catalog = self.catalog.reload().await?;
        let settings = self.settings.get().await?;
        let began = self.clock.now();
        let Ok(run) = self.runs.transition(id, &Event::Visit, began).await? else { return Ok(()) };
        let Some(claim) = run.claim() else { return Ok(()) };
        let Some((_, step)) = run.current() else { return Ok(()) };
        tracing::info!(run = %id, step = %step.id, attempt = claim.attempt, "step begins");

        let Artifacts { patch, mut logs } = self.runs.artifacts(id).await?;
        let earlier_log = logs.remove(&claim.step).unwrap_or_default();
        let live = Arc::new(LiveStep::new(Transcript::after(earlier_log, claim.attempt)));
        let builder = JobBuilder {
            catalog: &catalog,
            environment: &*self.environment,
            vault: &self.vault,
            base: &self.base,
            run: &run,
            claim,
        };
        let report = match builder.build(patch, live.clone()) {
            Ok(Some(job)) => {
                let work = pin!(self.perform(&run, job, &settings));
                let held = pin!(self.hold_and_wind_down(id, claim, &live, began));
                match select(work, held).await {
                    Either::Left((report, _)) => report,
                    // Dropping the work ends its processes.
                    Either::Right((Loss::Lapsed, _)) => return Ok(()),
                    Either::Right((Loss::Cancelled, _)) => Report::default(),
                }
            }
            Ok(None) => Report { skipped: true, ..Report::default() },
            Err(why) => failed(FailureKind::Misconfigured.because(why)),
        };
        self.finish(id, claim, with_log(report, &live)).await
    }

    async fn perform(&self, run: &Run, mut job: Job, settings: &Settings) -> Report {
        match self.launchers_token(run, &job, settings).await {
            Ok(None) => {}
            Ok(Some(token)) => {
                job.live.log().mask(std::slice::from_ref(&token));
                job.token = Some(token);
            }
            Err(_) => {
                let why = "The launcher's own connection to the forge does not work. They can \
                    connect it again.";
                return failed(FailureKind::DeliveryFailed.because(why));
            }
        }
        self.runner.perform(job).await
    }

    /// The launcher's own token at the forge, if this job delivers and is to do so in their name.
    async fn launchers_token(
        &self,
        run: &Run,
        job: &Job,
        settings: &Settings,
    ) -> Result<Option<Secret>, CallError> {
        let delivers = matches!(job.task, Task::Deliver { .. });
        match job.url.parse() {
            Ok(url) if settings.user_credentials_enabled && delivers => {
                self.credentials.for_repository(run.head.user, &url).await
            }
            _ => Ok(None),
        }
    }

    /// Returns when the work is to be given up.
    async fn hold_and_wind_down(
        &self,
        id: RunId,
        claim: Claim,
        live: &LiveStep,
        began: Timestamp,
    ) -> Loss {
        let loss = self.hold(id, claim, live, began).await;
        if let Loss::Cancelled = loss {
            live.stop().await;
            self.clock.sleep(WIND_DOWN).await;
        }
        loss
    }

    /// Keeps renewing the claim, and storing the log. It returns once the claim is lost, or before it
    /// could lapse unseen.
    async fn hold(
        &self,
        id: RunId,
        claim: Claim,
        live: &LiveStep,
        mut renewed_at: Timestamp,
    ) -> Loss {
        let mut stored_log = String::new();
        loop {
            self.clock.sleep(RENEW_EVERY).await;
            let now = self.clock.now();
            let give_up_at = renewed_at + LEASE - 2 * RENEW_EVERY;
            let Ok(time_left) = (give_up_at - now).to_std() else { return Loss::Lapsed };
            let log = live.log().text();
            let renew = Event::Renew { claim, log: (log != stored_log).then(|| log.clone()) };
            let renewal = self.runs.transition(id, &renew, now);
            let Either::Left((verdict, _)) = select(renewal, self.clock.sleep(time_left)).await
            else {
                return Loss::Lapsed;
            };
            match verdict {
                Ok(Ok(_renewed)) => {
                    renewed_at = now;
                    stored_log = log;
                }
                Ok(Err(Refusal::NotRunning)) => return Loss::Cancelled,
                Ok(Err(_stale)) => return Loss::Lapsed,
                // The store may be back before the claim lapses.
                Err(_fault) => {}
            }
        }
    }

    /// Stores the report. The work is paid for, so it is worth waiting out a short outage.
    async fn finish(&self, id: RunId, claim: Claim, report: Report) -> Result<()> {
        let finish = Event::Finish(claim, Box::new(report));
        let mut tries = 1;
        let verdict = loop {
            match self.runs.transition(id, &finish, self.clock.now()).await {
                Ok(verdict) => break verdict,
                Err(fault) if tries == FINISH_TRIES => return Err(fault),
                Err(_) => tries += 1,
            }
            self.clock.sleep(RENEW_EVERY).await;
        };
        if let Ok(run) = verdict {
            self.audit.note_if_waiting(&run).await;
        }
        Ok(())
    }
}

fn failed(failure: StepFailure) -> Report {
    Report { failure: Some(failure), ..Report::default() }
}

/// The report with its log, and with no secret in its failure. The log says that too, since a step
/// that is done again keeps only its log.
fn with_log(mut report: Report, live: &LiveStep) -> Report {
    let mut log = live.log();
    log.end_lines();
    if let Some(failure) = &mut report.failure {
        failure.message = log.cleaned(&failure.message);
        log.note(&failure.message);
    }
    Report { log: log.text(), ..report }
}
