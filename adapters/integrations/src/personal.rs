//! One session for each user at an MCP server that takes their own account, or runs once for each.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use postern_application::{capacity::Lease, ports::UpstreamCredential};
use postern_domain::{
    calls::UpstreamError,
    catalog::Target,
    id::UserId,
    upstream::{Condition, Outage, Stage},
};
use tokio::time::Instant;

use crate::{supervisor::LastListing, sync::locked, upstream::Upstream, web::Http};

const CLOSE_WHEN_IDLE_FOR: Duration = Duration::from_secs(300);
/// A session is closed at most this share of its idle time late.
const SWEEPS_IN_IDLE_TIME: u32 = 10;

type Sessions = HashMap<UserId, UserSession>;

struct UserSession {
    credential: Option<UpstreamCredential>,
    upstream: Arc<Upstream>,
    last_used: Instant,
    _room: Lease,
}

impl UserSession {
    /// A call that is under way holds the upstream too.
    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.upstream) > 1
    }
}

pub(crate) struct PersonalSessions {
    target: Arc<Target>,
    http: Arc<Http>,
    last_listing: Arc<LastListing>,
    by_user: Mutex<Sessions>,
}

impl PersonalSessions {
    pub fn start(target: Arc<Target>, http: Arc<Http>) -> Arc<Self> {
        let sessions = Arc::new(Self {
            target,
            http,
            last_listing: Arc::default(),
            by_user: Mutex::default(),
        });
        sessions.http.runtime.spawn(sweep_until_dropped(Arc::downgrade(&sessions)));
        sessions
    }

    /// The user's session, which is opened if need be.
    ///
    /// A new credential gets a new session. Calls under way keep the old one until they end.
    pub fn for_user(
        &self,
        user: UserId,
        credential: Option<UpstreamCredential>,
    ) -> Result<Arc<Upstream>, UpstreamError> {
        if self.target.personal.is_some() && credential.is_none() {
            return Err(UpstreamError::Unauthorized);
        }
        let mut by_user = locked(&self.by_user);
        if let Some(session) = by_user.get_mut(&user)
            && session.credential == credential
        {
            session.last_used = Instant::now();
            return Ok(session.upstream.clone());
        }
        by_user.remove(&user);
        self.keep_to_max_users(&mut by_user)?;
        let _room = self.make_room(&mut by_user);
        let upstream = self.connect(user, credential.as_ref());
        let session = UserSession {
            credential,
            upstream: upstream.clone(),
            last_used: Instant::now(),
            _room,
        };
        by_user.insert(user, session);
        Ok(upstream)
    }

    pub fn close(&self, user: UserId) {
        locked(&self.by_user).remove(&user);
    }

    /// The server is up if it serves anyone. That it refuses a user's credential is no outage.
    pub fn condition(&self) -> Condition {
        let mut known = Condition::Unknown;
        for session in locked(&self.by_user).values() {
            match session.upstream.condition() {
                Condition::Up => return Condition::Up,
                Condition::Down(outage) if outage.stage != Stage::SignIn => {
                    known = Condition::Down(outage);
                }
                Condition::Down(_) | Condition::Unknown => {}
            }
        }
        known
    }

    /// Without a user's session, only the way to the server can be tried.
    pub async fn diagnose(&self) -> Option<Arc<Outage>> {
        match self.condition() {
            Condition::Up => None,
            Condition::Down(outage) => Some(outage),
            Condition::Unknown => self.http.probe(&self.target.url()?).await,
        }
    }

    /// At the cap on processes, ends the one that has been idle longest.
    fn keep_to_max_users(&self, by_user: &mut Sessions) -> Result<(), UpstreamError> {
        let Some(cap) = self.target.per_user().map(|per_user| per_user.at_once) else {
            return Ok(());
        };
        if by_user.len() < cap || close_longest_idle(by_user) {
            return Ok(());
        }
        let why = format!("it is busy for {cap} other users, which is its `max_users`");
        Err(UpstreamError::Unavailable(why))
    }

    /// Keeps to this integration's share of all sessions. Those in use are bounded as calls are.
    fn make_room(&self, by_user: &mut Sessions) -> Lease {
        let sessions = &self.http.capacity.sessions;
        let integration = self.target.name.as_str();
        loop {
            if let Some(room) = sessions.try_take(integration, 1) {
                return room;
            }
            if !close_longest_idle(by_user) {
                return sessions.take_anyway(integration, 1);
            }
        }
    }

    fn connect(&self, user: UserId, credential: Option<&UpstreamCredential>) -> Arc<Upstream> {
        let target = self.target.of_user(user, credential.map(|credential| &credential.header));
        Arc::new(Upstream::start(Arc::new(target), self.http.clone(), self.last_listing.clone()))
    }

    fn idle_time(&self) -> Duration {
        self.target.per_user().map_or(CLOSE_WHEN_IDLE_FOR, |per_user| per_user.idle)
    }

    fn close_idle(&self) {
        let idle_time = self.idle_time();
        locked(&self.by_user)
            .retain(|_, session| session.is_in_use() || session.last_used.elapsed() < idle_time);
    }
}

/// Tells whether any was idle.
fn close_longest_idle(by_user: &mut Sessions) -> bool {
    let idle = by_user.iter().filter(|(_, session)| !session.is_in_use());
    let longest = idle.min_by_key(|(_, session)| session.last_used).map(|(user, _)| *user);
    longest.is_some_and(|user| by_user.remove(&user).is_some())
}

/// The reference is weak, so that this task does not keep a removed integration connected.
async fn sweep_until_dropped(sessions: Weak<PersonalSessions>) {
    while let Some(sessions) = sessions.upgrade() {
        sessions.close_idle();
        let pause = sessions.idle_time() / SWEEPS_IN_IDLE_TIME;
        drop(sessions);
        tokio::time::sleep(pause).await;
    }
}
