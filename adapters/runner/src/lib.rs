//! Does the steps of runs on this machine: with git, in a sandbox, and against a forge.
//!
//! This crate imports `application`, `domain` and its drivers.
//!
//! Each attempt has two clones. In the bare one, [`git::Git`], no step's code ever runs: it holds the
//! token, reads the change and delivers it. The other is the step's own, and once the step's code has
//! run in it, it is touched only from inside the sandbox, through [`workspace::Workspace`].

mod agent;
mod capture;
mod checkout;
mod command;
mod deliver;
mod engine;
mod forge;
mod git;
mod index;
mod interruption;
mod lfs;
mod process;
mod setup;
mod trial;
mod workspace;

use std::sync::Arc;

use async_trait::async_trait;
pub use engine::LocalEngine;
use postern_application::{
    Result,
    ports::{Job, Sandboxes, StepRunner, Task},
};
use postern_domain::{
    network::Network,
    runs::{FailureKind, Report, StepFailure, git_failure_may_pass},
};

use crate::{git::Git, interruption::Interruption, setup::Snapshots};

/// Does each attempt at a step in a new clone of the run's repository.
pub struct Runner {
    sandboxes: Arc<dyn Sandboxes>,
    network: Arc<Network>,
    snapshots: Snapshots,
}

impl Runner {
    pub fn new(sandboxes: Arc<dyn Sandboxes>, network: Arc<Network>) -> Self {
        Self { sandboxes, network, snapshots: Snapshots::default() }
    }

    /// Does the step. It fills in `report` as it goes, so that an attempt that fails or is stopped
    /// keeps what it had come to.
    async fn attempt(&self, job: &Job, report: &mut Report) -> Result<(), StepFailure> {
        let interruption = Interruption::of(job);
        let scratch = self.sandboxes.scratch();
        let scratch = scratch
            .map_err(|error| FailureKind::Unknown.because(format!("No work folder: {error}.")))?;
        let fetched = interruption.cut(Git::fetch(scratch.path(), job, &self.network)).await?;
        let git = fetched.map_err(|reason| {
            report.may_pass = git_failure_may_pass(&reason);
            FailureKind::CloneFailed.because(reason)
        })?;
        report.base_commit = Some(git.base_commit.clone());
        match &job.task {
            Task::Command(step) => self.run_command(&git, step, &interruption, report).await,
            Task::Deliver { proposal, draft } => {
                self.snapshots.forget(job.run);
                interruption.time(deliver::run(&git, proposal, draft.as_ref(), report)).await?
            }
        }
    }
}

#[async_trait]
impl StepRunner for Runner {
    async fn perform(&self, job: Job) -> Report {
        job.live.log().mask(&self.network.secrets());
        let mut report = Report::default();
        let failure = self.attempt(&job, &mut report).await.err();
        Report { failure, ..report }
    }
}
