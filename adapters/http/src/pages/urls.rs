//! Reading the URL of a page, and building links that lead back to it.

use actix_web::{HttpRequest, http::StatusCode};
use serde::de::DeserializeOwned;

use super::render::PageError;

/// A link to `path` that leads on to `next`.
pub(super) fn link_with_next(path: &str, next: &str) -> String {
    let query = serde_urlencoded::to_string([("next", next)]).unwrap_or_default();
    format!("{path}?{query}")
}

pub(super) fn path_and_query(request: &HttpRequest) -> String {
    request.uri().path_and_query().map(ToString::to_string).unwrap_or_default()
}

pub(super) fn parse_query<T: DeserializeOwned>(request: &HttpRequest) -> Result<T, PageError> {
    let message = "This link is malformed. Start again.";
    serde_urlencoded::from_str(request.query_string())
        .map_err(|_| PageError::new(StatusCode::BAD_REQUEST, message))
}
