//! `postern client` and `postern signing-key`

use anyhow::{Result, ensure};
use postern_application::UseCases;
use postern_domain::access::Admin;

use super::output::{ALL, say};
use crate::cli::{ClientCommand, SigningKeyCommand};

pub async fn client(cases: &UseCases, command: ClientCommand) -> Result<()> {
    let (administer, by) = (&cases.administer, &Admin::CONSOLE);
    let state = |disabled| if disabled { "disabled" } else { "enabled" };
    match &command {
        ClientCommand::List => {
            for (client, users) in administer.clients(by, ALL).await? {
                say!(
                    "{}\t{}\t{users} users\t{}",
                    client.id,
                    state(client.disabled),
                    client.name.unwrap_or_default()
                );
            }
        }
        ClientCommand::Disable { id } | ClientCommand::Enable { id } => {
            let disabled = matches!(command, ClientCommand::Disable { .. });
            ensure!(
                administer.set_disabled(by, id, disabled).await?,
                "there is no such client. `postern client list` shows their ids"
            );
            say!("{id} is {}.", state(disabled));
        }
    }
    Ok(())
}

pub async fn signing_key(cases: &UseCases, command: SigningKeyCommand) -> Result<()> {
    let (administer, by) = (&cases.administer, &Admin::CONSOLE);
    match command {
        SigningKeyCommand::List => {}
        SigningKeyCommand::Rotate { after_seconds } => {
            administer.rotate_keys(by, after_seconds).await?
        }
        SigningKeyCommand::Revoke { id } => {
            ensure!(
                administer.revoke_key(by, &id).await?,
                "there is no such key. `postern signing-key list` shows their ids"
            );
        }
    }
    for (key, state) in administer.signing_keys(by).await? {
        say!(
            "{}\t{}\t{}\tsigns from {}",
            key.id,
            key.purpose.label(),
            state.label(),
            key.signs_from.format("%F %T UTC")
        );
    }
    Ok(())
}
