//! This release says of the data all that the first one said, which `answers.json` holds.

use std::sync::LazyLock;

use serde_json::Value;

use super::{STORED, Upgraded, read_json};
use crate::support::{Installation, assert_contains, request, send, text};

static ANSWERS: LazyLock<Value> = LazyLock::new(|| read_json("answers.json"));

/// Whether `now` says all that `recorded` says. An object may have gained members.
fn includes(now: &Value, recorded: &Value) -> bool {
    match (now, recorded) {
        (Value::Object(now), Value::Object(recorded)) => recorded
            .iter()
            .all(|(name, value)| now.get(name).is_some_and(|found| includes(found, value))),
        (Value::Array(now), Value::Array(recorded)) => {
            let mut pairs = now.iter().zip(recorded);
            now.len() == recorded.len() && pairs.all(|(found, value)| includes(found, value))
        }
        // The recording does not tell 0 from 0.0.
        (Value::Number(now), Value::Number(recorded)) => now.as_f64() == recorded.as_f64(),
        _ => now == recorded,
    }
}

#[track_caller]
fn assert_includes(what: &str, now: &Value, recorded: &Value) {
    assert!(includes(now, recorded), "{what} was\n{recorded}\nand is now\n{now}");
}

/// A table may have gained columns, or another order.
pub fn commands_print_the_same(installation: &Installation) {
    for (command, rows) in ANSWERS["tables"].as_object().unwrap() {
        let args: Vec<&str> = command.split(' ').collect();
        let printed = installation.run(&args).success();
        for row in rows.as_array().unwrap() {
            let kept = printed.lines().any(|line| has_words(line, text(row)));
            assert!(kept, "`postern {command}` has lost {row}:\n{printed}");
        }
    }
    let held = installation.run(&["tools", "held"]).success();
    assert_contains(&held, text(&STORED["heldFingerprint"]));
}

fn has_words(line: &str, wanted: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().collect();
    wanted.split_whitespace().all(|word| words.contains(&word))
}

pub fn settings_keep_their_values(installation: &Installation) {
    let listed = installation.run(&["settings", "list"]).success();
    for (key, value) in STORED["settings"].as_object().unwrap() {
        let wanted = [key.as_str(), "=", text(value)];
        let kept = listed.lines().any(|line| line.split_whitespace().take(3).eq(wanted));
        assert!(kept, "{key} is no longer {value}:\n{listed}");
    }
}

pub async fn routes_answer_the_same(upgraded: &Upgraded) {
    let key = text(&STORED["keys"]["read"]);
    for (path, recorded) in ANSWERS["replies"].as_object().unwrap() {
        let get = request("GET", &upgraded.gateway.url(path)).header("x-workbench-api-key", key);
        let reply = send(get).await;
        assert_includes(path, &reply.assert_status(200).json(), recorded);
    }
}

pub async fn the_audit_log_is_whole(upgraded: &Upgraded) {
    let installation = &upgraded.gateway.installation;
    let recorded = ANSWERS["audit"].as_array().unwrap();
    let exported = upgraded.admin().get("/admin/audit/export?format=jsonl").await;
    let entries = json_lines(&exported.assert_status(200).body);
    assert_eq!(entries.len(), recorded.len());
    for (now, earlier) in entries.iter().zip(recorded) {
        assert_includes("an audit entry", now, earlier);
    }

    let refusals = json_lines(&installation.run(&["audit", "--refused"]).success());
    assert_eq!(refusals.len(), recorded.iter().filter(|entry| entry["code"].is_string()).count());

    // A restored log must go on counting from its last entry.
    installation.set("audit.retentionDays", "3651");
    let longer = json_lines(&installation.run(&["audit"]).success());
    assert_eq!(longer.len(), recorded.len() + 1);
}

fn json_lines(printed: &str) -> Vec<Value> {
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
