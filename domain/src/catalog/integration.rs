//! Integrations: where a set of tools comes from, and who may use which.

use std::{
    collections::BTreeMap,
    ops::Not,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{ApiKeySetup, Auth, Interpolated, Name, OAuthSetup, Owner, Pattern, Sandbox};
use crate::{
    address::Allowance,
    sandbox::{AllowedHosts, Confinement},
    tools::{FieldPath, browser},
};

/// An `[[integration]]` as the operator wrote it. `docs/catalog.md` explains each key, and
/// [`Integration::target`] fills in the variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Integration {
    pub name: Name,
    pub preset: Option<String>,
    pub command: Option<Vec<Interpolated>>,
    #[serde(default)]
    pub env: BTreeMap<String, Interpolated>,
    pub cwd: Option<PathBuf>,
    /// Whether the operator named `cwd`. If not, it is the folder of the file that was applied.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub cwd_required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<AllowedHosts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_mb: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_processes: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_mb: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_user: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_users: Option<u32>,
    /// The variable in which a user's own process gets their key or token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_env: Option<String>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrency: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallel_writes: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub questions: Option<bool>,
    #[serde(default)]
    pub proxy: bool,
    pub pin: Option<bool>,
    #[serde(default)]
    pub allow_private: Vec<Allowance>,
    pub max_browsers: Option<u32>,
    pub idle_seconds: Option<u32>,
    #[serde(default)]
    pub tools: BTreeMap<Pattern, ToolRule>,
    /// If set, a tool that matches none of these is denied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<Vec<Pattern>>,
    /// Set when a client's file is applied, and no key for people.
    #[serde(default, skip_serializing_if = "ClientLimits::is_empty")]
    pub from_client: ClientLimits,
    /// Set by Postern, and no key for people.
    #[serde(default, skip_serializing_if = "Owner::is_file")]
    pub owner: Owner,
    /// The stored keys that an addition returns to their defaults. It is never stored itself.
    #[serde(default, skip_serializing)]
    pub unset: Vec<String>,
}

/// The tools to which a client's file limits a server. They are kept apart from `only` and `tools`,
/// so that applying that file again replaces its own limits and none of the catalog's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClientLimits {
    pub only: Option<Vec<Pattern>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<Pattern>,
}

impl ClientLimits {
    pub(super) fn is_empty(&self) -> bool {
        self.only.is_none() && self.denied.is_empty()
    }
}

/// The operator's rule for the tools of an integration that match one pattern.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolRule {
    pub access: Option<ToolAccess>,
    /// If set, the only fields of a result that reach the caller.
    pub output: Option<Vec<FieldPath>>,
    /// The arguments that the audit log keeps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<Vec<FieldPath>>,
}

/// Whether a tool counts as a read or as a write, or may not be called at all. The order matters:
/// each is stricter than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolAccess {
    Read,
    Write,
    Deny,
}

/// Where an integration's tools come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    /// A command that is an MCP server on its standard input and output.
    Stdio(&'a [Interpolated]),
    /// The URL of an MCP server.
    Http(&'a Interpolated),
    /// The URL or path of a REST API's description.
    OpenApi(&'a str),
    /// The built-in browser.
    Browser,
}

impl Integration {
    /// Where the tools come from, or `None` unless exactly one source is declared.
    pub fn source(&self) -> Option<Source<'_>> {
        let is_browser = self.name.as_str() == browser::INTEGRATION;
        match (&self.command, &self.url, &self.openapi) {
            (None, None, None) if is_browser => Some(Source::Browser),
            _ if is_browser => None,
            (Some(command), None, None) => Some(Source::Stdio(command)),
            (None, Some(url), None) => Some(Source::Http(url)),
            (None, None, Some(description)) => Some(Source::OpenApi(description)),
            _ => None,
        }
    }

    /// Whether it gives no source, and so adds to the stored integration of its name. The browser
    /// needs no source, so its entry is always whole.
    pub(super) fn is_addition(&self) -> bool {
        let gives_source = self.command.is_some() || self.url.is_some() || self.openapi.is_some();
        !gives_source && self.source() != Some(Source::Browser)
    }

    /// Whether each user needs an account of their own at it.
    pub fn is_personal(&self) -> bool {
        self.auth.is_some_and(|auth| auth != Auth::None)
    }

    /// Whether each user has their own list of its tools. An MCP server that needs an account
    /// lists them only to someone who has signed in there, and a user's own process only to them.
    pub fn lists_for_each_user(&self) -> bool {
        self.is_per_user() || (self.is_personal() && self.url.is_some())
    }

    /// Whether each user has their own process of it.
    pub fn is_per_user(&self) -> bool {
        self.per_user == Some(true)
    }

    pub fn is_sandboxed(&self) -> bool {
        self.sandbox == Some(Sandbox::Bubblewrap)
    }

    /// Whether it has a key that says where, or for whom, its command runs.
    pub(super) fn shapes_its_process(&self) -> bool {
        self.sandbox.is_some()
            || self.confinement() != Confinement::default()
            || self.per_user.is_some()
            || self.max_users.is_some()
            || self.auth_env.is_some()
    }

    /// Whether a tool is held back when its definition changes.
    pub fn is_pinned(&self) -> bool {
        self.pin != Some(false) && self.source() != Some(Source::Browser)
    }

    /// The catalog's `only` and a client's. A tool is served only if it is in each that is given.
    pub(crate) fn only_lists(&self) -> impl Iterator<Item = &[Pattern]> {
        [self.only.as_deref(), self.from_client.only.as_deref()].into_iter().flatten()
    }

    /// Whether some of its tools are denied, or some of their results withheld.
    pub(crate) fn is_restricted(&self) -> bool {
        let is_restriction =
            |rule: &ToolRule| rule.output.is_some() || rule.access == Some(ToolAccess::Deny);
        self.only.is_some()
            || !self.from_client.is_empty()
            || self.tools.values().any(is_restriction)
    }

    /// What the catalog's rules deny, and what a client's file does.
    pub(super) fn denied(&self) -> impl Iterator<Item = &Pattern> {
        let denials = self.tools.iter().filter(|(_, rule)| rule.access == Some(ToolAccess::Deny));
        denials.map(|(pattern, _)| pattern).chain(&self.from_client.denied)
    }

    /// The path of the OpenAPI description, or `None` if there is none or it is at a URL.
    pub fn openapi_file(&self) -> Option<&str> {
        let location = self.openapi.as_deref()?;
        let is_url = location.contains("://") || location.starts_with("${");
        if is_url { None } else { Some(location) }
    }

    pub(super) fn anchor(&mut self, folder: &Path) {
        self.anchor_mounts(folder);
        if self.command.is_some() {
            self.cwd_required = self.cwd.is_some();
            let cwd = match &self.cwd {
                Some(cwd) => folder.join(cwd),
                None => folder.to_path_buf(),
            };
            self.cwd = Some(cwd);
        }
        if let Some(file) = self.openapi_file() {
            self.openapi = Some(folder.join(file).to_string_lossy().into());
        }
    }
}
