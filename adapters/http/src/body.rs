//! Reading a request's body, within a size, a time and the budget for all bodies.

use std::time::Duration;

use actix_web::{
    HttpMessage, HttpRequest,
    http::{StatusCode, header::ContentLength},
    web::Payload,
};
use bytes::Bytes;
use futures::StreamExt;
use postern_application::capacity::{Capacity, Lease};
use postern_domain::{
    capacity::{Overload, SMALL_BODY_BYTES},
    limits::{ANONYMOUS_BODY_BYTES, REQUEST_BODY_BYTES, network},
};

use crate::{
    error::ApiError,
    extract::{client_address, shared},
};

pub(crate) const JSON: &str = "application/json";
pub(crate) const FORM: &str = "application/x-www-form-urlencoded";

const READ_TIMEOUT: Duration = Duration::from_secs(20);

/// Reads a body of `media_type` from a sender whose credential has been checked.
pub(crate) async fn read(
    request: &HttpRequest,
    payload: Payload,
    media_type: &str,
) -> Result<Bytes, ApiError> {
    read_within(REQUEST_BODY_BYTES, request, payload, media_type).await
}

/// Reads a body of `media_type` from a sender who may be anyone.
pub(crate) async fn read_anonymous(
    request: &HttpRequest,
    payload: Payload,
    media_type: &str,
) -> Result<Bytes, ApiError> {
    read_within(ANONYMOUS_BODY_BYTES, request, payload, media_type).await
}

/// Whether the body might be more than an anonymous sender is allowed.
pub(crate) fn may_be_large(request: &HttpRequest) -> bool {
    request.get_header::<ContentLength>().is_none_or(|length| length > ANONYMOUS_BODY_BYTES)
}

/// Reads a body of `media_type`, up to `limit` bytes.
async fn read_within(
    limit: usize,
    request: &HttpRequest,
    payload: Payload,
    media_type: &str,
) -> Result<Bytes, ApiError> {
    if !request.content_type().eq_ignore_ascii_case(media_type) {
        let message = format!("Send Content-Type: {media_type}.");
        return Err(invalid_request(StatusCode::UNSUPPORTED_MEDIA_TYPE, &message));
    }
    read_any(limit, request, payload).await
}

/// Reads a body of any media type, up to `limit` bytes.
pub(crate) async fn read_any(
    limit: usize,
    request: &HttpRequest,
    payload: Payload,
) -> Result<Bytes, ApiError> {
    if request.get_header::<ContentLength>().is_some_and(|length| length > limit) {
        return Err(too_large(limit));
    }
    let reading = tokio::time::timeout(READ_TIMEOUT, collect(limit, request, payload));
    reading.await.unwrap_or_else(|_| {
        let message = "Send the request body within 20 seconds.";
        Err(invalid_request(StatusCode::REQUEST_TIMEOUT, message))
    })
}

/// Bytes count against the budget as they come, so that it cannot be taken by announcing them.
async fn collect(
    limit: usize,
    request: &HttpRequest,
    mut payload: Payload,
) -> Result<Bytes, ApiError> {
    let mut body = Vec::new();
    let mut lease: Option<Lease> = None;
    while let Some(chunk) = payload.next().await {
        let cut_short =
            |_| invalid_request(StatusCode::BAD_REQUEST, "The request body was cut short.");
        let chunk = chunk.map_err(cut_short)?;
        let length = body.len() + chunk.len();
        if length > limit {
            return Err(too_large(limit));
        }
        match &mut lease {
            Some(lease) => lease.try_grow(chunk.len()).then_some(()).ok_or(Overload::Bytes)?,
            None if length > SMALL_BODY_BYTES => lease = Some(take_room(request, length)?),
            None => {}
        }
        body.extend_from_slice(&chunk);
    }
    // What is made of the body lives as long as the request.
    if let Some(lease) = lease {
        request.extensions_mut().insert(lease);
    }
    Ok(body.into())
}

fn take_room(request: &HttpRequest, bytes: usize) -> Result<Lease, ApiError> {
    let sender = network(client_address(request)?).to_string();
    let budget = &shared::<Capacity>(request)?.request_bytes;
    Ok(budget.try_take(&sender, bytes).ok_or(Overload::Bytes)?)
}

fn too_large(limit: usize) -> ApiError {
    let limit = if limit == ANONYMOUS_BODY_BYTES { "64 KiB without a credential" } else { "4 MiB" };
    let message = format!("The request body is over the limit of {limit}.");
    invalid_request(StatusCode::PAYLOAD_TOO_LARGE, &message)
}

fn invalid_request(status: StatusCode, message: &str) -> ApiError {
    ApiError::new(status, "invalid_request", message)
}
