//! One session with an MCP server.

mod content;
mod error;
mod stdio;

use std::{collections::HashMap, sync::Arc};

pub(crate) use error::SessionError;
use postern_domain::{
    JsonObject,
    catalog::{Target, Transport},
    limits::UPSTREAM_REPLY_BYTES,
    secret::Secret,
    tools::{Definition, UpstreamReply},
};
use reqwest::header::HeaderValue;
use rmcp::{
    ClientHandler, Peer, RoleClient, ServiceError,
    model::{
        CallToolRequestParams, CallToolResponse, ClientConfig, Implementation, ProtocolVersion,
    },
    service::{
        ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, NotificationContext,
        RunningService,
    },
    transport::{
        StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::sync::Notify;

use crate::{
    client,
    reasons::{INVALID_HEADER, UNREACHABLE},
};

const MAX_PAGES: usize = 200;

struct Gateway {
    tools_changed: Arc<Notify>,
}

impl ClientHandler for Gateway {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            Default::default(),
            Implementation::new("postern", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}

/// Dropping it ends the connection, and any child process.
pub(crate) struct Session {
    service: RunningService<RoleClient, Gateway>,
    child: Option<stdio::Child>,
}

impl Session {
    pub async fn open(target: &Target, tools_changed: Arc<Notify>) -> Result<Self, SessionError> {
        let gateway = Gateway { tools_changed };
        let either_era = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let (service, child) = match &target.transport {
            Transport::OpenApi(_) | Transport::Browser(_) => {
                return Err(SessionError::plain("it is no MCP server"));
            }
            Transport::Http(url) => {
                (gateway.serve_with_lifecycle(http(url, &target.headers)?, either_era).await?, None)
            }
            Transport::Stdio { command, env, cwd } => {
                let (child, transport) = stdio::spawn(command, env, cwd.as_deref())?;
                match gateway.serve_with_lifecycle(transport, either_era).await {
                    Ok(service) => (service, Some(child)),
                    Err(error) => return Err(child.explain(error.into()).await),
                }
            }
        };
        // A cached list would hide that the server has gone.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Self { service, child })
    }

    pub fn link(&self) -> Link {
        Link(self.service.peer().clone())
    }

    pub async fn ended(self) -> SessionError {
        let _ = self.service.waiting().await;
        let failure = SessionError::from(ServiceError::TransportClosed);
        match self.child {
            Some(child) => child.explain(failure).await,
            None => failure,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Link(Peer<RoleClient>);

impl Link {
    pub fn is_open(&self) -> bool {
        !self.0.is_transport_closed()
    }

    pub fn version(&self) -> String {
        let server = self.0.peer_info().and_then(|info| info.server_info.clone());
        server.map_or("unknown".into(), |server| server.version)
    }

    pub async fn definitions(&self) -> Result<Vec<Definition>, SessionError> {
        if self.0.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        let tools = self.0.list_all_tools_with_max_pages(MAX_PAGES).await?;
        Ok(tools.items.into_iter().map(content::definition).collect())
    }

    /// Dropping the call tells the server to cancel it.
    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        traceparent: Option<String>,
    ) -> Result<UpstreamReply, SessionError> {
        let mut request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        // MCP carries it in the message, so that it also reaches a server on stdio.
        if let Some(traceparent) = traceparent {
            request.meta.get_or_insert_default().insert("traceparent".into(), traceparent.into());
        }
        Ok(match self.0.call_tool_once(request).await {
            Ok(CallToolResponse::Complete(result)) => content::reply(result),
            Ok(_) => UpstreamReply::failed(
                "This tool asks for more input or runs as a task, and Postern relays neither.",
            ),
            Err(ServiceError::McpError(error)) => UpstreamReply::failed(error.message),
            Err(error) => return Err(error.into()),
        })
    }
}

fn http(
    url: &Secret,
    headers: &[(String, Secret)],
) -> Result<StreamableHttpClientTransport<reqwest::Client>, SessionError> {
    let header = |(name, value): &(String, Secret)| {
        let mut value = HeaderValue::from_str(value.expose()).ok()?;
        value.set_sensitive(true);
        Some((name.parse().ok()?, value))
    };
    let headers: Option<HashMap<_, _>> = headers.iter().map(header).collect();
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.expose())
        .custom_headers(headers.ok_or_else(|| SessionError::plain(INVALID_HEADER))?)
        .max_concurrent_requests(1024);
    (config.max_json_response_size, config.max_sse_event_size) =
        (UPSTREAM_REPLY_BYTES, UPSTREAM_REPLY_BYTES);

    let client =
        client::builder().build().map_err(|error| SessionError::new(UNREACHABLE, error))?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}
