//! One execution of an integration's tool, through its guards.

use std::sync::Arc;

use postern_domain::{
    JsonObject,
    access::{Access, Actor, Caller},
    catalog::Transport,
    id::UserId,
    secret::Digest,
    tools::{
        Effect, Failure, Outcome, ToolOutput, ToolSpec, UpstreamReply, browser::BrowserCall,
        meta::Execution,
    },
};
use serde_json::json;

use super::{
    CallLimits, Idempotency,
    directory::{Found, built_in},
    not_run,
};
use crate::{
    audit::Audit,
    authenticate::Authenticate,
    connections::UpstreamCredentials,
    ports::{Background, Browsers, Upstreams},
    runs::RunTools,
    tools::Directory,
};

pub struct Execute {
    pub directory: Arc<Directory>,
    pub upstreams: Arc<dyn Upstreams>,
    pub browsers: Arc<dyn Browsers>,
    pub upstream_credentials: Arc<UpstreamCredentials>,
    pub idempotency: Arc<Idempotency>,
    pub limits: Arc<CallLimits>,
    pub run_tools: Arc<RunTools>,
    pub authenticate: Arc<Authenticate>,
    pub audit: Arc<Audit>,
    pub background: Arc<dyn Background>,
}

impl Execute {
    /// It never fails the whole batch, whose other calls may already have had their effect.
    pub(super) async fn one(self: &Arc<Self>, caller: &Caller, execution: Execution) -> Outcome {
        let keyed = execution.idempotency_key.is_some();
        if let Some(spec) = built_in(&execution.tool) {
            let call = self.clone().run_tool(caller.clone(), spec, execution);
            return self.finish_if(keyed || spec.needs() == Access::Write, call).await;
        }
        let found = self.directory.find(caller, &execution.tool).await?;

        self.finish_if(
            keyed || found.needs == Access::Write,
            self.clone().upstream_tool(caller.clone(), found, execution),
        )
        .await
    }

    /// A plain read ends when its client leaves. Anything else goes on to its audit row and its kept result.
    async fn finish_if(
        &self,
        lasting: bool,
        call: impl Future<Output = Outcome> + Send + 'static,
    ) -> Outcome {
        if lasting {
            self.background
                .finish(call)
                .await
                .map_err(|_| Failure::outcome_unknown("The call was cut off"))?
        } else {
            call.await
        }
    }

    async fn run_tool(
        self: Arc<Self>,
        caller: Caller,
        spec: &'static ToolSpec,
        execution: Execution,
    ) -> Outcome {
        let (user, actor) = (caller.user().id, Actor::Agent(caller));
        let call = async |arguments| {
            Ok(self.run_tools.call(&actor, spec, arguments, None).await.map_err(not_run)??)
        };
        let Some(key) = &execution.idempotency_key else { return call(execution.args).await };
        let mut arguments = execution.args.clone();
        if spec.effect == Effect::Starts {
            arguments.entry("idempotencyKey").or_insert(Digest::of(key).0.into());
        }
        let work = async {
            call(arguments).await.map(|output: ToolOutput| UpstreamReply::of(output.value()))
        };
        ToolOutput::from_upstream(self.idempotency.run(user, &execution, work).await?, None)
    }

    async fn upstream_tool(
        self: Arc<Self>,
        caller: Caller,
        found: Found,
        execution: Execution,
    ) -> Outcome {
        let user = caller.user().id;
        let call =
            self.idempotency.run(user, &execution, self.send(user, &found, execution.args.clone()));
        if found.needs == Access::Read {
            return ToolOutput::from_upstream(call.await?, found.allowlist.as_deref());
        }
        // A batch can outlast the grant that began it.
        let caller = self
            .authenticate
            .again(&caller)
            .await
            .map_err(not_run)?
            .map_err(|_| Failure::withdrawn())?;
        let allowed = caller.may(Access::Write).then_some(()).ok_or(Failure::InsufficientScope);
        let mut entry = self.audit.begin(Some(&Actor::Agent(caller)), &execution.tool);
        entry.input_digest = Some(Digest::of_json(json!(execution.args)));
        let reply = async {
            allowed?;
            self.limits.count_write(user).await?;
            call.await
        }
        .await;
        match &reply {
            Ok(reply) if reply.is_error => entry.refuse((502, "UPSTREAM_FAILED")),
            Ok(_) => {}
            Err(failure) => entry.refuse(failure.code()),
        }
        self.audit.record(entry).await;
        ToolOutput::from_upstream(reply?, found.allowlist.as_deref())
    }

    async fn send(
        &self,
        user: UserId,
        Found { target, tool, .. }: &Found,
        arguments: JsonObject,
    ) -> Result<UpstreamReply, Failure> {
        let (arguments, _slot) = (tool.schema.check(arguments)?, self.limits.enter(user).await?);
        if let Transport::Browser(limits) = &target.transport {
            let call = BrowserCall::parse(&tool.name, arguments)?;
            return self
                .browsers
                .call(user, call, limits, target.timeout)
                .await
                .map_err(|error| error.at(target));
        }
        self.upstream_credentials
            .with(user, target, |acting| {
                self.upstreams.call(
                    target.name.as_str(),
                    &tool.upstream_name,
                    arguments.clone(),
                    acting,
                )
            })
            .await
    }
}
