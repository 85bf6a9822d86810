//! `postern tools`.

use anyhow::{Result, bail};
use postern_application::{UseCases, ports::Wait};
use postern_domain::access::Admin;

use super::output::say;
use crate::cli::ToolsCommand;

/// Runs `postern tools`.
pub async fn run(cases: &UseCases, command: ToolsCommand) -> Result<()> {
    match command {
        ToolsCommand::List => list(cases).await,
        ToolsCommand::Held => list_held(cases).await,
        ToolsCommand::Accept { fingerprints } => accept(cases, &fingerprints).await,
    }
}

async fn list(cases: &UseCases) -> Result<()> {
    let integrations = cases.directory.health(&Admin::CONSOLE, Wait::UntilTimeout).await?;
    for health in integrations {
        let name = &health.integration.name;
        match health.summary() {
            Ok(state) => say!("{name}: {state}"),
            Err(why) => say!("{why}"),
        }
        for tool in health.tools() {
            say!("  {name}_{}\t{}", tool.name, tool.standing);
        }
    }
    Ok(())
}

async fn list_held(cases: &UseCases) -> Result<()> {
    let held_tools = cases.pins.held(&Admin::CONSOLE).await?;
    if held_tools.is_empty() {
        say!("No tool is held.");
    }
    for held in held_tools {
        say!("{}_{} has changed:", held.integration, held.tool);
        say!("{}Accept it with: postern tools accept {}\n", held.diff(), held.fingerprint());
    }
    Ok(())
}

async fn accept(cases: &UseCases, fingerprints: &[String]) -> Result<()> {
    for fingerprint in fingerprints {
        let accepted = cases.pins.accept(&Admin::CONSOLE, fingerprint).await?;
        let Some(held) = accepted else {
            bail!(
                "no held tool has the fingerprint {fingerprint}. \
                It may have changed again: see `postern tools held`"
            );
        };
        say!("accepted {}_{}", held.integration, held.tool);
    }
    Ok(())
}
