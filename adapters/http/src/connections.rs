//! Keeps clients' connections within their share of the open files.

use std::sync::Arc;

use actix_web::{HttpRequest, HttpResponse, ResponseError, dev::Extensions, http::ConnectionType};
use postern_domain::capacity::Overload;
use tokio::sync::Semaphore;

use crate::{error::ApiError, health::PROBES};

/// Marks a connection that was accepted past the share.
struct Surplus;

/// Gives a new connection a place for as long as it is open, or else marks it.
pub(crate) fn seat(places: &Arc<Semaphore>, connection: &mut Extensions) {
    if let Ok(place) = places.clone().try_acquire_owned() {
        connection.insert(place);
    } else {
        connection.insert(Surplus);
    }
}

/// The refusal of a request whose connection has no place. A probe is still answered, since a busy
/// server must not be taken for a dead one.
pub(crate) fn refusal(request: &HttpRequest) -> Option<HttpResponse> {
    if request.conn_data::<Surplus>().is_none() || PROBES.contains(&request.path()) {
        return None;
    }
    let mut response = ApiError::from(Overload::Files).error_response();
    response.head_mut().set_connection_type(ConnectionType::Close);
    Some(response)
}
