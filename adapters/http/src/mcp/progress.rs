//! A call that reports its progress, as a stream of events. Dropping the stream ends the call.

use std::convert::Infallible;

use actix_web::HttpResponse;
use async_trait::async_trait;
use futures::{
    FutureExt, Stream, StreamExt,
    channel::mpsc::{self, UnboundedSender},
    future::ready,
    stream,
};
use postern_application::ports::Progress;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use serde_json::json;
use tracing::Instrument;

use super::framing::{Framing, frame, unbuffered};

/// A JSON-RPC message for the client.
enum Event {
    Progress(String),
    Answer(String),
}

struct Reporter {
    token: ProgressToken,
    events: UnboundedSender<Event>,
}

impl Reporter {
    fn send(&self, event: Event) {
        // The receiver is dropped only together with the call, so this cannot fail.
        let _ = self.events.unbounded_send(event);
    }
}

#[async_trait]
impl Progress for Reporter {
    async fn report(&self, step: u32, message: String) {
        let params = notification(&self.token, step, message);
        let json = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
        self.send(Event::Progress(json.to_string()));
    }
}

pub(super) fn notification(
    token: &ProgressToken,
    step: u32,
    message: String,
) -> ProgressNotificationParam {
    ProgressNotificationParam::new(token.clone(), step.into()).with_message(message)
}

/// Makes `call`, which gives its answer as JSON. The response is a stream only if the call reports
/// progress before it answers.
pub(super) async fn respond(
    token: ProgressToken,
    framing: Framing,
    call: impl AsyncFnOnce(&dyn Progress) -> String + 'static,
) -> HttpResponse {
    let mut events = events(token, call);
    let first = events.next().await;
    if let Some(Event::Answer(answer)) = first {
        return framing.respond(answer);
    }
    let frames = stream::iter(first).chain(events).map(|event| {
        let (Event::Progress(json) | Event::Answer(json)) = event;
        Ok::<_, Infallible>(frame(&json))
    });
    unbuffered(&mut HttpResponse::Ok()).streaming(frames)
}

/// `call` advances only while the stream is read, so nothing piles up behind a slow client.
fn events(
    token: ProgressToken,
    call: impl AsyncFnOnce(&dyn Progress) -> String + 'static,
) -> impl Stream<Item = Event> + Unpin {
    let (sender, receiver) = mpsc::unbounded();
    let work = async move {
        let reporter = Reporter { token, events: sender };
        let answer = call(&reporter).await;
        reporter.send(Event::Answer(answer));
    };
    // The work is polled as a stream that yields nothing of its own.
    let work = work.in_current_span().boxed_local().into_stream().filter_map(|()| ready(None));
    stream::select(receiver, work)
}
