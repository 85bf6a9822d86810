//! What an endpoint lists, and where its calls go.

use std::{borrow::Cow, sync::Arc};

use actix_web::web::Data;
use async_trait::async_trait;
use postern_application::{
    Fault, Result, UseCases,
    runs::{Listener, RunTools},
    tools::Workbench,
};
use postern_domain::{
    JsonObject,
    access::{Access, Actor, Caller, Endpoint},
    runs::{RUN_INSTRUCTIONS, RunApi, run_tool, run_tools},
    tools::{
        Reply, ToolSpec,
        meta::{self, MetaCall},
    },
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        CustomRequest, CustomResult, ErrorCode, Implementation, ListPromptsResult,
        ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ProtocolVersion, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};

use super::transport::Framing;
use crate::{error::ApiError, observe::Metrics};

type Context = RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;

/// What a token may list follows its scope, so a list is private and kept only briefly.
pub(super) const LIST_TTL_MS: u64 = 30_000;
pub(super) const SPOKEN: &[ProtocolVersion] = &[
    ProtocolVersion::V_2025_03_26,
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_11_25,
    ProtocolVersion::V_2026_07_28,
];

#[derive(Clone)]
pub(super) struct Server {
    pub endpoint: Endpoint,
    workbench: Arc<Workbench>,
    run_tools: Arc<RunTools>,
    metrics: Data<Metrics>,
}

impl Server {
    pub fn new(endpoint: Endpoint, cases: &UseCases, metrics: Data<Metrics>) -> Self {
        Self {
            endpoint,
            metrics,
            workbench: cases.workbench.clone(),
            run_tools: cases.run_tools.clone(),
        }
    }

    fn specs(&self) -> &'static [ToolSpec] {
        if self.endpoint == Endpoint::Workbench { &meta::TOOLS } else { run_tools(RunApi::Mcp) }
    }

    pub fn spec(&self, name: &str) -> Option<&'static ToolSpec> {
        self.specs().iter().find(|spec| spec.name == name)
    }

    pub fn listed(&self, caller: &Caller) -> impl Iterator<Item = &'static ToolSpec> {
        self.specs().iter().filter(|spec| caller.may(spec.needs()))
    }

    /// Whether a call may be dropped when its client leaves. A launch goes on to its audit row.
    pub fn may_drop(&self, spec: &ToolSpec) -> bool {
        self.endpoint == Endpoint::Workbench || spec.needs() == Access::Read
    }

    pub async fn call(
        &self,
        caller: &Caller,
        name: &str,
        arguments: JsonObject,
        listener: Option<&dyn Listener>,
    ) -> Answer<Reply> {
        let reply = self.answer(caller, name, arguments, listener).await;
        let tool = self.spec(name).map_or("unknown", |spec| spec.name);
        self.metrics.count_call(
            self.endpoint,
            tool,
            reply.as_ref().is_ok_and(|reply| !reply.is_error),
        );
        reply
    }

    async fn answer(
        &self,
        caller: &Caller,
        name: &str,
        arguments: JsonObject,
        listener: Option<&dyn Listener>,
    ) -> Answer<Reply> {
        if self.endpoint == Endpoint::Workbench {
            let call = MetaCall::parse(name, arguments)
                .map_err(|invalid| ErrorData::invalid_params(invalid.to_string(), None))?;
            // Boxed, so that an open wait does not hold room for it.
            return Box::pin(self.workbench.call(caller, call)).await.map_err(internal);
        }
        let spec = run_tool(RunApi::Mcp, name)
            .ok_or_else(|| ErrorData::invalid_params("No such tool here.", None))?;
        let actor = Actor::Agent(caller.clone());
        Ok(match self.run_tools.call(&actor, spec, arguments, listener).await {
            Ok(Ok(output)) => Reply::of_view(output),
            Ok(Err(refusal)) => Reply::error(refusal.sentence()),
            Err(fault) => Reply::error(format!("UNAVAILABLE: {}", ApiError::from(fault))),
        })
    }
}

