//! Sends a large response a slice at a time, and counts it against the budget until it has gone.
//!
//! actix would copy it whole into a buffer that lasts as long as the connection, and would wait without
//! end for a client that does not read.

use std::{
    cell::RefCell,
    pin::Pin,
    rc::{Rc, Weak},
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use actix_web::{
    body::{BodySize, BoxBody, MessageBody},
    rt::{spawn, time::sleep},
};
use bytes::Bytes;
use postern_application::capacity::{Capacity, Lease};

const SLICE_BYTES: usize = 64 * 1024;
/// A response is dropped if its client reads nothing in a period of this length.
const STALLED_AFTER: Duration = Duration::from_secs(15);

pub(crate) fn paced(body: BoxBody, capacity: &Arc<Capacity>) -> BoxBody {
    match body.size() {
        BodySize::Sized(bytes) if bytes <= SLICE_BYTES as u64 => body,
        BodySize::None => body,
        _ => BoxBody::new(Paced { body, capacity: capacity.clone(), backlog: None }),
    }
}

struct Paced {
    body: BoxBody,
    capacity: Arc<Capacity>,
    backlog: Option<Rc<Backlog>>,
}

/// What is left of a large chunk. It is emptied if the client stalls.
type Backlog = RefCell<Option<Unsent>>;

struct Unsent {
    bytes: Bytes,
    _held: Lease,
}

impl MessageBody for Paced {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        self.body.size()
    }

    fn poll_next(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Self::Error>>> {
        if let Some(backlog) = self.backlog.take() {
            return Poll::Ready(Some(self.next_slice(backlog)));
        }
        Poll::Ready(match ready!(Pin::new(&mut self.body).poll_next(cx)) {
            Some(Ok(bytes)) if bytes.len() > SLICE_BYTES => {
                let _held = self.capacity.hold_reply(bytes.len());
                let backlog = Rc::new(RefCell::new(Some(Unsent { bytes, _held })));
                spawn(drop_if_stalled(Rc::downgrade(&backlog)));
                Some(self.next_slice(backlog))
            }
            other => other,
        })
    }
}

impl Paced {
    fn next_slice(&mut self, backlog: Rc<Backlog>) -> Result<Bytes, <Self as MessageBody>::Error> {
        let mut unsent = backlog.borrow_mut();
        let bytes = &mut unsent.as_mut().ok_or("the client stopped reading")?.bytes;
        let slice = bytes.split_to(SLICE_BYTES.min(bytes.len()));
        if !bytes.is_empty() {
            self.backlog = Some(backlog.clone());
        }
        Ok(slice)
    }
}

async fn drop_if_stalled(backlog: Weak<Backlog>) {
    let left = || backlog.upgrade()?.borrow().as_ref().map(|unsent| unsent.bytes.len());
    while let Some(before) = left() {
        sleep(STALLED_AFTER).await;
        if left() == Some(before)
            && let Some(backlog) = backlog.upgrade()
        {
            backlog.take();
        }
    }
}
