//! The one way in which a form is carried out: once, to its end, and with an answer on its own page.

use std::{future::ready, rc::Rc};

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse,
    http::{
        StatusCode,
        header::{self, HeaderValue},
    },
    web::Payload,
};
use askama::Template;
use futures::FutureExt;
use postern_application::{
    Fault,
    capacity::Capacity,
    forms::{Forms, Sent},
    oauth::Authorize,
};
use postern_domain::{forms::Submission, secret::Secret};

use super::{
    ActionResult, Done, Form, Here, PageError, PageResult, Question, Routes, Visitor,
    form::CONFIRMED, here::RECEIPT, link_with, page, redirect, routes::Action, screen::Feedback,
    visitor::person_of,
};
use crate::extract::shared;

/// The cookie that a form's CSRF token and its outcome belong to.
pub(super) enum TiedTo {
    Session,
    Browser,
}

#[derive(Template)]
#[template(path = "kit/question.html")]
struct QuestionPage<'a> {
    question: &'a Question,
    form: &'a Form,
}

/// One form on its way from the request to the response.
struct Posted {
    request: HttpRequest,
    visitor: Visitor,
    form: Form,
    submission: Submission,
    pages: Rc<Routes>,
}

pub(super) async fn post(
    action: Rc<Action>,
    pages: Rc<Routes>,
    request: HttpRequest,
    payload: Payload,
) -> HttpResponse {
    let response = async {
        let posted = Posted::read(&action, pages, &request, payload).await?;
        // A second click makes the browser drop the first request, which must not stop half-way.
        let task =
            actix_web::rt::spawn(tracing::Instrument::in_current_span(posted.answer(action)));
        task.await.map_err(|error| Fault::new("carrying out a form", error))?
    };
    response.await.unwrap_or_else(|error| error.respond(Some(&request)))
}

impl Posted {
    async fn read(
        action: &Action,
        pages: Rc<Routes>,
        request: &HttpRequest,
        payload: Payload,
    ) -> Result<Self, PageError> {
        let visitor = Visitor::of(request).await?;
        if let Some(switch) = action.switch {
            switch(&visitor.admitted.settings)?;
        }
        let cookie = match action.tied_to {
            TiedTo::Session => {
                visitor.session_token.as_ref().ok_or_else(|| visitor.not_signed_in())?
            }
            TiedTo::Browser => &visitor.browser,
        };
        let form = Form::read(&visitor, request, payload, cookie).await?;
        request.extensions_mut().insert(form.clone());
        let submission = Submission::new(cookie, &form.path, &form.body);
        Ok(Self { request: request.clone(), visitor, form, submission, pages })
    }

    async fn answer(self, action: Rc<Action>) -> PageResult {
        if self.form.text(CONFIRMED) == "no" {
            return self.return_form(None).await;
        }
        match self.carry_out(&action).await {
            Ok(done) => self.succeed(done).await,
            Err(PageError::Ask(question)) => {
                page(&QuestionPage { question: &question, form: &self.form }).map(kept_for_back)
            }
            Err(error) => self.return_form(Some(error)).await,
        }
    }

    async fn carry_out(&self, action: &Action) -> ActionResult {
        let _turn = match action.tied_to {
            TiedTo::Browser => Some(shared::<Capacity>(&self.request)?.turn_to_sign_in().await?),
            TiedTo::Session => None,
        };
        let prepared = (action.prepare)(self.request.clone()).await;
        if !self.form.is_from_page() {
            return prepared?.await;
        }
        let forms = shared::<Forms>(&self.request)?;
        let work = match prepared {
            Ok(work) => work,
            // The first sending may be what ended this session, or took the role that it needs.
            Err(error) if forms.has_come(&self.submission).await? => {
                ready(Err(error)).boxed_local()
            }
            Err(error) => return Err(error),
        };
        match forms.once(&self.submission, work).await? {
            Sent::First(outcome) => outcome,
            Sent::Repeat(done) => self.repeat(done).await,
            Sent::InDoubt => {
                let message = "This form was sent before, and may have been carried out. \
                    Check below before you try again.";
                Err(PageError::new(StatusCode::CONFLICT, message))
            }
        }
    }

    /// A repeat gets the same answer, unless that hands out something which has been used up since.
    async fn repeat(&self, done: Done) -> ActionResult {
        if let Some(code) = &done.code
            && !shared::<Authorize>(&self.request)?.is_code_unspent(code).await?
        {
            return Ok(Done::at("/apps", "You have allowed this app. You can go back to it."));
        }
        if let Some(token) = done.session.as_ref().map(Secret::new)
            && person_of(&self.request, Some(&token)).await?.is_none()
        {
            let next = link_with("/login", "next", &done.location);
            return Ok(Done::at(
                next,
                "The session that this form began has ended. Sign in again.",
            ));
        }
        if !done.notice.is_empty()
            && shared::<Forms>(&self.request)?.is_dated(&self.submission).await?
        {
            let notice = format!(
                "Nothing was done now. This form was sent before, and the answer then was: {}",
                done.notice
            );
            return Ok(Done { notice, ..done });
        }
        Ok(done)
    }

    /// A browser is redirected, so that neither a reload nor Back sends the form again.
    async fn succeed(&self, done: Done) -> PageResult {
        if done.is_lasting && self.form.is_from_page() && self.form.is_from_browser {
            return Ok(redirect(
                &Here::at(&done.location).with(RECEIPT, self.submission.receipt()).url(),
            ));
        }
        if done.is_lasting {
            let location = done.location.clone();
            let page = self.pages.show(&self.request, &location, Feedback::of(done)).await;
            return Ok(page.ok_or_else(|| Fault::message("a form's outcome has no page"))?);
        }
        let mut response = redirect(&done.location);
        if let Some(token) = &done.session {
            response = self.visitor.set_session(response, &Secret::new(token));
        }
        let stays_here = done.location.starts_with('/');
        Ok(if stays_here { self.visitor.notify(response, &done.notice) } else { response })
    }

    /// Shows the form's page again with what was typed, and with the refusal if there is one.
    async fn return_form(&self, error: Option<PageError>) -> PageResult {
        let problem = match error {
            None => None,
            Some(PageError::Problem(problem)) => Some(*problem),
            Some(other) => return Err(other),
        };
        let returned = Some(self.form.clone());
        let feedback =
            Feedback { is_answer: true, problem: problem.clone(), returned, ..Feedback::default() };
        let page = match self.form.back() {
            Some(back) => self.pages.show(&self.request, back, feedback).await,
            None => None,
        };
        match (page, problem) {
            (Some(mut page), Some(problem)) => {
                *page.status_mut() = problem.error.status;
                if let Some(seconds) = problem.error.retry_after {
                    page.headers_mut().insert(header::RETRY_AFTER, seconds.into());
                }
                Ok(kept_for_back(page))
            }
            (Some(page), None) => Ok(kept_for_back(page)),
            (None, Some(problem)) => Err(PageError::Problem(Box::new(problem))),
            (None, None) => Ok(redirect(self.form.back().unwrap_or("/"))),
        }
    }
}

/// Fits a page to be the answer to a `POST`, whose URL cannot be fetched again. The browser may keep it
/// for its Back button, which would otherwise show an error. No such page holds a secret.
fn kept_for_back(mut page: HttpResponse) -> HttpResponse {
    page.headers_mut().remove(header::REFRESH);
    page.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    page
}
