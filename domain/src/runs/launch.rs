//! Admitting a launch: the replay, access and budget, the ticket in flight, and then the cap.

use serde_json::json;

use crate::{
    Timestamp,
    access::Actor,
    catalog::Catalog,
    id::{RunId, UserId, WorkRequestId},
    runs::{LaunchRequest, NewRunIds, Refusal, Run, Subject, usage::usd_to_micros},
    secret::Digest,
    settings::Settings,
};

/// What preparing a launch needs beside the request and who makes it.
#[derive(Clone, Copy)]
pub struct LaunchContext<'a> {
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub ids: NewRunIds,
    pub now: Timestamp,
}

/// A launch that has passed the guards, and that a store has yet to admit.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub user: UserId,
    /// The idempotency key, scoped to the user and to the kind of launch or the template.
    pub key: Option<Digest>,
    /// A digest of what was asked for, which tells a retry from another request with the same key.
    pub fingerprint: Digest,
    /// The run to store. A refusal waits here, since a retry of an earlier launch is answered
    /// even if that launch could not be planned again.
    pub planned: Result<Run, Refusal>,
    /// When it is asked for, and so which month's budget counts.
    pub at: Timestamp,
    budget_micros: Option<i64>,
    /// The cap on the user's runs in flight. It binds agents only.
    max_in_flight: Option<u64>,
}

/// What a store reads under the user's lock and the ticket's.
#[derive(Clone, Debug, Default)]
pub struct LaunchFacts {
    /// The work request that this key began, and its fingerprint.
    pub earlier: Option<(WorkRequestId, Digest)>,
    /// What the organization has spent in this month.
    pub spent_micros: i64,
    /// The work request whose run is already working on this ticket.
    pub ticket_in_flight: Option<WorkRequestId>,
    /// How many of the user's runs are in flight, of every origin.
    pub in_flight: u64,
    /// Whether the user has been deactivated since their call was admitted.
    pub is_offboarded: bool,
}

/// What became of a launch that was not refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launched {
    /// The planned run is to be stored.
    Started(WorkRequestId),
    /// The launch is a retry of one with the same idempotency key.
    AlreadySubmitted(WorkRequestId),
    /// A run for the same ticket is in flight.
    AlreadyRunning(WorkRequestId),
}

impl Launched {
    /// The work request to follow, whether it is new or not.
    pub fn request(self) -> WorkRequestId {
        match self {
            Self::Started(id) | Self::AlreadySubmitted(id) | Self::AlreadyRunning(id) => id,
        }
    }
}

impl Launch {
    /// Plans a launch's run, which is all that can be done without a store.
    pub fn prepare(actor: &Actor, request: &LaunchRequest, context: LaunchContext<'_>) -> Self {
        let LaunchContext { catalog, settings, ids, now } = context;
        let user = actor.user();
        let planned = catalog.plan(user, &request.subject, ids, now).map(|mut run| {
            run.progress.is_from_agent = actor.is_agent();
            run.progress.integrations = actor.principal().integrations.clone();
            run.progress.client_id = actor.principal().client_id.into();
            run
        });
        let budget_micros = match &planned {
            Ok(run) => monthly_budget_micros(catalog, run.head.organization()),
            Err(_) => None,
        };
        Self {
            user: user.id,
            key: scoped_key(user.id, request),
            fingerprint: Digest::of_json(json!(request.subject)),
            planned,
            at: now,
            budget_micros,
            max_in_flight: actor.is_agent().then(|| settings.max_concurrent_runs.into()),
        }
    }

    /// A retry is judged as its run's launch would be now.
    pub fn of_retry(run: Run, catalog: &Catalog, settings: &Settings, now: Timestamp) -> Self {
        let takes_runs = catalog.repository(&run.head.repository).is_some_and(|entry| entry.active);
        Self {
            user: run.head.user,
            key: None,
            fingerprint: Digest::of(""),
            at: now,
            budget_micros: monthly_budget_micros(catalog, run.head.organization()),
            max_in_flight: run.progress.is_from_agent.then(|| settings.max_concurrent_runs.into()),
            planned: match (run.can_be_retried(), takes_runs) {
                (false, _) => Err(Refusal::NoRetry),
                (true, false) => Err(Refusal::NotFound("repository")),
                (true, true) => Ok(run),
            },
        }
    }

