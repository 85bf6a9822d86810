//! Keeps one upstream connected, so that its faults cost only its own tools.

use std::{
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use postern_application::ports::UpstreamError;
use postern_domain::{
    JsonObject,
    catalog::Target,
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
    wait::Wait,
};

/// A first start may download the server, as `npx` and `uvx` do.
const CONNECT_WITHIN: Duration = Duration::from_secs(120);

const RELIST_EVERY: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone)]
enum State {
    Connecting,
    Ready(Link, Arc<Listing>),
    /// It stays so during retries, so that calls fail at once and do not queue.
    Down(UpstreamError),
}

/// Users who are offered the same tools share one copy of them.
pub(crate) type LastListing = Mutex<Weak<Listing>>;

pub(crate) struct Upstream {
    target: Arc<Target>,
    declared: Instant,
    state: watch::Receiver<State>,
    recheck: Arc<Notify>,
    _supervisor: AbortOnDropHandle<()>,
}

impl Upstream {
    pub fn start(target: Arc<Target>, last: Arc<LastListing>, runtime: &Handle) -> Self {
        let recheck = Arc::new(Notify::new());
        let (publish, state) = watch::channel(State::Connecting);
        let supervisor =
            Supervisor { target: target.clone(), publish, last, recheck: recheck.clone() };
        let _supervisor = AbortOnDropHandle::new(runtime.spawn(supervisor.run()));
        Self { target, declared: Instant::now(), state, recheck, _supervisor }
    }

    pub async fn listing(&self, wait: Wait) -> Result<Arc<Listing>, UpstreamError> {
        Ok(self.ready(wait.deadline(&self.target, self.declared)).await?.1)
    }

    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        traceparent: Option<String>,
    ) -> Result<UpstreamReply, UpstreamError> {
        let deadline = Instant::now() + self.target.timeout;
        let (link, _) = self.ready(deadline).await?;
        let error = match timeout_at(deadline, link.call(tool, arguments, traceparent)).await {
            Ok(Ok(reply)) => return Ok(reply.redacted(&self.target)),
            Ok(Err(failure)) => failure.into_error(UpstreamError::Interrupted),
            Err(_) => UpstreamError::TimedOut(self.target.timeout.as_secs()),
        };
        self.recheck.notify_one();
        Err(error)
    }

    async fn ready(&self, deadline: Instant) -> Result<(Link, Arc<Listing>), UpstreamError> {
        let settled = |state: &State| match state {
            State::Connecting => false,
            State::Ready(link, _) => link.is_open(),
            State::Down(_) => true,
        };
        let mut state = self.state.clone();
        match timeout_at(deadline, state.wait_for(settled))
            .await
            .ok()
            .and_then(Result::ok)
            .as_deref()
        {
            Some(State::Ready(link, listing)) => Ok((link.clone(), listing.clone())),
            Some(State::Down(why)) => Err(why.clone()),
            _ => Err(UpstreamError::Unavailable("it is still starting".into())),
        }
    }
}

struct Supervisor {
    target: Arc<Target>,
    publish: watch::Sender<State>,
    last: Arc<LastListing>,
    recheck: Arc<Notify>,
}

impl Supervisor {
    async fn run(self) {
        let mut pause = SHORTEST_PAUSE;
        loop {
            let began = Instant::now();
            let Err(failure) = self.stay_connected().await;
            let earlier = self.publish.borrow().clone();
            let (detail, summary) = (failure.detail(&self.target.secrets), failure.summary.clone());
            let error = failure.into_error(UpstreamError::Unavailable);
            if !matches!(&earlier, State::Down(why) if *why == error) {
                tracing::warn!(integration = %self.target.name, detail, "unavailable: {summary}");
            }
            let worked = matches!(earlier, State::Ready(..));
            if worked && began.elapsed() > LONGEST_PAUSE {
                pause = SHORTEST_PAUSE;
            }
            self.publish.send_replace(if worked { State::Connecting } else { State::Down(error) });
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    fn share(&self, listing: Listing) -> Arc<Listing> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let same = last
            .upgrade()
            .filter(|last| (&last.digest, &last.version) == (&listing.digest, &listing.version));
        let shared = same.unwrap_or_else(|| Arc::new(listing));
        *last = Arc::downgrade(&shared);
        shared
    }

    async fn stay_connected(&self) -> Result<std::convert::Infallible, SessionError> {
        let silent = |_| SessionError::plain("it does not answer");
        let opening = Session::open(&self.target, self.recheck.clone());
        let session = timeout(CONNECT_WITHIN, opening).await.map_err(silent)??;
        let link = session.link();
        let mut ended = std::pin::pin!(session.ended());
        let mut known = None;
        loop {
            let definitions =
                timeout(self.target.timeout, link.definitions()).await.map_err(silent)??;
            let listing =
                self.share(Listing::new(self.target.name.as_str(), &link.version(), definitions));
            if known.replace(listing.digest.clone()) != known {
                if self.target.personal.is_none() {
                    tracing::info!(integration = %self.target.name, tools = listing.tools().count(), "connected");
                }
                self.publish.send_replace(State::Ready(link.clone(), listing));
            }
            let due = async {
                // The pause keeps an upstream that announces changes without end from costing a core.
                sleep(SHORTEST_PAUSE).await;
                let _ = timeout(RELIST_EVERY, self.recheck.notified()).await;
            };
            tokio::select! {
                failure = &mut ended => return Err(failure),
                () = due => {}
            }
        }
    }
}
