use postern_application::ports::Artifacts;
use postern_domain::{
    access::{Actor, Caller, User},
    catalog::Catalog,
    runs::{
        Change, Event, FailureKind, Launch, LaunchContext, LaunchRequest, Launched, NewRunIds,
        Paging, Refusal, Report, Run, RunFilter, RunPage, RunTarget, Status, Subject, Usage,
    },
    settings::Settings,
};
use serde_json::json;

use super::{Stores, race};
use crate::sample::{self, at, digest, id, user};

/// A work request on the first or second repository, at a cap of 2.
pub(super) fn launch(
    user: &User,
    (repository, ticket): (usize, &str),
    key: &str,
    seconds: i64,
) -> Launch {
    let catalog: Catalog = serde_json::from_value(sample::run_catalog()).unwrap();
    let settings = Settings { writes_enabled: true, ..Settings::default() };
    let api_key = sample::api_key(user);
    let actor = Actor::Agent(
        Caller::from_api_key(digest(), api_key, user.clone(), &settings, at(0)).unwrap(),
    );
    let subject = Subject::SubmitWorkRequest {
        repo_id: catalog.repositories[repository].id(),
        external_ticket_id: ticket.into(),
        description: "Fix \0 it.".into(),
    };
    let request = LaunchRequest { subject, key: Some(key.into()), tier: None };
    let ids = NewRunIds { run: id(), request: id() };
    let context = LaunchContext { catalog: &catalog, settings: &settings, ids, now: at(seconds) };
    Launch::prepare(&actor, &request, context)
}

async fn admit_all(
    stores: &Stores,
    count: usize,
    launch: impl Fn(usize) -> Launch,
) -> Vec<Result<Launched, Refusal>> {
    race(count, |n| {
        let runs = stores.runs.clone();
        let launch = launch(n);
        async move { runs.admit(&launch).await.unwrap() }
    })
    .await
}

fn started(verdicts: &[Result<Launched, Refusal>]) -> usize {
    verdicts.iter().filter(|verdict| matches!(verdict, Ok(Launched::Started(_)))).count()
}

async fn start(stores: &Stores, place: (usize, &str), seconds: i64) -> Run {
    let launch = launch(&user("ada@example.test"), place, "key", seconds);
    assert_eq!(started(&[stores.runs.admit(&launch).await.unwrap()]), 1);
    launch.planned.unwrap()
}

async fn finish_step(stores: &Stores, run: &Run, report: Report) -> Run {
    let claimed =
        stores.runs.transition(run.head.id, &Event::Visit, at(10)).await.unwrap().unwrap();
    let finish = Event::Finish(claimed.claim().unwrap(), Box::new(report));
    stores.runs.transition(run.head.id, &finish, at(11)).await.unwrap().unwrap()
}

pub async fn fifty_keys_start_as_many_as_the_cap(stores: Stores) {
    let ada = user("ada@example.test");
    let nth = |n| launch(&ada, (0, &format!("T-{n}")), &format!("key-{n}"), 0);
    let verdicts = admit_all(&stores, 50, nth).await;
    assert_eq!(started(&verdicts), 2);
    assert_eq!(verdicts.iter().filter(|verdict| **verdict == Err(Refusal::Cap)).count(), 48);

    let winner = verdicts.iter().position(Result::is_ok).unwrap();
    let request = verdicts[winner].clone().unwrap().request();
    assert_eq!(stores.runs.admit(&nth(winner)).await, Ok(Ok(Launched::AlreadySubmitted(request))));

    let run = stores.runs.run(RunTarget::Request(request)).await.unwrap().unwrap();
    stores.runs.transition(run.head.id, &Event::Cancel { by: None }, at(1)).await.unwrap().unwrap();
    assert_eq!(started(&admit_all(&stores, 10, |n| nth(50 + n)).await), 1, "an end frees a slot");
}

