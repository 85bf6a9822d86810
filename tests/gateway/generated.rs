//! Generated JSON-RPC messages and OAuth parameters, sent to the real server. None gets a 5xx, and a
//! panic would close the connection.

use postern_tests::generated::{damaged_bytes, damaged_json, samples};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_damaged_message_gets_a_json_rpc_answer() {
    let gateway = Gateway::start();
    let resource = gateway.url("/api/v1/mcp");
    let tokens = Client::register(&gateway)
        .await
        .tokens(&gateway.signed_in(ADA).await, &[("resource", &resource)])
        .await;
    let meta = json!({"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}, "progressToken": 1});
    let execute = json!({"executions": [{"tool": "runs_list_runs", "args": {"limit": 5, "offset": 1}, "idempotencyKey": "k"}]});
    let modern = gateway
        .agent()
        .with("mcp-protocol-version", MODERN)
        .with("mcp-method", "tools/call")
        .with("mcp-name", "search_tools");
    for (agent, method, params) in [
        (
            gateway.agent(),
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}),
        ),
        (gateway.agent(), "tools/call", json!({"name": "execute_tools", "arguments": execute})),
        (
            modern,
            "tools/call",
            json!({"name": "search_tools", "arguments": {"query": "runs", "limit": 3}, "_meta": meta}),
        ),
        (
            gateway.runs().bearer(tokens.access()),
            "tools/call",
            json!({"name": "list_work_requests", "arguments": {"limit": 5, "offset": 0, "ticket": "a"}}),
        ),
    ] {
        let sound = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let bytes = samples(40, damaged_bytes(sound.to_string()));
        for body in samples(120, damaged_json(sound))
            .map(|message| message.to_string().into_bytes())
            .chain(bytes)
        {
            let shown = String::from_utf8_lossy(&body).into_owned();
            let reply = send(agent.request("POST").body(body)).await;
            assert!(
                reply.status == 202 || (reply.status < 500 && reply.message()["jsonrpc"] == "2.0"),
                "{shown}: {reply:?}"
            );
        }
    }
    assert!(!gateway.installation.log().contains("panicked"));
}

#[tokio::test]
async fn damaged_oauth_parameters_are_no_server_error() {
    let installation = Installation::ready();
    for (key, value) in [
        ("mcp.deviceFlowEnabled", "true"),
        ("oauth.registrationsPerMinute", "0"),
        ("oauth.clientMetadataHosts", "none.invalid"),
    ] {
        installation.set(key, value);
    }
    let gateway = installation.serve();
    let client = Client::register(&gateway).await;
    let browser = gateway.signed_in(ADA).await;
    let code = client.code(&browser, &[]).await;
    let tokens = client.tokens(&browser, &[]).await;
    let common = format!(
        "client_id={}&scope=mcp:read+offline_access&resource={}",
        client.id,
        gateway.url("/mcp")
    );
    for (path, form) in [
        (
            "/token",
            format!(
                "grant_type=authorization_code&code={code}&code_verifier={VERIFIER}&redirect_uri={REDIRECT_URI}&{common}"
            ),
        ),
        ("/token", format!("grant_type=refresh_token&refresh_token={}&{common}", tokens.refresh())),
        (
            "/token",
            format!(
                "grant_type=urn:ietf:params:oauth:grant-type:device_code&device_code=x&{common}"
            ),
        ),
        ("/revoke", format!("token={}&{common}", tokens.access())),
        ("/device/code", common),
    ] {
        for body in samples(80, damaged_bytes(form)) {
            let reply = send(
                request("POST", &gateway.url(path))
                    .header("content-type", "application/x-www-form-urlencoded")
                    .body(body),
            )
            .await;
            assert!(
                reply.status == 200 || (reply.status < 500 && reply.json()["error"].is_string()),
                "{path}: {reply:?}"
            );
        }
    }
    for query in samples(
        150,
        damaged_bytes(client.authorize_path(&[("state", "s")]).replace("/authorize?", "")),
    ) {
        let reply = browser.get(&format!("/authorize?{}", String::from_utf8_lossy(&query))).await;
        let location = reply.header("location");
        assert!(
            reply.status < 500 && (location.is_empty() || location.starts_with(REDIRECT_URI)),
            "{reply:?}"
        );
    }
    let metadata = json!({"client_name": "a", "redirect_uris": [REDIRECT_URI], "grant_types": ["authorization_code"]});
    for metadata in samples(100, damaged_json(metadata)) {
        assert!([201, 400].contains(&gateway.register(&metadata).await.status), "{metadata}");
    }
}
