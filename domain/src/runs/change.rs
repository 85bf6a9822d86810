//! What a run has changed: the size of its diff, and its pull request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::catalog::Forge;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiffStat {
    pub files_changed: u64,
    pub insertions: u64,
    pub deletions: u64,
}

/// The link is built from the catalog's URL and the number, so a forge's reply cannot choose it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    pub pr_url: String,
    pub pr_number: u64,
}

impl PullRequest {
    pub fn new(forge: Forge, repository: &Url, number: u64) -> Self {
        let path = repository.path().trim_end_matches('/').trim_end_matches(".git");
        let kind = if forge == Forge::Github { "pull" } else { "pulls" };
        Self {
            pr_url: format!("{}{path}/{kind}/{number}", repository.origin().ascii_serialization()),
            pr_number: number,
        }
    }
}
