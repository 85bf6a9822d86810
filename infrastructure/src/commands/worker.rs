//! `postern worker`

use anyhow::{Result, ensure};

use super::output::say;
use crate::{config::Config, shutdown::Shutdown, wiring};

/// Does the steps of runs until it is told to stop.
pub async fn run() -> Result<()> {
    let config = Config::from_env()?;
    let steps_at_once = config.steps_at_once;
    ensure!(steps_at_once > 0, "a worker needs POSTERN_STEPS_AT_ONCE above 0");
    let wired = wiring::open(&config, config.base()?, None).await?;
    let shutdown = Shutdown::listen()?;
    say!("Postern's worker is ready, for {steps_at_once} steps at once.");

    let worker = wired.cases.worker.clone();
    let engine = wired.engine;
    let work = async {
        engine.run_in_worker(worker, steps_at_once, shutdown.draining.clone()).await;
        Ok(())
    };
    shutdown.run_until_deadline(work).await
}
