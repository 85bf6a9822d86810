//! The gateway's answer to a caller who speaks plain HTTP.

use actix_web::{HttpResponse, http::StatusCode};
use postern_domain::web::WebReply;

pub(crate) fn respond(reply: WebReply) -> HttpResponse {
    let status = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::BAD_GATEWAY);
    let mut response = HttpResponse::build(status);
    for header in reply.headers {
        response.append_header(header);
    }
    response.body(reply.body)
}
