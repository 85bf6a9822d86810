//! Repositories, and the organizations that pay for their runs.

use std::{collections::BTreeMap, ops::Not, path::Path};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{BranchName, Interpolated, Name};
use crate::id::RepositoryId;

/// An owner of repositories, which pays for their runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Organization {
    pub name: Name,
    /// What its runs may cost in a month. Without a budget there is no limit.
    pub monthly_budget_usd: Option<f64>,
}

/// The kind of service that hosts a repository, and takes its pull requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Forge {
    Github,
    Gitea,
    Gitlab,
}

/// A git repository that runs work on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    /// The full name, as `organization/repository`.
    pub name: String,
    pub url: String,
    #[serde(default = "BranchName::main")]
    pub default_branch: BranchName,
    pub team: Name,
    #[serde(default)]
    pub shared_with: Vec<Name>,
    pub forge: Option<Forge>,
    pub token: Option<Interpolated>,
    /// An inactive repository keeps its runs and takes no new ones.
    #[serde(default = "active")]
    pub active: bool,
    /// A script that runs before each agent and shell step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub setup_env: BTreeMap<String, Interpolated>,
    /// The only files that `setup` reads, as git's pathspecs. Without them it may read any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup_inputs: Vec<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub submodules: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub lfs: bool,
}

fn active() -> bool {
    true
}

impl Repository {
    /// An id that is derived from the name, and so is the same after each `apply`.
    pub fn id(&self) -> RepositoryId {
        crate::id::derived("repository", &self.name)
    }

    /// Splits the full name into the organization's name and the repository's own.
    pub fn names(&self) -> (&str, &str) {
        self.name.split_once('/').unwrap_or(("", &self.name))
    }

    /// Whether `url` is a path on this machine.
    pub fn is_local(&self) -> bool {
        !self.url.contains(':')
    }

    /// The parsed `url`, if it is on HTTP or HTTPS.
    pub fn web_url(&self) -> Option<Url> {
        Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    /// Whether it has a key or a value that format 1 of the catalog does not know.
    pub(super) fn needs_format_7(&self) -> bool {
        self.forge == Some(Forge::Gitlab) || self.setup.is_some() || self.submodules || self.lfs
    }

    pub(super) fn anchor(&mut self, folder: &Path) {
        if self.is_local() && !self.url.is_empty() {
            self.url = folder.join(&self.url).to_string_lossy().into_owned();
        }
    }
}