struct Notifier<'a>(&'a Context, rmcp::model::ProgressToken);

#[async_trait]
impl Listener for Notifier<'_> {
    async fn progress(&self, polls: u32, message: String) {
        let progress = rmcp::model::ProgressNotificationParam::new(self.1.clone(), polls.into())
            .with_message(message);
        // It fails only when the client has left, which also cancels the call.
        let _ = self.0.peer.notify_progress(progress).await;
    }
}

macro_rules! cacheable {
    ($list:expr) => {{
        let mut list = $list;
        (list.ttl_ms, list.cache_scope) = (Some(LIST_TTL_MS), Some(CacheScope::Private));
        Ok(list)
    }};
}

impl ServerHandler for Server {
    /// Clients list prompts and resources whether or not they are offered, and get empty lists.
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        let (capabilities, instructions) = match self.endpoint {
            Endpoint::Workbench => {
                (tools.enable_prompts().enable_resources().build(), meta::INSTRUCTIONS)
            }
            Endpoint::Runs => (tools.build(), RUN_INSTRUCTIONS),
        };
        let server = Implementation::new("postern", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(capabilities).with_server_info(server).with_instructions(instructions)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(SPOKEN)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<ListToolsResult> {
        let specs = self.listed(attached(&context)?);
        let tools =
            specs.map(|spec| serde_json::from_value(spec.describe())).collect::<Result<_, _>>();
        cacheable!(ListToolsResult::with_all_items(
            tools.map_err(|e| internal(Fault::new("listing tools", e)))?
        ))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListPromptsResult> {
        cacheable!(ListPromptsResult::default())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListResourcesResult> {
        cacheable!(ListResourcesResult::default())
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        cacheable!(ListResourceTemplatesResult::default())
    }

    /// rmcp also sends a known method here when its parameters do not parse.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Answer<CustomResult> {
        let modern = context.meta.get("io.modelcontextprotocol/protocolVersion").is_some();
        Err(match request.method.as_str() {
            "initialize" if !modern => ErrorData::invalid_params(
                "Send protocolVersion, capabilities and clientInfo.",
                None,
            ),
            _ => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None),
        })
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Answer<CallToolResponse> {
        let framing: &Framing = attached(&context)?;
        let notifier = context
            .meta
            .get_progress_token()
            .filter(|_| *framing != Framing::Never)
            .map(|token| Notifier(&context, token));
        let listener = notifier.as_ref().map(|notifier| notifier as &dyn Listener);
        let call = self.call(
            attached(&context)?,
            &request.name,
            request.arguments.unwrap_or_default(),
            listener,
        );
        let call =
            tracing::Instrument::instrument(call, attached::<tracing::Span>(&context)?.clone());
        let reply = match self.spec(&request.name).is_none_or(|spec| self.may_drop(spec)) {
            true => context.ct.run_until_cancelled(call).await,
            false => Some(call.await),
        };
        Ok(result(reply.ok_or_else(|| ErrorData::internal_error("The client left.", None))??)
            .into())
    }
}

/// What the pipeline learnt about the request.
fn attached<T: Send + Sync + 'static>(context: &Context) -> Answer<&T> {
    let found =
        context.extensions.get::<http::request::Parts>().and_then(|parts| parts.extensions.get());
    found.ok_or_else(|| internal(Fault("a call arrived without passing the pipeline".into())))
}

fn result(reply: Reply) -> CallToolResult {
    let structured = reply.structured().and_then(|json| serde_json::from_str(json).ok());
    let images =
        reply.images.into_iter().map(|image| ContentBlock::image(image.base64, image.mime_type));
    let mut result = CallToolResult::success(
        reply.text.map(ContentBlock::text).into_iter().chain(images).collect(),
    );
    (result.structured_content, result.is_error) = (structured, Some(reply.is_error));
    result
}

fn internal(fault: Fault) -> ErrorData {
    ErrorData::internal_error(ApiError::from(fault).message, None)
}
