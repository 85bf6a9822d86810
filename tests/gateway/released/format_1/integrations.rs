//! The stored catalog, connections, links, results and pins, each seen at work.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use url::form_urlencoded;

use super::{
    STORED, Upgraded, fixture,
    services::{NEEDS_NEW_TOKEN, NEW_TOKEN},
};
use crate::support::{Form, Received, assert_contains, eventually, jwt, request, send, text};

pub async fn the_catalog_is_obeyed(upgraded: &Upgraded) {
    let agent = upgraded.agent("read");
    let ticket = agent.execute("tracker_lookup", json!({})).await;
    assert_eq!(ticket["result"], json!({"id": 7, "labels": [{"name": "bug"}]}), "{ticket}");
    let call = tool_calls(upgraded, "tracker").pop().unwrap();
    assert_eq!(call.header("authorization"), "Bearer tracker-token");

    assert_eq!(agent.execute("tracker_purge", json!({})).await["error"], "Tool not found");
    let of_another_team = upgraded.agent("guest").execute("tracker_lookup", json!({})).await;
    assert_eq!(of_another_team["error"], "Tool not found");

    let about = agent.execute("local_about", json!({})).await;
    assert_eq!(about["result"]["greeting"], "hello", "{about}");
    assert_eq!(about["result"]["cwd"], "/");

    // This covers the keys whose effect is not seen above.
    let file = fixture("catalog.toml");
    let applied = upgraded.gateway.installation.run(&["apply", file.to_str().unwrap(), "--prune"]);
    assert_contains(&applied.success(), "Nothing changed");
}

pub async fn results_are_replayed(upgraded: &Upgraded) {
    let agent = upgraded.agent("write");
    let calls = &STORED["calls"];
    let made = || tool_calls(upgraded, "tracker").len() + tool_calls(upgraded, "wiki").len();
    let made_before = made();

    for call in calls["answered"].as_array().unwrap() {
        let retry = json!({"executions": [call["execution"]]});
        assert_eq!(json!(agent.content("execute_tools", retry).await), call["content"]);
    }
    for name in ["timedOut", "cutOff"] {
        let replayed = agent.call("execute_tools", json!({"executions": [calls[name]]})).await;
        assert_eq!(replayed["results"][0]["error"], "OUTCOME_UNKNOWN", "{name}: {replayed}");
    }
    assert_eq!(made(), made_before);
}

pub async fn connections_are_used_and_refreshed(upgraded: &Upgraded) {
    let agent = upgraded.agent("write");
    let succeeds = async |tool: &str, args: Value| {
        let entry = agent.execute(tool, args).await;
        assert!(entry["result"].is_object(), "{tool}: {entry}");
    };
    let wiki_call = || tool_calls(upgraded, "wiki").pop().unwrap();
    let ledger_call = || last_request(upgraded, "/ledger/api/invoices");
    let renewed = format!("Bearer {NEW_TOKEN}");

    succeeds("metrics_save", json!({})).await;
    let call = tool_calls(upgraded, "metrics").pop().unwrap();
    assert_eq!(call.header("x-api-key"), "Key stored-metrics-key");

    // Postern registered itself at the wiki.
    succeeds("wiki_save", json!({})).await;
    assert_eq!(wiki_call().header("authorization"), "Bearer stored-wiki-token");
    succeeds("wiki_save", json!({"note": NEEDS_NEW_TOKEN})).await;
    assert_eq!(wiki_call().header("authorization"), renewed);
    let refresh = last_request(upgraded, "/wiki/token");
    assert_eq!(field(&refresh, "refresh_token"), "stored-wiki-refresh-token");
    assert_eq!(field(&refresh, "client_secret"), "registered-secret");

    // The ledger's client is the operator's, and the proxy is open to it.
    let proxied = request("GET", &upgraded.gateway.url("/c/ledger/invoices"));
    send(proxied.bearer_auth(text(&STORED["links"]["proxyToken"]))).await.assert_status(200);
    assert_eq!(ledger_call().header("authorization"), "Bearer stored-ledger-token");
    succeeds("ledger_listInvoices", json!({"note": NEEDS_NEW_TOKEN})).await;
    assert_eq!(ledger_call().header("authorization"), renewed);
    let refresh = last_request(upgraded, "/ledger/token");
    let basic = format!("Basic {}", STANDARD.encode("ledger-client:ledger-secret"));
    assert_eq!(field(&refresh, "refresh_token"), "stored-ledger-refresh-token");
    assert_eq!(refresh.header("authorization"), basic);
}

pub async fn links_can_be_finished(upgraded: &Upgraded) {
    let links = &STORED["links"];
    let used = json!({"connectionId": links["used"], "timeoutSec": 0});
    let progress = upgraded.agent("write").call("wait_for_connection", used).await;
    assert_eq!(progress["status"], "CONNECTED");

    // A new link goes by the stored registration, since the stand-in takes no new one.
    let agent = upgraded.agent("member");
    let browser = upgraded.sign_in("member").await;
    let link = agent.call("connect", json!({"integration": "wiki"})).await;
    let redirect = browser.get(text(&link["url"])).await;
    assert_eq!(redirect.redirect_param("client_id").as_deref(), Some("registered-client"));

    let page = browser.get(&format!("/connect/{}", text(&links["unopened"]))).await;
    let form = Form::find(&page, r#"name="key""#).with("key", "new-key");
    browser.submit(&form).await.assert_status(303);

    browser.get(text(&links["atService"]["callback"])).await.assert_status(303);
    let verifier = field(&last_request(upgraded, "/wiki/token"), "code_verifier");
    assert_eq!(jwt::s256(&verifier), text(&links["atService"]["challenge"]));

    for tool in ["metrics_save", "wiki_save"] {
        assert_eq!(agent.execute(tool, json!({})).await["result"]["saved"], true, "{tool}");
    }
}

pub async fn the_held_tool_is_accepted(upgraded: &Upgraded) {
    let agent = upgraded.agent("write");
    assert_eq!(agent.execute("tracker_accepted", json!({})).await["result"], "Done.");
    assert_eq!(agent.execute("tracker_held", json!({})).await["error"], "TOOL_HELD");

    let fingerprint = text(&STORED["heldFingerprint"]);
    upgraded.gateway.installation.run(&["tools", "accept", fingerprint]).success();
    eventually("the tool is released", async || {
        agent.execute("tracker_held", json!({})).await["result"] == "Done."
    })
    .await;
}

fn tool_calls(upgraded: &Upgraded, integration: &str) -> Vec<Received> {
    let mut calls = upgraded.services.received(&format!("/{integration}/mcp"));
    calls.retain(|call| call.body.contains("tools/call"));
    calls
}

fn last_request(upgraded: &Upgraded, path: &str) -> Received {
    let last = upgraded.services.received(path).pop();
    last.unwrap_or_else(|| panic!("nothing was sent to {path}"))
}

/// A field of a posted form.
fn field(posted: &Received, name: &str) -> String {
    let found = form_urlencoded::parse(posted.body.as_bytes()).find(|(key, _)| key == name);
    let Some((_, value)) = found else {
        panic!("no {name} in {posted:?}");
    };
    value.into_owned()
}
