//! Agents: the commands that do a run's work.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Interpolated, Name, Pattern};
use crate::sandbox::AllowedHosts;

/// How an agent, a shell step or a stdio server is isolated from the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sandbox {
    #[default]
    Bubblewrap,
    None,
}

/// What a model's tokens cost, in US dollars for a million.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
}

/// A command that does a run's work, known by its key and version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub key: Name,
    #[serde(default = "first_version")]
    pub version: u32,
    pub name: Option<String>,
    #[serde(default)]
    pub description: String,
    /// If set, this agent overrides that of the same key for the organization's repositories.
    pub organization: Option<Name>,
    pub command: Vec<Interpolated>,
    #[serde(default)]
    pub env: BTreeMap<String, Interpolated>,
    #[serde(default)]
    pub sandbox: Sandbox,
    /// Files and folders that the sandbox may read, beside the system's own.
    #[serde(default)]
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
    /// Postern's tools that it may call as the run's launcher, by their full names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Pattern>,
    pub timeout_seconds: Option<u32>,
    /// The prices to apply if the agent reports its tokens but not their cost.
    pub usd_per_million_tokens: Option<Prices>,
}

fn first_version() -> u32 {
    1
}

impl Agent {
    /// An agent that belongs to no organization is available to all of them.
    pub(super) fn is_available_to(&self, organization: Option<&str>) -> bool {
        self.organization.as_ref().is_none_or(|owner| Some(owner.as_str()) == organization)
    }
}
