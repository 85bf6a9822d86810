//! Keeps one upstream connected, so that its faults cost only its own tools.

use std::{
    convert::Infallible,
    pin::pin,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use postern_application::ports::Wait;
use postern_domain::{
    JsonObject,
    calls::UpstreamError,
    catalog::Target,
    secret::Digest,
    tools::{Listing, UpstreamReply},
};
use tokio::{
    runtime::Handle,
    sync::{Notify, watch},
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    mcp::{Link, Session, SessionError},
    wait::deadline,
};

/// A first start may download the server, as `npx` and `uvx` do.
const CONNECT_WITHIN: Duration = Duration::from_secs(120);

const RELIST_EVERY: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone)]
struct Connected {
    link: Link,
    listing: Arc<Listing>,
}

#[derive(Clone)]
enum State {
    Connecting,
    Ready(Connected),
    /// An upstream stays down during retries, so that calls fail at once and do not queue.
    Down(UpstreamError),
}

impl State {
    /// Whether a caller can stop waiting. A closed link is about to be replaced.
    fn is_settled(&self) -> bool {
        match self {
            Self::Connecting => false,
            Self::Ready(connected) => connected.link.is_open(),
            Self::Down(_) => true,
        }
    }
}

/// An integration's latest listing, so that users who are offered the same tools share one copy.
pub(crate) type LastListing = Mutex<Weak<Listing>>;

/// An MCP server, which a background task keeps connected for as long as this lives.
pub(crate) struct Upstream {
    target: Arc<Target>,
    declared: Instant,
    state: watch::Receiver<State>,
    /// Makes the supervisor list the tools again, which also tests the connection.
    recheck: Arc<Notify>,
    _supervisor: AbortOnDropHandle<()>,
}

impl Upstream {
    pub fn start(target: Arc<Target>, last_listing: Arc<LastListing>, runtime: &Handle) -> Self {
        let recheck = Arc::new(Notify::new());
        let (publish, state) = watch::channel(State::Connecting);
        let supervisor =
            Supervisor { target: target.clone(), publish, last_listing, recheck: recheck.clone() };
        let _supervisor = AbortOnDropHandle::new(runtime.spawn(supervisor.run()));
        Self { target, declared: Instant::now(), state, recheck, _supervisor }
    }

    pub async fn listing(&self, wait: Wait) -> Result<Arc<Listing>, UpstreamError> {
        let deadline = deadline(wait, &self.target, self.declared);
        let connected = self.connected(deadline).await?;
        Ok(connected.listing)
    }

    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        traceparent: Option<String>,
    ) -> Result<UpstreamReply, UpstreamError> {
        let deadline = Instant::now() + self.target.timeout;
        let link = self.connected(deadline).await?.link;
        let error = match timeout_at(deadline, link.call(tool, arguments, traceparent)).await {
            Ok(Ok(reply)) => return Ok(reply.redacted(&self.target)),
            Ok(Err(failure)) => failure.into_call_error(),
            Err(_) => UpstreamError::TimedOut(self.target.timeout.as_secs()),
        };
        self.recheck.notify_one();
        Err(error)
    }

    /// Waits until the upstream is connected or known to be down.
    async fn connected(&self, deadline: Instant) -> Result<Connected, UpstreamError> {
        let mut state = self.state.clone();
        let waited = timeout_at(deadline, state.wait_for(State::is_settled)).await;
        let settled = waited.ok().and_then(Result::ok);
        match settled.as_deref() {
            Some(State::Ready(connected)) => Ok(connected.clone()),
            Some(State::Down(error)) => Err(error.clone()),
            _ => Err(UpstreamError::Unavailable("it is still starting".into())),
        }
    }
}

struct Supervisor {
    target: Arc<Target>,
    publish: watch::Sender<State>,
    last_listing: Arc<LastListing>,
    recheck: Arc<Notify>,
}

impl Supervisor {
    /// Connects again after each failure, with a pause that doubles.
    async fn run(self) {
        let mut pause = SHORTEST_PAUSE;
        loop {
            let began = Instant::now();
            let Err(failure) = self.stay_connected().await;
            let previous = self.publish.borrow().clone();
            let error = self.log_if_new(failure, &previous);

            let was_ready = matches!(previous, State::Ready(_));
            if was_ready && began.elapsed() > LONGEST_PAUSE {
                pause = SHORTEST_PAUSE;
            }
            // An upstream that worked gets one try to come back before calls to it fail.
            let next = if was_ready { State::Connecting } else { State::Down(error) };
            self.publish.send_replace(next);
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    /// Logs a failure unless it repeats the previous one, and returns the error for callers.
    fn log_if_new(&self, failure: SessionError, previous: &State) -> UpstreamError {
        let detail = failure.detail(&self.target.secrets);
        let summary = failure.summary.clone();
        let error = failure.into_error(UpstreamError::Unavailable);
        let is_repeat = matches!(previous, State::Down(earlier) if *earlier == error);
        if !is_repeat {
            tracing::warn!(integration = %self.target.name, detail, "unavailable: {summary}");
        }
        error
    }

    /// Opens a session and keeps its list of tools up to date, until the session fails.
    async fn stay_connected(&self) -> Result<Infallible, SessionError> {
        let no_answer = |_| SessionError::plain("it does not answer");
        let opening = Session::open(&self.target, self.recheck.clone());
        let session = timeout(CONNECT_WITHIN, opening).await.map_err(no_answer)??;
        let link = session.link();
        let mut ended = pin!(session.ended());
        let mut published_digest: Option<Digest> = None;
        loop {
            let definitions =
                timeout(self.target.timeout, link.definitions()).await.map_err(no_answer)??;
            let listing = Listing::new(self.target.name.as_str(), &link.version(), definitions);
            let listing = self.share(listing);
            if published_digest.as_ref() != Some(&listing.digest) {
                published_digest = Some(listing.digest.clone());
                self.publish_ready(Connected { link: link.clone(), listing });
            }
            tokio::select! {
                failure = &mut ended => return Err(failure),
                () = self.relisting_is_due() => {}
            }
        }
    }

    /// Returns the copy of this listing that another session holds, if there is one.
    fn share(&self, listing: Listing) -> Arc<Listing> {
        let mut last = self.last_listing.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = match last.upgrade() {
            Some(held) if held.digest == listing.digest && held.version == listing.version => held,
            _ => Arc::new(listing),
        };
        *last = Arc::downgrade(&shared);
        shared
    }

    fn publish_ready(&self, connected: Connected) {
        if self.target.personal.is_none() {
            let tools = connected.listing.tools().count();
            tracing::info!(integration = %self.target.name, tools, "connected");
        }
        self.publish.send_replace(State::Ready(connected));
    }

    async fn relisting_is_due(&self) {
        // The pause keeps an upstream that announces changes without end from costing a core.
        sleep(SHORTEST_PAUSE).await;
        let _ = timeout(RELIST_EVERY, self.recheck.notified()).await;
    }
}
