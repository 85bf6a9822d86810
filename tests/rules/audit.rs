//! The rows of reads, of sign-ins and of calls that reach no tool.

use std::net::Ipv4Addr;

use postern_application::ports::AuditLog;
use postern_domain::{
    access::{Admin, Visit},
    audit::{AuditEntry, AuditFilter},
    secret::Secret,
};
use postern_tests::{
    fakes::Behaviour,
    sample::at,
    world::{ADA, World},
};
use serde_json::json;

async fn world() -> World {
    World::with_rules(json!([])).await
}

#[tokio::test]
async fn a_read_is_stored_at_the_next_flush_with_only_the_arguments_that_the_catalog_names() {
    let world = world().await;
    let tools = json!({"look": {"audit": ["text"]}});
    let files = json!({"name": "files", "url": "https://files.example.test", "tools": tools});
    world.apply(json!({"integration": [files]})).await;
    let caller = world.caller(ADA).await;
    for tool in ["notes_look", "files_look"] {
        world.call(&caller, tool, json!({"text": "/docs/plan.md", "token": "a secret"})).await;
    }
    let reads = AuditFilter { read: Some(true), ..AuditFilter::default() };
    assert_eq!(world.store.count(&reads).await, Ok(0));

    let [plain] = &world.audit_rows("notes_look").await[..] else { panic!() };
    assert!(plain.read && plain.duration_ms.is_some() && plain.arguments.is_none(), "{plain:?}");
    assert_eq!(plain.integration.as_deref(), Some("notes"));
    assert_eq!(
        world.audit_rows("files_look").await[0].arguments,
        Some(json!({"text": "/docs/plan.md"}))
    );
}

#[tokio::test]
async fn reads_that_fill_a_batch_do_not_wait_for_the_flush() {
    let world = world().await;
    let caller = world.caller(ADA).await;
    for _ in 0..200 {
        world.call(&caller, "notes_look", json!({})).await;
        tokio::task::yield_now().await;
    }
    let reads = AuditFilter { read: Some(true), ..AuditFilter::default() };
    assert_eq!(world.store.count(&reads).await, Ok(128));
    assert_eq!(world.audit_rows("notes_look").await.len(), 200);
}

#[tokio::test]
async fn reads_can_be_turned_off_but_a_call_of_no_tool_is_still_recorded() {
    let world = world().await;
    world.set("audit.recordReads", "false").await;
    let caller = world.caller(ADA).await;
    for tool in ["notes_look", "notes_shred"] {
        world.call(&caller, tool, json!({})).await;
    }
    assert_eq!(world.audit_rows("notes_look").await, []);
    assert_eq!(world.audit_rows("notes_shred").await[0].code.as_deref(), Some("NOT_FOUND"));
}

#[tokio::test]
async fn a_read_has_its_row_although_its_client_left_and_the_log_was_down() {
    let world = world().await;
    let caller = world.caller(ADA).await;
    world.outside.behave(Behaviour::Hang);
    tokio::select! {
        entry = world.call(&caller, "notes_look", json!({})) => panic!("{entry}"),
        () = world.outside.until_received(1) => {}
    }
    world.store.set_audit_down(true);
    assert!(world.cases.audit.flush().await.is_err());
    world.store.set_audit_down(false);
    assert_eq!(world.audit_rows("notes_look").await[0].code.as_deref(), Some("CANCELLED"));
}

#[tokio::test]
async fn a_failed_sign_in_names_a_user_but_nothing_else_that_was_typed() {
    let world = world().await;
    world.sign_in(ADA).await;
    let visit = Visit { address: Ipv4Addr::LOCALHOST.into(), user_agent: String::new() };
    for typed in [ADA, "my-p@ssword.example"] {
        let wrong = Secret::new("not the password");
        assert!(world.cases.sign_in.with_password(typed, &wrong, &visit).await.is_err());
    }
    let rows = world.audit_rows("user.sign-in").await;
    let seen = Vec::from_iter(rows.iter().map(|row| (row.actor.as_str(), row.status)));
    assert_eq!(seen, [(ADA, 200), (ADA, 401), ("unknown", 401)]);
}

#[tokio::test]
async fn a_page_looks_through_only_the_newest_entries_of_its_days() {
    let world = World::new().await;
    let oldest = AuditEntry::new(None, "rare", at(-10));
    let usual = AuditEntry::new(None, "usual", at(5));
    world.store.append(&[&oldest]).await.unwrap();
    world.store.append(&vec![&usual; AuditFilter::WINDOW as usize]).await.unwrap();

    for (until, found, ends_at) in [(None, 0, Some(at(5))), (Some(at(0)), 1, None)] {
        let rare = AuditFilter { action: Some("rare".into()), until, ..AuditFilter::default() };
        let window = world.cases.audit.window(&Admin::CONSOLE, rare).await.unwrap();
        assert_eq!(window.ends_at, ends_at);
        assert_eq!(world.store.count(&window.filter).await, Ok(found));
    }
}
