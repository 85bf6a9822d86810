//! `postern serve`.

use std::{net::TcpListener, sync::Arc};

use anyhow::Result;
use postern_http::Site;

use super::output::say;
use crate::{config::Config, jobs, shutdown::Shutdown, telemetry::TraceContext, wiring};

pub async fn run() -> Result<()> {
    let config = Config::from_env()?;
    let listener = config.bind()?;
    let site = config.site(listener.local_addr()?)?;
    let wired = wiring::open(&config, site.base.clone(), listener.local_addr().ok()).await?;
    let cases = &wired.cases;
    if !cases.accounts.has_admin().await? {
        say!(
            "There is no admin yet. Make one:\n  postern user add you@example.com --admin --password-stdin"
        );
    }
    if !cases.settings.get().await?.mcp_enabled {
        say!("MCP is off. Turn it on, with no restart:\n  postern settings set mcp.enabled true");
    }
    listen(listener, site, wired).await
}

/// Serves until SIGINT, or until SIGTERM, which lets the calls in flight finish.
pub async fn listen(listener: TcpListener, site: Site, wired: wiring::Wired) -> Result<()> {
    let (address, shutdown) = (listener.local_addr()?, Shutdown::listen()?);
    let wiring::Wired { cases, engine, lasting, steps_at_once } = wired;
    jobs::start(&cases);
    lasting.spawn(engine.in_server(cases.worker.clone(), steps_at_once, shutdown.draining.clone()));
    let server = postern_http::server(listener, site, cases.clone(), Arc::new(TraceContext))?;
    let (handle, draining) = (server.handle(), shutdown.draining.clone());
    tokio::spawn(async move {
        draining.cancelled().await;
        handle.stop(true).await;
    });
    say!("Postern is listening on http://{address}");
    let serve = async {
        server.await?;
        lasting.close();
        lasting.wait().await;
        // Stopping does not fail for want of a database.
        let _ = cases.last_use.flush().await;
        Ok(())
    };
    shutdown.allow(serve).await
}
