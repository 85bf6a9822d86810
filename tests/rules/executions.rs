//! Calls of an integration's tools, where the upstream hangs or fails, or a store does.

use futures::future::join_all;
use postern_application::ports::UpstreamError;
use postern_domain::access::{Admin, UserChange};
use postern_tests::{
    fakes::Behaviour,
    world::{ADA, World},
};
use serde_json::{Value, json};

async fn world() -> World {
    let world = World::new().await;
    let notes = json!({"name": "notes", "url": "https://notes.example.test"});
    world.apply(json!({"integration": [notes]})).await;
    world
}

fn save() -> Value {
    json!({"tool": "notes_save"})
}

fn keyed_save() -> Value {
    json!({"tool": "notes_save", "idempotencyKey": "once"})
}

#[track_caller]
fn assert_error(entry: &Value, part: &str) {
    assert!(entry["error"].as_str().is_some_and(|error| error.contains(part)), "{entry}");
}

#[tokio::test]
async fn a_write_that_timed_out_is_not_retried_and_may_have_happened() {
    let world = world().await;
    let caller = world.caller(ADA).await;
    world.outside.behave(Behaviour::Fail(UpstreamError::TimedOut(50)));
    assert_error(&world.execute(&caller, keyed_save()).await, "may still have taken effect");

    world.outside.behave(Behaviour::Answer);
    assert_error(&world.execute(&caller, keyed_save()).await, "OUTCOME_UNKNOWN");
    assert_eq!(world.outside.received().len(), 1);
}

#[tokio::test]
async fn a_write_that_was_not_sent_leaves_its_key_free() {
    let world = world().await;
    let caller = world.caller(ADA).await;
    world.outside.behave(Behaviour::Fail(UpstreamError::Unavailable("it is starting".into())));
    assert_error(&world.execute(&caller, keyed_save()).await, "is unavailable");

    world.outside.behave(Behaviour::Answer);
    assert_eq!(world.execute(&caller, keyed_save()).await, json!({"result": {"call": 2}}));
}

#[tokio::test]
async fn a_write_is_not_made_once_its_grant_has_ended_or_cannot_be_read() {
    let world = world().await;
    let caller = world.caller(ADA).await;
    // The first call also pins the tools, which needs the store.
    world.execute(&caller, json!({"tool": "notes_look"})).await;

    world.store.set_down(true);
    assert_error(&world.execute(&caller, save()).await, "could not check");
    world.store.set_down(false);

    let accounts = &world.cases.accounts;
    let email = &caller.user().email;
    accounts.change(&Admin::CONSOLE, email, UserChange::Deactivate).await.unwrap().unwrap();
    assert_error(&world.execute(&caller, save()).await, "withdrawn");
    assert_eq!(world.outside.received().len(), 1);
}

#[tokio::test]
async fn racing_calls_do_not_pass_the_cap_and_each_gives_its_place_back() {
    let world = world().await;
    let ada = world.caller(ADA).await;
    let grace = world.caller("grace@example.test").await;
    world.set("integrations.maxCallsInFlight", "3").await;

    for round in 0..2 {
        world.outside.behave(Behaviour::Hang);
        let adas_calls = join_all((0..10).map(|_| world.execute(&ada, save())));
        let graces_call = world.execute(&grace, save());
        let release = async {
            world.outside.until_received(4 * (round + 1)).await;
            world.outside.behave(Behaviour::Answer);
        };
        let (adas, graces, ()) = tokio::join!(adas_calls, graces_call, release);

        let refused: Vec<_> = adas.iter().filter(|entry| entry.get("error").is_some()).collect();
        assert_eq!(refused.len(), 7);
        for entry in refused {
            assert_error(entry, "Too many of your calls are under way");
        }
        assert!(graces.get("result").is_some(), "{graces}");
    }
}

#[tokio::test]
async fn a_read_whose_client_leaves_gives_its_place_back() {
    let world = world().await;
    let caller = world.caller(ADA).await;
    world.set("integrations.maxCallsInFlight", "1").await;
    world.outside.behave(Behaviour::Hang);
    tokio::select! {
        entry = world.execute(&caller, json!({"tool": "notes_look"})) => panic!("{entry}"),
        () = world.outside.until_received(1) => {}
    }
    world.outside.behave(Behaviour::Answer);
    assert_eq!(world.execute(&caller, save()).await, json!({"result": {"call": 2}}));
}

#[tokio::test]
async fn a_retry_waits_for_the_first_call_and_then_says_that_it_is_in_progress() {
    let world = world().await;
    let caller = world.caller(ADA).await;
    world.outside.behave(Behaviour::Hang);
    let retry = async {
        world.outside.until_received(1).await;
        let entry = world.execute(&caller, keyed_save()).await;
        world.outside.behave(Behaviour::Answer);
        entry
    };
    let (first, retry) = tokio::join!(world.execute(&caller, keyed_save()), retry);

    assert_eq!(retry["error"], "IN_PROGRESS");
    assert_eq!(first, json!({"result": {"call": 1}}));
    assert_eq!(world.execute(&caller, keyed_save()).await, first);
    assert_eq!(world.outside.received().len(), 1);
}

#[tokio::test]
async fn a_write_is_answered_although_its_audit_row_cannot_be_stored() {
    let world = world().await;
    let caller = world.caller(ADA).await;
    world.store.set_audit_down(true);
    assert_eq!(world.execute(&caller, save()).await, json!({"result": {"call": 1}}));
    assert_eq!(world.audit_rows("notes_save").await, []);

    world.store.set_audit_down(false);
    world.execute(&caller, save()).await;
    assert_eq!(world.audit_rows("notes_save").await.len(), 1);
}
