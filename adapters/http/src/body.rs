//! Reading a request's body, within a size and a time.

use std::time::Duration;

use actix_web::{
    HttpMessage, HttpRequest,
    http::{StatusCode, header::ContentLength},
    web::Payload,
};
use bytes::Bytes;
use postern_domain::limits::REQUEST_BODY_BYTES;

use crate::error::ApiError;

pub(crate) const JSON: &str = "application/json";
pub(crate) const FORM: &str = "application/x-www-form-urlencoded";

const READ_TIMEOUT: Duration = Duration::from_secs(20);

/// Reads a body of `media_type`, up to the usual limit.
pub(crate) async fn read(
    request: &HttpRequest,
    payload: Payload,
    media_type: &str,
) -> Result<Bytes, ApiError> {
    read_within(REQUEST_BODY_BYTES, request, payload, media_type).await
}

/// Reads a body of `media_type`, up to `limit` bytes.
pub(crate) async fn read_within(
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
        return Err(too_large());
    }
    let reading = payload.to_bytes_limited(limit);
    let Ok(within_limit) = tokio::time::timeout(READ_TIMEOUT, reading).await else {
        let message = "Send the request body within 20 seconds.";
        return Err(invalid_request(StatusCode::REQUEST_TIMEOUT, message));
    };
    let Ok(body) = within_limit else { return Err(too_large()) };
    body.map_err(|_| invalid_request(StatusCode::BAD_REQUEST, "The request body was cut short."))
}

fn too_large() -> ApiError {
    invalid_request(StatusCode::PAYLOAD_TOO_LARGE, "The request body is over the limit of 4 MiB.")
}

fn invalid_request(status: StatusCode, message: &str) -> ApiError {
    ApiError::new(status, "invalid_request", message)
}
