//! The record of who did what. It holds digests and ids, and of the arguments only those that the
//! catalog names.

use std::ops::{Not, RangeInclusive};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    Timestamp,
    access::{Actor, Author, Email, Proof, User, Visit},
    id::{ApprovalId, UserId, WorkRequestId},
    oauth::Approval,
    runs::{Run, Work},
    secret::Digest,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    pub at: Timestamp,
    /// An email address, `cli`, or the scope of an API token such as `scim`.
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
    /// The name of a target that is an id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_name: Option<String>,
    /// The API key's name, or that it was done in the portal. An app has `client_name` instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential_name: Option<String>,
    /// What changed, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The integration whose tool or proxy was called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub integration: Option<String>,
    /// Whether it is a plain read, which has a retention of its own.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub read: bool,
    /// Only a call that was handed to its source has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u32>,
    /// The rule that decided, or all that asked for an approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// What the rules that only observe would have done, such as `docs-only: deny`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    /// How many refusals it stands for, if it sums up a flood.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
}

/// A stored entry. The log numbers its entries in the order in which they were stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditRow {
    pub number: i64,
    pub entry: AuditEntry,
}

/// How something failed: as HTTP would put it, and with a code that a program can branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ErrorStatus {
    pub http: u16,
    pub code: &'static str,
}

impl ErrorStatus {
    pub const fn new(http: u16, code: &'static str) -> Self {
        Self { http, code }
    }

    pub const fn upstream_failed(http: u16) -> Self {
        Self::new(http, "UPSTREAM_FAILED")
    }
}

impl AuditEntry {
    /// A call's row has this code from before it is sent until it has ended, and for good after a crash.
    pub const UNFINISHED: ErrorStatus = ErrorStatus::new(202, "UNFINISHED");
    /// The actions that say that something now waits for a person.
    pub const APPROVAL_ASKED: &str = "approval.request";
    pub const RUN_WAITS: &str = "run.wait";

    /// Something that succeeded. Without an actor it was done at the command line.
    pub fn new(actor: Option<&Actor>, action: &str, at: Timestamp) -> Self {
        let mut entry = Self {
            at,
            actor: "cli".into(),
            user: None,
            action: action.into(),
            credential: None,
            client_id: None,
            client_name: None,
            input_digest: None,
            status: 200,
            code: None,
            work_request: None,
            target: None,
            target_name: None,
            credential_name: None,
            detail: None,
            integration: None,
            duration_ms: None,
            rule: None,
            observed: None,
            approval: None,
            arguments: None,
            count: None,
            read: false,
        };
        if let Some(actor) = actor {
            entry.note_actor(actor);
        }
        entry
    }

    /// A change that succeeded.
    pub fn of_change(author: Author<'_>, action: &str, at: Timestamp) -> Self {
        match author {
            Author::Console => Self::new(None, action, at),
            Author::Token(token) => Self {
                actor: token.scope.as_str().into(),
                credential: Some(token.id.0),
                credential_name: Some(format!("Token {}", token.name)),
                ..Self::new(None, action, at)
            },
            Author::Person(person) => Self::new(Some(&Actor::Person(person.clone())), action, at),
        }
    }

    fn note_actor(&mut self, actor: &Actor) {
        self.actor = actor.user().email.to_string();
        self.user = Some(actor.user().id);
        let proof = match actor {
            Actor::Agent(caller) => caller.proof(),
            Actor::Person(person) => {
                self.credential = Some(person.session().0);
                self.credential_name = Some("Portal".into());
                return;
            }
        };
        match proof {
            Proof::AccessToken { claims, consent, client_name } => {
                self.credential = Some(consent.0);
                self.client_id = Some(claims.client_id.clone());
                self.client_name = client_name.clone();
            }
            Proof::ApiKey { id, name, .. } => {
                self.credential = Some(id.0);
                self.credential_name = Some(format!("API key {name}"));
            }
            Proof::Session(claims) => {
                self.credential = Some(claims.sid.0);
                self.credential_name = Some("Portal session token".into());
            }
            Proof::Step { pass, request, .. } => {
                self.credential = Some(pass.run.0);
                self.credential_name = Some("An agent step".into());
                self.work_request = Some(*request);
                self.target = Some(pass.run.to_string());
            }
        }
    }