pub async fn one_key_starts_one_run(stores: Stores) {
    let ada = user("ada@example.test");
    let verdicts = admit_all(&stores, 50, |_| launch(&ada, (0, "T-1"), "key", 0)).await;
    assert_eq!(started(&verdicts), 1);
    let requests: Vec<_> = verdicts.into_iter().map(|verdict| verdict.unwrap().request()).collect();
    assert_eq!(requests, [requests[0]; 50]);
    assert_eq!(
        stores.runs.admit(&launch(&ada, (0, "T-2"), "key", 0)).await,
        Ok(Err(Refusal::KeyMismatch))
    );
}

pub async fn one_ticket_has_one_run_in_flight(stores: Stores) {
    let verdicts =
        admit_all(&stores, 20, |n| launch(&user("ada@example.test"), (n % 2, "T-1"), "key", 0))
            .await;
    assert_eq!(started(&verdicts), 2, "one for each repository");
    assert_eq!(
        verdicts
            .iter()
            .filter(|verdict| matches!(verdict, Ok(Launched::AlreadyRunning(_))))
            .count(),
        18
    );
}

pub async fn one_of_twenty_workers_claims_a_step(stores: Stores) {
    let id = start(&stores, (0, "T-1"), 0).await.head.id;
    for seconds in [0, 15] {
        assert_eq!(stores.runs.due(at(seconds - 1), 5).await, Ok(vec![]));
        assert_eq!(stores.runs.due(at(seconds), 5).await, Ok(vec![id]));
        let claims = race(20, |_| {
            let runs = stores.runs.clone();
            async move { runs.transition(id, &Event::Visit, at(seconds)).await.unwrap() }
        });
        assert_eq!(claims.await.iter().flatten().count(), 1);
    }
}

pub async fn a_report_is_kept_and_charged(stores: Stores) {
    let run = start(&stores, (0, "T-1"), 0).await;
    assert_eq!(stores.runs.run(RunTarget::Run(run.head.id)).await, Ok(Some(run.clone())));
    let patch = vec![0, 255, 10];
    let log = "a \0 log".to_owned();
    let usage = Usage { cost_micros: 1_000_000, tokens_in: 7, tokens_out: 3 };
    let report = Report {
        log: log.clone(),
        usage,
        change: Some(Change { patch: patch.clone(), ..Change::default() }),
        ..Report::default()
    };
    let run = finish_step(&stores, &run, report).await;
    assert_eq!(stores.runs.run(RunTarget::Run(run.head.id)).await, Ok(Some(run.clone())));
    assert_eq!(
        stores.runs.artifacts(run.head.id).await,
        Ok(Artifacts { patch, logs: [(0, log)].into() })
    );

    let next = |seconds| launch(&user("ada@example.test"), (1, "T-2"), "key", seconds);
    assert_eq!(stores.runs.admit(&next(20)).await, Ok(Err(Refusal::BudgetSpent)));
    assert_eq!(started(&[stores.runs.admit(&next(31 * 86_400)).await.unwrap()]), 1, "a new month");
}

pub async fn a_log_is_stored_only_under_a_claim(stores: Stores) {
    let id = start(&stores, (0, "T-1"), 0).await.head.id;
    let visit = async |seconds| {
        stores
            .runs
            .transition(id, &Event::Visit, at(seconds))
            .await
            .unwrap()
            .unwrap()
            .claim()
            .unwrap()
    };
    let lapsed = visit(0).await;
    let held = visit(20).await;
    for (claim, log) in [(held, Some("so far")), (held, None), (lapsed, Some("too late"))] {
        let renew = Event::Renew { claim, log: log.map(Into::into) };
        let verdict = stores.runs.transition(id, &renew, at(21)).await.unwrap();
        assert_eq!(verdict.is_ok(), claim == held);
        assert_eq!(stores.runs.log(id, 0).await, Ok("so far".into()));
    }
    assert_eq!(stores.runs.log(id, 1).await, Ok(String::new()));
}

