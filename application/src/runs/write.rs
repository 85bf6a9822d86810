//! Launching a run, cancelling or retrying one, and answering its human step.

use std::sync::{Arc, OnceLock};

use postern_domain::{
    access::{Actor, Person, User},
    calls::{Answer, CallError, TouchedRun},
    id::{HumanStepId, RunId},
    runs::{
        Choice, Event, HumanAnswer, Launch, LaunchContext, LaunchRequest, Launched, NewRunIds,
        Refusal, Run, RunTarget, view,
    },
};

use super::read::ReadRuns;
use crate::{
    Error, Ports, Result,
    audit::Audit,
    catalog::LiveCatalog,
    common::Common,
    ports::{Clock, Entropy, RunEngine, RunStore},
    settings::LiveSettings,
};

pub struct WriteRuns {
    runs: Arc<dyn RunStore>,
    engine: Arc<dyn RunEngine>,
    reads: Arc<ReadRuns>,
    catalog: Arc<LiveCatalog>,
    settings: Arc<LiveSettings>,
    audit: Arc<Audit>,
    entropy: Arc<dyn Entropy>,
    clock: Arc<dyn Clock>,
}

impl WriteRuns {
    pub(crate) fn new(ports: &Ports, common: &Common, reads: Arc<ReadRuns>) -> Self {
        Self {
            runs: ports.runs.clone(),
            engine: ports.engine.clone(),
            reads,
            catalog: common.catalog.clone(),
            settings: common.settings.clone(),
            audit: common.audit.clone(),
            entropy: ports.entropy.clone(),
            clock: ports.clock.clone(),
        }
    }

    pub(crate) async fn launch(
        &self,
        actor: &Actor,
        request: LaunchRequest,
        touched_run: &OnceLock<TouchedRun>,
    ) -> Result<Answer, CallError> {
        let catalog = self.catalog.get().await?;
        let settings = self.settings.get().await?;
        let ids = NewRunIds { run: self.entropy.id(), request: self.entropy.id() };
        let now = self.clock.now();
        let context = LaunchContext { catalog: &catalog, settings: &settings, ids, now };
        let launch = Launch::prepare(actor, &request, context);
        let launched = self.runs.admit(&launch).await??;

        let created = matches!(launched, Launched::Started(_));
        let run = created.then_some(ids.run);
        touched_run.get_or_init(|| TouchedRun { work_request: launched.request(), run });
        if created {
            self.engine.notify(ids.run).await;
            if let Ok(run) = &launch.planned {
                self.audit.note_if_waiting(run).await;
            }
        }
        Ok(Answer::View { output: view::launched(launched, &request.subject, &launch), created })
    }

    pub(crate) async fn cancel(
        &self,
        user: &User,
        target: RunTarget,
        touched_run: &OnceLock<TouchedRun>,
    ) -> Result<Answer, CallError> {
        let run = self.find(user, target, touched_run).await?;
        self.catalog.get().await?.controls(user, &run.head)?;
        let run = self.apply(run.head.id, &Event::Cancel { by: Some(user.email.clone()) }).await?;
        Ok(Answer::view(view::cancelled(run.head.id).into()))
    }

    /// A person's answer to a human step. It is no tool, so that no agent can give one.
    pub async fn answer(
        &self,
        person: &Person,
        id: RunId,
        step: HumanStepId,
        choice: Choice,
        reason: &str,
    ) -> Result<(), Error<Refusal>> {
        let action = match choice {
            Choice::Approve => "run.approve",
            Choice::Reject => "run.reject",
            Choice::RequestChanges => "run.request_changes",
        };
        let touched_run = OnceLock::new();
        let outcome = async {
            let run = self.find(person.user(), RunTarget::Run(id), &touched_run).await?;
            self.catalog.get().await?.may_answer(person.user(), &run)?;
            // The store checks this again, so the step that is answered is the one that was judged.
            run.check_asks(step)?;
            self.apply(id, &Event::Answer(HumanAnswer::new(person, step, choice, reason)?)).await
        };
        self.record(person, action, outcome.await, &touched_run).await
    }

    /// Has a failed run go on from the step that failed.
    pub async fn retry(&self, person: &Person, id: RunId) -> Result<(), Error<Refusal>> {
        let touched_run = OnceLock::new();
        let outcome = async {
            let run = self.find(person.user(), RunTarget::Run(id), &touched_run).await?;
            let catalog = self.catalog.get().await?;
            catalog.controls(person.user(), &run.head)?;
            let settings = self.settings.get().await?;
            let retry = Launch::of_retry(run, &catalog, &settings, self.clock.now());
            let run = self.runs.readmit(&retry).await??;
            self.engine.notify(id).await;
            Ok(run)
        };
        self.record(person, "run.retry", outcome.await, &touched_run).await
    }

    async fn find(
        &self,
        user: &User,
        target: RunTarget,
        touched_run: &OnceLock<TouchedRun>,
    ) -> Result<Run, Error<Refusal>> {
        let run = self.reads.find(user, target).await?;
        let head = &run.head;
        touched_run.get_or_init(|| TouchedRun { work_request: head.request, run: Some(head.id) });
        target.covers(user, head)?;
        Ok(run)
    }

    async fn apply(&self, id: RunId, event: &Event) -> Result<Run, Error<Refusal>> {
        let run = self.runs.transition(id, event, self.clock.now()).await??;
        self.engine.notify(id).await;
        Ok(run)
    }

    /// Stores the row of what a person did to a run, or tried to.
    async fn record(
        &self,
        person: &Person,
        action: &str,
        outcome: Result<Run, Error<Refusal>>,
        touched_run: &OnceLock<TouchedRun>,
    ) -> Result<(), Error<Refusal>> {
        let mut entry = self.audit.entry(person, action);
        if let Some(touched) = touched_run.get() {
            entry.note_run(*touched);
        }
        match &outcome {
            Ok(_) => {}
            Err(Error::Refused(refusal)) => entry.fail(refusal.status()),
            Err(Error::Failed(_)) => entry.fail(CallError::Unavailable.status()),
        }
        self.audit.record(entry).await;
        self.audit.note_if_waiting(&outcome?).await;
        Ok(())
    }
}
