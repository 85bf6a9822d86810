use postern_domain::audit::{AuditDay, AuditEntry, AuditFilter, AuditRow, ErrorStatus};

use super::Stores;
use crate::sample::at;

pub async fn entries_are_filtered_newest_first(Stores { audit_log, .. }: Stores) {
    let mut entries = [0, 1, 2].map(|n| AuditEntry::new(None, ["a", "b", "a"][n], at(n as i64)));
    entries[1].actor = "ada@example.test".into();
    entries[2].fail(ErrorStatus::new(429, "CAP"));
    let numbers = audit_log.append(&entries).await.unwrap();
    let all = AuditFilter::default;
    let day = AuditDay {
        start: postern_domain::audit::day("2027-01-15").unwrap(),
        entries: 3,
        refused: 1,
    };
    assert_eq!(audit_log.days(&all()).await, Ok(vec![day]));
    for (filter, places) in [
        (all(), &[2, 1, 0][..]),
        (AuditFilter { action: Some("a".into()), ..all() }, &[2, 0]),
        (AuditFilter { actor: Some("ada@example.test".into()), ..all() }, &[1]),
        (AuditFilter { actor: Some("\0".into()), ..all() }, &[]),
        (AuditFilter { refused: Some(true), ..all() }, &[2]),
        (AuditFilter { since: Some(at(1)), ..all() }, &[2, 1]),
        (AuditFilter { before: Some(numbers[2]), ..all() }, &[1, 0]),
    ] {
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
    let numbers = audit_log.append(&unfinished).await.unwrap();
    let numbered = numbers.into_iter().zip(unfinished);
    let mut rows = Vec::from_iter(numbered.map(|(number, entry)| AuditRow { number, entry }));

    rows[0].entry.succeed(201);
    rows[1].entry.fail(ErrorStatus::upstream_failed(502));
    audit_log.complete(&rows[..2]).await.unwrap();

    let succeeded = AuditFilter { refused: Some(false), ..AuditFilter::default() };
    assert_eq!(audit_log.entries(&succeeded, 10).await, Ok(vec![rows[0].clone()]));
    rows.reverse();
    assert_eq!(audit_log.entries(&AuditFilter::default(), 10).await, Ok(rows));
}
