use postern_domain::{
    access::{Departure, Revocation, User, UserChange},
    approvals::{ApprovalEvent, ApprovalState},
    calls::CallOutcome,
    forms::Shown,
    runs::{Event, Refusal, RunTarget, Status},
    settings::Settings,
    upkeep::Sweep,
};

use super::{Stores, integrations, race, rules, runs::launch, stash};
use crate::sample::{at, user};

async fn enroll(stores: &Stores, email: &str) -> User {
    stores.accounts.enroll(user(email), None).await.unwrap()
}

async fn deactivate(stores: &Stores, leaver: &User) {
    let shown = Shown::default();
    let change = stores.accounts.change_user(&leaver.email, UserChange::Deactivate, &shown, at(50));
    change.await.unwrap().unwrap();
}

pub async fn a_leavers_runs_end_and_none_begins(stores: Stores) {
    let ada = enroll(&stores, "ada@example.test").await;
    let own = launch(&ada, (0, "T-1"), "a", 0);
    let others = launch(&user("ada@example.test"), (0, "T-2"), "b", 0);
    for each in [&own, &others] {
        stores.runs.admit(each).await.unwrap().unwrap();
    }
    let own = own.planned.unwrap().head.id;
    let claimed = stores.runs.transition(own, &Event::Visit, at(10)).await.unwrap().unwrap();
    stores.stash.put_item(stash::item(ada.id, "result"), 100).await.unwrap();

    deactivate(&stores, &ada).await;
    let status = async |id| stores.runs.run(RunTarget::Run(id)).await.unwrap().unwrap().head.status;
    assert_eq!(status(own).await, Status::Cancelled);
    assert_eq!(status(others.planned.unwrap().head.id).await, Status::Running);
    let renewal = Event::Renew { claim: claimed.claim().unwrap(), log: None };
    assert_eq!(stores.runs.transition(own, &renewal, at(51)).await, Ok(Err(Refusal::NotRunning)));
    assert_eq!(stores.stash.item(ada.id, "result", at(51)).await, Ok(None));

    let late = launch(&ada, (1, "T-3"), "c", 51);
    assert_eq!(stores.runs.admit(&late).await, Ok(Err(Refusal::NotPermitted)));
}

pub async fn a_leavers_yes_no_longer_counts(stores: Stores) {
    use ApprovalState::{Allowed, Claimed, Spent, Waiting};
    let ada = enroll(&stores, "ada@example.test").await;
    let grace = enroll(&stores, "grace@example.test").await;
    let mut expectations = Vec::new();
    for (approver, before, after) in [
        (&grace, Allowed, Waiting),
        (&grace, Claimed, Waiting),
        (&grace, Spent, Spent),
        (&ada, Allowed, Allowed),
    ] {
        let mut request = rules::request(&ada);
        request.requirements[0].met_by = Some(approver.email.clone());
        request.state = before;
        stores.approvals.meet(&request, "sealed", 5).await.unwrap();
        expectations.push((request.id, after));
    }

    deactivate(&stores, &grace).await;
    for (id, state) in expectations {
        // This frees the one that a call had claimed, and is refused for the others.
        let unsent = ApprovalEvent::CallEnded(CallOutcome::NotSent);
        let _ = stores.approvals.advance(id, &unsent, at(51)).await.unwrap();
        assert_eq!(stores.approvals.approval(id).await.unwrap().unwrap().state, state);
    }
}

pub async fn one_of_twenty_servers_revokes_a_leavers_token(stores: Stores) {
    let (attempt, connection) = integrations::attempt(&stores).await;
    assert_eq!(stores.connections.connect(attempt.id, &connection).await, Ok(true));
    let ada = stores.accounts.users().await.unwrap().remove(0);
    deactivate(&stores, &ada).await;

    let offboardings = stores.offboardings.clone();
    let departure = Departure { user: ada.id, at: at(50) };
    assert_eq!(offboardings.departures_since(at(50)).await, Ok(vec![departure]));
    assert_eq!(offboardings.departures_since(at(51)).await, Ok(vec![]));

    let claims = race(20, |_| {
        let offboardings = offboardings.clone();
        async move { offboardings.claim_revocation(at(60)).await.unwrap() }
    });
    let claimed = Vec::from_iter(claims.await.into_iter().flatten());
    assert_eq!(Vec::from_iter(claimed.iter().map(|each| &each.sealed)), [&connection.sealed]);

    stores.upkeep.reseal(&|_| Some("resealed".into())).await.unwrap();
    let again = offboardings.claim_revocation(at(60) + Revocation::RETRY_AFTER).await.unwrap();
    assert_eq!(again.unwrap().sealed, "resealed");
    stores.upkeep.sweep(&Sweep::at(at(90_000), &Settings::default())).await.unwrap();
    assert_eq!(offboardings.claim_revocation(at(90_000)).await, Ok(None));
}
