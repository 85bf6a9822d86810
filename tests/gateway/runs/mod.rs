//! Runs that really execute, on a local repository. They ask for no sandbox, which the
//! end-to-end suite covers.

mod allowlist;
mod endpoint;
mod execution;
mod rest;
mod waits;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{ADA, Agent, Client, Form, GRACE, Gateway, Installation, eventually, text};

const OUTSIDER: &str = "alan@example.test";
const APPROVAL: &str = r#"{ id = "approve", human = "Publish?" }"#;

/// Ada's team owns `acme/widgets`, and shares it with Grace's.
struct Workshop {
    gateway: Gateway,
    agent: Agent,
    repository: Value,
}

impl Workshop {
    /// The agent `coder` runs `script`, and the default template has `steps`.
    async fn open(script: &str, steps: &str) -> Self {
        let installation = Installation::ready().env("HIDDEN", "MARKER-variable");
        installation.set("mcp.writeCallsPerMinute", "100");
        installation.add_user(GRACE);
        installation.add_user(OUTSIDER);
        git(&installation, &["init", "--initial-branch=main", "widgets"]);
        git(&installation, &["-C", "widgets", "commit", "--allow-empty", "--message=Start"]);
        installation.apply(&format!(
            r#"organization = [{{ name = "acme", monthly_budget_usd = 1 }}]
team = [{{ slug = "owners", members = ["{ADA}"] }}, {{ slug = "guests", members = ["{GRACE}"] }}]
repository = [{{ name = "acme/widgets", url = "widgets", team = "owners", shared_with = ["guests"], token = "MARKER-token" }}]
agent = [{{ key = "coder", command = ["sh", "-c", {script}], env = {{ KEY = "${{HIDDEN}}" }}, sandbox = "none" }}]
[[template]]
name = "fix"
default = true
input_schema = {{ type = "object", properties = {{ goal = {{ type = "string", default = "MARKER-default" }} }}, required = ["goal"] }}
steps = [{steps}]
"#,
            script = json!(script)
        ));
        let gateway = installation.serve();
        let agent = gateway.agent();
        let repository = agent.execute("runs_list_repositories", json!({})).await["result"]["repositories"][0]["id"].clone();
        Self { gateway, agent, repository }
    }

    /// A client of the runs endpoint.
    async fn token(&self, email: &str, scope: &str) -> (Agent, String) {
        let client = Client::register(&self.gateway).await;
        let browser = self.gateway.signed_in(email).await;
        let asked = [("resource", &*self.gateway.url("/api/v1/mcp")), ("scope", scope)];
        let token = client.write_tokens(&browser, &asked).await.access().to_owned();
        (self.gateway.runs().bearer(&token), token)
    }

    fn work(&self, ticket: &str) -> Value {
        json!({"repoId": self.repository, "externalTicketId": ticket, "description": "MARKER-description", "idempotencyKey": format!("key-for-{ticket}")})
    }

    async fn run(&self, tool: &str, arguments: Value) -> Value {
        let entry = self.agent.execute(&format!("runs_{tool}"), arguments).await;
        entry.get("result").unwrap_or_else(|| panic!("{tool}: {entry}")).clone()
    }

    /// The run, once it has ended or waits for a person.
    async fn settled(&self, launched: &Value) -> Value {
        let arguments = json!({"workRequestId": launched["workRequestId"], "timeoutSeconds": 0});
        let mut run = Value::Null;
        eventually("the run settles", async || {
            run = self.run("wait_for_run", arguments.clone()).await;
            run["status"] != "RUNNING" || run["pendingHumanStep"].is_object()
        })
        .await;
        run
    }

    async fn submit(&self, ticket: &str) -> Value {
        self.settled(&self.run("submit_work_request", self.work(ticket)).await).await
    }

    async fn answer(&self, run: &Value, decision: &str) -> Value {
        let browser = self.gateway.signed_in(ADA).await;
        let page = browser.get(text(&run["dashboardUrl"])).await;
        browser.submit(&Form::consent(&page, decision)).await.assert_status(303);
        self.settled(&json!({"workRequestId": run["workRequest"]["id"]})).await
    }
}

fn git(installation: &Installation, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .current_dir(installation.path(""));
    let output = git
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.test"])
        .args(args)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

async fn call(agent: &Agent, tool: &str, arguments: Value) -> Value {
    agent.result("tools/call", json!({"name": tool, "arguments": arguments})).await
}

/// The text of a result that must be an error.
async fn refusal(agent: &Agent, tool: &str, arguments: Value) -> String {
    let result = call(agent, tool, arguments).await;
    assert_eq!(result["isError"], true, "{result}");
    text(&result["content"][0]["text"]).into()
}
