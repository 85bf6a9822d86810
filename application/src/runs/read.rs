//! Reading runs, as far as the reader's teams reach.

use std::{ops::ControlFlow, sync::Arc, time::Duration};

use postern_domain::{
    access::{Actor, Person, PublicUrl, User},
    calls::{CallError, Progress},
    catalog::Catalog,
    id::RunId,
    runs::{Paging, Query, Refusal, Run, RunFilter, RunPage, RunQuery, RunTarget, Watch, view},
    tools::ToolOutput,
};

use crate::{
    Error, IntoVerdict, Ports, Result,
    authenticate::Authenticate,
    catalog::LiveCatalog,
    common::Common,
    ports::{Artifacts, ClientChannel, Clock, RunStore},
};

/// More runs than ever wait at once.
const ALL_WAITING: usize = i32::MAX as usize;

pub struct ReadRuns {
    base: PublicUrl,
    runs: Arc<dyn RunStore>,
    catalog: Arc<LiveCatalog>,
    authenticate: Arc<Authenticate>,
    clock: Arc<dyn Clock>,
}

/// A run with its logs and its diff, which are for people only.
pub struct RunDetails {
    pub run: Run,
    pub artifacts: Artifacts,
}

impl ReadRuns {
    pub(crate) fn new(ports: &Ports, common: &Common) -> Self {
        Self {
            base: common.base.clone(),
            runs: ports.runs.clone(),
            catalog: common.catalog.clone(),
            authenticate: common.authenticate.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// The result of one of the eight read tools.
    pub(crate) async fn answer(
        &self,
        actor: &Actor,
        query: Query,
        progress: Option<&dyn ClientChannel>,
    ) -> Result<ToolOutput, CallError> {
        let user = actor.user();
        let catalog = self.catalog.get().await?;
        let output = match query {
            Query::ListTemplates {} => view::templates(&catalog, user).into(),
            Query::ListAgents { repo_id } => view::agents(&catalog, user, repo_id)?.into(),
            Query::ListRepositories(paging) => view::repositories(&catalog, user, paging).into(),
            Query::ListWorkRequests(query) => {
                let page = self.list(user, &query).await?;
                view::work_requests(page, user, query.paging).into()
            }
            Query::ListRuns(query) => {
                let page = self.list(user, &query).await?;
                view::runs(page, query.paging).into()
            }
            Query::GetRun { run_id } => {
                let run = self.find(user, RunTarget::Run(run_id)).await?;
                view::run(&run, &self.base).into()
            }
            Query::ListPendingHumanSteps { run_id: None } => {
                let filter = catalog.runs_of(user);
                let waiting = self.runs.waiting(&filter, view::MAX_HUMAN_STEPS).await?;
                view::human_steps(&waiting, &self.base).into()
            }
            Query::ListPendingHumanSteps { run_id: Some(id) } => {
                let run = self.find(user, RunTarget::Run(id)).await.into_verdict()?.ok();
                view::human_steps(run.as_slice(), &self.base).into()
            }
            Query::WaitForRun { target, timeout_seconds } => {
                let watch = Watch::begin(timeout_seconds, progress.is_some(), self.clock.now());
                self.wait(actor, target, watch, progress).await?
            }
        };
        Ok(output)
    }

    /// The catalog, from which the pages offer repositories and templates.
    pub async fn catalog(&self) -> Result<Arc<Catalog>> {
        self.catalog.get().await
    }

    pub async fn list(&self, user: &User, query: &RunQuery) -> Result<RunPage> {
        let catalog = self.catalog.get().await?;
        let filter = RunFilter {
            status: query.status,
            request: query.work_request_id,
            ticket: query.ticket.clone(),
            ..catalog.runs_of(user)
        };
        self.runs.list(&filter, query.paging).await
    }

    /// How many of the runs that the person may see match `asked`.
    pub async fn count(&self, person: &Person, asked: &RunFilter) -> Result<u64> {
        let filter = self.visible_part_of(person, asked).await?;
        Ok(self.runs.list(&filter, Paging { limit: 1, offset: 0 }).await?.total)
    }

    /// One page of those, each of them whole.
    pub async fn page(
        &self,
        person: &Person,
        asked: &RunFilter,
        paging: Paging,
    ) -> Result<Vec<Run>> {
        let filter = self.visible_part_of(person, asked).await?;
        let mut runs = Vec::new();
        for head in self.runs.list(&filter, paging).await?.runs {
            runs.extend(self.runs.run(RunTarget::Run(head.id)).await?);
        }
        Ok(runs)
    }

    /// Narrows `asked` to the repositories that the person may see.
    async fn visible_part_of(&self, person: &Person, asked: &RunFilter) -> Result<RunFilter> {
        let catalog = self.catalog.get().await?;
        Ok(catalog.runs_of(person.user()).narrowed_to(asked.clone()))
    }

    /// All the runs that wait for someone, match `asked`, and that this person may see.
    pub async fn waiting(&self, person: &Person, asked: &RunFilter) -> Result<Vec<Run>> {
        let catalog = self.catalog.get().await?;
        let mut runs = self.runs.waiting(asked, ALL_WAITING).await?;
        runs.retain(|run| catalog.can_see_run(person.user(), run));
        Ok(runs)
    }

    /// Those of them that wait for this person's answer.
    pub async fn waiting_for(&self, person: &Person, asked: &RunFilter) -> Result<Vec<Run>> {
        let catalog = self.catalog.get().await?;
        let mut runs = self.runs.waiting(asked, ALL_WAITING).await?;
        runs.retain(|run| catalog.waits_for(person.user(), run));
        Ok(runs)
    }

    pub async fn one(&self, person: &Person, id: RunId) -> Result<Run, Error<Refusal>> {
        self.find(person.user(), RunTarget::Run(id)).await
    }

    /// A step's log. It takes a [`Person`], since no tool returns one.
    pub async fn log(
        &self,
        person: &Person,
        id: RunId,
        step: usize,
    ) -> Result<String, Error<Refusal>> {
        self.one(person, id).await?.progress.steps.get(step).ok_or(Refusal::NotFound("step"))?;
        Ok(self.runs.log(id, step).await?)
    }

    pub async fn in_full(&self, person: &Person, id: RunId) -> Result<RunDetails, Error<Refusal>> {
        let run = self.find(person.user(), RunTarget::Run(id)).await?;
        let artifacts = self.runs.artifacts(id).await?;
        Ok(RunDetails { run, artifacts })
    }

    pub(super) async fn find(&self, user: &User, target: RunTarget) -> Result<Run, Error<Refusal>> {
        let catalog = self.catalog.get().await?;
        let run = self.runs.run(target).await?;
        Ok(catalog.visible(user, run)?)
    }

    /// Polls until the watch says to stop.
    async fn wait(
        &self,
        actor: &Actor,
        target: RunTarget,
        mut watch: Watch,
        progress: Option<&dyn ClientChannel>,
    ) -> Result<ToolOutput, CallError> {
        loop {
            // Thousands of waits may sleep at once. Boxed, a poll takes no room while they do.
            match Box::pin(self.poll(actor, target, &mut watch, progress)).await? {
                ControlFlow::Continue(pause) => self.clock.sleep(pause).await,
                ControlFlow::Break(output) => return Ok(output),
            }
        }
    }

    /// Looks at the run once, and gives the wait's result or the pause before the next look.
    async fn poll(
        &self,
        actor: &Actor,
        target: RunTarget,
        watch: &mut Watch,
        progress: Option<&dyn ClientChannel>,
    ) -> Result<ControlFlow<ToolOutput, Duration>, CallError> {
        // The grant is read again before each poll but the first.
        let is_first = watch.polls == 0;
        let actor = if is_first { actor.clone() } else { self.authenticate.current(actor).await? };
        let found = self.find(actor.user(), target).await.into_verdict()?;
        // A work request whose run is not there is waited for, but a run's id must exist.
        let run = match target {
            RunTarget::Run(_) => Some(found?),
            RunTarget::Request(_) => found.ok(),
        };
        let pause = watch.observe(run.as_ref(), self.clock.now());
        if let Some(progress) = progress {
            progress.report(Progress::step(watch.polls, Watch::message(run.as_ref()))).await;
        }
        Ok(match pause {
            Some(pause) => ControlFlow::Continue(pause),
            None => {
                ControlFlow::Break(view::waited(run.as_ref(), watch.changed, &self.base).into())
            }
        })
    }
}
