//! Waiting for room, and being refused it.

use futures::{FutureExt, future::join_all, poll};
use postern_application::{capacity::Capacity, ports::AuditLog};
use postern_database::{Database, Location};
use postern_domain::{
    audit::AuditFilter,
    capacity::{Bounds, MAX_QUEUED_SIGN_INS, Overload, SIGN_INS_AT_ONCE},
};
use postern_tests::contracts::race;

fn capacity() -> Capacity {
    Capacity::new(Bounds::new(256, 32))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn racing_takers_stay_within_their_share_and_each_gets_its_turn() {
    let calls = capacity().calls;
    let seen = race(200, |_| {
        let calls = calls.clone();
        async move {
            let _lease = calls.take("one", 4).await;
            tokio::task::yield_now().await;
            calls.used()
        }
    });
    assert!(seen.await.iter().all(|used| (4..=32).contains(used)));
    assert_eq!(calls.used(), 0);
}

#[tokio::test]
async fn sign_ins_queue_up_to_a_bound() {
    let capacity = capacity();
    let under_way = join_all((0..SIGN_INS_AT_ONCE).map(|_| capacity.turn_to_sign_in())).await;
    let mut queued = Vec::new();
    for _ in 0..MAX_QUEUED_SIGN_INS {
        let mut turn = capacity.turn_to_sign_in().boxed();
        assert!(poll!(&mut turn).is_pending());
        queued.push(turn);
    }
    assert_eq!(capacity.turn_to_sign_in().await.err(), Some(Overload::Passwords));

    drop(under_way);
    for turn in queued {
        assert!(turn.await.is_ok());
    }
}

#[tokio::test]
async fn searches_of_the_whole_log_leave_a_turn_for_other_reports() {
    let folder = tempfile::tempdir().unwrap();
    let log = Database::open(&Location::Sqlite(folder.path().join("test.db"))).await.unwrap();
    let whole = AuditFilter { text: Some("refund".into()), ..AuditFilter::default() };
    let windowed = AuditFilter { numbers: Some(1..=9), ..whole.clone() };

    // A search that has begun, and is not polled again, keeps its turn as a slow one would.
    let mut searches = Vec::from_iter((0..4).map(|_| log.count(&whole)));
    searches.retain_mut(|search| search.now_or_never().is_none());
    assert_eq!(log.count(&windowed).await, Ok(0));

    for total in join_all(searches).await {
        assert_eq!(total, Ok(0));
    }
}
