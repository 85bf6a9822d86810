//! Keeps one upstream connected, so that its faults cost only its own tools.

use std::{
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use postern_domain::{
    calls::UpstreamError,
    catalog::Target,
    tools::Listing,
    upstream::{Backoff, Failure, Scope, Stage},
};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};

use crate::{
    mcp::{Dialer, Session},
    state::{Connected, Downtime, NextTry, State},
    sync::locked,
    web::Http,
    witness::Witness,
};

const RELIST_EVERY: Duration = Duration::from_secs(60);
/// This keeps an upstream that announces changes without end from costing a core.
const RELIST_AT_MOST_EVERY: Duration = Duration::from_millis(200);
/// While calls want a server that is restarting, no pause between two tries is longer.
const LONGEST_PAUSE_ON_DEMAND: Duration = Duration::from_secs(1);
/// A session that lasted this long, or answered a call, has shown that the server works.
const PROVEN_AFTER: Duration = Duration::from_secs(10);
/// After so many sessions in a row that showed nothing, the server counts as down.
const MAX_UNPROVEN_SESSIONS: u32 = 3;

/// An integration's latest listing, so that users who are offered the same tools share one copy.
pub(crate) type LastListing = Mutex<Weak<Listing>>;

pub(crate) struct Supervisor {
    target: Arc<Target>,
    http: Arc<Http>,
    dialer: Dialer,
    witness: Witness,
    publish: watch::Sender<State>,
    last_listing: Arc<LastListing>,
    recheck: Arc<Notify>,
    /// A session over HTTP outlives an outage, since the server may still know it afterwards.
    kept: Option<Arc<Session>>,
    backoff: Backoff,
    unproven_sessions: u32,
}

/// A failure, and the step at which it came.
struct Setback {
    failure: Failure,
    during: Stage,
}

impl Supervisor {
    pub fn new(
        target: Arc<Target>,
        http: Arc<Http>,
        last_listing: Arc<LastListing>,
        recheck: Arc<Notify>,
        witness: Witness,
    ) -> Self {
        let stderr = witness.stderr.clone();
        Self {
            dialer: Dialer::new(target.clone(), http.clone(), recheck.clone(), stderr),
            target,
            http,
            witness,
            publish: watch::Sender::new(State::Connecting),
            last_listing,
            recheck,
            kept: None,
            backoff: Backoff::default(),
            unproven_sessions: 0,
        }
    }

    pub fn subscribe(&self) -> watch::Receiver<State> {
        self.publish.subscribe()
    }

    pub async fn run(mut self) {
        loop {
            let setback = match self.connect().await {
                Ok(session) => self.serve(session).await,
                Err(setback) => Some(setback),
            };
            match setback {
                Some(setback) => self.stay_down(setback).await,
                None => drop(self.publish.send_replace(State::Connecting)),
            }
        }
    }

    /// Takes up the session that was kept, or else opens one. Either is ready once it is listed.
    async fn connect(&mut self) -> Result<Arc<Session>, Setback> {
        let at_listing = |failure| Setback { failure, during: Stage::Listing };
        if let Some(kept) = &self.kept {
            match self.list(kept).await {
                Ok(()) => return Ok(kept.clone()),
                Err(failure) if failure.bars_every_request() => return Err(at_listing(failure)),
                Err(_) => {}
            }
        }
        let opened = self.dialer.open().await;
        let session = opened.map_err(|failure| Setback { failure, during: Stage::Handshake })?;
        let session = Arc::new(session);
        self.kept = (!session.is_process()).then(|| session.clone());
        self.list(&session).await.map_err(at_listing)?;
        Ok(session)
    }

    /// Serves until the session fails. Returns `None` if it only needs to be replaced.
    async fn serve(&mut self, session: Arc<Session>) -> Option<Setback> {
        let began = Instant::now();
        let failure = self.keep_listed(&session).await;
        let is_proven = session.has_answered() || began.elapsed() > PROVEN_AFTER;
        self.unproven_sessions = if is_proven { 0 } else { self.unproven_sessions + 1 };
        let keeps_failing = self.unproven_sessions >= MAX_UNPROVEN_SESSIONS;
        if !keeps_failing {
            self.backoff = Backoff::default();
        }

        let is_lost = !session.is_open()
            || session.is_process()
            || matches!(failure, Failure::Rpc(_))
            || matches!(failure.scope(), Scope::Session | Scope::CallOrSession);
        if is_lost {
            session.end(failure.clone());
            self.kept = None;
        }
        if !is_lost || keeps_failing {
            return Some(Setback { failure, during: Stage::Listing });
        }
        let said = self.witness.outage(&failure, Stage::Listing).last_words.join(" ");
        tracing::warn!(integration = %self.target.name, said, "reconnecting: {failure}");
        None
    }

