//! `postern settings`.

use anyhow::Result;
use postern_application::UseCases;
use postern_domain::access::Admin;

use super::output::say;
use crate::cli::SettingsCommand;

/// Runs `postern settings`.
pub async fn run(cases: &UseCases, command: SettingsCommand) -> Result<()> {
    match command {
        SettingsCommand::List => {
            let settings = cases.settings.get().await?;
            for setting in settings.list() {
                if setting.value == setting.default {
                    say!("{} = {}", setting.key, setting.value);
                } else {
                    say!("{} = {}  (default {})", setting.key, setting.value, setting.default);
                }
                say!("    {}", setting.meaning);
            }
        }
        SettingsCommand::Set { key, value } => {
            let stored = cases.administer.set(&Admin::CONSOLE, &key, &value).await?;
            say!("{key} = {stored}");
        }
    }
    Ok(())
}
