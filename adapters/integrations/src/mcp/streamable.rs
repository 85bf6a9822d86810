//! The Streamable HTTP transport, of either era. Each request is a POST of its own, made in its
//! caller's task, so that no failure of one can reach another.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use postern_domain::{
    limits::UPSTREAM_REPLY_BYTES,
    upstream::{Failure, Incoming, Message},
};
use reqwest::{Method, Request, Response, header::HeaderValue};
use tokio::time::{sleep, timeout};

use super::{
    Outcome,
    endpoint::{Endpoint, is_event_stream},
    events::{ENDPOINT_EVENT, Events},
    signals::Signals,
};
use crate::{
    client::{Room, read_reply},
    sync::locked,
};

const SESSION_ID: &str = "mcp-session-id";
/// The time for an exchange that no call depends on.
const ERRAND_WITHIN: Duration = Duration::from_secs(5);
const DEFAULT_RESUME_AFTER: Duration = Duration::from_millis(100);
const LONGEST_RESUME_AFTER: Duration = Duration::from_secs(10);
const MAX_RESUMPTIONS_WITHOUT_NEWS: u32 = 3;

type Headers = [(String, String)];

/// Dropping it ends the session at the server.
pub(super) struct Streamable {
    endpoint: Arc<Endpoint>,
    session_id: Mutex<Option<HeaderValue>>,
    signals: Arc<Signals>,
}

/// How the reading of an event stream stopped.
enum Stop {
    Answered(Outcome),
    /// The server ended the stream, as it may do to have us come back for the rest.
    Ended,
    Broken,
}

impl Streamable {
    pub fn new(endpoint: Endpoint, signals: Arc<Signals>) -> Self {
        Self { endpoint: Arc::new(endpoint), session_id: Mutex::default(), signals }
    }

    pub fn has_session(&self) -> bool {
        locked(&self.session_id).is_some()
    }

    pub async fn request(&self, id: u64, message: Message) -> Outcome {
        let Message { json, headers } = message;
        let response = self.post(&headers, json, Some(id)).await?;
        let budget = self.endpoint.reply_bytes();
        if is_event_stream(&response) {
            let room = Room::for_reply(&response, UPSTREAM_REPLY_BYTES, budget);
            let events = Events::new(response, UPSTREAM_REPLY_BYTES).within(room);
            return self.answer_in_stream(events, id, &headers).await;
        }
        let reply = read_reply(response, UPSTREAM_REPLY_BYTES, Some(budget)).await;
        let reply = reply.map_err(|_| Failure::Closed)?;
        let body = reply.ok_or(Failure::TooLarge)?.body;
        let outcome = self.receive(&String::from_utf8_lossy(&body), Some(id), &headers).await;
        outcome.unwrap_or(Err(Failure::Unreadable))
    }

    pub async fn send(&self, message: Message) -> Result<(), Failure> {
        self.post(&message.headers, message.json, None).await?;
        Ok(())
    }

    /// Reads the stream on which a server of the 2025 era speaks unasked, until it ends.
    pub async fn listen(&self, headers: &Headers) -> Result<(), Failure> {
        let response = self.open_stream(headers).await?;
        self.read(&mut Events::new(response, UPSTREAM_REPLY_BYTES), None, headers).await;
        Ok(())
    }

    async fn post(
        &self,
        headers: &Headers,
        json: String,
        id: Option<u64>,
    ) -> Result<Response, Failure> {
        let request = self.endpoint.post(&self.endpoint.url, headers, json)?;
        let response = self.endpoint.send(self.in_session(request), id).await?;
        if let Some(session_id) = response.headers().get(SESSION_ID) {
            *locked(&self.session_id) = Some(session_id.clone());
        }
        Ok(response)
    }

    async fn open_stream(&self, headers: &Headers) -> Result<Response, Failure> {
        let request = self.endpoint.request(Method::GET, &self.endpoint.url, headers)?;
        let response = self.endpoint.send(self.in_session(request), None).await?;
        if is_event_stream(&response) { Ok(response) } else { Err(Failure::Unreadable) }
    }

