//! Turning a template or a redirect into a response.

use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder, http::header};
use askama::Template;

use super::PageError;
use crate::extract;

/// The policy has no `form-action`, because Chromium also applies that to the redirect back to the
/// client.
const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'";
/// Only a page that loads this may run a script: one that shows a time, and never a dialog.
const SCRIPT: &str = r#"<script src="/assets/portal.js""#;
/// Only a page that loads this may ask the server for more.
const RUN_SCRIPT: &str = r#"<script src="/assets/run.js""#;

/// What the handler of a page returns.
pub(crate) type PageResult = Result<HttpResponse, PageError>;

/// Renders a page with the status 200.
pub(crate) fn page(template: &impl Template) -> PageResult {
    Ok(page_with(HttpResponse::Ok(), template))
}

/// Renders a page with the status and the headers of `head`.
pub(crate) fn page_with(mut head: HttpResponseBuilder, template: &impl Template) -> HttpResponse {
    let Ok(html) = template.render() else { return HttpResponse::InternalServerError().finish() };
    let scripts = match (html.contains(RUN_SCRIPT), html.contains(SCRIPT)) {
        (true, _) => "; script-src 'self'; connect-src 'self'",
        (false, true) => "; script-src 'self'",
        (false, false) => "",
    };
    head.insert_header((
        header::CONTENT_SECURITY_POLICY,
        format!("{CONTENT_SECURITY_POLICY}{scripts}"),
    ))
    .insert_header((header::X_FRAME_OPTIONS, "DENY"))
    .insert_header((header::REFERRER_POLICY, "same-origin"))
    .content_type("text/html; charset=utf-8")
    .body(html)
}

pub(crate) fn redirect(location: &str) -> HttpResponse {
    HttpResponse::SeeOther().insert_header((header::LOCATION, location)).finish()
}

/// Whether a browser is going to show the answer, and so could reload it. Otherwise a program asks.
/// Safari before 16.4 sends only the second header.
pub(crate) fn is_navigation(request: &HttpRequest) -> bool {
    extract::header(request, "sec-fetch-mode") == Some("navigate")
        || extract::header(request, "upgrade-insecure-requests").is_some()
}

pub(super) fn is_page(response: &HttpResponse) -> bool {
    response.headers().contains_key(header::CONTENT_SECURITY_POLICY)
}
