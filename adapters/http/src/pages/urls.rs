//! Reading the URL of a page, and building links that lead back to it.

use actix_web::{HttpRequest, http::StatusCode};
use serde::de::DeserializeOwned;

use super::render::PageError;

/// A link to `path` that leads on to `next`.
pub(super) fn then(path: &str, next: &str) -> String {
    format!("{path}?{}", serde_urlencoded::to_string([("next", next)]).unwrap_or_default())
}

pub(super) fn here(request: &HttpRequest) -> String {
    request.uri().path_and_query().map(ToString::to_string).unwrap_or_default()
}

pub(super) fn query<T: DeserializeOwned>(request: &HttpRequest) -> Result<T, PageError> {
    let malformed =
        |_| PageError::new(StatusCode::BAD_REQUEST, "This link is malformed. Start again.");
    serde_urlencoded::from_str(request.query_string()).map_err(malformed)
}