pub async fn retries_are_admitted_as_launches_are(stores: Stores) {
    let ada = user("ada@example.test");
    let catalog: Catalog = serde_json::from_value(sample::run_catalog()).unwrap();
    let mut retries = Vec::new();
    for n in 0..6 {
        let launch = launch(&ada, (0, &format!("T-{n}")), &format!("key-{n}"), 0);
        stores.runs.admit(&launch).await.unwrap().unwrap();
        let failure = Some(FailureKind::CommandFailed.because(""));
        let failed =
            finish_step(&stores, &launch.planned.unwrap(), Report { failure, ..Report::default() })
                .await;
        retries.push(Launch::of_retry(failed, &catalog, &Settings::default(), at(20)));
    }
    let rival = start(&stores, (0, "T-0"), 5).await;
    assert_eq!(stores.runs.readmit(&retries[0]).await, Ok(Err(Refusal::TicketInFlight)));

    let verdicts = race(24, |n| {
        let runs = stores.runs.clone();
        let retry = retries[n % 6].clone();
        async move { runs.readmit(&retry).await.unwrap() }
    });
    assert_eq!(verdicts.await.iter().flatten().count(), 2, "as many as the cap");
    let running = RunFilter { status: Some(Status::Running), ..RunFilter::default() };
    assert_eq!(stores.runs.list(&running, Paging::default()).await.unwrap().total, 3);

    let usage = Usage { cost_micros: 1_000_000, ..Usage::default() };
    finish_step(&stores, &rival, Report { usage, ..Report::default() }).await;
    assert_eq!(stores.runs.readmit(&retries[0]).await, Ok(Err(Refusal::BudgetSpent)));
}

pub async fn lists_filter_count_and_page(stores: Stores) {
    let mut runs = Vec::new();
    for (seconds, place) in (0..).zip([(0, "Ab_1"), (1, "ABc1"), (0, "X-9")]) {
        runs.push(start(&stores, place, seconds).await);
    }
    runs[0] = stores
        .runs
        .transition(runs[0].head.id, &Event::Cancel { by: None }, at(5))
        .await
        .unwrap()
        .unwrap();
    runs[1] = finish_step(&stores, &runs[1], Report::default()).await;

    let all = RunFilter::default;
    let within = |names: &[&str]| RunFilter {
        repositories: serde_json::from_value(json!(names)).unwrap(),
        ..all()
    };
    for (filter, places) in [
        (all(), &[2, 1, 0][..]),
        (within(&["acme/one"]), &[2, 0]),
        (within(&["acme/one", "acme/two"]), &[2, 1, 0]),
        (within(&[]), &[]),
        (RunFilter { status: Some(Status::Running), ..within(&["acme/one"]) }, &[2]),
        (RunFilter { status: Some(Status::Cancelled), ..all() }, &[0]),
        (RunFilter { request: Some(runs[1].head.request), ..all() }, &[1]),
        (RunFilter { ticket: Some("aB".into()), ..all() }, &[1, 0]),
        (RunFilter { ticket: Some("b_".into()), ..all() }, &[0]),
        (RunFilter { launcher: Some(runs[2].head.user), ..all() }, &[2]),
        (RunFilter { text: Some("FIX".into()), ..within(&["acme/one"]) }, &[2, 0]),
        (RunFilter { text: Some("x-9".into()), ..all() }, &[2]),
        (RunFilter { text: Some("pending".into()), ..all() }, &[]),
        (RunFilter { ticket: Some("%\0".into()), ..all() }, &[]),
    ] {
        let heads: Vec<_> = places.iter().map(|place| runs[*place].head.clone()).collect();
        let total = heads.len() as u64;
        let second = heads.iter().skip(1).take(1).cloned().collect();
        assert_eq!(
            stores.runs.list(&filter, Paging::default()).await,
            Ok(RunPage { runs: heads, total }),
            "{filter:?}"
        );
        assert_eq!(
            stores.runs.list(&filter, Paging { limit: 1, offset: 1 }).await,
            Ok(RunPage { runs: second, total }),
            "{filter:?}"
        );
    }
    assert_eq!(stores.runs.waiting(&all(), 5).await, Ok(vec![runs[1].clone()]));
    assert_eq!(stores.runs.waiting(&within(&["acme/one"]), 5).await, Ok(vec![]));
}
