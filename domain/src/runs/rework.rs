//! Doing steps again: sending the work back to the agent, and retrying a run that has failed.

use super::transcript::{Transcript, last_bytes};
use crate::{
    Timestamp,
    runs::{FailureKind, Refusal, Run, Status, StepFailure, Work},
};

/// How much of a failed test's output the agent is given. Its end says the most.
const MAX_OUTPUT_BYTES: usize = 16 * 1024;
const STILL_THERE: &str = "The change made so far is already in the working tree.";

impl Run {
    /// Whether the step that waits may send the work back.
    pub fn takes_change_requests(&self) -> bool {
        self.current().is_some_and(|(index, _)| self.agent_to_send_back_to(index).is_some())
    }

    /// Whether it has failed in a way that another try could mend.
    pub fn can_be_retried(&self) -> bool {
        let is_final = |kind| matches!(kind, FailureKind::Rejected | FailureKind::ProtectedPath);
        self.failure().is_some_and(|failure| !is_final(failure.kind))
    }

    pub(super) fn request_changes(
        &mut self,
        index: usize,
        reason: &str,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let agent = self.agent_to_send_back_to(index).ok_or(Refusal::NoSendBack)?;
        let feedback =
            format!("{STILL_THERE} A reviewer has asked for these changes to it:\n\n{reason}");
        self.send_back(index, agent, feedback, now);
        Ok(())
    }

    /// Gives a failed shell step's output to the agent, if the step may. A step that could not do its
    /// job at all has nothing to tell.
    pub(super) fn send_back_failure(
        &mut self,
        index: usize,
        failure: &StepFailure,
        log: &str,
        now: Timestamp,
    ) -> bool {
        let has_judged = failure.kind == FailureKind::CommandFailed;
        let Some(agent) = self.agent_to_send_back_to(index).filter(|_| has_judged) else {
            return false;
        };
        let step = &self.progress.steps[index].id;
        let output = last_bytes(Transcript::of_latest_attempt(log), MAX_OUTPUT_BYTES);
        let feedback =
            format!("{STILL_THERE} The step `{step}` fails on it. Its output ends:\n\n{output}");
        self.send_back(index, agent, feedback, now);
        true
    }

    /// Goes on from the step that failed, with the change as it stands.
    pub(super) fn retry(&mut self, now: Timestamp) -> Result<(), Refusal> {
        if !self.can_be_retried() {
            return Err(Refusal::NoRetry);
        }
        let steps = self.progress.steps.iter_mut();
        let from_failure = steps.skip_while(|step| step.failure.is_none());
        for step in from_failure.filter(|step| step.status != Status::Success) {
            step.reopen();
        }
        self.head.status = Status::Running;
        self.head.ended_at = None;
        self.advance(now);
        Ok(())
    }

    /// The last agent step that has been done, unless its work has been delivered since.
    fn agent_to_send_back_to(&self, from: usize) -> Option<usize> {
        let steps = &self.progress.steps;
        let last = steps.iter().rposition(|step| {
            step.status == Status::Success
                && (step.delivers() || matches!(step.work, Work::Agent { .. }))
        })?;
        (steps[from].send_backs_left > 0 && !steps[last].delivers()).then_some(last)
    }

    fn send_back(&mut self, from: usize, agent: usize, feedback: String, now: Timestamp) {
        let steps = &mut self.progress.steps;
        steps[from].send_backs_left -= 1;
        // A step before the agent asks only when its approval is outdated. It is asked again before
        // the delivery, and must not hold up the agent meanwhile.
        for step in steps[..agent].iter_mut().filter(|step| step.is_outdated) {
            step.status = Status::Success;
        }
        for step in &mut steps[agent..] {
            step.reopen();
            step.is_outdated = false;
        }
        self.progress.feedback = Some(feedback);
        self.advance(now);
    }
}