    /// An attempt to sign in. Unless an account or a provider vouches for the address it is not kept,
    /// since what was typed may be a password.
    pub fn of_sign_in(email: Option<&Email>, method: &str, visit: &Visit, at: Timestamp) -> Self {
        let mut entry = Self::new(None, "user.sign-in", at);
        entry.actor = email.map_or("unknown".into(), Email::to_string);
        entry.credential_name = Some(method.into());
        entry.target = Some(visit.device());
        entry
    }

    /// A client has been given a token on the word of the company's provider.
    pub fn of_vouching(user: &User, approval: &Approval, at: Timestamp) -> Self {
        Self {
            actor: user.email.to_string(),
            user: Some(user.id),
            client_id: Some(approval.client.clone()),
            target: Some(approval.endpoint.path().into()),
            detail: Some(approval.scope.access.label().into()),
            ..Self::new(None, "app.vouched", at)
        }
    }

    /// Says that a run has come to a step at which it waits for a person, if it just has.
    pub fn of_waiting_run(run: &Run, at: Timestamp) -> Option<Self> {
        let (_, step) = run.waiting().filter(|(_, step)| step.approvers.is_empty())?;
        let Work::Human { title, .. } = &step.work else { return None };
        let mut entry = Self::new(None, Self::RUN_WAITS, at);
        entry.actor = run.progress.launcher.to_string();
        entry.user = Some(run.head.user);
        entry.work_request = Some(run.head.request);
        entry.target = Some(run.head.id.to_string());
        entry.detail = Some(title.clone());
        Some(entry)
    }

    /// The name of the app or the credential through which it was done.
    pub fn app(&self) -> Option<&str> {
        let app = self.client_name.as_ref().or(self.client_id.as_ref());
        app.or(self.credential_name.as_ref()).map(String::as_str)
    }

    pub fn is_unfinished(&self) -> bool {
        self.code.as_deref() == Some(Self::UNFINISHED.code)
    }

    pub fn outcome(&self) -> Outcome {
        match self.code.as_deref() {
            None => Outcome::Done,
            Some(code) if Outcome::FAILURE_CODES.contains(&code) => Outcome::Failed,
            Some(_) if self.status >= Outcome::FIRST_FAILURE_STATUS => Outcome::Failed,
            Some(_) => Outcome::Refused,
        }
    }

    pub fn succeed(&mut self, status: u16) {
        self.status = status;
        self.code = None;
    }

    pub fn fail(&mut self, status: ErrorStatus) {
        self.status = status.http;
        self.code = Some(status.code.into());
    }
}

/// How something ended, as a person would sort it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Done,
    /// One of Postern's rules said no.
    Refused,
    /// It was allowed, and did not succeed or has not yet.
    Failed,
}

impl Outcome {
    /// The codes that mean a failure, whatever their status.
    pub const FAILURE_CODES: [&str; 4] =
        ["UPSTREAM_FAILED", "UNFINISHED", "OUTCOME_UNKNOWN", "CANCELLED"];
    pub const FIRST_FAILURE_STATUS: u16 = 500;
}

/// Which entries a store lists, newest first. A part is found whatever the case of its letters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AuditFilter {
    pub actor: Option<String>,
    pub action: Option<String>,
    pub part_of_action: Option<String>,
    pub integration: Option<String>,
    /// A part of one of [`Self::APP`].
    pub app: Option<String>,
    pub read: Option<bool>,
    /// A part of the actor, the action or one of [`Self::SEARCHED`].
    pub text: Option<String>,
    /// The entry has one of these. With none, any passes.
    pub outcomes: Vec<Outcome>,
    pub since: Option<Timestamp>,
    /// Only entries that are older than this.
    pub until: Option<Timestamp>,
    /// Only entries whose number is below this one.
    pub before: Option<i64>,
    /// Only entries with these numbers.
    pub numbers: Option<RangeInclusive<i64>>,
    /// How many of the newest that match a list leaves out.
    pub skip: u64,
}

