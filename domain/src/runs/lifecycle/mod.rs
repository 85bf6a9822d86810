//! How a run moves. Every change to a stored run is one [`Event`].

use chrono::TimeDelta;

use super::Status::*;
use crate::{
    Timestamp,
    access::Email,
    runs::{Claim, Event, FailureKind, Refusal, Report, Run, RunStep, Status, StepFailure, Work},
};

/// A worker that has not renewed its claim for this long is taken for dead.
pub const LEASE: TimeDelta = TimeDelta::seconds(15);
const MAX_ATTEMPTS: u32 = 3;
/// The pauses before a delivery is tried again, after a failure that may pass.
const DELIVERY_PAUSES_SECONDS: [i64; 4] = [2, 4, 8, 16];

impl Run {
    /// The claim on the current step, if a worker has begun it.
    pub fn claim(&self) -> Option<Claim> {
        let (index, step) = self.current()?;
        if self.waiting().is_some() || step.status != Running {
            return None;
        }
        Some(Claim { step: index, attempt: step.attempt })
    }

    /// Whether the worker with this claim is still at its step.
    pub fn is_held_by(&self, claim: Claim, now: Timestamp) -> bool {
        self.claim() == Some(claim) && !self.is_due(now)
    }

    /// The run after `event`. An event that does not fit the run as it stands is refused as stale.
    pub fn apply(mut self, event: &Event, now: Timestamp) -> Result<Self, Refusal> {
        match event {
            Event::Visit => self.visit(self.current_index()?, now)?,
            Event::Renew { claim, .. } => {
                self.check_claim(*claim)?;
                self.due_at = Some(now + LEASE);
            }
            Event::Finish(claim, report) if self.awaits_last_report(*claim) => {
                self.progress.steps[claim.step].is_winding_down = false;
                self.record(claim.step, report);
            }
            Event::Finish(claim, report) => {
                self.check_claim(*claim)?;
                self.finish(claim.step, report, now);
            }
            Event::Answer(answer) => self.answer(self.current_index()?, answer, now)?,
            Event::Withdraw(leaver) => {
                let index = self.current_index()?;
                self.progress.steps[index].approvers.retain(|approver| approver != leaver);
            }
            Event::Cancel { by } => self.cancel(self.current_index()?, by.clone(), now),
            Event::Retry => self.retry(now)?,
        }
        Ok(self)
    }

    /// Readies the next step, or ends a run that has none.
    pub(super) fn advance(&mut self, now: Timestamp) {
        self.reopen_outdated_approvals();
        match self.current() {
            None => self.end(Success, now),
            Some((index, RunStep { work: Work::Human { .. }, .. })) => self.ask(index, now),
            Some(_) => self.due_at = Some(now),
        }
    }

    pub(super) fn is_due(&self, now: Timestamp) -> bool {
        self.due_at.is_some_and(|due_at| due_at <= now)
    }

    fn current_index(&self) -> Result<usize, Refusal> {
        self.current().map(|(index, _)| index).ok_or(Refusal::NotRunning)
    }

    fn check_claim(&self, claim: Claim) -> Result<(), Refusal> {
        self.current_index()?;
        if self.claim() != Some(claim) {
            return Err(Refusal::Stale);
        }
        Ok(())
    }

    /// A cancelled step has still cost something, and may have edited or pushed.
    fn awaits_last_report(&self, claim: Claim) -> bool {
        let step = self.progress.steps.get(claim.step);
        step.is_some_and(|step| step.is_winding_down && step.attempt == claim.attempt)
    }

