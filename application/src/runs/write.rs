//! Launching, cancelling and answering, each through its guards and into the audit log.

use std::sync::Arc;

use postern_domain::{
    access::{Actor, Person, User},
    audit::AuditEntry,
    id::{HumanStepId, RunId},
    runs::{
        Event, Launch, LaunchContext, LaunchRequest, Launched, NewRunIds, Refusal, RunTarget, view,
    },
    settings::Settings,
    tools::{InvalidArguments, ToolOutput},
};

use crate::{
    Result, Verdict,
    audit::Audit,
    authenticate::Authenticate,
    catalog::LiveCatalog,
    fault::granted,
    ports::{Clock, Entropy, RateLimiter, RunEngine, RunStore},
    runs::ReadRuns,
    settings::LiveSettings,
};

type Parsed<T> = Result<T, InvalidArguments>;

pub struct WriteRuns {
    pub runs: Arc<dyn RunStore>,
    pub engine: Arc<dyn RunEngine>,
    pub read_runs: Arc<ReadRuns>,
    pub catalog: Arc<LiveCatalog>,
    pub settings: Arc<LiveSettings>,
    pub authenticate: Arc<Authenticate>,
    pub limiter: Arc<dyn RateLimiter>,
    pub audit: Arc<Audit>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}

impl WriteRuns {
    pub(super) async fn launch(
        &self,
        actor: &Actor,
        request: Parsed<LaunchRequest>,
        mut entry: AuditEntry,
    ) -> Verdict<ToolOutput, Refusal> {
        let verdict = async {
            let (actor, settings) = granted!(self.guard(actor).await?);
            let (request, catalog) = (granted!(request), self.catalog.get().await?);
            let ids = NewRunIds { run: self.entropy.id(), request: self.entropy.id() };
            let run = ids.run;
            let now = self.clock.now();
            let context = LaunchContext { catalog: &catalog, settings: &settings, ids, now };
            let launch = granted!(Launch::prepare(&actor, &request, context));
            let launched = granted!(self.runs.admit(&launch).await?);
            entry.work_request = Some(launched.request());
            if matches!(launched, Launched::Started(_)) {
                (entry.status, entry.target) = (201, Some(run.to_string()));
                self.engine.notify(run).await;
            }
            Ok(Ok(view::launched(launched, &request.subject, &launch)))
        };
        self.audited(verdict.await, entry).await
    }

    pub(super) async fn cancel(
        &self,
        actor: &Actor,
        target: Parsed<RunTarget>,
        mut entry: AuditEntry,
    ) -> Verdict<ToolOutput, Refusal> {
        match target {
            Ok(RunTarget::Run(id)) => entry.target = Some(id.to_string()),
            Ok(RunTarget::Request(id)) => entry.work_request = Some(id),
            Err(_) => {}
        }
        let verdict = async {
            let (actor, _) = granted!(self.guard(actor).await?);
            let run = granted!(
                self.change(actor.user(), granted!(target), Event::Cancel, &mut entry).await?
            );
            Ok(Ok(view::cancelled(run).into()))
        };
        self.audited(verdict.await, entry).await
    }

    pub async fn answer(
        &self,
        person: &Person,
        run: RunId,
        step: HumanStepId,
        approve: bool,
    ) -> Verdict<RunId, Refusal> {
        let action = if approve { "run.approve" } else { "run.reject" };
        let mut entry = self.audit.begin(Some(&Actor::Person(person.clone())), action);
        let verdict = self
            .change(
                person.user(),
                RunTarget::Run(run),
                Event::answer(person, step, approve),
                &mut entry,
            )
            .await;
        self.audited(verdict, entry).await
    }

    async fn change(
        &self,
        user: &User,
        target: RunTarget,
        event: Event,
        entry: &mut AuditEntry,
    ) -> Verdict<RunId, Refusal> {
        let head = granted!(self.read_runs.find(user, target).await?).head;
        (entry.work_request, entry.target) = (Some(head.request), Some(head.id.to_string()));
        granted!(target.covers(user, &head));
        granted!(self.catalog.get().await?.controls(user, &head));
        granted!(self.runs.transition(head.id, &event, self.clock.now()).await?);
        self.engine.notify(head.id).await;
        Ok(Ok(head.id))
    }

    /// The grant is read again, since a batch can outlast it.
    async fn guard(&self, actor: &Actor) -> Verdict<(Actor, Arc<Settings>), Refusal> {
        let (actor, settings) =
            (granted!(self.authenticate.still(actor).await?), self.settings.get().await?);
        granted!(self.limiter.admit(granted!(actor.may_write(&settings)).as_ref()).await);
        Ok(Ok((actor, settings)))
    }

    async fn audited<T>(
        &self,
        verdict: Verdict<T, Refusal>,
        mut entry: AuditEntry,
    ) -> Verdict<T, Refusal> {
        match &verdict {
            // These pass no burst limit, so a reader could fill the log with them.
            Ok(Err(Refusal::Withdrawn | Refusal::InsufficientScope)) => return verdict,
            Ok(Err(refusal)) => entry.refuse(refusal.code()),
            Err(_) => entry.refuse((500, "UNAVAILABLE")),
            Ok(Ok(_)) => {}
        }
        self.audit.record(entry).await;
        verdict
    }
}
