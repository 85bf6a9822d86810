//! A catalog and a run for this module's tests.

use serde_json::{Value, json};

use crate::{
    catalog::Catalog,
    runs::{LaunchRequest, NewRunIds, Run, Subject},
    testing::{at, id, user},
};

/// Ada's team owns `acme/own`, is lent `acme/lent`, and has nothing to do with `acme/other`.
pub fn catalog() -> Catalog {
    serde_json::from_value(json!({
        "organization": [{"name": "acme", "monthly_budget_usd": 1}],
        "team": [{"slug": "ours", "members": ["ada@example.test"]}, {"slug": "theirs"}],
        "repository": [
            repository("acme/own", "ours", &[]),
            repository("acme/lent", "theirs", &["ours"]),
            repository("acme/other", "theirs", &[]),
        ],
        "agent": [
            {"key": "coder", "command": ["true"]},
            {"key": "coder", "version": 2, "command": ["true"]},
        ],
        "template": [{"name": "fix", "default": true, "steps": [
            {"id": "test", "shell": "true"},
            {"id": "ask", "human": "Go?", "required_approvers": 2},
            {"id": "ship", "deliver": "branch"},
        ]}],
    }))
    .unwrap()
}

fn repository(name: &str, team: &str, shared_with: &[&str]) -> Value {
    json!({"name": name, "url": "/r", "team": team, "shared_with": shared_with})
}

pub fn work_request(repository: &str) -> LaunchRequest {
    let repo_id = crate::id::derived("repository", repository);
    let subject = Subject::SubmitWorkRequest {
        repo_id,
        external_ticket_id: "T-1".into(),
        description: "Fix it.".into(),
    };
    LaunchRequest { subject, key: Some("key-0001".into()), tier: None }
}

pub fn new_ids() -> NewRunIds {
    NewRunIds { run: id(8), request: id(9) }
}

/// A run of the `fix` template on `acme/own` that no worker has visited yet.
pub fn run() -> Run {
    catalog().plan(&user(), &work_request("acme/own").subject, new_ids(), at(0)).unwrap()
}

/// A run with a step for each letter: an agent, a shell step, a test that sends its failure back
/// once, a human step or a delivery.
pub fn run_of(letters: &str) -> Run {
    let step = |(place, letter)| {
        let mut step = match letter {
            'A' => json!({"agent": "coder"}),
            'S' => json!({"shell": "true"}),
            'T' => json!({"shell": "true", "send_back": 1}),
            'H' => json!({"human": "Go?"}),
            _ => json!({"deliver": "branch"}),
        };
        step["id"] = format!("step{place}").into();
        serde_json::from_value(step).unwrap()
    };
    let mut catalog = catalog();
    catalog.templates[0].steps = letters.chars().enumerate().map(step).collect();
    catalog.plan(&user(), &work_request("acme/own").subject, new_ids(), at(0)).unwrap()
}
