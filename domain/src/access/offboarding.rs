//! What deactivation ends besides a user's [`super::Holding`]s: the work that is under way in their
//! name, and their say in other people's.

use chrono::TimeDelta;

use super::{Email, User};
use crate::{
    Timestamp,
    approvals::{ApprovalRequest, ApprovalState},
    id::UserId,
    runs::{Event, Run},
};

/// A store carries it out in the transaction that deactivates the user. It also keeps a
/// [`Departure`], and turns each of the user's connections into a [`Revocation`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offboarding {
    pub departure: Departure,
    email: Email,
}

/// When a user was last offboarded. Each server erases what its own disk has of them from before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Departure {
    pub user: UserId,
    pub at: Timestamp,
}

/// A leaver's account at an integration, kept only until that service has been told to end it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revocation {
    pub id: uuid::Uuid,
    pub user: UserId,
    pub integration: String,
    /// As the connection had it.
    pub sealed: String,
}

impl Revocation {
    /// How long one server has for it, and so how soon a service that failed is asked again.
    pub const RETRY_AFTER: TimeDelta = TimeDelta::minutes(5);
}

impl Offboarding {
    /// `None` unless the change takes away an active user's access.
    pub fn between(before: &User, after: &User, now: Timestamp) -> Option<Self> {
        if !before.is_active() || after.is_active() {
            return None;
        }
        Some(Self {
            departure: Departure { user: before.id, at: now },
            email: before.email.clone(),
        })
    }

    /// What happens to a run in flight. A human step that has already passed stays passed.
    pub fn event_for(&self, run: &Run) -> Option<Event> {
        if run.head.user == self.departure.user {
            return Some(Event::Cancel { by: None });
        }
        let (_, step) = run.waiting()?;
        step.approvers.contains(&self.email).then(|| Event::Withdraw(self.email.clone()))
    }

    /// The request without the leaver's yes, if it has one that no call has used yet.
    pub fn withdraw_from(&self, mut request: ApprovalRequest) -> Option<ApprovalRequest> {
        if !request.keeps_arguments() {
            return None;
        }
        let mut is_changed = false;
        for requirement in &mut request.requirements {
            is_changed |= requirement.met_by.take_if(|approver| *approver == self.email).is_some();
        }
        if request.state == ApprovalState::Allowed {
            request.state = ApprovalState::Waiting;
        }
        is_changed.then_some(request)
    }
}
