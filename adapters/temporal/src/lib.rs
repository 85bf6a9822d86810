//! Temporal as the engine of runs. It may import `application`, `domain` and Temporal's SDK.
//!
//! Temporal decides when, and on which machine, a run is visited. What a visit does is
//! [`Worker::visit`], as with the engine in the server, and the database stays the truth: Temporal
//! sees only a run's id, and a lost history loses no run.

mod workflow;

use std::{collections::HashSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use postern_application::{Cause, Fault, Result, ports::RunEngine, runs::Worker};
use postern_domain::id::RunId;
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, WorkflowStartOptions,
};
use temporalio_sdk::{
    Runtime, WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
};
use tokio::{
    runtime::Handle,
    sync::OnceCell,
    time::{sleep, timeout},
};
use url::Url;

use crate::workflow::{PosternRun, Visits};

/// How long connecting to Temporal may take, and how long a signal may.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// How often the database is asked for due runs.
const POLL_INTERVAL: Duration = Duration::from_secs(3);
/// A run that stays due, because no worker takes it, is signalled once in this many polls.
const POLLS_BETWEEN_SIGNALS: usize = 20;
const MAX_RUNS_PER_POLL: usize = 1000;
const WORKFLOW_TASKS_AT_ONCE: usize = 32;
/// The slots for each kind of task that Postern does not use, but that the tuner requires.
const UNUSED_TASK_SLOTS: usize = 1;

/// The run engine that has a Temporal server schedule each run's visits.
#[derive(Clone)]
pub struct Temporal {
    address: Url,
    namespace: String,
    task_queue: String,
    /// The client connects at first use, so that a server starts while Temporal is down.
    client: Arc<OnceCell<Client>>,
    runtime: Handle,
}

impl Temporal {
    /// Makes an engine for the Temporal at `address`, a host and port, without connecting to it.
    ///
    /// This must be called within a Tokio runtime, on which the engine then sends its signals.
    pub fn new(address: &str, namespace: String, task_queue: String) -> Result<Self> {
        Ok(Self {
            address: parse_address(address)?,
            namespace,
            task_queue,
            client: Arc::default(),
            runtime: Handle::current(),
        })
    }

    /// Connects to Temporal unless it has already, and fails if it cannot.
    pub async fn check(&self) -> Result<()> {
        self.client().await?;
        Ok(())
    }

    /// Keeps telling Temporal of due runs, in case a crash or an outage swallowed their signal.
    pub async fn reconcile(&self, worker: Arc<Worker>) {
        loop {
            let mut signalled = HashSet::new();
            for _ in 0..POLLS_BETWEEN_SIGNALS {
                sleep(POLL_INTERVAL).await;
                self.wake_due_runs(&worker, &mut signalled).await;
            }
        }
    }

    /// Wakes each due run that is not yet in `signalled`, and adds it. It stops at the first
    /// failure, which leaves the remaining runs to the next poll.
    async fn wake_due_runs(&self, worker: &Worker, signalled: &mut HashSet<RunId>) {
        let due_runs = worker.due(MAX_RUNS_PER_POLL).await.unwrap_or_default();
        for run in due_runs {
            if signalled.contains(&run) {
                continue;
            }
            if self.wake(run).await.is_err() {
                return;
            }
            signalled.insert(run);
        }
    }

    /// Does steps until `stop`, and returns once those under way have ended.
    pub async fn work(
        &self,
        worker: Arc<Worker>,
        steps_at_once: usize,
        stop: impl Future<Output = ()>,
    ) -> Result<()> {
        let options = WorkerOptions::new(&self.task_queue)
            .register_activities(Visits { worker })
            .register_workflow::<PosternRun>()
            .map_err(fault)?;
        // With no cache, no workflow task waits for a worker that has died. The histories are
        // short, so replaying them costs little.
        let options = options.tuner(tuner(steps_at_once)).max_cached_workflows(0).build();
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(fault)?;
        let client = self.client().await?.clone();
        let mut temporal_worker =
            temporalio_sdk::Worker::new(&runtime, client, options).map_err(fault)?;

        let begin_shutdown = temporal_worker.shutdown_handle();
        let shut_down_on_stop = async {
            stop.await;
            begin_shutdown();
            // This future never ends, so that the worker goes on until its steps have ended.
            std::future::pending().await
        };
        tokio::select! {
            outcome = temporal_worker.run() => outcome.map_err(fault),
            never = shut_down_on_stop => never,
        }
    }

    async fn client(&self) -> Result<&Client> {
        let connecting = self.client.get_or_try_init(|| self.connect());
        timeout(REQUEST_TIMEOUT, connecting).await.map_err(fault)?
    }

    async fn connect(&self) -> Result<Client> {
        let connection_options = ConnectionOptions::new(self.address.clone()).build();
        let connection = Connection::connect(connection_options).await.map_err(fault)?;
        let client_options = ClientOptions::new(&self.namespace).build();
        Client::new(connection, client_options).map_err(fault)
    }

    /// Signals the run's workflow, and logs a failure to do so.
    async fn wake(&self, run: RunId) -> Result<()> {
        let outcome = self.signal_with_start(run).await;
        if let Err(fault) = &outcome {
            tracing::warn!(%run, %fault, "the run waits until Temporal can be told of it");
        }
        outcome
    }

    /// Signals the run's workflow, which is started if there is none.
    async fn signal_with_start(&self, run: RunId) -> Result<()> {
        let workflow_id = format!("postern-run-{run}");
        let options = WorkflowStartOptions::new(&self.task_queue, workflow_id).build();
        let client = self.client().await?;
        let signalling = client.signal_with_start_workflow(
            PosternRun::run,
            run.to_string(),
            PosternRun::changed,
            (),
            options,
        );
        let reply = timeout(REQUEST_TIMEOUT, signalling).await.map_err(fault)?;
        reply.map_err(fault)?;
        Ok(())
    }
}

#[async_trait]
impl RunEngine for Temporal {
    async fn notify(&self, run: RunId) {
        let temporal = self.clone();
        self.runtime.spawn(async move { temporal.wake(run).await });
    }
}

/// Reads a host and port, with or without `http://` before them.
fn parse_address(address: &str) -> Result<Url> {
    let host_and_port = address.trim_start_matches("http://");
    match Url::parse(&format!("http://{host_and_port}")) {
        Ok(url) if url.path() == "/" => Ok(url),
        _ => Err(Fault::message("expected a host and port, such as temporal:7233")),
    }
}

/// Says how many tasks of each kind a worker takes at once. Each step is one activity task.
fn tuner(steps_at_once: usize) -> TunerHolder {
    TunerHolder::builder()
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASKS_AT_ONCE))
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(steps_at_once))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(UNUSED_TASK_SLOTS))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(UNUSED_TASK_SLOTS))
        .build()
}

fn fault(cause: impl Into<Cause>) -> Fault {
    Fault::new("Temporal", cause)
}
