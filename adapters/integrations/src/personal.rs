//! One session for each user at an MCP server that takes their own account.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use postern_application::ports::UpstreamCredential;
use postern_domain::{calls::UpstreamError, catalog::Target, id::UserId};
use tokio::{runtime::Handle, time::Instant};

use crate::supervisor::{LastListing, Upstream};

const CLOSE_WHEN_IDLE_FOR: Duration = Duration::from_secs(300);
const SWEEP_EVERY: Duration = Duration::from_secs(30);

struct UserSession {
    credential: UpstreamCredential,
    upstream: Arc<Upstream>,
    last_used: Instant,
}

pub(crate) struct PersonalSessions {
    target: Arc<Target>,
    runtime: Handle,
    last_listing: Arc<LastListing>,
    by_user: Mutex<HashMap<UserId, UserSession>>,
}

impl PersonalSessions {
    pub fn start(target: Arc<Target>, runtime: Handle) -> Arc<Self> {
        let sessions = Arc::new(Self {
            target,
            runtime,
            last_listing: Arc::default(),
            by_user: Mutex::default(),
        });
        sessions.runtime.spawn(sweep_until_dropped(Arc::downgrade(&sessions)));
        sessions
    }

    /// The user's session, which is opened if need be.
    ///
    /// A new credential gets a new session. Calls under way keep the old one until they end.
    pub fn for_user(
        &self,
        credential: Option<UpstreamCredential>,
    ) -> Result<Arc<Upstream>, UpstreamError> {
        let credential = credential.ok_or(UpstreamError::Unauthorized)?;
        let user = credential.user;
        let mut by_user = self.lock();
        let upstream = match by_user.remove(&user) {
            Some(session) if session.credential == credential => session.upstream,
            _ => self.connect(&credential),
        };
        let session =
            UserSession { credential, upstream: upstream.clone(), last_used: Instant::now() };
        by_user.insert(user, session);
        Ok(upstream)
    }

    fn connect(&self, credential: &UpstreamCredential) -> Arc<Upstream> {
        let target = Arc::new(self.target.acting_with(&credential.header));
        Arc::new(Upstream::start(target, self.last_listing.clone(), &self.runtime))
    }

    fn close_idle(&self) {
        self.lock().retain(|_, session| session.last_used.elapsed() < CLOSE_WHEN_IDLE_FOR);
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<UserId, UserSession>> {
        self.by_user.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The reference is weak, so that this task does not keep a removed integration connected.
async fn sweep_until_dropped(sessions: Weak<PersonalSessions>) {
    loop {
        match sessions.upgrade() {
            Some(sessions) => sessions.close_idle(),
            None => return,
        }
        tokio::time::sleep(SWEEP_EVERY).await;
    }
}
