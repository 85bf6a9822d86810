//! What a worker and a runner share while a step is under way.

use std::sync::{Mutex, MutexGuard};

use async_lock::OnceCell;
use postern_domain::runs::Transcript;

use crate::snapshot::locked;

/// The runner writes the log, and the worker stores it. The worker says when to stop.
#[derive(Debug, Default)]
pub struct LiveStep {
    log: Mutex<Transcript>,
    stop: OnceCell<()>,
}

impl LiveStep {
    pub fn new(log: Transcript) -> Self {
        Self { log: Mutex::new(log), stop: OnceCell::new() }
    }

    pub fn log(&self) -> MutexGuard<'_, Transcript> {
        locked(&self.log)
    }

    pub(crate) async fn stop(&self) {
        self.stop.get_or_init(async || {}).await;
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.is_initialized()
    }

    /// Returns once the run has been cancelled.
    pub async fn stopped(&self) {
        self.stop.wait().await;
    }
}
