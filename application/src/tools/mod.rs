//! The meta-tools of `/mcp`.

mod directory;
mod execute;
mod health;
mod idempotency;
mod limits;
mod pins;
mod proxy;
mod targets;

use std::sync::Arc;

pub use directory::Directory;
pub use execute::Execute;
use futures::{StreamExt, stream};
pub use health::Health;
pub use idempotency::Idempotency;
pub use limits::CallLimits;
pub use pins::Pins;
use postern_domain::{
    access::Caller,
    tools::{
        Failure, Reply,
        meta::{EXECUTIONS_AT_ONCE, MetaCall},
    },
};
pub use proxy::Proxy;
use serde_json::json;
pub use targets::{ResolvedCatalog, Targets};

use crate::{Fault, Result, connections::Connect};

pub struct Workbench {
    pub directory: Arc<Directory>,
    pub execute: Arc<Execute>,
    pub connect: Arc<Connect>,
    pub proxy: Arc<Proxy>,
}

impl Workbench {
    pub async fn call(&self, caller: &Caller, call: MetaCall) -> Result<Reply> {
        let value = match call {
            MetaCall::Whoami {} => json!({"id": caller.user().id, "email": caller.user().email}),
            MetaCall::ListIntegrations {} => {
                self.directory
                    .integrations(caller, &self.connect.accounts(caller.user()).await?)
                    .await?
            }
            MetaCall::Connect { integration } => {
                match self.connect.begin(caller.user(), &integration).await? {
                    Ok((id, kind)) => {
                        json!({"connectionId": id, "type": kind, "url": self.connect.base.at(&format!("/connect/{id}"))})
                    }
                    Err(refusal) => json!({"error": refusal.to_string()}),
                }
            }
            MetaCall::WaitForConnection { connection_id, timeout_sec } => {
                let progress = self.connect.wait(caller, &connection_id, timeout_sec).await?;
                progress.map_or_else(
                    |_| Failure::withdrawn().to_json(),
                    |status| json!({"status": status}),
                )
            }
            MetaCall::CurlSession { integrations } => self
                .proxy
                .session(caller, integrations)
                .await?
                .unwrap_or_else(|failure| failure.to_json()),
            MetaCall::SearchTools(search) => self.directory.search(caller, &search).await?,
            MetaCall::GetToolSchema { tool } => self.directory.schema(caller, &tool).await,
            MetaCall::ExecuteTools { executions } => {
                // Unordered, so that one slow call holds up only its own place among the eight.
                let running = stream::iter(executions.into_iter().enumerate()).map(
                    |(place, execution)| async move {
                        (place, self.execute.one(caller, execution).await)
                    },
                );
                let mut outcomes: Vec<_> =
                    running.buffer_unordered(EXECUTIONS_AT_ONCE).collect().await;
                outcomes.sort_by_key(|(place, _)| *place);
                return Ok(Reply::of_executions(outcomes.into_iter().map(|(_, o)| o).collect()));
            }
        };
        Ok(Reply::capped(&value))
    }
}

pub(crate) fn not_run(fault: Fault) -> Failure {
    tracing::error!(%fault, "an execution could not be checked");
    Failure::Refused(
        (500, "UNAVAILABLE"),
        "Postern could not check this call, so it was not made. Try again.".into(),
    )
}
