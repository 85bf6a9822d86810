//! The default engine: the server itself visits the runs that are due.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use postern_application::{ports::RunEngine, runs::Worker};
use postern_domain::id::RunId;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{sleep, timeout},
};

/// How often the database is asked for due runs, and so how soon the engine finds another replica's
/// run, a lapsed claim or a late answer.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The run engine that visits due runs in this process.
#[derive(Default)]
pub struct LocalEngine {
    wake_up: Notify,
}

impl LocalEngine {
    /// Visits due runs until `stop`, and returns once the steps under way have ended.
    ///
    /// Dropping the future ends those steps. Their claims lapse, and a worker does them again.
    pub async fn serve(
        &self,
        worker: Arc<Worker>,
        steps_at_once: usize,
        stop: impl Future<Output = ()>,
    ) {
        let mut visits = JoinSet::new();
        let mut stop = std::pin::pin!(stop);
        let mut runs_by_task = HashMap::new();
        loop {
            let mut due_runs = worker.due(steps_at_once).await.unwrap_or_default();
            due_runs.retain(|run| !runs_by_task.values().any(|visited| visited == run));
            let free_slots = steps_at_once - visits.len();
            for run in due_runs.into_iter().take(free_slots) {
                let task = visits.spawn(visit(worker.clone(), run));
                runs_by_task.insert(task.id(), run);
            }
            tokio::select! {
                Some(joined) = visits.join_next_with_id() => {
                    let task_id = match joined {
                        Ok((task_id, ())) => task_id,
                        Err(error) => error.id(),
                    };
                    runs_by_task.remove(&task_id);
                }
                _ = timeout(POLL_INTERVAL, self.wake_up.notified()) => {}
                () = &mut stop => break,
            }
        }
        while visits.join_next().await.is_some() {}
    }
}

async fn visit(worker: Arc<Worker>, run: RunId) {
    if let Err(fault) = worker.visit(run).await {
        tracing::error!(%run, %fault, "a step could not be recorded");
        // The run may still be due, and without a pause it would be tried again at once.
        sleep(POLL_INTERVAL).await;
    }
}

#[async_trait]
impl RunEngine for LocalEngine {
    async fn notify(&self, _: RunId) {
        self.wake_up.notify_one();
    }
}
