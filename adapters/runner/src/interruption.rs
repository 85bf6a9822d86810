//! What ends a step early: its time limit, or the cancellation of its run.

use std::time::Duration;

use postern_application::ports::Job;
use postern_domain::runs::{FailureKind, StepFailure};
use tokio::time::{Instant, sleep, timeout_at};

/// This is less than a worker waits for a cancelled step's report.
const LAST_LOOK: Duration = Duration::from_secs(20);

pub(crate) struct Interruption<'a> {
    job: &'a Job,
    deadline: Instant,
}

impl<'a> Interruption<'a> {
    pub fn of(job: &'a Job) -> Self {
        Self { job, deadline: Instant::now() + job.timeout }
    }

    /// Does `work` until either comes. Dropping it then ends its processes.
    pub async fn cut<T>(&self, work: impl Future<Output = T>) -> Result<T, StepFailure> {
        tokio::select! {
            outcome = self.time(work) => outcome,
            () = self.job.live.stopped() => Err(cancelled()),
        }
    }

    /// Does work that must be done even after either has come, and so gets a little longer.
    pub async fn wind_up<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let too_late = async {
            let _ = self.cut(std::future::pending::<()>()).await;
            sleep(LAST_LOOK).await;
        };
        tokio::select! {
            outcome = work => Some(outcome),
            () = too_late => None,
        }
    }

    /// Does work that looks for a cancellation itself, until the time limit.
    pub async fn time<T>(&self, work: impl Future<Output = T>) -> Result<T, StepFailure> {
        timeout_at(self.deadline, work).await.map_err(|_| {
            let seconds = self.job.timeout.as_secs();
            FailureKind::TimedOut.because(format!("It did not end within {seconds} seconds."))
        })
    }
}

/// The run has ended by then, so only the log has this.
pub(crate) fn cancelled() -> StepFailure {
    FailureKind::Unknown.because("The run was cancelled.")
}
