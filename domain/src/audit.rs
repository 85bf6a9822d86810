//! The record of who did what. It holds digests and ids, and none of the text that was sent.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    Timestamp,
    access::{Actor, Proof},
    id::{UserId, WorkRequestId},
    secret::Digest,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    pub at: Timestamp,
    /// An email address, or `cli`.
    pub actor: String,
    pub user: Option<UserId>,
    /// A tool's name, or what a person did.
    pub action: String,
    /// The id of the consent, API key or session that it was done under.
    pub credential: Option<Uuid>,
    pub client_id: Option<String>,
    pub client_name: Option<String>,
    pub input_digest: Option<Digest>,
    /// As HTTP would put it.
    pub status: u16,
    pub code: Option<String>,
    pub work_request: Option<WorkRequestId>,
    /// What it was done to, such as a run's id.
    pub target: Option<String>,
}

impl AuditEntry {
    /// Something that succeeded. Without an actor it was done at the command line.
    pub fn new(actor: Option<&Actor>, action: &str, at: Timestamp) -> Self {
        let (credential, client_id, client_name) = match actor {
            None => (None, None, None),
            Some(Actor::Person(person)) => (Some(person.session().0), None, None),
            Some(Actor::Agent(caller)) => match caller.proof() {
                Proof::AccessToken { claims, consent, client_name } => {
                    (Some(consent.0), Some(claims.client_id.clone()), client_name.clone())
                }
                Proof::ApiKey { id, .. } => (Some(id.0), None, None),
                Proof::Session(claims) => (Some(claims.sid.0), None, None),
            },
        };
        Self {
            at,
            actor: actor.map_or("cli", |actor| actor.user().email.as_str()).into(),
            user: actor.map(|actor| actor.user().id),
            action: action.into(),
            credential,
            client_id,
            client_name,
            input_digest: None,
            status: 200,
            code: None,
            work_request: None,
            target: None,
        }
    }

    pub fn refuse(&mut self, (status, code): (u16, &str)) {
        (self.status, self.code) = (status, Some(code.into()));
    }
}

/// Which entries a store lists, newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AuditFilter {
    pub actor: Option<String>,
    pub action: Option<String>,
    pub refused: Option<bool>,
    pub since: Option<Timestamp>,
    /// Only entries whose number is below this one, for the next page.
    pub before: Option<i64>,
}

/// The entries of one day, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AuditDay {
    pub start: Timestamp,
    pub entries: u64,
    pub refused: u64,
}

/// The start of a day, as people write it in a filter.
pub fn day(text: &str) -> Result<Timestamp, &'static str> {
    let date = text.parse::<chrono::NaiveDate>().map_err(|_| "Give a day such as 2027-01-31.")?;
    Ok(date.and_time(chrono::NaiveTime::MIN).and_utc())
}
