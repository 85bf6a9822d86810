//! What can happen to a run, and what an attempt at a step reports.

use serde::{Deserialize, Serialize};

use crate::{
    access::Email,
    catalog::BranchName,
    runs::{Change, HumanAnswer, PullRequest, StepFailure, Usage},
    sandbox::RefusedHost,
};

/// One worker's right to one attempt at one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub step: usize,
    pub attempt: u32,
}

/// What an attempt came to. A failed one has cost something too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub failure: Option<StepFailure>,
    /// Whether the failure is of a kind that often passes, as when a remote is away.
    pub may_pass: bool,
    /// Whether the step found nothing to do.
    pub skipped: bool,
    pub log: String,
    pub usage: Usage,
    pub base_commit: Option<String>,
    /// It is `None` if the run's change is as it was.
    pub change: Option<Change>,
    pub branch: Option<BranchName>,
    pub pull_request: Option<PullRequest>,
    pub refused_hosts: Vec<RefusedHost>,
}

/// Something that happens to a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A worker looks at a run that is due. This is also what mends a crash.
    Visit,
    /// A worker that is still at its step extends its lease. It sends the log if that has grown.
    Renew {
        claim: Claim,
        log: Option<String>,
    },
    /// A worker reports how its attempt ended.
    Finish(Claim, Box<Report>),
    Answer(HumanAnswer),
    /// This person has been offboarded, so their approval of the step that waits no longer counts.
    Withdraw(Email),
    /// It is by nobody when the launcher is offboarded.
    Cancel {
        by: Option<Email>,
    },
    /// A failed run goes on from the step that failed. Only a store's `readmit` may apply this.
    Retry,
}

impl Event {
    /// The step and the log that a store keeps if the event is accepted.
    pub fn log(&self) -> Option<(usize, &str)> {
        match self {
            Self::Renew { claim, log } => Some((claim.step, log.as_deref()?)),
            Self::Finish(claim, report) => Some((claim.step, &report.log)),
            _ => None,
        }
    }

    /// Likewise the patch, which replaces the run's earlier one.
    pub fn patch(&self) -> Option<&[u8]> {
        let Self::Finish(_, report) = self else { return None };
        Some(&report.change.as_ref()?.patch)
    }
}
