//! A run, and the work request that it carries out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Timestamp,
    access::{Email, IntegrationChoice, PublicUrl},
    catalog::{BranchName, Delivery, Name, Sandbox},
    id::{self, HumanStepId, RunId, UserId, WorkRequestId},
    runs::{ChangeFacts, DiffStat, Edits, GivenAnswer, PullRequest},
    sandbox::{Breach, Confinement, RefusedHost},
    secret::Digest,
    text::clip,
};

const SEARCHED_TASK_CHARS: usize = 300;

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
    MemoryLimit,
    ProcessLimit,
    DiskLimit,
    SandboxUnavailable,
    Misconfigured,
    CloneFailed,
    SetupFailed,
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

impl From<Breach> for StepFailure {
    fn from(breach: Breach) -> Self {
        let kind = match breach {
            Breach::Memory(_) => FailureKind::MemoryLimit,
            Breach::Processes(_) => FailureKind::ProcessLimit,
            Breach::Disk(_) => FailureKind::DiskLimit,
            Breach::Unenforced => FailureKind::SandboxUnavailable,
        };
        kind.because(format!("The step ended: {breach}."))
    }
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
    /// It is `None` until a step has read the change, and in a run that release 0.1.0 stored.
    #[serde(default)]
    pub change: Option<ChangeFacts>,
    #[serde(default)]
    pub answers: Vec<GivenAnswer>,
    /// Why the work was sent back, until the agent has done it again.
    #[serde(default)]
    pub feedback: Option<String>,
    #[serde(default)]
    pub cancelled_by: Option<Email>,
    /// Whether an agent launched it, and so whether the cap on runs binds a retry.
    #[serde(default)]
    pub is_from_agent: bool,
    /// What the credential that launched it could reach. Its steps' tools reach no further.
    #[serde(default)]
    pub integrations: IntegrationChoice,
    /// The OAuth client that launched it, if one did. Rules on that client bind its steps too.
    #[serde(default)]
    pub client_id: String,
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
    /// Its `env` may hold secrets too, and is read from the template when the step begins.
    Shell {
        script: String,
        sandbox: Sandbox,
        #[serde(default)]
        confinement: Confinement,
        #[serde(default)]
        has_env: bool,
        #[serde(default)]
        edits: Edits,
    },
    Human {
        title: String,
        required_approvers: u32,
        /// The teams whose members alone may answer. With none, whoever controls the run may.
        #[serde(default)]
        teams: Vec<Name>,
        #[serde(default)]
        excludes_launcher: bool,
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
    /// How many attempts were made before the step was last put up to be done again.
    #[serde(default)]
    pub earlier_attempts: u32,
    /// How often it may still send the work back to the agent.
    #[serde(default)]
    pub send_backs_left: u32,
    /// For a human step, the digest of the change when it was last approved.
    #[serde(default)]
    pub approved_change: Option<Digest>,
    /// For a human step, whether it asks again because the change is not the one that it approved.
    #[serde(default)]
    pub is_outdated: bool,
    /// Whether it was cancelled while under way, and its worker has yet to say what it had come to.
    #[serde(default)]
    pub is_winding_down: bool,
    #[serde(default)]
    pub refused_hosts: Vec<RefusedHost>,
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
        // Each time that it asks has its own id, so no answer counts for a change that it did not see.
        let name = match step.attempt {
            ..=1 => format!("{}:{index}", self.head.id),
            again => format!("{}:{index}:{again}", self.head.id),
        };
        Some((id::derived("human-step", &name), step))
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

    /// What a step reads on its standard input.
    pub fn prompt(&self, preface: Option<&str>) -> String {
        let ticket = self.head.ticket.as_ref().map(|ticket| format!("Ticket: {ticket}"));
        let parts = [preface, ticket.as_deref(), Some(&self.progress.task)];
        let paragraphs: Vec<&str> = parts.into_iter().flatten().collect();
        paragraphs.join("\n\n")
    }

    /// The prompt of an agent step. If the work was sent back, the reason follows the task.
    pub fn agent_prompt(&self, preface: Option<&str>) -> String {
        match &self.progress.feedback {
            Some(feedback) => format!("{}\n\n{feedback}", self.prompt(preface)),
            None => self.prompt(preface),
        }
    }

    /// What a search of runs looks in, in lower case.
    pub fn search_text(&self) -> String {
        let Progress { label, launcher, task, .. } = &self.progress;
        let parts = [
            self.head.ticket.as_deref().unwrap_or_default(),
            &self.head.template,
            label.as_deref().unwrap_or_default(),
            launcher.as_str(),
            clip(task, SEARCHED_TASK_CHARS),
        ];
        parts.join(" ").replace('\0', " ").to_lowercase()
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
