//! What each command does.

mod apply;
mod apply_openapi;
mod audit;
mod demo;
mod doctor;
mod doctor_programs;
mod explain;
mod oauth;
mod output;
mod people;
mod sample;
mod sample_refund;
mod sample_server;
mod serve;
mod services;
mod settings;
mod storage;
mod tokens;
mod tools;
mod worker;

use std::sync::Arc;

use anyhow::{Result, bail};
use postern_application::{UseCases, rule_review::ImaginedCall};

use crate::{
    cli::{Command, SecretCommand},
    config::Config,
    wiring,
};

/// Runs one command to its end.
pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Demo { file } => demo::run(file.as_deref()).await,
        Command::Serve => serve::run().await,
        Command::Apply { file, prune, dry_run } => {
            apply::run(&*open().await?, &file, apply::Options { prune, dry_run }).await
        }
        Command::Export => apply::export(&*open().await?).await,
        Command::Explain { email, tool, args, client } => {
            let client = client.unwrap_or_default();
            let call = ImaginedCall::parse(&email, &tool, args.as_deref(), &client)?;
            explain::run(&*open().await?, &call).await
        }
        Command::SampleServer => sample_server::run(),
        Command::Audit(options) => audit::run(&*open().await?, options).await,
        Command::Worker => worker::run().await,
        Command::EnterSandbox { .. } => bail!("only a sandbox starts with this command"),
        Command::Doctor => doctor::run().await,
        Command::Backup { file } => storage::backup(&file).await,
        Command::Restore { file } => storage::restore(&file).await,
        Command::Secret(SecretCommand::Reencrypt) => storage::reencrypt().await,
        Command::Client(command) => oauth::client(&*open().await?, command).await,
        Command::SigningKey(command) => oauth::signing_key(&*open().await?, command).await,
        Command::Tools(command) => tools::run(&*open().await?, command).await,
        Command::User(command) => people::user(&*open().await?, command).await,
        Command::Key(command) => people::key(&*open().await?, command).await,
        Command::Service(command) => services::run(&*open().await?, command).await,
        Command::Token(command) => tokens::run(&*open().await?, command).await,
        Command::Settings(command) => settings::run(&*open().await?, command).await,
    }
}

/// Wires the use cases for a command that serves nothing, and so issues nothing under the public
/// URL.
async fn open() -> Result<Arc<UseCases>> {
    let config = Config::from_env()?;
    let wired = wiring::open(&config, config.base()?, None).await?;
    Ok(wired.cases)
}