    /// Keeps the list of tools up to date, which also tests the connection, until that fails.
    async fn keep_listed(&self, session: &Arc<Session>) -> Failure {
        let mut has_just_failed = false;
        loop {
            tokio::select! {
                failure = session.ended() => return failure,
                () = self.relisting_is_due() => {}
            }
            match self.list(session).await {
                Ok(()) => has_just_failed = false,
                Err(failure) if failure.spares_last_listing(has_just_failed) => {
                    has_just_failed = true;
                    tracing::warn!(integration = %self.target.name, "not listed again: {failure}");
                }
                Err(failure) => return failure,
            }
        }
    }

    async fn relisting_is_due(&self) {
        sleep(RELIST_AT_MOST_EVERY).await;
        let _ = timeout(RELIST_EVERY, self.recheck.notified()).await;
    }

    /// Lists a session's tools, and lets callers have it.
    async fn list(&self, session: &Arc<Session>) -> Result<(), Failure> {
        let listed = timeout(self.target.timeout, session.list(self.target.name.as_str()));
        let listing = tokio::select! {
            biased;
            failure = session.ended() => return Err(failure),
            listed = listed => listed.map_err(|_| Failure::Silent(self.target.timeout))??,
        };
        let listing = self.share(listing.with_features(session.features().await));
        let is_known = matches!(
            &*self.publish.borrow(),
            State::Ready(ready) if Arc::ptr_eq(&ready.listing, &listing)
        );
        if !is_known && self.target.personal.is_none() && self.target.per_user().is_none() {
            self.log_connected(&listing);
        }
        self.publish.send_replace(State::Ready(Connected { session: session.clone(), listing }));
        Ok(())
    }

    /// Returns the copy of this listing that a session already holds, if there is one.
    fn share(&self, listing: Listing) -> Arc<Listing> {
        let is_same = |held: &Arc<Listing>| held.is_same_as(&listing);
        let own = match &*self.publish.borrow() {
            State::Ready(ready) => Some(ready.listing.clone()),
            _ => None,
        };
        let mut last = locked(&self.last_listing);
        let held = own.into_iter().chain(last.upgrade()).find(is_same);
        let shared = held.unwrap_or_else(|| Arc::new(listing));
        *last = Arc::downgrade(&shared);
        shared
    }

    fn log_connected(&self, listing: &Listing) {
        let integration = &self.target.name;
        tracing::info!(%integration, tools = listing.tools().count(), "connected");
        for warning in &listing.warnings {
            tracing::warn!(%integration, "{warning}");
        }
    }

    /// Has calls fail at once, until the next try is due.
    async fn stay_down(&mut self, Setback { failure, during }: Setback) {
        let outage = self.witness.outage(&failure, during);
        let is_repeat = matches!(
            &*self.publish.borrow(),
            State::Down(earlier) if earlier.outage.reason == outage.reason
        );
        if !is_repeat {
            let said = outage.last_words.join(" ");
            let stage = outage.stage;
            tracing::warn!(integration = %self.target.name, %stage, said, "unavailable: {failure}");
        }

        let now = Instant::now();
        let [random, ..] = self.http.entropy.bytes();
        let due = now + self.backoff.next_pause(random).max(failure.requested_pause());
        let refusal = match failure.status() {
            Some(401) => Some(UpstreamError::Unauthorized),
            Some(403) if self.target.personal.is_some() => Some(UpstreamError::Refused(403)),
            _ => None,
        };
        let publish = |next_try| {
            let outage = outage.clone();
            self.publish.send_replace(State::Down(Downtime {
                outage,
                refusal: refusal.clone(),
                next_try,
            }));
        };
        if self.target.url().is_none() || !failure.is_brief_as_a_rule() {
            publish(NextTry::At(due));
            return sleep_until(due).await;
        }
        let earliest = due.min(now + LONGEST_PAUSE_ON_DEMAND);
        publish(NextTry::OnDemandAt(earliest));
        sleep_until(earliest).await;
        let _ = timeout_at(due, self.recheck.notified()).await;
        publish(NextTry::UnderWaySince(Instant::now()));
    }
}
