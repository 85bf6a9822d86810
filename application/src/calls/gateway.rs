//! The pipeline: resolve, check the arguments, decide, limit, deduplicate, approve, record,
//! dispatch, filter.

use std::{
    pin::{Pin, pin},
    sync::Arc,
};

use futures::future::{Either, select};
use postern_domain::{
    JsonObject,
    access::{Caller, Endpoint},
    audit::AuditEntry,
    calls::{
        Answer, Call, CallError, CallOutcome, LostAnswer, Operation, Output, Question,
        UpstreamOutcome, decide,
    },
    settings::Settings,
    tools::{ToolSpec, meta},
};

use super::{
    directory::Directory,
    idempotency::Idempotency,
    limits::CallLimits,
    permits::Permits,
    record::CallRecord,
    served::{Destination, ServedCatalog},
    without_words::WithoutWords,
};
use crate::{
    Ports, Result,
    approvals::Approvals,
    audit::Audit,
    authenticate::Authenticate,
    common::Common,
    connections::UpstreamCredentials,
    ports::{Background, CallContext, CallMetrics, ClientChannel, Clock},
    settings::LiveSettings,
};

/// Takes a call from any entrance to any source, through every guard.
pub struct Gateway {
    directory: Arc<Directory>,
    authenticate: Arc<Authenticate>,
    settings: Arc<LiveSettings>,
    credentials: Arc<UpstreamCredentials>,
    audit: Arc<Audit>,
    limits: CallLimits,
    idempotency: Idempotency,
    permits: Permits,
    background: Arc<dyn Background>,
    metrics: Arc<dyn CallMetrics>,
    clock: Arc<dyn Clock>,
}

/// What one call is judged by. Both are read once, so that every guard sees the same.
#[derive(Clone, Copy)]
struct Configuration<'a> {
    served: &'a ServedCatalog,
    settings: &'a Settings,
}

