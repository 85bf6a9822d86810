//! The machine's clock, randomness and environment. Nothing else may read the first two.
#![allow(clippy::disallowed_methods)]

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use futures::future::BoxFuture;
use postern_application::ports::{Background, Clock, Entropy, Environment};
use postern_domain::Timestamp;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

/// The machine that Postern runs on, as the ports `Clock`, `Entropy` and `Environment`.
pub struct System;

#[async_trait]
impl Clock for System {
    /// The time, cut to whole milliseconds.
    fn now(&self) -> Timestamp {
        let millis = Timestamp::from(SystemTime::now()).timestamp_millis();
        Timestamp::from_timestamp_millis(millis).unwrap_or_default()
    }

    async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}

impl Entropy for System {
    #[expect(clippy::expect_used, reason = "without randomness nothing may be issued")]
    fn bytes(&self) -> [u8; 32] {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).expect("the operating system gives no randomness");
        bytes
    }
}

impl Environment for System {
    fn var(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

/// Runs work that outlives its request. It uses the main runtime, since the runtime of an HTTP
/// worker ends with the server.
pub struct TrackedTasks {
    pub tasks: TaskTracker,
    pub runtime: tokio::runtime::Handle,
}

impl Background for TrackedTasks {
    fn spawn(&self, work: BoxFuture<'static, ()>) {
        self.tasks.spawn_on(work.in_current_span(), &self.runtime);
    }

    fn spawn_here(&self, work: BoxFuture<'static, ()>) {
        tokio::spawn(work.in_current_span());
    }
}

/// Raises the soft limit on open files as far as is allowed and of use, and returns it.
///
/// It is not raised further, because child processes inherit it, and some go through every number
/// below it at their start.
pub fn raise_open_files_limit() -> usize {
    const ENOUGH: u64 = 65_536;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(ENOUGH).min(ENOUGH);
    let current = limit.current.unwrap_or(ENOUGH);
    let is_raised = current < wanted
        && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok();
    let files = if is_raised { wanted } else { current };
    files.try_into().unwrap_or(ENOUGH as usize)
}

/// Makes the allocator return large blocks to the operating system when they are freed.
///
/// Once glibc has freed a large block, it keeps later ones of that size for reuse, in each thread.
/// Every password hash takes 19 MiB, so a few sign-ins would triple the server's memory for good.
pub fn give_back_large_blocks() {
    #[cfg(target_env = "gnu")]
    #[allow(unsafe_code, reason = "mallopt takes two integers, and locks what it changes")]
    unsafe {
        const MEBIBYTE: libc::c_int = 1 << 20;
        libc::mallopt(libc::M_MMAP_THRESHOLD, MEBIBYTE);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * MEBIBYTE);
    }
}
