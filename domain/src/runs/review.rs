//! Human steps: who is asked, what an answer does, and why what is delivered is what was approved.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::{
    Timestamp,
    access::{Email, Person},
    catalog::{Delivery, Name},
    id::HumanStepId,
    runs::{FailureKind, Refusal, Run, RunStep, Status, Work},
    secret::Digest,
};

const MAX_REASON_CHARS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Approve,
    Reject,
    RequestChanges,
}

/// A person's answer to a human step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HumanAnswer {
    pub(super) step: HumanStepId,
    pub(super) by: Email,
    pub(super) choice: Choice,
    pub(super) reason: String,
}

/// An answer as the run keeps it. It is for people: no tool returns it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GivenAnswer {
    pub step: Name,
    pub by: Email,
    pub choice: Choice,
    pub reason: String,
    pub at: Timestamp,
}

impl HumanAnswer {
    /// It takes a [`Person`], so no agent's credential can answer.
    pub fn new(
        person: &Person,
        step: HumanStepId,
        choice: Choice,
        reason: &str,
    ) -> Result<Self, Refusal> {
        let reason = reason.trim();
        if reason.chars().count() > MAX_REASON_CHARS {
            return Err(Refusal::invalid("reason: at most 10,000 characters"));
        }
        if choice == Choice::RequestChanges && reason.is_empty() {
            return Err(Refusal::invalid("reason: say what the agent should change"));
        }
        Ok(Self { step, by: person.user().email.clone(), choice, reason: reason.into() })
    }
}

impl Run {
    /// Refuses an answer to another question than the one that waits.
    pub fn check_asks(&self, step: HumanStepId) -> Result<(), Refusal> {
        self.current().ok_or(Refusal::NotRunning)?;
        match self.waiting() {
            Some((waiting, _)) if waiting == step => Ok(()),
            _ => Err(Refusal::Stale),
        }
    }

    /// Whether this is the patch that the run's approvals bind.
    pub fn has_patch(&self, patch: &[u8]) -> bool {
        self.change_digest().is_none_or(|digest| *digest == Digest::of(patch))
    }

    /// Whether the change may by now be more than what was delivered.
    pub fn has_run_since_delivery(&self) -> bool {
        let mut later = self.progress.steps.iter().skip_while(|step| !step.delivers());
        later.any(|step| step.runs_a_command() && step.attempt > 0)
    }

    /// Begins to wait at a human step, unless there is no point in asking.
    pub(super) fn ask(&mut self, index: usize, now: Timestamp) {
        let later = &self.progress.steps[index + 1..];
        let objection = self.progress.change.as_ref().and_then(|change| change.objection.clone());
        if later.iter().any(RunStep::delivers) {
            if let Some(objection) = objection {
                return self.fail(index, objection, now);
            }
            // With a command still to come, the question may be whether that may run.
            if self.is_change_empty() && !later.iter().any(RunStep::runs_a_command) {
                self.progress.steps[index].status = Status::Skipped;
                return self.advance(now);
            }
        }
        // A human step needs no worker to begin it, only one to time it out.
        let step = &mut self.progress.steps[index];
        step.begin(now);
        self.due_at = Some(now + TimeDelta::seconds(step.timeout_seconds.into()));
    }

    pub(super) fn answer(
        &mut self,
        index: usize,
        answer: &HumanAnswer,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let HumanAnswer { by, choice, reason, .. } = answer.clone();
        self.check_asks(answer.step)?;
        if self.is_due(now) {
            return Err(Refusal::Stale);
        }
        let step = self.progress.steps[index].id.clone();
        match choice {
            Choice::Approve if self.progress.steps[index].approvers.contains(&by) => return Ok(()),
            Choice::Approve => self.approve(index, &by, now),
            Choice::Reject => {
                self.fail(index, FailureKind::Rejected.because(format!("Rejected by {by}.")), now);
            }
            Choice::RequestChanges => self.request_changes(index, &reason, now)?,
        }
        self.progress.answers.push(GivenAnswer { step, by, choice, reason, at: now });
        Ok(())
    }

    /// Counts an approval, and moves on once enough different people have given theirs.
    fn approve(&mut self, index: usize, by: &Email, now: Timestamp) {
        let digest = self.change_digest().cloned();
        let step = &mut self.progress.steps[index];
        step.approvers.push(by.clone());
        if step.has_enough_approvers() {
            step.status = Status::Success;
            step.approved_change = digest;
            self.advance(now);
        }
    }

    /// If a delivery is next and the last human step approved another change, that step asks again.
    /// So does each other that approved the same one.
    pub(super) fn reopen_outdated_approvals(&mut self) {
        let Some((index, _)) = self.current().filter(|(_, step)| step.delivers()) else { return };
        let Some(digest) = self.change_digest().cloned().filter(|_| !self.is_change_empty()) else {
            return;
        };
        let earlier = &mut self.progress.steps[..index];
        let Some(last) = earlier.iter().rfind(|step| step.asks()) else { return };
        let approved = last.approved_change.clone();
        if approved == Some(digest) {
            return;
        }
        for step in
            earlier.iter_mut().filter(|step| step.asks() && step.approved_change == approved)
        {
            step.reopen();
            step.is_outdated = true;
        }
    }

    fn change_digest(&self) -> Option<&Digest> {
        self.progress.change.as_ref().map(|change| &change.digest)
    }

    fn is_change_empty(&self) -> bool {
        self.progress.diff_stat.is_some_and(|stat| stat.files_changed == 0)
    }
}

impl RunStep {
    fn asks(&self) -> bool {
        matches!(self.work, Work::Human { .. })
    }

    pub(super) fn delivers(&self) -> bool {
        matches!(self.work, Work::Deliver(delivery) if delivery != Delivery::None)
    }

    fn runs_a_command(&self) -> bool {
        matches!(self.work, Work::Agent { .. } | Work::Shell { .. })
    }

    fn has_enough_approvers(&self) -> bool {
        let Work::Human { required_approvers, .. } = self.work else { return false };
        self.approvers.len() >= required_approvers as usize
    }
}