impl Gateway {
    pub(crate) fn new(
        ports: &Ports,
        common: &Common,
        directory: Arc<Directory>,
        credentials: Arc<UpstreamCredentials>,
        approvals: Arc<Approvals>,
    ) -> Self {
        Self {
            directory,
            authenticate: common.authenticate.clone(),
            settings: common.settings.clone(),
            credentials,
            audit: common.audit.clone(),
            limits: CallLimits::new(ports),
            idempotency: Idempotency::new(ports),
            permits: Permits::new(ports, approvals),
            background: ports.background.clone(),
            metrics: ports.metrics.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// The tools that an endpoint lists for this caller.
    pub async fn list(
        &self,
        endpoint: &Endpoint,
        caller: &Caller,
    ) -> Result<Vec<&'static ToolSpec>> {
        // A meta-tool is no operation: what it looks up or calls is decided when it does so.
        if *endpoint == Endpoint::Workbench {
            return Ok(meta::listed(caller.principal().access, &*self.settings.get().await?));
        }
        let viewer = self.directory.viewer(caller).await?;
        let mut tools = Vec::from_iter(endpoint.tools());
        tools.retain(|spec| {
            viewer.decide(&Operation::RunTool(spec)).decision.check_not_denied().is_ok()
        });
        Ok(tools)
    }

    /// Whether the caller could call this tool of the endpoint if the user granted more.
    pub async fn needs_step_up(
        &self,
        endpoint: &Endpoint,
        caller: &Caller,
        name: &str,
    ) -> Result<bool> {
        if *endpoint != Endpoint::Runs {
            return Ok(false);
        }
        let Some(spec) = endpoint.tool(name) else { return Ok(false) };
        let viewer = self.directory.viewer(caller).await?;
        Ok(viewer.decide(&Operation::RunTool(spec)).decision.needs_step_up())
    }

    /// Makes a call. An entrance that has only a tool's name first has [`Self::resolve`] look it up.
    pub fn call<'a>(
        self: &'a Arc<Self>,
        call: Call,
        client: Option<Arc<dyn ClientChannel>>,
    ) -> impl Future<Output = Result<Output, CallError>> + 'a {
        // Thousands of waits may be open at once, and an `async fn` would hold the call twice over.
        let call = Box::new(call);
        async move {
            let served = self.directory.served().await?;
            self.start(served, call, client).await
        }
    }

    /// The operation that a tool's full name stands for. The error is that of a call to it.
    pub async fn resolve(&self, caller: &Caller, name: &str) -> Result<Operation, CallError> {
        let served = self.directory.served().await?;
        let resolved = self.directory.resolve(&served, caller.principal(), name).await;
        if let Err(error) = &resolved {
            Box::pin(self.note_unresolved(caller, name, error)).await;
        }
        resolved
    }

    /// Records a call that has ended before it had an operation.
    pub(crate) async fn note_unresolved(&self, caller: &Caller, name: &str, error: &CallError) {
        // A call to an upstream that is known to be down ends here.
        if let CallError::Upstream { integration, .. } = error {
            self.metrics.count(integration, UpstreamOutcome::of_error(error), None);
        }
        let entry = AuditEntry::of_unresolved(caller, name, error, self.clock.now());
        self.audit.record_or_count(&caller.user().id.to_string(), entry).await;
    }

    /// Runs the call in its request's own task, unless it must go on when its client leaves.
    async fn start(
        self: &Arc<Self>,
        served: Arc<ServedCatalog>,
        mut call: Box<Call>,
        mut client: Option<Arc<dyn ClientChannel>>,
    ) -> Result<Output, CallError> {
        if call.operation.has_allowlist() {
            client = client.map(WithoutWords::around);
        }
        if !call.outlives_client() {
            return self.run(&served, &mut call, client.as_deref()).await;
        }
        let gateway = self.clone();
        let run = Box::pin(async move { gateway.run(&served, &mut call, client.as_deref()).await });
        let cut_off = CallError::OutcomeUnknown(LostAnswer::CutOff);
        self.background.finish(run).await.unwrap_or(Err(cut_off))
    }

    async fn run(
        &self,
        served: &ServedCatalog,
        call: &mut Call,
        client: Option<&dyn ClientChannel>,
    ) -> Result<Output, CallError> {
        // A batch or a slow upload can outlast the grant that it began under.
        if call.operation.is_write() {
            call.actor = Box::pin(self.authenticate.current(&call.actor)).await?;
        }
        let settings = self.settings.get().await?;
        let configuration = Configuration { served, settings: &settings };

        let mut record = CallRecord::open(call, &self.audit, &settings);
        let answer = self.guard(call, configuration, &mut record, client).await;
        if let Err(CallError::Overloaded(overload)) = answer {
            self.metrics.count_overload(overload);
        }
        record.close(&answer).await;
        answer?.filter(call)
    }

    /// The guards, in their order. A new one goes here, and asks the domain for its verdict.
    async fn guard(
        &self,
        call: &Call,
        configuration: Configuration<'_>,
        record: &mut CallRecord<'_>,
        client: Option<&dyn ClientChannel>,
    ) -> Result<Answer, CallError> {
        let Configuration { served, settings } = configuration;
        let arguments = call.check_arguments();
        let checked = arguments.as_ref().ok();
        let question = Question {
            principal: call.principal(),
            operation: &call.operation,
            arguments: checked,
            settings,
            now: self.clock.now(),
        };
        let ruling = decide(served.catalog(), question);
        record.notes = call.notes(&ruling, checked);

        ruling.decision.check_may_attempt()?;
        self.limits.count_write(call, settings).await?;
        // These two refusals come after the write limit, so that they count against it.
        let arguments = arguments?;
        ruling.decision.check_not_denied()?;

        // A replay needs no place, approval or quota, so a retry is answered whatever became of them.
        let send = Box::pin(async {
            let _place = self.limits.enter(call, settings)?;
            let destination = served.destination(&call.operation)?;
            let _room = self.limits.take_room(destination.target)?;
            let _turn = self.limits.wait_for_turn(destination.target).await?;
            let permit =
                self.permits.obtain(call, &arguments, &ruling, settings, &mut record.notes).await?;
            let answer = match record.prepare_to_send().await {
                Ok(()) => {
                    let dispatch = self.dispatch(destination, call, arguments, record, client);
                    unless_cancelled(pin!(dispatch), client.filter(|_| call.can_be_cancelled()))
                        .await
                }
                Err(fault) => Err(fault.into()),
            };
            let outcome =
                answer.as_ref().map_or_else(CallError::outcome, |_| CallOutcome::Answered);
            self.permits.settle(permit, outcome).await;
            answer
        });
        self.idempotency.once(call, send).await
    }

    /// Hands the call to its source, with the user's own account if the integration takes one.
    async fn dispatch(
        &self,
        destination: Destination<'_>,
        call: &Call,
        arguments: JsonObject,
        record: &CallRecord<'_>,
        client: Option<&dyn ClientChannel>,
    ) -> Result<Answer, CallError> {
        let perform = |arguments, credential| {
            let touched_run = record.touched_run();
            let context = CallContext { actor: &call.actor, credential, client, touched_run };
            destination.source.perform(&call.operation, arguments, context)
        };
        let Some(target) = destination.target else { return perform(arguments, None).await };

        let began = self.clock.now();
        let answer = if target.personal.is_some() {
            let attempt = |credential| perform(arguments.clone(), credential);
            Box::pin(self.credentials.with(call.actor.user().id, target, attempt)).await
        } else {
            perform(arguments, None).await
        };
        let took = (self.clock.now() - began).to_std().ok();
        self.metrics.count(&target.name, UpstreamOutcome::of(&answer), took);
        answer
    }
}

/// Only the source's work is cut off, so that the call still settles its permits and its audit row.
async fn unless_cancelled(
    dispatch: Pin<&mut impl Future<Output = Result<Answer, CallError>>>,
    client: Option<&dyn ClientChannel>,
) -> Result<Answer, CallError> {
    let Some(client) = client else { return dispatch.await };
    match select(client.cancelled(), dispatch).await {
        Either::Left(_) => Err(CallError::Cancelled),
        Either::Right((answer, _)) => answer,
    }
}
