//! Keeping runs, and having their steps done.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use async_trait::async_trait;
use postern_domain::{
    Timestamp,
    catalog::{BranchName, Forge, Prices, Sandbox},
    id::RunId,
    runs::{
        Event, Launch, Launched, Paging, Proposal, Refusal, Report, Run, RunFilter, RunPage,
        RunTarget,
    },
    secret::Secret,
};
use url::Url;

use crate::{Result, Verdict};

/// What a run's page shows beside the run itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Artifacts {
    pub patch: Vec<u8>,
    /// Each step's log, by the step's index.
    pub logs: BTreeMap<usize, String>,
}

#[async_trait]
pub trait RunStore: Send + Sync {
    /// Applies [`Launch::judge`] under the user's lock and then the ticket's.
    async fn admit(&self, launch: &Launch) -> Verdict<Launched, Refusal>;

    /// Applies [`Run::apply`] under the run's lock. A report's log, patch and cost are kept with it.
    async fn transition(&self, run: RunId, event: &Event, now: Timestamp) -> Verdict<Run, Refusal>;

    /// Reads the run in one query.
    async fn run(&self, target: RunTarget) -> Result<Option<Run>>;

    /// One page and the total, in one query unless the page is empty.
    async fn list(&self, filter: &RunFilter, paging: Paging) -> Result<RunPage>;

    /// Runs that wait for a person, the newest question first.
    async fn waiting(&self, filter: &RunFilter, limit: usize) -> Result<Vec<Run>>;

    /// Runs that are due, the longest overdue first.
    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<RunId>>;

    async fn artifacts(&self, run: RunId) -> Result<Artifacts>;
}

/// Sees to it that a worker visits each run when it is due.
#[async_trait]
pub trait RunEngine: Send + Sync {
    /// The run was stored, answered or cancelled. This only saves time: the store is the truth,
    /// and an engine finds a run there that it was never told of.
    async fn notify(&self, run: RunId);
}

/// One attempt at a step, with everything that it needs.
#[derive(Clone, Debug)]
pub struct Job {
    pub url: String,
    pub token: Option<Secret>,
    pub base_branch: BranchName,
    /// If it is absent, the step starts from the head of the base branch.
    pub base_commit: Option<String>,
    pub patch: Vec<u8>,
    pub timeout: Duration,
    pub task: Task,
    /// Texts that must be kept out of the log.
    pub secrets: Vec<Secret>,
}

#[derive(Clone, Debug)]
pub enum Task {
    Command(StepCommand),
    /// Pushes a branch. With `draft`, a draft pull request is opened too.
    Deliver {
        proposal: Proposal,
        draft: Option<DraftRequest>,
    },
}

/// Where a draft pull request is to be opened.
#[derive(Clone, Debug)]
pub struct DraftRequest {
    pub forge: Forge,
    /// The repository's page at the forge.
    pub web_url: Url,
}

#[derive(Clone, Debug, Default)]
pub struct StepCommand {
    pub words: Vec<Secret>,
    pub env: Vec<(String, Secret)>,
    pub stdin: String,
    pub sandbox: Sandbox,
    pub mounts: Vec<PathBuf>,
    pub prices: Option<Prices>,
}

#[async_trait]
pub trait StepRunner: Send + Sync {
    /// Dropping the future ends every process that it started.
    async fn perform(&self, job: Job) -> Report;
}
