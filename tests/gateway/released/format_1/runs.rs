//! Stored runs keep what they left behind, still count for the guards, and go on to their end.

use std::process::Command;

use serde_json::{Value, json};

use super::{STORED, Upgraded, fixture};
use crate::support::{Form, Installation, assert_contains, eventually, text};

fn page_of(run: &str) -> String {
    format!("/runs/{}", text(&STORED["runs"][run]))
}

pub async fn pages_show_logs_and_patches(upgraded: &Upgraded) {
    let browser = upgraded.admin();
    for run in STORED["runs"].as_object().unwrap().keys() {
        browser.get(&page_of(run)).await.assert_status(200);
    }
    for (run, part) in [
        ("succeeded", "Mark it as done."),
        ("succeeded", "All tests pass."),
        ("rejected", "Rejected by ada@example.test."),
        ("commandFailed", "It broke."),
        ("deliveryFailed", "Not today"),
        ("waiting", "A label"),
        ("waiting", "grace@example.test"),
    ] {
        assert_contains(&browser.get(&page_of(run)).await.body, part);
    }
    let patch = browser.get(&format!("{}/patch", page_of("succeeded"))).await;
    assert_contains(&patch.assert_status(200).body, "+Status: done");

    for (words, run) in [("mark+IT+as", "succeeded"), ("a+label", "waiting")] {
        assert_contains(&browser.get(&format!("/runs?q={words}")).await.body, &page_of(run));
    }
}

pub async fn guards_remember(upgraded: &Upgraded) {
    let agent = upgraded.agent("write");
    let retried = agent.execute("runs_submit_work_request", STORED["workRequest"].clone()).await;
    assert_eq!(retried["result"]["status"], "already_submitted", "{retried}");
    let succeeded = get_run(upgraded, "succeeded").await;
    assert_eq!(retried["result"]["workRequestId"], text(&succeeded["workRequest"]["id"]));

    let launch = json!({
        "repoId": STORED["overspentRepository"],
        "agent": "script",
        "prompt": "true",
        "deliver": "none",
        "idempotencyKey": "over-the-budget",
    });
    let refused = agent.execute("runs_start_agent_run", launch).await;
    assert_contains(&refused.to_string(), "BUDGET_EXCEEDED");

    // The guest's team is in no file: an admin chose it.
    let shared = upgraded.agent("guest").execute("runs_list_repositories", json!({})).await;
    assert_eq!(shared["result"]["total"], 1, "{shared}");
}

pub async fn runs_in_flight_go_on(upgraded: &mut Upgraded) {
    move_repository_here(&upgraded.gateway.installation);
    // It takes two approvals, and the member's is stored.
    let browser = upgraded.admin();
    let page = browser.get(&page_of("waiting")).await;
    browser.submit(&Form::consent(&page, "approve")).await.assert_status(303);
    upgraded.gateway.installation.set_env("POSTERN_STEPS_AT_ONCE", "4");
    upgraded.gateway.restart();

    ended_well(upgraded, "queued").await;
    let resumed = ended_well(upgraded, "running").await;
    assert_eq!(resumed["steps"][0]["attempt"], 2, "{resumed}");

    let delivered = ended_well(upgraded, "waiting").await;
    let file = format!("{}:README.md", text(&delivered["branch"]));
    let pushed = git(&upgraded.gateway.installation, &["--git-dir=widgets.git", "show", &file]);
    assert_eq!(pushed, "Status: done\n");
}

/// The forge is gone, and the bundle has the commit that the runs began from.
fn move_repository_here(installation: &Installation) {
    let bundle = fixture("widgets.bundle");
    git(installation, &["clone", "--bare", bundle.to_str().unwrap(), "widgets.git"]);
    installation.apply(
        r#"repository = [{ name = "acme/widgets", url = "widgets.git", team = "platform" }]"#,
    );
}

async fn get_run(upgraded: &Upgraded, run: &str) -> Value {
    let arguments = json!({"runId": STORED["runs"][run]});
    upgraded.agent("read").execute("runs_get_run", arguments).await["result"].clone()
}

async fn ended_well(upgraded: &Upgraded, run: &str) -> Value {
    eventually("the run ends", async || get_run(upgraded, run).await["status"] != "RUNNING").await;
    let ended = get_run(upgraded, run).await;
    assert_eq!(ended["status"], "SUCCESS", "{run}: {ended}");
    ended
}

fn git(installation: &Installation, args: &[&str]) -> String {
    let output = Command::new("git")
        .args(args)
        .current_dir(installation.path(""))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}
