//! What an agent is told about runs.

mod allowlist;
mod build;

pub use allowlist::*;
pub use build::{
    MAX_HUMAN_STEPS, agents, cancelled, human_steps, launched, repositories, run, runs, templates,
    waited, work_requests,
};
