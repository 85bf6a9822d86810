//! What a run has changed: the size of its diff, and its pull request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::catalog::Forge;

// The size of a diff. This is a plain comment because `JsonSchema` reads doc comments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiffStat {
    pub files_changed: u64,
    pub insertions: u64,
    pub deletions: u64,
}

/// A pull request that a run opened.
///
/// The link is built from the catalog's URL and the number, so a forge's reply cannot choose it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    pub pr_url: String,
    pub pr_number: u64,
}

impl PullRequest {
    /// The pull request with this number, in the repository at this URL.
    pub fn new(forge: Forge, repository: &Url, number: u64) -> Self {
        let origin = repository.origin().ascii_serialization();
        let path = repository.path().trim_end_matches('/').trim_end_matches(".git");
        let section = if forge == Forge::Github { "pull" } else { "pulls" };
        Self { pr_url: format!("{origin}{path}/{section}/{number}"), pr_number: number }
    }
}
