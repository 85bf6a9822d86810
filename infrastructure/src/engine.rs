//! Which engine drives runs: the one in the process, or Temporal.

use std::sync::Arc;

use anyhow::Result;
use postern_application::{ports::RunEngine, runs::Worker};
use postern_runner::LocalEngine;
use tokio_util::sync::CancellationToken;

use crate::config::Config;

/// How long a worker waits before it tries Temporal again.
#[cfg(feature = "temporal")]
const RETRY_AFTER: std::time::Duration = std::time::Duration::from_secs(3);

/// The run engine that this process uses.
#[derive(Clone)]
pub enum Engine {
    Local(Arc<LocalEngine>),
    #[cfg(feature = "temporal")]
    Temporal(Arc<postern_temporal::Temporal>),
}

impl Engine {
    /// Chooses Temporal if `TEMPORAL_ADDRESS` is set, and otherwise the engine in the process.
    pub fn new(config: &Config) -> Result<Self> {
        match &config.temporal {
            None => Ok(Self::Local(Arc::default())),
            Some(address) => Self::with_temporal(address),
        }
    }

    #[cfg(feature = "temporal")]
    fn with_temporal(address: &str) -> Result<Self> {
        use anyhow::Context;

        use crate::config::var;

        let namespace = var("TEMPORAL_NAMESPACE").unwrap_or_else(|| "default".into());
        let task_queue = var("TEMPORAL_TASK_QUEUE").unwrap_or_else(|| "postern".into());
        let temporal = postern_temporal::Temporal::new(address, namespace, task_queue)
            .context("TEMPORAL_ADDRESS")?;
        Ok(Self::Temporal(Arc::new(temporal)))
    }

    #[cfg(not(feature = "temporal"))]
    fn with_temporal(_address: &str) -> Result<Self> {
        anyhow::bail!(
            "TEMPORAL_ADDRESS is set, but this postern was built without `--features temporal`"
        )
    }

    /// The engine as the use cases see it.
    pub fn port(&self) -> Arc<dyn RunEngine> {
        match self {
            Self::Local(local) => local.clone(),
            #[cfg(feature = "temporal")]
            Self::Temporal(temporal) => temporal.clone(),
        }
    }

    /// Checks that the engine works, and says so in the words that `postern doctor` prints.
    pub async fn check(&self) -> Result<&'static str> {
        match self {
            Self::Local(_) => Ok("steps run in the server"),
            #[cfg(feature = "temporal")]
            Self::Temporal(temporal) => {
                temporal.check().await?;
                Ok("Temporal answers")
            }
        }
    }

    /// Does a server's part of driving runs. After `stop` it returns once its own steps have ended.
    pub async fn run_in_server(
        self,
        worker: Arc<Worker>,
        steps_at_once: usize,
        stop: CancellationToken,
    ) {
        match self {
            Self::Local(local) => local.serve(worker, steps_at_once, stop.cancelled()).await,
            #[cfg(feature = "temporal")]
            Self::Temporal(temporal) => {
                stop.run_until_cancelled(temporal.reconcile(worker)).await;
            }
        }
    }

    /// Does the steps of runs for `postern worker`. After `stop` it returns once they have ended.
    pub async fn run_in_worker(
        self,
        worker: Arc<Worker>,
        steps_at_once: usize,
        stop: CancellationToken,
    ) {
        match self {
            Self::Local(_) => self.run_in_server(worker, steps_at_once, stop).await,
            #[cfg(feature = "temporal")]
            Self::Temporal(temporal) => {
                while !stop.is_cancelled() {
                    let outcome =
                        temporal.work(worker.clone(), steps_at_once, stop.cancelled()).await;
                    let Err(fault) = outcome else { break };
                    tracing::error!(%fault, "the worker will try again");
                    tokio::time::sleep(RETRY_AFTER).await;
                }
            }
        }
    }
}
