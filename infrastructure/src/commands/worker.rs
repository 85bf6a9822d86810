//! `postern worker`

use anyhow::{Result, ensure};

use super::output::say;
use crate::{config::Config, shutdown::Shutdown, wiring};

pub async fn run() -> Result<()> {
    let config = Config::from_env()?;
    ensure!(config.steps_at_once > 0, "a worker needs POSTERN_STEPS_AT_ONCE above 0");
    let (wired, shutdown) =
        (wiring::open(&config, config.base()?, None).await?, Shutdown::listen()?);
    say!("Postern's worker is ready, for {} steps at once.", config.steps_at_once);
    let work = wired.engine.in_worker(
        wired.cases.worker.clone(),
        config.steps_at_once,
        shutdown.draining.clone(),
    );
    shutdown
        .allow(async {
            work.await;
            Ok(())
        })
        .await
}
