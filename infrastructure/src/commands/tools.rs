//! `postern tools`.

use anyhow::{Context, Result};
use postern_application::UseCases;
use postern_domain::access::Admin;

use super::output::say;
use crate::cli::ToolsCommand;

pub async fn run(cases: &UseCases, command: ToolsCommand) -> Result<()> {
    match command {
        ToolsCommand::List => {
            for health in cases.directory.health(&Admin::CONSOLE, true).await? {
                let name = &health.integration.name;
                say!(
                    "{}",
                    health.summary().map_or_else(|why| why, |state| format!("{name}: {state}"))
                );
                health.tools().iter().for_each(|(tool, word)| say!("  {name}_{tool}\t{word}"));
            }
        }
        ToolsCommand::Held => {
            let held = cases.pins.held().await?;
            if held.is_empty() {
                say!("No tool is held.");
            }
            for held in held {
                say!(
                    "{}_{} has changed:\n{}Accept it with: postern tools accept {}\n",
                    held.integration,
                    held.tool,
                    held.diff(),
                    held.fingerprint()
                );
            }
        }
        ToolsCommand::Accept { fingerprints } => {
            for fingerprint in fingerprints {
                let held = cases.pins.accept(&Admin::CONSOLE, &fingerprint).await?;
                let held = held.with_context(|| format!("no held tool has the fingerprint {fingerprint}. It may have changed again: see `postern tools held`"))?;
                say!("accepted {}_{}", held.integration, held.tool);
            }
        }
    }
    Ok(())
}