    /// Begins another attempt at the step, unless its time or its attempts have run out.
    fn visit(&mut self, index: usize, now: Timestamp) -> Result<(), Refusal> {
        if !self.is_due(now) {
            return Err(Refusal::Stale);
        }
        let step = &self.progress.steps[index];
        let has_lost_its_worker = step.status == Running;
        if self.waiting().is_some() {
            self.fail(index, FailureKind::TimedOut.because("Nobody answered in time."), now);
        } else if has_lost_its_worker && step.recent_attempts() >= MAX_ATTEMPTS {
            let message = format!("Its worker stopped in each of {MAX_ATTEMPTS} attempts.");
            self.fail(index, FailureKind::WorkerLost.because(message), now);
        } else {
            self.progress.steps[index].begin(now);
            self.due_at = Some(now + LEASE);
        }
        Ok(())
    }

    fn cancel(&mut self, index: usize, by: Option<Email>, now: Timestamp) {
        let has_worker = self.claim().is_some();
        let step = &mut self.progress.steps[index];
        step.status = Cancelled;
        step.is_winding_down = has_worker;
        self.progress.cancelled_by = by;
        self.end(Cancelled, now);
    }

    fn finish(&mut self, index: usize, report: &Report, now: Timestamp) {
        self.record(index, report);
        let step = &mut self.progress.steps[index];
        let Some(failure) = &report.failure else {
            step.status = if report.skipped { Skipped } else { Success };
            if matches!(step.work, Work::Agent { .. }) {
                self.progress.feedback = None;
            }
            return self.advance(now);
        };
        if let Some(pause) = step.pause_before_next_try().filter(|_| report.may_pass) {
            step.status = Pending;
            self.due_at = Some(now + pause);
        } else if !self.send_back_failure(index, failure, &report.log, now) {
            self.fail(index, failure.clone(), now);
        }
    }

    /// Adds what an attempt cost and keeps what it produced. The first base commit stays.
    fn record(&mut self, index: usize, report: &Report) {
        self.head.cost_micros += report.usage.cost_micros;
        let progress = &mut self.progress;
        progress.tokens_in += report.usage.tokens_in;
        progress.tokens_out += report.usage.tokens_out;
        progress.steps[index].refused_hosts = report.refused_hosts.clone();
        if progress.base_commit.is_none() {
            progress.base_commit = report.base_commit.clone();
        }
        if let Some(change) = &report.change {
            progress.diff_stat = Some(change.stat);
            progress.change = Some(change.facts());
        }
        if let Some(branch) = &report.branch {
            progress.branch = Some(branch.clone());
        }
        if let Some(pull_request) = &report.pull_request {
            progress.pull_request = Some(pull_request.clone());
        }
    }

    pub(super) fn fail(&mut self, index: usize, failure: StepFailure, now: Timestamp) {
        let status = if failure.kind == FailureKind::TimedOut { TimedOut } else { Failed };
        let step = &mut self.progress.steps[index];
        step.status = status;
        step.failure = Some(failure);
        self.end(status, now);
    }

    fn end(&mut self, status: Status, now: Timestamp) {
        self.head.status = status;
        self.head.ended_at = Some(now);
        self.due_at = None;
        for step in &mut self.progress.steps {
            if step.status == Pending {
                step.status = Skipped;
            }
        }
    }
}

impl RunStep {
    pub(super) fn begin(&mut self, now: Timestamp) {
        self.status = Running;
        self.attempt += 1;
        self.started_at = Some(now);
    }

    /// Puts the step up to be done again.
    pub(super) fn reopen(&mut self) {
        self.status = Pending;
        self.earlier_attempts = self.attempt;
        self.approvers.clear();
        self.failure = None;
    }

    fn recent_attempts(&self) -> u32 {
        self.attempt.saturating_sub(self.earlier_attempts)
    }

    /// Only a delivery is tried again by itself, since someone may have approved it and left.
    fn pause_before_next_try(&self) -> Option<TimeDelta> {
        let Work::Deliver(_) = self.work else { return None };
        let seconds =
            DELIVERY_PAUSES_SECONDS.get(self.recent_attempts().checked_sub(1)? as usize)?;
        Some(TimeDelta::seconds(*seconds))
    }
}

#[cfg(test)]
mod tests;
