//! Reading runs, as far as the reader's teams reach.

use std::sync::Arc;

use async_trait::async_trait;
use postern_domain::{
    access::{Actor, Person, PublicUrl, User},
    id::RunId,
    runs::{Query, Refusal, Run, RunFilter, RunPage, RunQuery, RunTarget, Watch, view},
    tools::ToolOutput,
};

use crate::{
    Result, Verdict,
    authenticate::Authenticate,
    catalog::LiveCatalog,
    fault::granted,
    ports::{Artifacts, Clock, RunStore},
};

/// Whoever asked to hear of each poll.
#[async_trait]
pub trait Listener: Send + Sync {
    async fn progress(&self, polls: u32, message: String);
}

pub struct ReadRuns {
    pub base: PublicUrl,
    pub runs: Arc<dyn RunStore>,
    pub catalog: Arc<LiveCatalog>,
    pub authenticate: Arc<Authenticate>,
    pub clock: Arc<dyn Clock>,
}

impl ReadRuns {
    pub(super) async fn answer(
        &self,
        actor: &Actor,
        query: Query,
        listener: Option<&dyn Listener>,
    ) -> Verdict<ToolOutput, Refusal> {
        let (user, catalog) = (actor.user(), self.catalog.get().await?);
        Ok(Ok(match query {
            Query::ListTemplates {} => view::templates(&catalog, user).into(),
            Query::ListAgents { repo_id } => granted!(view::agents(&catalog, user, repo_id)).into(),
            Query::ListRepositories(paging) => view::repositories(&catalog, user, paging).into(),
            Query::ListWorkRequests(query) => {
                view::work_requests(self.list(user, &query).await?, user, query.paging).into()
            }
            Query::ListRuns(query) => {
                view::runs(self.list(user, &query).await?, query.paging).into()
            }
            Query::GetRun { run_id } => {
                view::run(&granted!(self.find(user, RunTarget::Run(run_id)).await?), &self.base)
                    .into()
            }
            Query::ListPendingHumanSteps { run_id: None } => {
                view::human_steps(&self.waiting(user).await?, &self.base).into()
            }
            Query::ListPendingHumanSteps { run_id: Some(id) } => view::human_steps(
                self.find(user, RunTarget::Run(id)).await?.ok().as_slice(),
                &self.base,
            )
            .into(),
            Query::WaitForRun { target, timeout_seconds } => {
                let watch = Watch::begin(timeout_seconds, listener.is_some(), self.clock.now());
                granted!(self.wait(actor.clone(), target, watch, listener).await?).into()
            }
        }))
    }

    pub async fn list(&self, user: &User, query: &RunQuery) -> Result<RunPage> {
        let (status, request, ticket) = (query.status, query.work_request_id, query.ticket.clone());
        let filter =
            RunFilter { status, request, ticket, ..self.catalog.get().await?.runs_of(user) };
        self.runs.list(&filter, query.paging).await
    }

    pub async fn waiting(&self, user: &User) -> Result<Vec<Run>> {
        self.runs.waiting(&self.catalog.get().await?.runs_of(user), view::MAX_HUMAN_STEPS).await
    }

    /// Logs and the diff are for people only.
    pub async fn in_full(&self, person: &Person, id: RunId) -> Verdict<(Run, Artifacts), Refusal> {
        let run = granted!(self.find(person.user(), RunTarget::Run(id)).await?);
        Ok(Ok((run, self.runs.artifacts(id).await?)))
    }

    pub(super) async fn find(&self, user: &User, target: RunTarget) -> Verdict<Run, Refusal> {
        Ok(self.catalog.get().await?.visible(user, self.runs.run(target).await?))
    }

    async fn wait(
        &self,
        mut actor: Actor,
        target: RunTarget,
        mut watch: Watch,
        listener: Option<&dyn Listener>,
    ) -> Verdict<view::Waited, Refusal> {
        loop {
            let found = self.find(actor.user(), target).await?;
            let run = if matches!(target, RunTarget::Run(_)) {
                Some(granted!(found))
            } else {
                found.ok()
            };
            let pause = watch.observe(run.as_ref(), self.clock.now());
            if let Some(listener) = listener {
                listener.progress(watch.polls, Watch::message(run.as_ref())).await;
            }
            let Some(pause) = pause else {
                return Ok(Ok(view::waited(run.as_ref(), watch.changed, &self.base)));
            };
            drop(run);
            self.clock.sleep(pause).await;
            actor = granted!(self.authenticate.still(&actor).await?);
        }
    }
}
