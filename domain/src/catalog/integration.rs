//! Integrations: where a set of tools comes from, and who may use which.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{ApiKeySetup, Auth, Interpolated, Name, OAuthSetup};
use crate::{
    address::Allowance,
    tools::{FieldPath, browser},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Integration {
    pub name: Name,
    pub preset: Option<String>,
    pub command: Option<Vec<Interpolated>>,
    #[serde(default)]
    pub env: BTreeMap<String, Interpolated>,
    pub cwd: Option<PathBuf>,
    pub url: Option<Interpolated>,
    pub openapi: Option<String>,
    pub base_url: Option<Interpolated>,
    #[serde(default)]
    pub headers: BTreeMap<String, Interpolated>,
    pub auth: Option<Auth>,
    pub client_id: Option<Interpolated>,
    pub client_secret: Option<Interpolated>,
    #[serde(default)]
    pub oauth: OAuthSetup,
    pub api_key: Option<ApiKeySetup>,
    pub teams: Option<Vec<Name>>,
    pub timeout_seconds: Option<u32>,
    #[serde(default)]
    pub proxy: bool,
    pub pin: Option<bool>,
    #[serde(default)]
    pub allow_private: Vec<Allowance>,
    pub max_browsers: Option<u32>,
    pub idle_seconds: Option<u32>,
    #[serde(default)]
    pub tools: BTreeMap<String, ToolRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolRule {
    pub access: Option<ToolAccess>,
    pub output: Option<Vec<FieldPath>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolAccess {
    Read,
    Write,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    Stdio(&'a [Interpolated]),
    Http(&'a Interpolated),
    OpenApi(&'a str),
    Browser,
}

impl Integration {
    /// `None` unless exactly one source is declared.
    pub fn source(&self) -> Option<Source<'_>> {
        match (&self.command, &self.url, &self.openapi, self.name.as_str() == browser::INTEGRATION)
        {
            (Some(command), None, None, false) => Some(Source::Stdio(command)),
            (None, Some(url), None, false) => Some(Source::Http(url)),
            (None, None, Some(description), false) => Some(Source::OpenApi(description)),
            (None, None, None, true) => Some(Source::Browser),
            _ => None,
        }
    }

    /// Whether each user needs an account of their own at it.
    pub fn is_personal(&self) -> bool {
        self.auth.is_some_and(|auth| auth != Auth::None)
    }

    /// An MCP server lists its tools only to someone who has signed in there.
    pub fn lists_for_each_user(&self) -> bool {
        self.is_personal() && self.url.is_some()
    }

    pub fn is_pinned(&self) -> bool {
        self.pin != Some(false) && self.source() != Some(Source::Browser)
    }

    /// The description's path, unless it is a URL.
    pub fn openapi_file(&self) -> Option<&str> {
        self.openapi.as_deref().filter(|place| !place.contains("://") && !place.starts_with("${"))
    }

    pub(super) fn anchor(&mut self, folder: &Path) {
        if self.command.is_some() {
            self.cwd =
                Some(self.cwd.as_ref().map_or_else(|| folder.into(), |cwd| folder.join(cwd)));
        }
        if let Some(file) = self.openapi_file() {
            self.openapi = Some(folder.join(file).to_string_lossy().into());
        }
    }
}
