//! Why a page is not shown or a form not carried out, and the page that says so.

use actix_web::{HttpRequest, HttpResponse, ResponseError, http::StatusCode};
use askama::Template;
use postern_application::forms::FormFailure;
use postern_domain::{access::Email, capacity::Overload};

use super::{Question, page_with, redirect, visitor};
use crate::{error::ApiError, extract::header};

#[derive(Clone, Debug)]
pub(crate) enum PageError {
    /// A form returns to its page with this. Anything else gets a page of its own.
    Problem(Box<Problem>),
    /// The browser is sent to this location instead.
    Redirect(String),
    /// The form is carried out only after a yes.
    Ask(Question),
}

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub error: ApiError,
    /// The fields at fault. With none, the message stands at the top of the page.
    pub fields: Vec<FieldError>,
    /// Where to go from here.
    pub link: Option<Link>,
}

#[derive(Clone, Debug)]
pub(crate) struct FieldError {
    pub name: String,
    pub message: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub label: &'static str,
    pub url: String,
}

impl PageError {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        ApiError::new(status, "", message).into()
    }

    /// The refusal of a form whose page shows something that is no longer there.
    pub fn gone(what_happened: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("Nothing was done. {what_happened}"))
    }

    pub fn leading_to(mut self, label: &'static str, url: impl Into<String>) -> Self {
        if let Self::Problem(problem) = &mut self {
            problem.link = Some(Link { label, url: url.into() });
        }
        self
    }

    /// Puts the message beside a field. A failure of ours is no field's fault, and stays at the top.
    pub fn beside(mut self, field: &str) -> Self {
        if let Self::Problem(problem) = &mut self
            && problem.error.status.is_client_error()
        {
            let message = problem.error.message.clone();
            problem.fields.push(FieldError { name: field.into(), message });
        }
        self
    }

    /// Puts the message beside the first of these fields that it names, if it names any.
    pub fn beside_named(self, fields: &[&str]) -> Self {
        let Self::Problem(problem) = &self else { return self };
        match fields.iter().find(|field| problem.error.message.contains(**field)) {
            Some(field) => self.beside(field),
            None => self,
        }
    }

    /// One refusal with the faulty fields of both.
    pub fn and(mut self, other: Self) -> Self {
        if let (Self::Problem(first), Self::Problem(second)) = (&mut self, other) {
            first.fields.extend(second.fields);
        }
        self
    }

    /// The page of its own, which says who is signed in if that is known.
    pub(super) fn respond(&self, request: Option<&HttpRequest>) -> HttpResponse {
        let Problem { error, link, .. } = match self {
            Self::Problem(problem) => problem.as_ref(),
            Self::Redirect(location) => return redirect(location),
            Self::Ask(_) => return HttpResponse::InternalServerError().finish(),
        };
        let title = match error.status.as_u16() {
            403 => "Not allowed",
            404 => "Nothing is here",
            429 | 503 => "One moment",
            500.. => "Something went wrong",
            _ => "This request cannot go on",
        };
        let email = request.and_then(visitor::known_email);
        page_with(error.head(), &ProblemPage { title, message: &error.message, link, email })
    }
}

/// [`PageError::beside`], for the result of a use case.
pub(crate) trait Beside<T> {
    fn beside(self, field: &str) -> Result<T, PageError>;
}

impl<T, E: Into<PageError>> Beside<T> for Result<T, E> {
    fn beside(self, field: &str) -> Result<T, PageError> {
        self.map_err(|error| error.into().beside(field))
    }
}

impl<E: Into<ApiError>> From<E> for PageError {
    fn from(error: E) -> Self {
        Self::Problem(Box::new(Problem { error: error.into(), fields: Vec::new(), link: None }))
    }
}

impl FormFailure for PageError {
    /// A store may have failed after it had committed.
    fn is_in_doubt(&self) -> bool {
        let Self::Problem(problem) = self else { return false };
        problem.error.status == StatusCode::INTERNAL_SERVER_ERROR
            || problem.error.overload == Some(Overload::Database)
    }
}

impl std::fmt::Display for PageError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the page was not shown")
    }
}

impl ResponseError for PageError {
    fn error_response(&self) -> HttpResponse {
        self.respond(None)
    }
}

#[derive(Template)]
#[template(path = "kit/problem.html")]
struct ProblemPage<'a> {
    title: &'a str,
    message: &'a str,
    link: &'a Option<Link>,
    email: Option<Email>,
}

/// Answers a path that has no route: a browser with a page, and a program in JSON.
pub(crate) async fn not_found(request: HttpRequest) -> HttpResponse {
    if !header(&request, "accept").is_some_and(|accepted| accepted.contains("text/html")) {
        return ApiError::new(StatusCode::NOT_FOUND, "not_found", "Nothing is here.")
            .error_response();
    }
    if let Ok(visitor) = super::Visitor::of(&request).await {
        let _ = visitor.person().await;
    }
    let message = "There is no page at this address. It may be mistyped, or out of date.";
    PageError::new(StatusCode::NOT_FOUND, message).respond(Some(&request))
}