impl AuditFilter {
    /// Members of a serialized entry.
    pub const SEARCHED: [&str; 10] = [
        "target",
        "targetName",
        "detail",
        "clientName",
        "clientId",
        "credentialName",
        "code",
        "rule",
        "observed",
        "arguments",
    ];
    pub const APP: [&str; 3] = ["clientName", "clientId", "credentialName"];
    /// How many entries a page looks through, unless it is asked for all. No index finds a part of a
    /// text, so a page that looked through a long log would take minutes.
    pub const WINDOW: u64 = 60_000;

    /// Without the conditions that a store can only check entry by entry.
    pub fn indexed(&self) -> Self {
        Self { actor: self.actor.clone(), before: self.before, ..self.only_times() }
    }

    /// Whether a store can answer it from the sums that it keeps, however long the log is.
    pub fn is_only_times(&self) -> bool {
        *self == self.only_times()
    }

    /// Whether a store may have to look into every entry of the log, which can take minutes.
    pub fn is_whole_search(&self) -> bool {
        let looked_up = Self { read: self.read, skip: self.skip, ..self.indexed() };
        self.numbers.is_none() && *self != looked_up
    }

    fn only_times(&self) -> Self {
        Self { since: self.since, until: self.until, ..Self::default() }
    }
}

/// Where some entries lie in the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditSpan {
    pub numbers: RangeInclusive<i64>,
    pub oldest_at: Timestamp,
    pub count: u64,
}

/// The entries of one period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditTally {
    pub start: Timestamp,
    pub done: u64,
    pub refused: u64,
    pub failed: u64,
}

impl AuditTally {
    /// What a store counts by. Every time zone's days begin at a multiple of this.
    pub const PERIOD: TimeDelta = TimeDelta::minutes(15);

    pub fn total(&self) -> u64 {
        self.done + self.refused + self.failed
    }

    pub fn add(&mut self, other: &Self) {
        self.done += other.done;
        self.refused += other.refused;
        self.failed += other.failed;
    }
}

/// The start of a day, as people write it in a filter.
pub fn day(text: &str) -> Result<Timestamp, &'static str> {
    let date = text.parse::<chrono::NaiveDate>().map_err(|_| "Give a day such as 2027-01-31.")?;
    Ok(date.and_time(chrono::NaiveTime::MIN).and_utc())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn a_search_is_whole_if_neither_an_index_nor_a_window_bounds_it() {
        let none = AuditFilter::default;
        let text = AuditFilter { text: Some("refund".into()), ..none() };
        let cases = [
            (none(), false),
            (AuditFilter { actor: Some("ada".into()), skip: 50, ..none() }, false),
            (AuditFilter { read: Some(true), until: Some(Timestamp::default()), ..none() }, false),
            (AuditFilter { numbers: Some(1..=9), ..text.clone() }, false),
            (AuditFilter { outcomes: vec![Outcome::Failed], ..none() }, true),
            (text, true),
        ];
        for (filter, expected) in cases {
            assert_eq!(filter.is_whole_search(), expected, "{filter:?}");
        }
    }

    #[test]
    fn what_an_upstream_did_is_a_failure_and_no_refusal() {
        for (status, outcome) in [
            (ErrorStatus::new(403, "INSUFFICIENT_SCOPE"), Outcome::Refused),
            (ErrorStatus::new(429, "RATE_LIMITED"), Outcome::Refused),
            (ErrorStatus::upstream_failed(404), Outcome::Failed),
            (ErrorStatus::new(500, "UNAVAILABLE"), Outcome::Failed),
            (ErrorStatus::new(202, "UNFINISHED"), Outcome::Failed),
        ] {
            let mut entry = AuditEntry::new(None, "a", at(0));
            assert_eq!(entry.outcome(), Outcome::Done);
            entry.fail(status);
            assert_eq!(entry.outcome(), outcome, "{status:?}");
        }
    }
}
