//! Delegated runs: who may start one, how it moves, and what an agent is told about it.

mod agent_events;
mod call;
mod change;
mod contract;
mod delivery;
mod diff;
mod edits;
mod event;
mod guard;
mod launch;
mod lifecycle;
mod plan;
mod refusal;
mod request;
mod review;
mod rework;
mod run;
mod step_pass;
mod template_form;
mod tools;
mod transcript;
mod usage;
pub mod view;
mod visibility;
mod wait;

#[cfg(test)]
mod testing;

pub use call::{Paging, Query, RunCall, RunQuery, RunTarget};
pub use change::{Change, ChangeFacts, DiffStat, PullRequest};
pub use delivery::{
    CHANGED_FILES_BYTES, PATCH_BYTES, Proposal, check_paths, git_failure_may_pass, git_username,
};
pub use diff::{Binary, Diff, FileDiff, Piece, visible};
pub use edits::Edits;
pub use event::{Claim, Event, Report};
pub use launch::{Launch, LaunchContext, LaunchFacts, Launched};
pub use lifecycle::LEASE;
pub use refusal::Refusal;
pub use request::{LaunchRequest, Subject};
pub use review::{Choice, GivenAnswer, HumanAnswer};
pub use run::{FailureKind, NewRunIds, Progress, Run, RunHead, RunStep, Status, StepFailure, Work};
pub use step_pass::{STEP_TOKEN_PREFIX, StepPass, StepTools};
pub use template_form::{FieldKind, FormField, TemplateForm};
pub use tools::{
    RUN_INSTRUCTIONS, RUNS_INTEGRATION, RunApi, WAIT_FOR_RUN, run_listing, run_tool, run_tools,
};
pub use transcript::{Stream, Transcript};
pub use usage::Usage;
pub use visibility::{RunFilter, RunPage};
pub use wait::Watch;