    /// Like [`Self::judge`], and gives the run to which [`super::Event::Retry`] is to be applied.
    pub fn judge_retry(&self, facts: &LaunchFacts) -> Result<RunId, Refusal> {
        match self.judge(facts)? {
            Launched::Started(_) => {
                self.planned.as_ref().map(|run| run.head.id).map_err(Refusal::clone)
            }
            Launched::AlreadySubmitted(_) | Launched::AlreadyRunning(_) => {
                Err(Refusal::TicketInFlight)
            }
        }
    }

    /// Decides the launch from what a store has read under its locks.
    pub fn judge(&self, facts: &LaunchFacts) -> Result<Launched, Refusal> {
        if facts.is_offboarded {
            return Err(Refusal::NotPermitted);
        }
        if let Some((request, fingerprint)) = &facts.earlier {
            if *fingerprint != self.fingerprint {
                return Err(Refusal::KeyMismatch);
            }
            return Ok(Launched::AlreadySubmitted(*request));
        }
        let run = self.planned.as_ref().map_err(Refusal::clone)?;
        if self.budget_micros.is_some_and(|budget| facts.spent_micros >= budget) {
            return Err(Refusal::BudgetSpent);
        }
        if let Some(request) = facts.ticket_in_flight {
            return Ok(Launched::AlreadyRunning(request));
        }
        if self.max_in_flight.is_some_and(|max| facts.in_flight >= max) {
            return Err(Refusal::Cap);
        }
        Ok(Launched::Started(run.head.request))
    }
}

fn scoped_key(user: UserId, request: &LaunchRequest) -> Option<Digest> {
    let key = request.key.as_ref()?;
    let scope = match &request.subject {
        Subject::SubmitWorkRequest { .. } => "work".to_owned(),
        Subject::StartAgentRun { .. } => "agent".to_owned(),
        Subject::StartTemplateRun { template_id, .. } => template_id.to_string(),
    };
    Some(Digest::of(format!("{user}:{scope}:{key}")))
}

fn monthly_budget_micros(catalog: &Catalog, organization: &str) -> Option<i64> {
    let entry = catalog.organizations.iter().find(|entry| entry.name.as_str() == organization)?;
    entry.monthly_budget_usd.map(usd_to_micros)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        access::Access,
        runs::testing::{catalog, new_ids, work_request},
        testing::{at, caller, id, writes},
    };

    const BUDGET_MICROS: i64 = 1_000_000;

    fn launch_on(repository: &str) -> Launch {
        let actor = Actor::Agent(caller(Access::Write));
        let catalog = catalog();
        let settings = writes(true);
        let context =
            LaunchContext { catalog: &catalog, settings: &settings, ids: new_ids(), now: at(0) };
        Launch::prepare(&actor, &work_request(repository), context)
    }

    /// Every check objects at first, and the test takes the objections away one by one.
    #[test]
    fn each_check_comes_before_the_next() {
        let launch = launch_on("acme/other");
        let mut facts = LaunchFacts {
            is_offboarded: false,
            earlier: Some((id(6), launch.fingerprint.clone())),
            spent_micros: BUDGET_MICROS,
            ticket_in_flight: Some(id(7)),
            in_flight: 2,
        };
        assert_eq!(launch.judge(&facts), Ok(Launched::AlreadySubmitted(id(6))));

        facts.earlier = Some((id(6), Digest::of("")));
        assert_eq!(launch.judge(&facts), Err(Refusal::KeyMismatch));

        facts.earlier = None;
        assert_eq!(launch.judge(&facts), Err(Refusal::NotFound("repository")));

        let launch = launch_on("acme/lent");
        assert_eq!(launch.judge(&facts), Err(Refusal::BudgetSpent));

        facts.spent_micros = BUDGET_MICROS - 1;
        assert_eq!(launch.judge(&facts), Ok(Launched::AlreadyRunning(id(7))));

        facts.spent_micros = 0;
        facts.ticket_in_flight = None;
        assert_eq!(launch.judge(&facts), Err(Refusal::Cap));

        facts.in_flight = 1;
        assert_eq!(launch.judge(&facts), Ok(Launched::Started(id(9))));
    }
}
