//! The data in which the gateway's two MCP endpoints differ.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::PublicUrl;
use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Endpoint {
    Workbench,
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

    /// The RFC 8707 resource, which is also the audience of its tokens.
    pub fn resource(self, base: &PublicUrl) -> String {
        base.at(self.path())
    }

    pub fn metadata_url(self, base: &PublicUrl) -> String {
        let suffix = if self == Self::Workbench { "" } else { self.path() };
        base.at(&format!("/.well-known/oauth-protected-resource{suffix}"))
    }

    pub fn advertised_scopes(self, settings: &Settings) -> &'static [&'static str] {
        match self {
            Self::Workbench => &["mcp"],
            Self::Runs if settings.writes_enabled => &["mcp:read", "mcp:write"],
            Self::Runs => &["mcp:read"],
        }
    }

    /// Whether API keys and portal sessions work here, beside access tokens.
    pub fn takes_any_credential(self) -> bool {
        self == Self::Workbench
    }

    pub fn requires_resource(self) -> bool {
        self == Self::Runs
    }

    pub fn access_token_life(self) -> TimeDelta {
        match self {
            Self::Workbench => TimeDelta::hours(1),
            Self::Runs => TimeDelta::minutes(10),
        }
    }

    /// `None` when no refresh token is issued.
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

    pub fn streams(self) -> bool {
        self == Self::Runs
    }
}
