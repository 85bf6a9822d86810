//! `postern serve`.

use std::{net::TcpListener, sync::Arc, time::Duration};

use anyhow::Result;
use postern_application::UseCases;
use postern_http::Site;
use tokio::time::timeout;

use super::output::say;
use crate::{
    config::Config,
    jobs,
    shutdown::Shutdown,
    telemetry::TraceContext,
    wiring::{self, Wired},
};

/// How long a server that stops waits for the audit log to take the rows that it still holds.
const LAST_FLUSH: Duration = Duration::from_secs(3);

/// Starts the gateway that the environment describes.
pub async fn run() -> Result<()> {
    let config = Config::from_env()?;
    let listener = config.bind()?;
    let address = listener.local_addr()?;
    let site = config.site(address)?;
    let wired = wiring::open(&config, site.base.clone(), Some(address)).await?;
    print_missing_setup(&wired.cases).await?;
    listen(listener, site, wired).await
}

/// Tells the operator of a new installation what is still to do.
async fn print_missing_setup(cases: &UseCases) -> Result<()> {
    let has_admin = cases.accounts.has_admin().await?;
    if !has_admin {
        say!("There is no admin yet. Make one:");
        say!("  postern user add you@example.com --admin --password-stdin");
    }
    let settings = cases.settings.get().await?;
    if !settings.mcp_enabled {
        say!("MCP is off. Turn it on, with no restart:");
        say!("  postern settings set mcp.enabled true");
    }
    Ok(())
}

/// Serves until SIGINT, or until SIGTERM, which lets the calls in flight finish.
pub async fn listen(listener: TcpListener, site: Site, wired: Wired) -> Result<()> {
    let address = listener.local_addr()?;
    let shutdown = Shutdown::listen()?;
    let Wired { cases, engine, metrics, background_tasks, steps_at_once, .. } = wired;
    jobs::start(&cases);
    let worker = cases.worker.clone();
    background_tasks.spawn(engine.run_in_server(worker, steps_at_once, shutdown.draining.clone()));

    let server =
        postern_http::server(listener, site, cases.clone(), metrics, Arc::new(TraceContext))?;
    let handle = server.handle();
    let draining = shutdown.draining.clone();
    tokio::spawn(async move {
        draining.cancelled().await;
        let graceful = true;
        handle.stop(graceful).await;
    });
    say!("Postern is listening on http://{address}");

    let serve_and_drain = async {
        server.await?;
        background_tasks.close();
        background_tasks.wait().await;
        // The error is dropped, so that stopping does not fail for want of a database.
        let _ = cases.last_use.flush().await;
        Ok(())
    };
    let outcome = shutdown.run_until_deadline(serve_and_drain).await;
    if !matches!(timeout(LAST_FLUSH, cases.audit.close()).await, Ok(Ok(()))) {
        tracing::error!("the last audit rows were lost");
    }
    outcome
}
