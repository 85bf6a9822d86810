use std::{cmp::Reverse, collections::HashMap};

use async_trait::async_trait;
use postern_application::{
    Result, Verdict,
    ports::{Artifacts, RunStore},
};
use postern_domain::{
    Timestamp,
    access::User,
    id::{RunId, WorkRequestId},
    runs::{
        Event, Launch, LaunchFacts, Launched, Paging, Refusal, Run, RunFilter, RunHead, RunPage,
        RunTarget, Usage,
    },
    secret::Digest,
};

use super::MemoryStore;

#[derive(Default)]
pub(super) struct Runs {
    pub runs: HashMap<RunId, Run>,
    keys: HashMap<Digest, (WorkRequestId, Digest)>,
    artifacts: HashMap<RunId, Artifacts>,
    spending: HashMap<(String, String), i64>,
}

impl Runs {
    fn matching(&self, filter: &RunFilter) -> Vec<Run> {
        self.runs.values().filter(|run| filter.matches(run)).cloned().collect()
    }

    fn spent(&mut self, head: &RunHead, now: Timestamp) -> &mut i64 {
        self.spending.entry((head.organization().into(), Usage::month(now))).or_default()
    }

    fn facts(&mut self, launch: &Launch, launcher: Option<&User>) -> LaunchFacts {
        let in_flight = self.runs.values().filter(|run| run.due_at.is_some());
        let in_flight = Vec::from_iter(in_flight.map(|run| run.head.clone()));
        let mut facts = LaunchFacts {
            earlier: launch.key.as_ref().and_then(|key| self.keys.get(key).cloned()),
            in_flight: in_flight.iter().filter(|head| head.user == launch.user).count() as u64,
            is_offboarded: launcher.is_some_and(|user| !user.is_active()),
            ..LaunchFacts::default()
        };
        if let Ok(Run { head, .. }) = &launch.planned {
            let rival = |other: &&RunHead| {
                head.ticket.is_some()
                    && (&other.ticket, &other.repository) == (&head.ticket, &head.repository)
            };
            facts.ticket_in_flight = in_flight.iter().find(rival).map(|other| other.request);
            facts.spent_micros = *self.spent(head, launch.at);
        }
        facts
    }

    fn apply(&mut self, id: RunId, event: &Event, now: Timestamp) -> Result<Run, Refusal> {
        let before = self.runs.get(&id).cloned().ok_or(Refusal::NotFound("run"))?;
        let run = before.clone().apply(event, now)?;
        *self.spent(&run.head, now) += run.head.cost_micros - before.head.cost_micros;
        let artifacts = self.artifacts.entry(id).or_default();
        artifacts.logs.extend(event.log().map(|(step, log)| (step, log.to_owned())));
        if let Some(patch) = event.patch() {
            artifacts.patch = patch.into();
        }
        self.runs.insert(id, run.clone());
        Ok(run)
    }
}

#[async_trait]
impl RunStore for MemoryStore {
    async fn admit(&self, launch: &Launch) -> Verdict<Launched, Refusal> {
        let state = &mut *self.state()?;
        let all = &mut state.runs;
        let verdict = launch.judge(&all.facts(launch, state.accounts.users.get(&launch.user)));
        if let Ok(Launched::Started(request)) = &verdict
            && let Ok(run) = &launch.planned
        {
            all.keys.extend(
                launch.key.clone().map(|key| (key, (*request, launch.fingerprint.clone()))),
            );
            all.runs.insert(run.head.id, run.clone());
        }
        Ok(verdict)
    }

    async fn readmit(&self, retry: &Launch) -> Verdict<Run, Refusal> {
        let state = &mut *self.state()?;
        let facts = state.runs.facts(retry, state.accounts.users.get(&retry.user));
        Ok(retry.judge_retry(&facts).and_then(|id| state.runs.apply(id, &Event::Retry, retry.at)))
    }

    async fn transition(&self, id: RunId, event: &Event, now: Timestamp) -> Verdict<Run, Refusal> {
        Ok(self.state()?.runs.apply(id, event, now))
    }

    async fn run(&self, target: RunTarget) -> Result<Option<Run>> {
        let named = |run: &&Run| {
            [RunTarget::Run(run.head.id), RunTarget::Request(run.head.request)].contains(&target)
        };
        Ok(self.state()?.runs.runs.values().find(named).cloned())
    }

    async fn list(&self, filter: &RunFilter, paging: Paging) -> Result<RunPage> {
        let mut runs = self.state()?.runs.matching(filter);
        runs.sort_by_key(|run| Reverse((run.head.started_at, run.head.id)));
        let page = runs.iter().skip(paging.offset as usize).take(paging.limit as usize);
        Ok(RunPage { runs: page.map(|run| run.head.clone()).collect(), total: runs.len() as u64 })
    }

    async fn waiting(&self, filter: &RunFilter, limit: usize) -> Result<Vec<Run>> {
        let mut runs = self.state()?.runs.matching(filter);
        runs.sort_by_key(|run| Reverse(run.waiting_since()));
        Ok(runs.into_iter().filter(|run| run.waiting().is_some()).take(limit).collect())
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<RunId>> {
        let mut runs = self.state()?.runs.matching(&RunFilter::default());
        runs.retain(|run| run.due_at.is_some_and(|due_at| due_at <= now));
        runs.sort_by_key(|run| run.due_at);
        Ok(runs.iter().take(limit).map(|run| run.head.id).collect())
    }

    async fn artifacts(&self, run: RunId) -> Result<Artifacts> {
        Ok(self.state()?.runs.artifacts.get(&run).cloned().unwrap_or_default())
    }

    async fn log(&self, run: RunId, step: usize) -> Result<String> {
        Ok(self.artifacts(run).await?.logs.remove(&step).unwrap_or_default())
    }
}
