//! What every template knows: where it is, who reads it, and what their last form led to.

use std::cell::Cell;

use actix_web::{HttpMessage, HttpRequest};
use askama::filters::Safe;
use postern_application::{
    accounts::Accounts, approvals::Approvals, calls::Pins, forms::Forms, runs::ReadRuns,
};
use postern_domain::{
    Timestamp,
    access::{Admin, Email, Person, User},
    forms::Submission,
    runs::RunFilter,
    secret::Secret,
};

use super::{Done, Form, Here, PageError, Zone, form::csrf_token, here::RECEIPT, problem::Problem};
use crate::{Site, extract::shared};

pub(crate) struct Screen {
    pub here: Here,
    pub feedback: Feedback,
    pub zone: Zone,
    pub user: Option<User>,
    pub waiting: Waiting,
    /// How many calls and runs wait for this person's answer.
    pub to_answer: u64,
    pub csrf: String,
    /// Sets this page's forms apart from those of any other.
    pub ticket: Secret,
    /// Whether the page has shown a time so far, and so needs the script.
    pub shows_time: Cell<bool>,
}

/// What a page says of the form that led to it.
#[derive(Clone, Default)]
pub(crate) struct Feedback {
    /// Whether a form led here at all. The page then ignores the second half of a double-click.
    pub is_answer: bool,
    pub notice: String,
    pub secret: Option<String>,
    pub problem: Option<Problem>,
    /// The form, if it was not carried out.
    pub returned: Option<Form>,
}

impl Feedback {
    pub(super) fn of(done: Done) -> Self {
        Self { is_answer: true, notice: done.notice, secret: done.secret, ..Self::default() }
    }
}

/// What waits for an admin. It is counted only for them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Waiting {
    pub people: u64,
    pub tools: u64,
}

impl Waiting {
    pub fn total(self) -> u64 {
        self.people + self.tools
    }
}

/// The page that is being rendered, which is kept in the request for the extractors.
#[derive(Clone, Default)]
pub(super) struct Showing {
    pub here: Here,
    pub feedback: Feedback,
}

impl Screen {
    /// `cookie` is the one that this page's forms are tied to.
    pub(super) async fn of(
        request: &HttpRequest,
        cookie: &Secret,
        person: Option<&Person>,
    ) -> Result<Self, PageError> {
        let forms = shared::<Forms>(request)?;
        let showing = request.extensions().get::<Showing>().cloned();
        let mut waiting = Waiting::default();
        if showing.is_some()
            && let Some(admin) = person.and_then(Admin::of)
        {
            waiting.people = shared::<Accounts>(request)?.count_pending(&admin).await?;
            waiting.tools = shared::<Pins>(request)?.count_waiting(&admin).await?;
        }

        let mut to_answer = 0;
        if showing.is_some()
            && let Some(person) = person
        {
            let inbox = shared::<Approvals>(request)?.inbox(person).await?;
            let calls = inbox.iter().filter(|view| view.may_answer).count();
            let runs =
                shared::<ReadRuns>(request)?.waiting_for(person, &RunFilter::default()).await?;
            to_answer = (calls + runs.len()) as u64;
        }

        let Showing { here, mut feedback } = showing.unwrap_or_default();
        let receipt = here.get(RECEIPT);
        if person.is_some()
            && !receipt.is_empty()
            && let Some(done) = forms.recent(&Submission::of_receipt(cookie, receipt)).await?
        {
            feedback = Feedback::of(done);
        }
        Ok(Self {
            here: here.with(RECEIPT, ""),
            feedback,
            zone: Zone::of(request, shared::<Site>(request)?.base.is_https()),
            user: person.map(|person| person.user().clone()),
            waiting,
            to_answer,
            csrf: csrf_token(cookie),
            ticket: forms.new_ticket(),
            shows_time: Cell::new(false),
        })
    }

    pub fn email(&self) -> &str {
        self.user.as_ref().map_or("", |user| user.email.as_str())
    }

    pub fn is_among(&self, addresses: &[Email]) -> bool {
        self.user.as_ref().is_some_and(|user| addresses.contains(&user.email))
    }

    pub fn is_admin(&self) -> bool {
        self.user.as_ref().is_some_and(User::is_admin)
    }

    pub fn time(&self, at: &Timestamp) -> Safe<String> {
        self.shows_time.set(true);
        self.zone.time(at)
    }

    pub fn time_or_never(&self, at: &Option<Timestamp>) -> Safe<String> {
        at.as_ref().map_or_else(|| Safe("Never".into()), |at| self.time(at))
    }

    /// The refusal to show at the top. One that belongs to a field stands beside that.
    pub fn problem(&self) -> Option<&Problem> {
        self.feedback.problem.as_ref().filter(|problem| problem.fields.is_empty())
    }
}
