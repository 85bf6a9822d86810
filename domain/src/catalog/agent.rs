//! Agents: the commands that do a run's work.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Interpolated, Name};

/// How an agent's command or a shell step is isolated from the machine.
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

    pub(super) fn anchor(&mut self, folder: &Path) {
        for mount in &mut self.mounts {
            *mount = folder.join(mount.as_path());
        }
    }
}
