//! One workflow for each run: visit it, then sleep until it is due again or a signal comes.

use std::{sync::Arc, time::Duration};

use postern_application::runs::Worker;
use postern_domain::id::RunId;
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, ContinueAsNewOptions, SyncWorkflowContext, WorkflowContext, WorkflowResult,
    activities::{ActivityContext, ActivityError},
};

/// Temporal's timeout for a visit, 31 days. It is above the longest timeout that a step can
/// declare, which the visit enforces itself.
const LONGEST_VISIT: Duration = Duration::from_secs(31 * 24 * 60 * 60);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
/// Temporal gives up on a visit that has missed five heartbeats, and tries it again.
const HEARTBEAT_TIMEOUT: Duration = HEARTBEAT_INTERVAL.saturating_mul(5);
const MAX_RETRY_INTERVAL: Duration = Duration::from_secs(10);

/// The activity that visits a run.
pub struct Visits {
    pub worker: Arc<Worker>,
}

#[activities]
impl Visits {
    /// Visits the run, and gives the milliseconds until the next visit, or nothing once it has
    /// ended.
    ///
    /// Cancelling the run stops its step within a second, because the visit then fails to renew its
    /// claim.
    #[activity]
    pub async fn visit(
        self: Arc<Self>,
        context: ActivityContext,
        run: String,
    ) -> Result<Option<u64>, ActivityError> {
        let run = RunId(run.parse()?);
        tokio::select! {
            outcome = self.worker.visit(run) => outcome?,
            () = send_heartbeats(&context) => {}
        }
        let pause = self.worker.next_visit(run).await?;
        Ok(pause.map(|pause| pause.as_millis() as u64))
    }
}

/// Tells Temporal that the visit is alive, until this future is dropped.
async fn send_heartbeats(context: &ActivityContext) {
    loop {
        // A missed heartbeat is no reason to stop: the claim in the database says who may go on.
        let _ = context.record_heartbeat(()).await;
        tokio::time::sleep(HEARTBEAT_INTERVAL).await;
    }
}

fn visit_options() -> ActivityOptions {
    let retry_policy = RetryPolicy::builder().maximum_interval(MAX_RETRY_INTERVAL).build();
    ActivityOptions::with_start_to_close_timeout(LONGEST_VISIT)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(retry_policy)
        .build()
}

/// The workflow of one run.
#[workflow]
#[derive(Default)]
pub struct PosternRun {
    /// How many `changed` signals have come.
    changes: u64,
}

#[workflow_methods]
impl PosternRun {
    /// Visits the run until it has ended.
    #[run]
    pub async fn run(context: &mut WorkflowContext<Self>, run: String) -> WorkflowResult<()> {
        loop {
            // The count is read first, so that a signal during the visit cuts the pause short.
            let changes_seen = context.state(|state| state.changes);
            let next_visit =
                context.execute_activity(Visits::visit, run.clone(), visit_options()).await?;
            let Some(pause_millis) = next_visit else { return Ok(()) };
            if pause_millis > 0 {
                temporalio_sdk::workflows::select! {
                    _ = context.timer(Duration::from_millis(pause_millis)) => {}
                    _ = context.wait_condition(|state: &Self| state.changes != changes_seen) => {}
                }
            }
            if context.continue_as_new_suggested() {
                context.continue_as_new(run.clone(), ContinueAsNewOptions::default())?;
            }
        }
    }

    /// Signals that the run was launched, that a person answered its question, or that it was
    /// cancelled.
    #[signal]
    pub fn changed(&mut self, _: &mut SyncWorkflowContext<Self>, _nothing: ()) {
        self.changes += 1;
    }
}
