//! Reading a stream of server-sent events.

use std::{num::NonZeroUsize, time::Duration};

use bytes::Bytes;
use postern_domain::upstream::Failure;
use reqwest::Response;
use sse_core::{MessageEvent, SseDecoder, SseEvent};

use crate::client::Room;

/// The name of the event with which the transport of 2024-11-05 says where messages go.
pub(super) const ENDPOINT_EVENT: &str = "endpoint";

pub(super) struct Events {
    /// `None` once it has ended.
    response: Option<Response>,
    decoder: SseDecoder,
    unread: Bytes,
    /// A stream that several calls share has none, since it must not be held back.
    room: Option<Room>,
    /// How long the server wants us to wait before we resume the stream.
    pub retry: Option<Duration>,
}

impl Events {
    pub fn new(response: Response, max_event_bytes: usize) -> Self {
        let limit = NonZeroUsize::new(max_event_bytes).unwrap_or(NonZeroUsize::MIN);
        let decoder = SseDecoder::with_limit(limit);
        Self { response: Some(response), decoder, unread: Bytes::new(), room: None, retry: None }
    }

    pub fn within(self, room: Room) -> Self {
        Self { room: Some(room), ..self }
    }

    /// The next event, or `None` at the stream's orderly end. After an event that is too large the
    /// stream can be read on.
    pub async fn next(&mut self) -> Result<Option<MessageEvent>, Failure> {
        loop {
            match self.decoder.next(&mut self.unread) {
                Some(Ok(SseEvent::Message(event))) => {
                    if let Some(room) = &mut self.room {
                        room.release();
                    }
                    return Ok(Some(event));
                }
                Some(Ok(SseEvent::Retry(millis))) => {
                    self.retry = Some(Duration::from_millis(millis.into()));
                }
                Some(Err(_)) => return Err(Failure::TooLarge),
                None if self.response.is_none() => return Ok(None),
                None => self.read_more().await?,
            }
        }
    }

    async fn read_more(&mut self) -> Result<(), Failure> {
        let Some(response) = &mut self.response else { return Ok(()) };
        if let Some(chunk) = response.chunk().await.map_err(|_| Failure::Closed)? {
            if let Some(room) = &mut self.room {
                room.admit(chunk.len()).await;
            }
            self.unread = chunk;
        } else {
            self.response = None;
            // Some servers end their last event with the stream, and not with an empty line.
            self.unread = Bytes::from_static(b"\n\n");
        }
        Ok(())
    }

    pub fn last_event_id(&self) -> Option<String> {
        self.decoder.last_event_id().map(|id| id.to_string())
    }

    /// Goes on with the same stream, on a new connection.
    pub fn resume(&mut self, response: Response) {
        self.decoder.reconnect();
        self.unread.clear();
        self.response = Some(response);
    }

    /// Reads to the end, after which the connection can carry another request.
    pub async fn drain(mut self) {
        while let Ok(Some(_)) = self.next().await {}
    }
}
