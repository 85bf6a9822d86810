//! Agents: the commands that do a run's work.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Interpolated, Name};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sandbox {
    #[default]
    Bubblewrap,
    None,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub key: Name,
    #[serde(default = "first_version")]
    pub version: u32,
    pub name: Option<String>,
    #[serde(default)]
    pub description: String,
    /// Overrides the agent of the same key for this organization's repositories.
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
    /// For an agent that reports its tokens but not their cost.
    pub usd_per_million_tokens: Option<Prices>,
}

fn first_version() -> u32 {
    1
}

impl Agent {
    pub(super) fn anchor(&mut self, folder: &Path) {
        self.mounts.iter_mut().for_each(|mount| *mount = folder.join(&mount));
    }
}
