//! Repositories, and the organizations that pay for their runs.

use std::path::Path;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{BranchName, Interpolated, Name};
use crate::id::RepositoryId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Organization {
    pub name: Name,
    /// No limit when absent.
    pub monthly_budget_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Forge {
    Github,
    Gitea,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    /// `organization/repository`.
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
}

fn active() -> bool {
    true
}

impl Repository {
    pub fn id(&self) -> RepositoryId {
        crate::id::derived("repository", &self.name)
    }

    /// The organization's name and the repository's own.
    pub fn names(&self) -> (&str, &str) {
        self.name.split_once('/').unwrap_or(("", &self.name))
    }

    pub fn is_local(&self) -> bool {
        !self.url.contains(':')
    }

    pub fn web_url(&self) -> Option<Url> {
        Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    pub(super) fn anchor(&mut self, folder: &Path) {
        if self.is_local() && !self.url.is_empty() {
            self.url = folder.join(&self.url).to_string_lossy().into_owned();
        }
    }
}