    fn in_session(&self, mut request: Request) -> Request {
        if let Some(session_id) = locked(&self.session_id).clone() {
            request.headers_mut().insert(SESSION_ID, session_id);
        }
        request
    }

    /// A stream that ends before its answer is resumed if the server has offered that, by giving an
    /// event an id. Otherwise the call fails at once.
    async fn answer_in_stream(&self, mut events: Events, id: u64, headers: &Headers) -> Outcome {
        let mut resumed_from = None;
        let mut resumptions_without_news = 0;
        loop {
            let pause = match self.read(&mut events, Some(id), headers).await {
                Stop::Answered(outcome) => {
                    self.endpoint.spawn(errand(events.drain()));
                    return outcome;
                }
                Stop::Ended => events.retry.unwrap_or(DEFAULT_RESUME_AFTER),
                // If the server has died, the caller should hear so without a pause.
                Stop::Broken => Duration::ZERO,
            };
            let last_event_id = events.last_event_id().ok_or(Failure::Closed)?;
            let has_news = resumed_from.as_ref() != Some(&last_event_id);
            resumptions_without_news = if has_news { 0 } else { resumptions_without_news + 1 };
            if !self.has_session() || resumptions_without_news == MAX_RESUMPTIONS_WITHOUT_NEWS {
                return Err(Failure::Closed);
            }
            sleep(pause.min(LONGEST_RESUME_AFTER)).await;
            let resuming = [headers, &[("last-event-id".into(), last_event_id.clone())]].concat();
            events.resume(self.open_stream(&resuming).await.map_err(|_| Failure::Closed)?);
            resumed_from = Some(last_event_id);
        }
    }

    /// Reads events until one answers the request `id`, or the stream stops.
    async fn read(&self, events: &mut Events, id: Option<u64>, headers: &Headers) -> Stop {
        loop {
            let event = match events.next().await {
                Ok(Some(event)) => event,
                Ok(None) => return Stop::Ended,
                Err(Failure::TooLarge) => return Stop::Answered(Err(Failure::TooLarge)),
                Err(_) => return Stop::Broken,
            };
            if event.event == ENDPOINT_EVENT {
                return Stop::Answered(Err(Failure::Unreadable));
            }
            if let Some(outcome) = self.receive(&event.data, id, headers).await {
                return Stop::Answered(outcome);
            }
            // An event of this request's own that is not even JSON can only have been its answer.
            if id.is_some() && event.event == "message" && Incoming::is_garbled(&event.data) {
                return Stop::Answered(Err(Failure::Unreadable));
            }
        }
    }

    /// Acts on the messages in `text`, and returns the outcome of the request `id` if it is there.
    async fn receive(&self, text: &str, id: Option<u64>, headers: &Headers) -> Option<Outcome> {
        for message in Incoming::read(text) {
            match message {
                Incoming::Response(response) if id.is_some_and(|id| response.answers(id)) => {
                    return Some(response.outcome);
                }
                Incoming::Response(_) => {}
                Incoming::Request(request) => {
                    if let Some(request) = self.signals.calls.pass_on(request, id) {
                        errand(self.post(headers, request.answer(), None)).await;
                    }
                }
                Incoming::Progress { request, progress } => {
                    self.signals.calls.report(request, progress)
                }
                Incoming::ListChanged => self.signals.recheck(),
            }
        }
        None
    }
}

/// Gives `work` a short while, and does without its result.
async fn errand(work: impl Future) {
    let _ = timeout(ERRAND_WITHIN, work).await;
}

impl Drop for Streamable {
    fn drop(&mut self) {
        if self.has_session()
            && !self.signals.has_ended()
            && let Ok(request) = self.endpoint.request(Method::DELETE, &self.endpoint.url, &[])
        {
            let request = self.in_session(request);
            let endpoint = self.endpoint.clone();
            self.endpoint.spawn(errand(async move { endpoint.send(request, None).await }));
        }
    }
}
