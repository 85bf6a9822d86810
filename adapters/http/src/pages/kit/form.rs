//! A form that has been posted, and has passed the checks against cross-site request forgery (CSRF).

use actix_web::{HttpMessage, HttpRequest, http::StatusCode, web::Payload};
use bytes::Bytes;
use postern_application::Fault;
use postern_domain::{
    access::local_path,
    forms::Shown,
    secret::{Digest, Secret},
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{ActionResult, Done, PageError, Visitor, is_navigation};
use crate::{
    Site, body,
    extract::{extractor, header, shared},
};

/// The answer to a [`Question`]: `yes` or `no`.
pub(super) const CONFIRMED: &str = "confirmed";
/// The fields that are the kit's, and no action's.
const OWN_FIELDS: [&str; 5] = ["csrf", "ticket", "back", "shown", CONFIRMED];

/// A page's form carries a `ticket`, the URL to go `back` to, and what the page has `shown`. A program
/// may post only `csrf` and the fields, and each of its requests is then carried out.
#[derive(Clone)]
pub(crate) struct Form {
    pub(super) path: String,
    pub(super) body: Bytes,
    /// Whether a person is there to see the answer.
    pub(super) is_from_browser: bool,
    pub(super) fields: Vec<(String, String)>,
}

/// The form of a button that names one row.
#[derive(Deserialize)]
pub(crate) struct SelectedRow<T> {
    pub id: T,
}

/// What a person is asked before something that cannot be undone.
#[derive(Clone, Debug)]
pub(crate) struct Question {
    pub title: String,
    /// What is lost, a sentence each.
    pub consequences: Vec<String>,
    /// The label of the button that goes on.
    pub yes: &'static str,
}

impl Question {
    /// One question that asks both, since a form is confirmed once.
    pub fn and(mut self, other: Self) -> Self {
        self.title = format!("{} {}", self.title, other.title);
        self.consequences.extend(other.consequences);
        self
    }
}

/// The token that a form must carry. Another site cannot compute it, since it cannot read `cookie`.
pub(super) fn csrf_token(cookie: &Secret) -> String {
    Digest::of(format!("csrf:{}", cookie.expose())).0
}

impl Form {
    /// Reads a form, if it comes from a page that Postern gave to the holder of `cookie`.
    pub async fn read(
        visitor: &Visitor,
        request: &HttpRequest,
        payload: Payload,
        cookie: &Secret,
    ) -> Result<Self, PageError> {
        let body = if body::may_be_large(request) && visitor.person().await?.is_some() {
            body::read(request, payload, body::FORM).await?
        } else {
            body::read_anonymous(request, payload, body::FORM).await?
        };
        let fields = serde_urlencoded::from_bytes(&body).unwrap_or_default();
        let form = Self {
            path: request.path().into(),
            body,
            fields,
            is_from_browser: is_navigation(request),
        };

        let origins = &shared::<Site>(request)?.origins;
        let is_same_origin =
            origins.is_own_form(header(request, "sec-fetch-site"), header(request, "origin"));
        // The tokens are compared as secrets, and so in constant time.
        let has_token = Secret::new(form.text("csrf")) == Secret::new(csrf_token(cookie));
        if !is_same_origin || !has_token {
            let message = "Nothing was done: this form expired, or did not come from Postern. \
                Open its page again.";
            return Err(form.leading_back(PageError::new(StatusCode::FORBIDDEN, message)));
        }
        Ok(form)
    }

    async fn of(request: &HttpRequest) -> Result<Self, PageError> {
        let form = request.extensions().get::<Self>().cloned();
        Ok(form.ok_or_else(|| Fault::message("only an action has a form"))?)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, PageError> {
        let own = self.fields.iter().filter(|(name, _)| !OWN_FIELDS.contains(&name.as_str()));
        let encoded = serde_urlencoded::to_string(Vec::from_iter(own)).unwrap_or_default();
        serde_urlencoded::from_str(&encoded).map_err(|_| {
            PageError::new(StatusCode::BAD_REQUEST, "This form is incomplete. Try again.")
        })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// A field's value, or `""`.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// A field's value without the spaces around it, unless nothing else was typed.
    pub fn filled(&self, name: &str) -> Option<&str> {
        Some(self.text(name).trim()).filter(|text| !text.is_empty())
    }

    /// The lines that were typed into a text area, but for the blank ones.
    pub fn lines(&self, name: &str) -> Vec<String> {
        let lines = self.text(name).lines().map(str::trim);
        lines.filter(|line| !line.is_empty()).map(str::to_owned).collect()
    }

    /// The values of a field that is repeated, as the ticked boxes of a group are.
    pub fn all(&self, name: &str) -> Vec<String> {
        self.fields.iter().filter(|(key, _)| key == name).map(|(_, value)| value.clone()).collect()
    }

    pub fn is_posted_to(&self, action: &str) -> bool {
        self.path == action
    }

    pub fn shown(&self) -> Shown {
        serde_json::from_str(self.text("shown")).unwrap_or_default()
    }

    /// Ends the action with a question, unless the person has already said yes to it. A program
    /// is asked nothing: it would take the question for its answer.
    pub fn confirm(&self, question: Question) -> Result<(), PageError> {
        if self.is_from_browser && self.text(CONFIRMED) != "yes" {
            return Err(PageError::Ask(question));
        }
        Ok(())
    }

    /// The end of an action that finds nothing left to do. A person is told that their page was out of
    /// date, while a program has got what it asked for.
    pub fn already_done(&self, usual_page: &str, what_happened: &str) -> ActionResult {
        if self.is_from_browser {
            return Err(PageError::new(
                StatusCode::CONFLICT,
                format!("Nothing was done. {what_happened}"),
            ));
        }
        Ok(Done::at(usual_page, what_happened))
    }

    /// What a question's page sends again. A secret is never written into a page.
    pub(super) fn fields_to_repeat(&self) -> impl Iterator<Item = &(String, String)> {
        self.fields.iter().filter(|(name, _)| name != "secret")
    }

    pub(super) fn is_from_page(&self) -> bool {
        self.get("ticket").is_some()
    }

    /// The URL of the form's page.
    pub(super) fn back(&self) -> Option<&str> {
        self.get("back").map(local_path)
    }

    pub(super) fn leading_back(&self, error: PageError) -> PageError {
        match self.back() {
            Some(back) => error.leading_to("Back to the page", back),
            None => error,
        }
    }
}

extractor!(Form, PageError);
