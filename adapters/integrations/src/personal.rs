//! One session for each user at an MCP server that takes their own account.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use postern_application::ports::{UpstreamCredential, UpstreamError};
use postern_domain::{catalog::Target, id::UserId};
use tokio::{runtime::Handle, time::Instant};

use crate::supervisor::{LastListing, Upstream};

const IDLE_FOR: Duration = Duration::from_secs(300);

struct Session {
    credential: UpstreamCredential,
    upstream: Arc<Upstream>,
    used: Instant,
}

pub(crate) struct Sessions {
    target: Arc<Target>,
    runtime: Handle,
    listing: Arc<LastListing>,
    open: Mutex<HashMap<UserId, Session>>,
}

impl Sessions {
    pub fn start(target: Arc<Target>, runtime: Handle) -> Arc<Self> {
        let sessions =
            Arc::new(Self { target, runtime, listing: Arc::default(), open: Mutex::default() });
        let declared = Arc::downgrade(&sessions);
        sessions.runtime.spawn(async move {
            while declared
                .upgrade()
                .map(|sessions| {
                    sessions.open().retain(|_, session| session.used.elapsed() < IDLE_FOR)
                })
                .is_some()
            {
                tokio::time::sleep(IDLE_FOR / 10).await;
            }
        });
        sessions
    }

    /// A new credential gets a new session. Calls under way keep the old one until they end.
    pub fn of(
        &self,
        credential: Option<UpstreamCredential>,
    ) -> Result<Arc<Upstream>, UpstreamError> {
        let (credential, mut open) = (credential.ok_or(UpstreamError::Unauthorized)?, self.open());
        let upstream = match open.remove(&credential.user) {
            Some(session) if session.credential == credential => session.upstream,
            _ => Arc::new(Upstream::start(
                Arc::new(self.target.acting_with(&credential.header)),
                self.listing.clone(),
                &self.runtime,
            )),
        };
        open.insert(
            credential.user,
            Session { credential, upstream: upstream.clone(), used: Instant::now() },
        );
        Ok(upstream)
    }

    fn open(&self) -> MutexGuard<'_, HashMap<UserId, Session>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
