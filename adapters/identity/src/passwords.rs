//! Argon2id, at the library's default cost, which is the one that OWASP recommends.

use std::{sync::Arc, thread};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use async_trait::async_trait;
use postern_application::{
    Cause, Fault, Result,
    ports::{Entropy, Passwords},
};
use postern_domain::{capacity::hashes_at_once, secret::Secret};
use tokio::sync::{Semaphore, oneshot};

/// Hashes and checks passwords on threads of low priority, a few at a time.
pub struct Argon2Passwords {
    entropy: Arc<dyn Entropy>,
    permits: Arc<Semaphore>,
}

impl Argon2Passwords {
    /// Makes a hasher that takes its salts from `entropy`.
    pub fn new(entropy: Arc<dyn Entropy>) -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self { entropy, permits: Arc::new(Semaphore::new(hashes_at_once(cores))) }
    }

    /// Waits for a permit, and then does `work` on a thread of its own.
    async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let permit = self.permits.clone().acquire_owned().await.map_err(fault)?;
        let (sender, outcome) = oneshot::channel();
        let spawned = thread::Builder::new().spawn(move || {
            // The thread holds the permit, since the work runs on even if its caller has left.
            let _permit = permit;
            yield_to_calls();
            let _ = sender.send(work());
        });
        spawned.map_err(fault)?;
        outcome.await.map_err(fault)
    }
}

/// Lowers the priority of this thread, for good. Only Linux has one for each thread.
fn yield_to_calls() {
    // If it is not allowed, the hash is made all the same.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(postern_domain::capacity::SLOW_WORK_NICENESS);
}

#[async_trait]
impl Passwords for Argon2Passwords {
    async fn hash(&self, password: &Secret) -> Result<String> {
        let password = password.clone();
        let salt = self.entropy.bytes();
        let compute_hash =
            move || Argon2::default().hash_password_with_salt(password.expose().as_bytes(), &salt);
        let hash = self.run_blocking(compute_hash).await?.map_err(fault)?;
        Ok(hash.to_string())
    }

    async fn verify(&self, password: &Secret, hash: Option<&str>) -> Result<bool> {
        let Some(hash) = hash else {
            // Hashing takes as long as a check, so timing does not reveal who has an account.
            self.hash(password).await?;
            return Ok(false);
        };
        let password = password.clone();
        let hash = PasswordHash::new(hash).map_err(fault)?;
        let check_password =
            move || Argon2::default().verify_password(password.expose().as_bytes(), &hash).is_ok();
        self.run_blocking(check_password).await
    }
}

fn fault(cause: impl Into<Cause>) -> Fault {
    Fault::new("hashing a password", cause)
}
