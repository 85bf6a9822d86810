//! A run, and the work request that it carries out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Timestamp,
    access::{Email, PublicUrl},
    catalog::{BranchName, Delivery, Name, Sandbox},
    id::{self, HumanStepId, RunId, UserId, WorkRequestId},
    runs::{DiffStat, PullRequest},
};

// Where a run, or one of its steps, stands. Types that derive `JsonSchema` take plain comments:
// see `view/allowlist.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    // Only a step is ever pending or skipped.
    Pending,
    Running,
    Success,
    Failed,
    Cancelled,
    TimedOut,
    Skipped,
}

// Why a step failed, in words that are Postern's own and so are safe to tell an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FailureKind {
    CommandFailed,
    OutputLimit,
    SandboxUnavailable,
    Misconfigured,
    CloneFailed,
    PatchTooLarge,
    ProtectedPath,
    DeliveryFailed,
    Rejected,
    WorkerLost,
    TimedOut,
    Unknown,
}

impl FailureKind {
    /// A failure of this kind, with a message for people.
    pub fn because(self, message: impl ToString) -> StepFailure {
        StepFailure { kind: self, message: message.to_string() }
    }
}

/// Why a step failed. An agent learns only the kind; the message is for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepFailure {
    pub kind: FailureKind,
    pub message: String,
}

/// The ids for a run that is about to be launched, and for its work request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NewRunIds {
    pub run: RunId,
    pub request: WorkRequestId,
}

/// The part of a run that lists show and filter by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunHead {
    pub id: RunId,
    pub request: WorkRequestId,
    pub ticket: Option<String>,
    pub repository: String,
    pub user: UserId,
    pub template: String,
    pub status: Status,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// In millionths of a US dollar.
    pub cost_micros: i64,
}

/// A sequence of steps that carries out one work request on one repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub head: RunHead,
    /// When a worker must next look at the run: at once, when a claim lapses, or when a person is
    /// late. `None` once the run has ended.
    pub due_at: Option<Timestamp>,
    pub progress: Progress,
}

/// What a run was asked to do, and how far it has come.
///
/// The steps are copied at launch, so a later catalog cannot change what was approved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub launcher: Email,
    pub label: Option<String>,
    pub task: String,
    pub base_branch: BranchName,
    pub base_commit: Option<String>,
    pub steps: Vec<RunStep>,
    pub tokens_in: u64,
    pub tokens_out: u64,
    pub diff_stat: Option<DiffStat>,
    pub branch: Option<BranchName>,
    pub pull_request: Option<PullRequest>,
}

/// What a step does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// `agent` is `key@version`. Its command may hold secrets, so it stays in the catalog.
    Agent {
        agent: String,
        prompt: Option<String>,
    },
    Shell {
        script: String,
        sandbox: Sandbox,
    },
    Human {
        title: String,
        required_approvers: u32,
    },
    Deliver(Delivery),
}

/// One step of a run, and where it stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunStep {
    pub id: Name,
    pub work: Work,
    pub timeout_seconds: u32,
    pub status: Status,
    pub attempt: u32,
    pub started_at: Option<Timestamp>,
    pub approvers: Vec<Email>,
    pub failure: Option<StepFailure>,
}

impl Run {
    /// The step that is under way or next, with its index.
    pub fn current(&self) -> Option<(usize, &RunStep)> {
        let mut steps = self.progress.steps.iter().enumerate();
        steps.find(|(_, step)| matches!(step.status, Status::Pending | Status::Running))
    }

    /// The step at which the run waits for a person, with the id by which they answer it.
    pub fn waiting(&self) -> Option<(HumanStepId, &RunStep)> {
        let (index, step) = self.current()?;
        if !matches!(step.work, Work::Human { .. }) {
            return None;
        }
        let step_id = id::derived("human-step", &format!("{}:{index}", self.head.id));
        Some((step_id, step))
    }

    /// When the run began to wait for a person, if it is waiting for one.
    pub fn waiting_since(&self) -> Option<Timestamp> {
        let (_, step) = self.waiting()?;
        step.started_at
    }

    /// The failure that ended the run, if one did.
    pub fn failure(&self) -> Option<&StepFailure> {
        self.progress.steps.iter().find_map(|step| step.failure.as_ref())
    }

    /// What an agent reads on its standard input.
    pub fn prompt(&self, preface: Option<&str>) -> String {
        let ticket = self.head.ticket.as_ref().map(|ticket| format!("Ticket: {ticket}"));
        let parts = [preface, ticket.as_deref(), Some(&self.progress.task)];
        let paragraphs: Vec<&str> = parts.into_iter().flatten().collect();
        paragraphs.join("\n\n")
    }
}

impl RunHead {
    /// The organization that owns the run's repository.
    pub fn organization(&self) -> &str {
        self.repository.split_once('/').map_or("", |(organization, _)| organization)
    }

    /// The run's page on the dashboard.
    pub fn url(&self, base: &PublicUrl) -> String {
        base.at(&format!("/runs/{}", self.id))
    }
}
