//! Keeping runs, and having their steps done.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use postern_domain::{
    Timestamp,
    catalog::{BranchName, Forge, Prices, Sandbox},
    id::RunId,
    runs::{
        Edits, Event, Launch, Launched, Paging, Proposal, Refusal, Report, Run, RunFilter, RunPage,
        RunTarget, StepTools,
    },
    sandbox::Confinement,
    secret::Secret,
};
use url::Url;

use super::LiveStep;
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

    /// Applies [`Launch::judge_retry`] under the same locks, and then [`Event::Retry`] under the run's.
    async fn readmit(&self, retry: &Launch) -> Verdict<Run, Refusal>;

    /// Applies [`Run::apply`] under the run's lock. The event's log, patch and cost are kept with it.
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

    /// One step's log, which is empty until it has one.
    async fn log(&self, run: RunId, step: usize) -> Result<String>;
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
    pub run: RunId,
    pub url: String,
    pub token: Option<Secret>,
    pub base_branch: BranchName,
    /// If it is absent, the step starts from the head of the base branch.
    pub base_commit: Option<String>,
    pub patch: Vec<u8>,
    pub has_submodules: bool,
    pub has_lfs: bool,
    pub timeout: Duration,
    pub task: Task,
    /// Its log already masks the job's secrets.
    pub live: Arc<LiveStep>,
}

#[derive(Clone, Debug)]
pub enum Task {
    Command(Box<StepCommand>),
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
    pub confinement: Confinement,
    pub setup: Option<Setup>,
    pub edits: Edits,
    pub is_agent: bool,
    pub prices: Option<Prices>,
    pub tools: Option<StepTools>,
}

/// A repository's `setup`.
#[derive(Clone, Debug)]
pub struct Setup {
    pub script: String,
    pub env: Vec<(String, Secret)>,
    /// Pathspecs of the only files that it reads. With none, it may read any.
    pub inputs: Vec<String>,
}

#[async_trait]
pub trait StepRunner: Send + Sync {
    /// Once the job is told to stop, it soon reports what it had come to. Dropping the future ends
    /// every process that it started. The report's log is left to the worker.
    async fn perform(&self, job: Job) -> Report;
}
