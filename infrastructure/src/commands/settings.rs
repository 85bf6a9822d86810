//! `postern settings`.

use anyhow::Result;
use postern_application::UseCases;
use postern_domain::access::Admin;

use super::output::say;
use crate::cli::SettingsCommand;

pub async fn run(cases: &UseCases, command: SettingsCommand) -> Result<()> {
    match command {
        SettingsCommand::List => {
            for setting in cases.settings.get().await?.list() {
                let changed = setting.value != setting.default;
                let default = if changed {
                    format!("  (default {})", setting.default)
                } else {
                    String::new()
                };
                say!("{} = {}{default}\n    {}", setting.key, setting.value, setting.meaning);
            }
        }
        SettingsCommand::Set { key, value } => {
            say!("{key} = {}", cases.administer.set(&Admin::CONSOLE, &key, &value).await??)
        }
    }
    Ok(())
}
