//! `wait_for_run` as a stream.

use std::time::Duration;

use serde_json::{Value, json};

use super::{APPROVAL, Workshop};
use crate::support::{ADA, Agent, Reply, send};

/// An unknown member makes a message irregular, which sends it through rmcp.
#[tokio::test]
async fn the_direct_path_streams_as_rmcp_does() {
    let shop = Workshop::open("true", APPROVAL).await;
    let run = shop.submit("T-1").await;
    let (agent, _) = shop.token(ADA, "mcp:read").await;
    let seen = |reply: Reply| {
        let frames = reply.body.lines().filter_map(|line| line.strip_prefix("data:"));
        let frames: Vec<Value> = frames.map(|json| serde_json::from_str(json).unwrap()).collect();
        (reply.status, reply.header("content-type").to_owned(), frames, reply.message())
    };
    for agent in [agent.with("accept", "application/json"), agent] {
        for id in [&run["id"], &shop.repository] {
            for meta in [json!({}), json!({"progressToken": "p"}), json!({"progressToken": 7})] {
                let params =
                    json!({"name": "wait_for_run", "arguments": {"runId": id}, "_meta": meta});
                let mut irregular = params.clone();
                irregular["unknown"] = true.into();
                assert_eq!(
                    seen(agent.rpc("tools/call", params.clone()).await),
                    seen(agent.rpc("tools/call", irregular.clone()).await),
                );
                assert_eq!(
                    seen(agent.modern_rpc("tools/call", params).await),
                    seen(agent.modern_rpc("tools/call", irregular).await),
                );
            }
        }
    }
}

/// A run that goes on, and someone who may wait for it.
async fn idle_run() -> (Workshop, Value, Agent) {
    let shop =
        Workshop::open("true", r#"{ id = "idle", shell = "sleep 200", sandbox = "none" }"#).await;
    let request = shop.run("submit_work_request", shop.work("T-1")).await["workRequestId"].clone();
    let (agent, _) = shop.token(ADA, "mcp:read").await;
    (shop, request, agent)
}

fn wait(request: &Value, seconds: u32) -> Value {
    json!({"name": "wait_for_run", "arguments": {"workRequestId": request, "timeoutSeconds": seconds}})
}

/// A call is counted when it ends. The waits that are left would have ended before the last one.
#[tokio::test]
async fn a_wait_stops_when_its_client_leaves() {
    let (shop, request, agent) = idle_run().await;
    for meta in [json!({}), json!({"progressToken": 1})] {
        let mut params = wait(&request, 5);
        params["_meta"] = meta;
        tokio::time::timeout(Duration::from_millis(500), agent.rpc("tools/call", params))
            .await
            .unwrap_err();
    }
    let waited = agent.result("tools/call", wait(&request, 6)).await;
    assert_eq!(waited["structuredContent"]["status"], "RUNNING", "{waited}");

    let metrics = shop.gateway.get("/metrics").await.body;
    let counts = metrics.lines().filter(|line| line.contains(r#"tool="wait_for_run""#));
    assert_eq!(counts.filter_map(|line| line.rsplit(' ').next()).collect::<Vec<_>>(), ["1"]);
    shop.run("cancel_run", json!({"workRequestId": request})).await;
}

/// Claude Code gives up on a silent call after a minute.
#[tokio::test]
async fn without_a_progress_token_a_wait_returns_while_the_run_goes_on() {
    let (shop, request, agent) = idle_run().await;
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": wait(&request, 600)});
    let patient = agent.request("POST").timeout(Duration::from_secs(120)).body(call.to_string());
    let waited = &send(patient).await.message()["result"];
    assert_eq!(waited["structuredContent"]["status"], "RUNNING", "{waited}");
    shop.run("cancel_run", json!({"workRequestId": request})).await;
}
