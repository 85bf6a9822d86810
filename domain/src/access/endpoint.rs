//! The data in which the gateway's two MCP endpoints differ.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::PublicUrl;
use crate::{
    runs::{RunApi, run_tools},
    settings::Settings,
    tools::{ToolSpec, meta},
};

/// One of the two MCP endpoints. An access token works on only one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Endpoint {
    /// Serves the integrations' tools, through the meta-tools.
    Workbench,
    /// Serves the tools that launch and follow runs.
    Runs,
}

impl Endpoint {
    pub const ALL: [Self; 2] = [Self::Workbench, Self::Runs];

    pub fn path(self) -> &'static str {
        match self {
            Self::Workbench => "/mcp",
            Self::Runs => "/api/v1/mcp",
        }
    }

    /// The endpoint's URL, which is its RFC 8707 resource and the audience of its tokens.
    pub fn resource(self, base: &PublicUrl) -> String {
        base.at(self.path())
    }

    /// The URL of the document that tells a client how to get a token for this endpoint.
    pub fn metadata_url(self, base: &PublicUrl) -> String {
        let suffix = match self {
            Self::Workbench => "",
            Self::Runs => self.path(),
        };
        base.at(&format!("/.well-known/oauth-protected-resource{suffix}"))
    }

    /// The scopes that the discovery documents list for this endpoint.
    pub fn advertised_scopes(self, settings: &Settings) -> &'static [&'static str] {
        match self {
            Self::Workbench => &["mcp"],
            Self::Runs if settings.writes_enabled => &["mcp:read", "mcp:write"],
            Self::Runs => &["mcp:read"],
        }
    }

    /// Every tool that the endpoint has. A caller is shown those that they may call.
    pub fn tools(self) -> &'static [ToolSpec] {
        match self {
            Self::Workbench => &meta::TOOLS,
            Self::Runs => run_tools(RunApi::Mcp),
        }
    }

    pub fn tool(self, name: &str) -> Option<&'static ToolSpec> {
        self.tools().iter().find(|spec| spec.name == name)
    }

    /// Whether API keys and portal sessions work here, beside access tokens.
    pub fn takes_any_credential(self) -> bool {
        self == Self::Workbench
    }

    /// Whether a client must name this endpoint as `resource` when it redeems a code.
    pub fn requires_resource(self) -> bool {
        self == Self::Runs
    }

    pub fn access_token_life(self) -> TimeDelta {
        match self {
            Self::Workbench => TimeDelta::hours(1),
            Self::Runs => TimeDelta::minutes(10),
        }
    }

    /// How long a refresh token lasts, or `None` when none is issued.
    pub fn refresh_token_life(self, offline_access: bool) -> Option<TimeDelta> {
        match self {
            Self::Workbench => Some(TimeDelta::days(30)),
            Self::Runs => offline_access.then(|| TimeDelta::days(14)),
        }
    }

    /// Whether a message with this method and no `id` is executed and answered.
    pub fn answers_without_id(self, method: &str) -> bool {
        self == Self::Workbench && method != "initialized" && !method.starts_with("notifications/")
    }

    /// Whether a 2025-era client that accepts an event stream is always answered with one.
    pub fn streams(self) -> bool {
        self == Self::Runs
    }
}
