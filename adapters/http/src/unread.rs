//! Ends a connection whose chunked body was answered before it had all been read.
//!
//! actix drains a chunked body that its handler has dropped, with no limit in time or size. If the
//! body is still held when the answer ends, it closes the connection instead.

use std::{
    cell::RefCell,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll},
};

use actix_web::{
    HttpMessage,
    body::{BodySize, BoxBody, MessageBody},
    dev::{Payload, ServiceRequest, ServiceResponse},
    middleware::Next,
};
use bytes::Bytes;
use futures::{StreamExt, stream};

/// Middleware that keeps a chunked request body alive for as long as the response.
pub(crate) async fn hold(
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    if !request.headers().contains_key("transfer-encoding") {
        let response = next.call(request).await?;
        return Ok(response.map_into_boxed_body());
    }
    // The handler reads through a second handle, so that dropping its payload leaves this one.
    let request_body = Rc::new(RefCell::new(request.take_payload()));
    let handle = request_body.clone();
    let chunks = stream::poll_fn(move |cx| handle.borrow_mut().poll_next_unpin(cx));
    request.set_payload(Payload::Stream { payload: Box::pin(chunks) });

    let response = next.call(request).await?;
    Ok(response.map_body(|_, body| {
        BoxBody::new(HoldingBody { response_body: body.boxed(), _request_body: request_body })
    }))
}

/// A response body that owns the request's body, so that the two are dropped together.
struct HoldingBody {
    response_body: BoxBody,
    _request_body: Rc<RefCell<Payload>>,
}

impl MessageBody for HoldingBody {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        self.response_body.size()
    }

    fn poll_next(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Self::Error>>> {
        Pin::new(&mut self.response_body).poll_next(cx)
    }
}
