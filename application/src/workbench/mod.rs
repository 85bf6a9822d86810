//! The meta-tools of `/mcp`, through which an agent finds and calls every other tool.

mod batch;
mod discovery;
mod meanings;
mod progress;

use std::{collections::HashMap, sync::Arc};

use batch::{Batch, BatchRequest};
use discovery::Discovery;
pub use meanings::{Coverage, Meanings};
use postern_domain::{
    access::{Access, Caller},
    calls::{BatchReply, Call, CallError, Reply},
    connections::ConnectRefusal,
    results::KeptResult,
    stash::Shelf,
    tools::meta::{self, MetaCall},
};
use serde_json::{Value, json};

use crate::{
    IntoVerdict, Ports, Result,
    calls::{Directory, Gateway},
    capacity::Capacity,
    connections::Connect,
    ports::{ClientChannel, Entropy},
    stash::Stash,
};

pub struct Workbench {
    gateway: Arc<Gateway>,
    directory: Arc<Directory>,
    connect: Arc<Connect>,
    discovery: Discovery,
    stash: Arc<Stash>,
    capacity: Arc<Capacity>,
    entropy: Arc<dyn Entropy>,
}

impl Workbench {
    pub(crate) fn new(
        ports: &Ports,
        gateway: Arc<Gateway>,
        directory: Arc<Directory>,
        connect: Arc<Connect>,
        stash: Arc<Stash>,
        meanings: Option<Arc<Meanings>>,
    ) -> Self {
        let discovery = Discovery::new(directory.clone(), meanings);
        Self {
            gateway,
            directory,
            connect,
            discovery,
            stash,
            capacity: ports.capacity.clone(),
            entropy: ports.entropy.clone(),
        }
    }

    pub async fn call(
        &self,
        caller: &Caller,
        call: MetaCall,
        client: Option<Arc<dyn ClientChannel>>,
    ) -> Result<Reply> {
        let user = caller.user();
        let result = match call {
            MetaCall::ExecuteTools { executions } => {
                let request = BatchRequest { executions, ceiling: Access::Write, client };
                return Ok(self.execute(caller, request).await);
            }
            MetaCall::ExecuteReadTools { executions } => {
                let request = BatchRequest { executions, ceiling: Access::Read, client };
                return Ok(self.execute(caller, request).await);
            }
            MetaCall::Whoami {} => json!({"id": user.id, "email": user.email}),
            MetaCall::ListIntegrations {} => {
                let accounts = self.connect.accounts(user).await?;
                self.discovery.integrations(caller, &accounts).await?
            }
            MetaCall::SearchTools(search) => self.discovery.search(caller, &search).await?,
            MetaCall::GetToolSchema { tool } => {
                or_error(self.discovery.schema(caller, &tool).await)
            }
            MetaCall::Connect { integration } => self.connect_link(caller, &integration).await?,
            MetaCall::WaitForConnection { connection_id, timeout_sec } => {
                self.wait_for_connection(caller, &connection_id, timeout_sec).await?
            }
            MetaCall::CurlSession { integrations } => {
                or_error(self.curl_session(caller, integrations).await)
            }
        };
        Ok(Reply::of_meta_tool(&result))
    }

    /// What a model is told when its client connects. No upstream is asked.
    pub async fn instructions(&self, caller: &Caller) -> Result<String> {
        let viewer = self.directory.viewer(caller).await?;
        let open = viewer.served.integrations_of(viewer.principal);
        let names = Vec::from_iter(open.iter().map(|each| each.entry.name.as_str()));
        Ok(meta::instructions(&names, &viewer.settings))
    }

    /// Runs a batch, and keeps what does not fit. By then the calls have been made, so a failure to
    /// keep a result fails nothing.
    async fn execute(&self, caller: &Caller, request: BatchRequest) -> Reply {
        let batch =
            BatchReply::new(Batch::run(&self.gateway, &self.directory, caller, request).await);
        let mut kept = HashMap::new();
        for (position, result) in batch.too_large() {
            let _held = self.capacity.hold_reply(result.json.get().len());
            let id = self.entropy.id();
            match self.stash.put(caller, Shelf::Results, &KeptResult::key(id), &result).await {
                Ok(true) => {
                    kept.insert(position, id);
                }
                Ok(false) => {}
                Err(fault) => tracing::error!(%fault, "a large result could not be kept"),
            }
        }
        batch.finish(&kept)
    }

    async fn connect_link(&self, caller: &Caller, integration: &str) -> Result<Value> {
        if !caller.integrations().includes(integration) {
            return Ok(json!({"error": ConnectRefusal::NotFound.to_string()}));
        }
        match self.connect.begin(caller.user(), integration).await.into_verdict()? {
            Ok(link) => Ok(json!({"connectionId": link.id, "type": link.auth, "url": link.url})),
            Err(refusal) => Ok(json!({"error": refusal.to_string()})),
        }
    }

    async fn wait_for_connection(
        &self,
        caller: &Caller,
        id: &str,
        seconds: Option<u32>,
    ) -> Result<Value> {
        match self.connect.wait(caller, id, seconds).await.into_verdict()? {
            Ok(status) => Ok(json!({"status": status})),
            Err(_) => Ok(CallError::Withdrawn.to_json()),
        }
    }

    async fn curl_session(
        &self,
        caller: &Caller,
        integrations: Vec<String>,
    ) -> Result<Value, CallError> {
        let call = Call::of_proxy_pass(caller.clone(), integrations);
        let output = self.gateway.call(call, None).await?;
        Ok(output.into_tool_output()?.value())
    }
}

/// A meta-tool reports a failure inside a successful result.
fn or_error(outcome: Result<Value, CallError>) -> Value {
    outcome.unwrap_or_else(|error| error.to_json())
}
