//! Turning a template, a redirect or a refusal into a response.

use actix_web::{
    HttpResponse, HttpResponseBuilder, ResponseError,
    http::{StatusCode, header},
};
use askama::Template;

use crate::error::ApiError;

/// The policy has no `form-action`, because Chromium also applies that to the redirect back to the
/// client.
const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'";

/// What the handler of a page returns.
pub(super) type PageResult = Result<HttpResponse, PageError>;

/// Renders a page with the status 200.
pub(super) fn page(template: &impl Template) -> HttpResponse {
    page_with(HttpResponse::Ok(), template)
}

/// Renders a page with the status and the headers of `head`.
pub(super) fn page_with(mut head: HttpResponseBuilder, template: &impl Template) -> HttpResponse {
    let Ok(html) = template.render() else { return HttpResponse::InternalServerError().finish() };
    head.insert_header((header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY))
        .insert_header((header::X_FRAME_OPTIONS, "DENY"))
        .insert_header((header::REFERRER_POLICY, "same-origin"))
        .content_type("text/html; charset=utf-8")
        .body(html)
}

pub(super) fn redirect(location: &str) -> HttpResponse {
    HttpResponse::SeeOther().insert_header((header::LOCATION, location)).finish()
}

/// Why a page is not shown.
#[derive(Debug)]
pub(crate) enum PageError {
    /// An error page takes its place.
    Problem(ApiError),
    /// The browser is sent to this location instead.
    Redirect(String),
}

impl PageError {
    pub(super) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self::Problem(ApiError::new(status, "", message))
    }
}

impl<E: Into<ApiError>> From<E> for PageError {
    fn from(error: E) -> Self {
        Self::Problem(error.into())
    }
}

impl std::fmt::Display for PageError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the page was not shown")
    }
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    title: &'a str,
    message: &'a str,
}

impl ResponseError for PageError {
    fn error_response(&self) -> HttpResponse {
        let error = match self {
            Self::Redirect(location) => return redirect(location),
            Self::Problem(error) => error,
        };
        let title = match error.status.as_u16() {
            403 => "Not allowed",
            404 => "Nothing is here",
            429 => "One moment",
            500.. => "Something went wrong",
            _ => "This request cannot go on",
        };
        page_with(error.head(), &ProblemPage { title, message: &error.message })
    }
}
