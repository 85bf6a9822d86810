//! The `postern` binary: configuration, wiring, telemetry, the CLI and background jobs.
//!
//! This crate imports every other room, and holds no rule.

mod cli;
mod commands;
mod config;
mod data_folder;
mod engine;
mod jobs;
mod network;
mod shutdown;
mod system;
mod telemetry;
mod wiring;

use std::process::ExitCode;

use clap::Parser;
use postern_sandbox::Entrance;

/// The status with which a shell ends when it cannot start a program.
const NOT_STARTED: u8 = 127;

fn main() -> ExitCode {
    let outcome = match cli::Cli::parse().command {
        // It needs no threads, and its variables are another program's.
        cli::Command::EnterSandbox { listen, max_processes, words } => {
            let Err(error) = Entrance { listen, max_processes }.enter(&words);
            eprintln!("The sandbox did not start its program: {error}");
            return ExitCode::from(NOT_STARTED);
        }
        command => run(command),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn run(command: cli::Command) -> anyhow::Result<()> {
    system::give_back_large_blocks();
    // Installing fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is quick to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    telemetry::start()?;
    let outcome = commands::run(command).await;
    telemetry::finish();
    outcome
}
