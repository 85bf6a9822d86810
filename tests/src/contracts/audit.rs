use chrono::TimeDelta;
use postern_domain::{
    audit::{AuditEntry, AuditFilter, AuditRow, AuditSpan, AuditTally, ErrorStatus, Outcome},
    settings::Settings,
    upkeep::Sweep,
    usage::{Usage, UsageGroup},
    webhooks::Cursor,
};

use super::{Stores, race};
use crate::sample::at;

pub async fn entries_are_filtered_newest_first(Stores { audit_log, .. }: Stores) {
    let actions = ["a", "notes_Save", "a", "b"];
    let mut entries = [0, 1, 2, 3].map(|n| AuditEntry::new(None, actions[n], at(n as i64)));
    entries[0].target = Some("100% of Übersicht\0".into());
    entries[1].actor = "ada@example.test".into();
    entries[1].fail(ErrorStatus::upstream_failed(404));
    entries[2].fail(ErrorStatus::new(429, "CAP"));
    entries[3].fail(ErrorStatus::new(500, "UNAVAILABLE"));
    entries[3].credential_name = Some("API key Nightly".into());
    entries[1].integration = Some("notes".into());
    entries[1].read = true;
    entries[1].arguments = Some(serde_json::json!({"path": "/docs/plan.md"}));
    let numbers = audit_log.append(&entries.each_ref()).await.unwrap();
    let all = AuditFilter::default;
    let search = |text: &str| AuditFilter { text: Some(text.into()), ..all() };
    let tally =
        AuditTally { start: at(0) - TimeDelta::milliseconds(123), done: 1, refused: 1, failed: 2 };
    assert_eq!(audit_log.tallies(&all()).await, Ok(vec![tally]));
    let span = AuditSpan { numbers: numbers[1]..=numbers[2], oldest_at: at(1), count: 2 };
    let earlier = AuditFilter { until: Some(at(3)), ..all() };
    assert_eq!(audit_log.span(&earlier, 2).await, Ok(Some(span)));
    assert_eq!(audit_log.span(&search("nothing"), 2).await, Ok(None));
    for (filter, places) in [
        (all(), &[3, 2, 1, 0][..]),
        (AuditFilter { action: Some("a".into()), ..all() }, &[2, 0]),
        (AuditFilter { part_of_action: Some("_sAve".into()), ..all() }, &[1]),
        (AuditFilter { actor: Some("ada@example.test".into()), ..all() }, &[1]),
        (AuditFilter { actor: Some("\0".into()), ..all() }, &[]),
        (AuditFilter { outcomes: vec![Outcome::Refused], ..all() }, &[2]),
        (AuditFilter { outcomes: vec![Outcome::Done, Outcome::Failed], ..all() }, &[3, 1, 0]),
        (AuditFilter { since: Some(at(1)), until: Some(at(3)), ..all() }, &[2, 1]),
        (AuditFilter { before: Some(numbers[2]), ..all() }, &[1, 0]),
        (AuditFilter { numbers: Some(numbers[1]..=numbers[2]), ..all() }, &[2, 1]),
        (AuditFilter { skip: 3, ..all() }, &[0]),
        (search("% of Über"), &[0]),
        (search("nightly"), &[3]),
        (search("ADA@"), &[1]),
        (search("target"), &[]),
        (search(r#""path":"/DOCS"#), &[1]),
        (search("docs/plan"), &[1]),
        (AuditFilter { integration: Some("notes".into()), ..all() }, &[1]),
        (AuditFilter { app: Some("key night".into()), ..all() }, &[3]),
        (AuditFilter { read: Some(false), ..all() }, &[3, 2, 0]),
    ] {
        assert_eq!(audit_log.count(&filter).await, Ok(places.len() as u64 + filter.skip));
        let found = audit_log.entries(&filter, 10).await.unwrap();
        assert!(
            found.iter().map(|row| &row.entry).eq(places.iter().map(|place| &entries[*place])),
            "{filter:?}"
        );
    }
}

pub async fn a_row_is_completed_in_its_place(Stores { audit_log, .. }: Stores) {
    let mut unfinished = ["a", "b", "c"].map(|action| AuditEntry::new(None, action, at(0)));
    for entry in &mut unfinished {
        entry.fail(ErrorStatus::new(202, "UNFINISHED"));
    }
    let numbers = audit_log.append(&unfinished.each_ref()).await.unwrap();
    let numbered = numbers.into_iter().zip(unfinished);
    let mut rows = Vec::from_iter(numbered.map(|(number, entry)| AuditRow { number, entry }));

    rows[0].entry.succeed(201);
    rows[1].entry.fail(ErrorStatus::upstream_failed(502));
    audit_log.complete(&rows[..2]).await.unwrap();

    let succeeded = AuditFilter { outcomes: vec![Outcome::Done], ..AuditFilter::default() };
    assert_eq!(audit_log.entries(&succeeded, 10).await, Ok(vec![rows[0].clone()]));
    rows.reverse();
    assert_eq!(audit_log.entries(&AuditFilter::default(), 10).await, Ok(rows));
}

pub async fn calls_are_summed_by_each_group(Stores { audit_log, .. }: Stores) {
    let call = |tool: &str, duration_ms| AuditEntry {
        integration: Some("notes".into()),
        client_name: Some("Editor".into()),
        duration_ms,
        ..AuditEntry::new(None, tool, at(0))
    };
    let mut flood = AuditEntry { count: Some(40), ..call("notes_save", None) };
    flood.fail(ErrorStatus::new(403, "DENIED"));
    let no_call = AuditEntry::new(None, "user.add", at(0));
    let entries = [call("notes_look", Some(10)), call("notes_look", None), flood, no_call];
    let numbers = audit_log.append(&entries.each_ref()).await.unwrap();
    let ended = AuditRow { number: numbers[1], entry: call("notes_look", Some(30)) };
    audit_log.complete(&[ended]).await.unwrap();

    let all =
        Usage { key: String::new(), calls: 42, errors: 40, timed: 2, total_ms: 40, slowest_ms: 30 };
    let named = |key: &str, usage: &Usage| Usage { key: key.into(), ..usage.clone() };
    let saves = Usage { calls: 40, errors: 40, ..Usage::default() };
    let looks = Usage { calls: 2, errors: 0, ..all.clone() };
    for (group, expected) in [
        (UsageGroup::Tool, vec![named("notes_save", &saves), named("notes_look", &looks)]),
        (UsageGroup::Person, vec![named("cli", &all)]),
        (UsageGroup::App, vec![named("Editor", &all)]),
        (UsageGroup::Period, vec![named("1800000000000", &all)]),
    ] {
        assert_eq!(audit_log.usage(&AuditFilter::default(), group).await, Ok(expected));
    }
}

pub async fn reads_are_swept_before_the_rest(Stores { audit_log, upkeep, .. }: Stores) {
    let write = AuditEntry::new(None, "notes_save", at(0));
    let read = AuditEntry { read: true, ..write.clone() };
    let numbers = audit_log.append(&[&read, &write]).await.unwrap();
    for (days, left) in [(29, 2), (31, 1)] {
        let sweep = Sweep::at(at(0) + TimeDelta::days(days), &Settings::default());
        upkeep.sweep(&sweep).await.unwrap();
        assert_eq!(audit_log.numbered(&numbers).await.unwrap().len(), left);
    }
    assert_eq!(audit_log.numbered(&numbers).await.unwrap()[0].entry, write);
}

/// The numbers are far apart, as in a long log, of which a store keeps sums.
pub async fn sums_agree_with_the_rows_through_every_sweep(
    Stores { audit_log, upkeep, .. }: Stores,
) {
    const DAY: i64 = 86_400;
    let row = |index: i64| {
        let mut entry = AuditEntry::new(None, ["a", "b", "c"][index as usize % 3], at(index * DAY));
        entry.integration = Some("notes".into());
        entry.read = index % 2 == 0;
        entry.duration_ms = Some(index as u32);
        if index % 5 == 0 {
            entry.fail(ErrorStatus::new(403, "DENIED"));
        }
        AuditRow { number: 1 + index * 40_000, entry }
    };
    audit_log.complete(&Vec::from_iter((0..20).map(row))).await.unwrap();

    let settings = Settings { audit_retention_days: 36, ..Settings::default() };
    for (today, left) in [(15, 20), (25, 20), (36, 17), (43, 10)] {
        upkeep.sweep(&Sweep::at(at(today * DAY), &settings)).await.unwrap();
        assert_eq!(audit_log.count(&AuditFilter::default()).await, Ok(left));
        for (since, until) in [(0, 99), (1, 99), (4, 16), (5, 10), (11, 12), (30, 99)] {
            let days = AuditFilter {
                since: Some(at(since * DAY)),
                until: Some(at(until * DAY)),
                ..AuditFilter::default()
            };
            let rows = audit_log.entries(&days, 99).await.unwrap();
            let calls = rows.iter().map(|row| Usage::of(row.entry.action.clone(), &row.entry));
            assert_eq!(audit_log.usage(&days, UsageGroup::Tool).await, Ok(Usage::merge(calls)));

            // No sum is kept for an actor, so this is counted row by row.
            let by_row = AuditFilter { actor: Some("cli".into()), ..days.clone() };
            assert_eq!(audit_log.tallies(&days).await, audit_log.tallies(&by_row).await);
        }
    }
}

/// Large and small appends race, so that a later number is often committed first.
pub async fn a_reader_who_follows_the_log_misses_no_row(Stores { audit_log, .. }: Stores) {
    let appending = tokio::spawn({
        let audit_log = audit_log.clone();
        race(8, move |writer| {
            let audit_log = audit_log.clone();
            async move {
                let entry =
                    AuditEntry::new(None, if writer == 0 { "rare" } else { "usual" }, at(0));
                for _ in 0..15 {
                    audit_log.append(&vec![&entry; [1, 99][writer % 2]]).await.unwrap();
                }
            }
        })
    });
    let mut seen: Vec<i64> = Vec::new();
    loop {
        let was_finished = appending.is_finished();
        let rows =
            audit_log.rows_after(seen.last().copied().unwrap_or(0), &[], 5000).await.unwrap();
        if was_finished && rows.is_empty() {
            break;
        }
        seen.extend(rows.iter().map(|row| row.number));
        tokio::task::yield_now().await;
    }
    assert_eq!(seen.len(), 4 * 15 * 100);
    assert!(seen.is_sorted());
    assert_eq!(audit_log.rows_after(0, &["rare"], 100).await.unwrap().len(), 15);
}

pub async fn one_of_twenty_replicas_leases_a_webhook(Stores { webhooks, .. }: Stores) {
    let leased = Cursor::start(at(0)).leased(at(0));
    let stored = race(20, |_| {
        let webhooks = webhooks.clone();
        let leased = leased.clone();
        async move { webhooks.put_cursor("siem", &leased).await.unwrap() }
    })
    .await;
    assert_eq!(stored.iter().filter(|was_stored| **was_stored).count(), 1);
    assert_eq!(webhooks.cursor("siem").await, Ok(Some(leased)));
    assert_eq!(webhooks.cursor("chat").await, Ok(None));
}
