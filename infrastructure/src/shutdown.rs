//! Stopping: SIGTERM lets work in flight end, and SIGINT does not wait.

use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The two stages of stopping: first no new work is taken, and then the time is up.
pub struct Shutdown {
    /// Cancelled when no new work is to be taken.
    pub draining: CancellationToken,
    /// Cancelled when the work in flight is to be given up.
    deadline: CancellationToken,
}

impl Shutdown {
    /// Starts to listen for SIGINT and SIGTERM.
    pub fn listen() -> Result<Self> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let terminate = signal(SignalKind::terminate())?;
        let draining = CancellationToken::new();
        let deadline = CancellationToken::new();
        let shutdown = Self { draining: draining.clone(), deadline: deadline.clone() };
        tokio::spawn(async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                () = drain_after(terminate, draining) => {}
            }
            deadline.cancel();
        });
        Ok(shutdown)
    }

    /// Runs `work` until it ends or there is no time left. To be cut short is not an error.
    pub async fn run_until_deadline(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        self.deadline.run_until_cancelled(work).await.unwrap_or(Ok(()))
    }
}

/// Waits for `terminate`, begins to drain, and returns when the time for that is up.
async fn drain_after(mut terminate: Signal, draining: CancellationToken) {
    terminate.recv().await;
    tracing::info!("stopping, once the work in flight has ended");
    draining.cancel();
    tokio::time::sleep(Duration::from_secs(postern_http::DRAIN_SECONDS)).await;
}
