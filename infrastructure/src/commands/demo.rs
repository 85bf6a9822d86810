//! `postern demo`.

use std::{path::Path, sync::Arc};

use anyhow::{Result, anyhow, ensure};
use postern_application::ports::Entropy;
use postern_domain::{
    access::{Access, Admin, Email, Endpoint, KeyRequest, Role},
    secret::Secret,
};

use super::{apply, output::say, serve};
use crate::{config::Config, system::System, wiring};

const ADMIN: &str = "admin@example.test";

pub async fn run(file: Option<&Path>) -> Result<()> {
    let config = Config::for_demo()?;
    let listener = config.bind()?;
    ensure!(
        listener.local_addr()?.ip().is_loopback(),
        "the demo runs on loopback only. Unset POSTERN_LISTEN, or use `postern serve`"
    );
    let site = config.site(listener.local_addr()?)?;
    let wired = wiring::open(&config, site.base.clone(), listener.local_addr().ok()).await?;
    let cases = &wired.cases;
    if let Some(file) = file {
        apply::run(cases, file, false).await?;
    }
    let sample = super::sample::install(cases, &config.data_dir).await;
    for setting in ["mcp.enabled", "mcp.writeToolsEnabled"] {
        cases.settings.set(setting, "true").await??;
    }
    let email: Email = ADMIN.parse().map_err(|why| anyhow!("{why}"))?;
    let entropy: Arc<dyn Entropy> = Arc::new(System);
    let password = Secret::from_random("", &entropy.bytes()[..15]);
    cases.accounts.add(&Admin::CONSOLE, email.clone(), Role::Admin, Some(&password)).await??;
    let key = cases
        .accounts
        .create_key(
            &Admin::CONSOLE,
            &email,
            &KeyRequest { name: "Demo".into(), access: Access::Write, days: None },
        )
        .await??;

    let url = Endpoint::Workbench.resource(&site.base);
    say!("\nPostern's demo is ready. Its data is in {}.\n", config.data_dir.display());
    say!("  MCP URL:   {url}\n  Sign in:   {}", site.base.at("/login"));
    say!(
        "  Email:     {email}\n  Password:  {}\n  API key:   {}\n",
        password.expose(),
        key.expose()
    );
    say!("Connect Claude Code:\n\n  claude mcp add --transport http postern {url}\n");
    match sample {
        Ok(()) => say!(
            "See a whole run, done by a small script: sign in and start one at {}\n",
            site.base.at("/runs")
        ),
        Err(error) => say!("There is no sample run, since {error:#}.\n"),
    }
    serve::listen(listener, site, wired).await
}
