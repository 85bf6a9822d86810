//! When `wait_for_run` looks, what it says meanwhile, and when it returns.

use std::time::Duration;

use chrono::TimeDelta;
use serde_json::json;

use crate::{
    Timestamp,
    limits::SILENT_SECONDS,
    runs::{Run, Status},
};

const POLL_INTERVAL: TimeDelta = TimeDelta::seconds(3);

/// The state of one `wait_for_run` call between its polls.
#[derive(Debug)]
pub struct Watch {
    deadline: Timestamp,
    /// What the first poll saw. `None` if it found no run.
    first_status: Option<Status>,
    /// Whether the latest poll saw another status than the first.
    pub changed: bool,
    pub polls: u32,
}

impl Watch {
    /// Begins a wait. One that sends no progress is cut short, since clients give up on silence.
    pub fn begin(timeout_seconds: u32, with_progress: bool, now: Timestamp) -> Self {
        let seconds =
            if with_progress { timeout_seconds } else { timeout_seconds.min(SILENT_SECONDS) };
        Self {
            deadline: now + TimeDelta::seconds(seconds.into()),
            first_status: None,
            changed: false,
            polls: 0,
        }
    }

    /// Records a poll. Returns how long to sleep before the next, or `None` when the wait is over.
    pub fn observe(&mut self, run: Option<&Run>, now: Timestamp) -> Option<Duration> {
        let status = run.map(|run| run.head.status);
        if self.polls == 0 {
            self.first_status = status;
        }
        self.polls += 1;
        self.changed = status != self.first_status;

        let time_left = self.deadline - now;
        if self.changed || run.is_some_and(has_ended_or_waits) || time_left <= TimeDelta::zero() {
            return None;
        }
        time_left.min(POLL_INTERVAL).to_std().ok()
    }

    /// The message of a progress notification. It is a fixed phrase, so that no text of the run's
    /// enters a notification.
    pub fn message(run: Option<&Run>) -> String {
        let Some(run) = run else { return "Waiting for a run.".into() };
        if run.waiting().is_some() {
            return "Waiting on a human step.".into();
        }
        let status = json!(run.head.status);
        format!("Run status: {}", status.as_str().unwrap_or("UNKNOWN"))
    }
}

fn has_ended_or_waits(run: &Run) -> bool {
    run.head.status != Status::Running || run.waiting().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        runs::{Event, testing::run},
        testing::at,
    };

    /// Two polls of a wait for 600 seconds, and what the second should come to.
    #[derive(Clone, Copy)]
    struct Case<'a> {
        first: Option<&'a Run>,
        second: Option<&'a Run>,
        with_progress: bool,
        elapsed: i64,
        sleep: Option<u64>,
        changed: bool,
    }

    #[test]
    fn a_wait_ends_at_a_change_or_at_its_clamped_deadline() {
        let running = run();
        let ended = run().apply(&Event::Cancel { by: None }, at(0)).unwrap();
        let base = Case {
            first: Some(&running),
            second: Some(&running),
            with_progress: true,
            elapsed: 3,
            sleep: None,
            changed: false,
        };
        for case in [
            Case { with_progress: false, elapsed: 3, sleep: Some(3), ..base },
            Case { with_progress: false, elapsed: 48, sleep: Some(2), ..base },
            Case { with_progress: false, elapsed: 50, sleep: None, ..base },
            Case { with_progress: true, elapsed: 50, sleep: Some(3), ..base },
            Case { second: Some(&ended), changed: true, ..base },
            Case { first: Some(&ended), second: Some(&ended), elapsed: 0, ..base },
            Case { first: None, changed: true, ..base },
            Case { first: None, second: None, elapsed: 601, ..base },
        ] {
            let mut watch = Watch::begin(600, case.with_progress, at(0));
            watch.observe(case.first, at(0));
            let sleep = watch.observe(case.second, at(case.elapsed));
            assert_eq!(sleep, case.sleep.map(Duration::from_secs));
            assert_eq!(watch.changed, case.changed);
        }
    }
}
