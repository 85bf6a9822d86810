//! Scopes, visibility and guards, as a client of `/api/v1/mcp` meets them.

use serde_json::json;

use super::{APPROVAL, OUTSIDER, Workshop, call, refusal};
use crate::support::{ADA, Form, GRACE, assert_contains, eventually, names, text};

#[tokio::test]
async fn a_reader_lists_eight_tools_and_is_asked_to_step_up() {
    let shop = Workshop::open("true", APPROVAL).await;
    let (reader, _) = shop.token(ADA, "mcp:read").await;
    let (writer, _) = shop.token(ADA, "mcp:write").await;
    assert_eq!(names(&reader.result("tools/list", json!({})).await["tools"]).len(), 8);
    let listed = writer.result("tools/list", json!({})).await;
    assert_eq!(names(&listed["tools"]).len(), 12);
    for dropped in ["$ref", "$schema", "uint"] {
        assert!(!listed.to_string().contains(dropped), "{dropped}");
    }

    let launch = json!({"name": "submit_work_request", "arguments": shop.work("T-1")});
    let challenged = reader.rpc("tools/call", launch.clone()).await;
    assert_contains(
        challenged.assert_status(403).header("www-authenticate"),
        r#"error="insufficient_scope", scope="mcp:write""#,
    );
    assert_contains(&challenged.body, "sign in to this server again");

    shop.gateway.installation.set("mcp.writeToolsEnabled", "false");
    eventually("writes are off", async || {
        reader.rpc("tools/call", launch.clone()).await.status == 200
    })
    .await;
    assert_contains(
        &refusal(&writer, "submit_work_request", shop.work("T-1")).await,
        "MCP_WRITE_DISABLED",
    );
    assert_eq!(names(&writer.result("tools/list", json!({})).await["tools"]).len(), 8);
}

#[tokio::test]
async fn a_guest_sees_but_does_not_control_and_an_outsider_sees_nothing() {
    let shop = Workshop::open("true", APPROVAL).await;
    let run = shop.submit("T-1").await;
    let id = json!({"runId": run["id"]});
    let unknown = json!({"runId": shop.repository});
    let (guest, _) = shop.token(GRACE, "mcp:write").await;
    let (outsider, _) = shop.token(OUTSIDER, "mcp:write").await;
    for tool in ["get_run", "wait_for_run", "cancel_run"] {
        assert_eq!(
            refusal(&outsider, tool, id.clone()).await,
            refusal(&outsider, tool, unknown.clone()).await
        );
    }
    assert_eq!(call(&outsider, "list_runs", json!({})).await["structuredContent"]["total"], 0);
    assert_contains(
        &refusal(&outsider, "submit_work_request", shop.work("T-2")).await,
        "NOT_FOUND",
    );
    shop.gateway.signed_in(OUTSIDER).await.get(text(&run["dashboardUrl"])).await.assert_status(404);

    assert_eq!(call(&guest, "get_run", id.clone()).await["structuredContent"]["id"], run["id"]);
    assert_contains(&refusal(&guest, "cancel_run", id.clone()).await, "FORBIDDEN");
    assert_eq!(
        call(&guest, "submit_work_request", shop.work("T-1")).await["structuredContent"]["status"],
        "already_running"
    );
    assert_eq!(shop.run("cancel_run", id).await["runIds"], json!([run["id"]]));
}

#[tokio::test]
async fn no_credential_of_an_agent_answers_a_human_step() {
    let shop = Workshop::open("true", APPROVAL).await;
    let run = shop.submit("T-1").await;
    let page = format!("/runs/{}", run["id"].as_str().unwrap());
    let form = Form::consent(&shop.gateway.signed_in(ADA).await.get(&page).await, "approve");
    for credential in
        [shop.gateway.installation.write_key(ADA), shop.token(ADA, "mcp:write").await.1]
    {
        let browser = shop.gateway.browser();
        browser.set_cookie(crate::support::SESSION_COOKIE, &credential);
        browser.submit(&form).await.assert_status(403);
    }
    assert_eq!(shop.answer(&run, "reject").await["failure"]["type"], "REJECTED");
}

#[tokio::test]
async fn arguments_are_strict_but_forgive_the_habits_of_models() {
    let shop = Workshop::open("true", APPROVAL).await;
    let run = shop.submit("T-1").await;
    let (agent, _) = shop.token(ADA, "mcp:write").await;
    for (tool, arguments, named) in [
        ("list_runs", json!({"colour": 1}), "colour"),
        ("list_runs", json!({"limit": 101}), "limit"),
        ("get_run", json!({"runId": "1"}), "runId"),
        ("wait_for_run", json!({}), "exactly one"),
        ("cancel_run", json!({"runId": run["id"], "workRequestId": run["id"]}), "exactly one"),
        (
            "start_agent_run",
            json!({"repoId": shop.repository, "agent": "coder", "prompt": "x", "deliver": "branch", "idempotencyKey": "12345678"}),
            "MCP_DELIVER_MODE_NOT_ALLOWED",
        ),
        (
            "start_template_run",
            json!({"templateId": run["id"], "payload": {}, "idempotencyKey": "12345678"}),
            "MCP_TEMPLATE_RUNS_DISABLED",
        ),
    ] {
        assert_contains(&refusal(&agent, tool, arguments).await, named);
    }
    let listed =
        call(&agent, "list_runs", json!({"limit": "5", "status": "", "workRequestId": null})).await;
    assert_eq!(
        (&listed["structuredContent"]["limit"], &listed["structuredContent"]["total"]),
        (&json!(5), &json!(1))
    );
    assert_eq!(text(&listed["content"][0]["text"]), listed["structuredContent"].to_string());

    let wait = json!({"name": "wait_for_run", "arguments": {"runId": run["id"], "workRequestId": ""}, "_meta": {"progressToken": "p"}});
    let streamed = agent.rpc("tools/call", wait).await;
    assert_eq!(streamed.header("x-accel-buffering"), "no");
    assert_contains(&streamed.body, "notifications/progress");
    assert_eq!(
        streamed.message()["result"]["structuredContent"]["pendingHumanStep"]["title"],
        "Publish?"
    );
}
