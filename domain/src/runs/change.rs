//! What a run has changed: its patch, and its pull request.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{catalog::Forge, runs::StepFailure, secret::Digest};

// The size of a diff. This is a plain comment because `JsonSchema` reads doc comments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiffStat {
    pub files_changed: u64,
    pub insertions: u64,
    pub deletions: u64,
}

/// Everything that a run has changed since its base commit, as git reads it where no step has run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub patch: Vec<u8>,
    pub stat: DiffStat,
    /// Why it may not be delivered, if it may not.
    pub objection: Option<StepFailure>,
    pub blob_sizes: BTreeMap<String, u64>,
}

/// What a run keeps of its [`Change`], whose patch is stored beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeFacts {
    /// The patch's digest, which an approval binds.
    pub digest: Digest,
    pub objection: Option<StepFailure>,
    /// The size of each binary file that the patch gives only as a difference.
    pub blob_sizes: BTreeMap<String, u64>,
}

impl Change {
    pub(super) fn facts(&self) -> ChangeFacts {
        ChangeFacts {
            digest: Digest::of(&self.patch),
            objection: self.objection.clone(),
            blob_sizes: self.blob_sizes.clone(),
        }
    }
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
        let section = match forge {
            Forge::Github => "pull",
            Forge::Gitea => "pulls",
            Forge::Gitlab => "-/merge_requests",
        };
        Self { pr_url: format!("{origin}{path}/{section}/{number}"), pr_number: number }
    }
}
