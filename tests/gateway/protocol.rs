//! JSON-RPC over HTTP, in both eras, and input that is neither.

use serde_json::json;

use crate::support::{
    ADA, Client, Era, Gateway, MODERN, Reply, Upstream, assert_contains, names, text,
};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

#[tokio::test]
async fn both_eras_are_served_without_a_handshake_or_a_session() {
    let gateway = Gateway::start();
    let agent = gateway.agent().with("mcp-session-id", "never-issued");

    let discovered = agent.modern_rpc("server/discover", json!({})).await.assert_status(200).json();
    let versions = discovered["result"]["supportedVersions"].as_array().unwrap();
    assert!(versions.contains(&json!(MODERN)), "{discovered}");
    let listed = agent.modern_rpc("tools/list", json!({})).await.assert_status(200).json();
    assert!(names(&listed["result"]["tools"]).contains(&"whoami"), "{listed}");

    let whoami = json!({"name": "whoami", "arguments": {}});
    let modern = agent.modern_rpc("tools/call", whoami.clone()).await;
    assert_eq!(modern.json()["result"]["resultType"], "complete");
    let legacy = agent.with("mcp-protocol-version", "2025-06-18").rpc("tools/call", whoami).await;
    for reply in [modern, legacy] {
        assert_eq!(reply.assert_status(200).header("mcp-session-id"), "");
        assert_contains(text(&reply.json()["result"]["content"][0]["text"]), ADA);
    }

    assert_eq!(agent.rpc("unheard/of", json!({})).await.json()["error"]["code"], -32601);
    let unsupported = agent.with("mcp-protocol-version", "1999-01-01");
    unsupported.rpc("tools/list", json!({})).await.assert_status(400);
}

#[tokio::test]
async fn the_endpoints_differ_in_framing_and_on_a_message_with_no_id() {
    let gateway = Gateway::start();
    let client = Client::register(&gateway).await;
    let resource = gateway.url("/api/v1/mcp");
    let asked = [("scope", "mcp:read"), ("resource", resource.as_str())];
    let tokens = client.tokens(&gateway.signed_in(ADA).await, &asked).await;
    let runs = gateway.runs().bearer(tokens.access());

    for (accept, content_type) in [
        ("application/json, text/event-stream", "text/event-stream"),
        ("application/json", "application/json"),
    ] {
        let reply = runs.with("accept", accept).ping().await;
        assert_contains(reply.assert_status(200).header("content-type"), content_type);
        assert_eq!(reply.message()["result"], json!({}));
    }

    assert_eq!(runs.notify("ping").await.assert_status(202).body, "");
    let answered = gateway.agent().notify("ping").await;
    assert_eq!(answered.assert_status(200).json()["result"], json!({}));
}

#[tokio::test]
async fn bad_input_gets_the_error_that_names_it() {
    let gateway = Gateway::start();
    let key = gateway.installation.read_key(ADA);
    let agent = gateway.workbench().key(&key);
    let batch = format!("[{PING},{PING}]");

    for (body, code) in [
        ("", -32700),
        (r#"{"jsonrpc":"2.0","id":1,"#, -32700),
        (batch.as_str(), -32600),
        ("[]", -32600),
        ("7", -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600),
    ] {
        let reply = agent.post(body).await;
        assert_eq!(reply.assert_status(400).json()["error"]["code"], code, "{body}");
    }

    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let deep = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{{"a":{nested}}}}}"#);
    agent.post(&deep).await.assert_status(400);
    gateway.workbench().post(&deep).await.assert_status(401);

    for (content_type, status) in [
        ("text/plain", 415),
        ("application/x-www-form-urlencoded", 415),
        ("application/json; charset=utf-8", 200),
    ] {
        agent.with("content-type", content_type).post(PING).await.assert_status(status);
    }

    let largest = format!("{PING}{}", " ".repeat(4 * 1024 * 1024 - PING.len()));
    let refusal = gateway.post_raw(&key, &format!("{largest} "));
    assert_contains(&refusal, "HTTP/1.1 413");
    assert_contains(&refusal, "4 MiB");
    agent.post(&largest).await.assert_status(200);
}

/// An unknown member makes a message irregular, which sends it through rmcp.
#[tokio::test]
async fn the_direct_path_answers_as_rmcp_does() {
    let upstream = Upstream::start(Era::Modern);
    let gateway = Gateway::with_catalog(&upstream.integration("web"));
    let client = Client::register(&gateway).await;
    let browser = gateway.signed_in(ADA).await;
    let resource = gateway.url("/api/v1/mcp");
    let runs = gateway
        .runs()
        .bearer(client.write_tokens(&browser, &[("resource", &resource)]).await.access());
    let image = json!({"content": [{"type": "text", "text": "\"é\n"}, {"type": "image", "data": "AAAA", "mimeType": "image/png"}]});
    let call =
        |name: &str, arguments| ("tools/call", json!({"name": name, "arguments": arguments}));
    for agent in [gateway.agent(), runs.clone(), runs.with("accept", "application/json")] {
        for (method, params) in [
            ("tools/list", json!({})),
            call("whoami", json!({})),
            call("whoami", json!({"unexpected": 1})),
            call(
                "execute_tools",
                json!({"executions": [{"tool": "web_reply", "args": {"result": image}}]}),
            ),
            call("list_runs", json!({"limit": 1})),
            call("get_run", json!({})),
        ] {
            let mut irregular = params.clone();
            irregular["unknown"] = true.into();
            for (direct, relayed) in [
                (
                    agent.rpc(method, params.clone()).await,
                    agent.rpc(method, irregular.clone()).await,
                ),
                (
                    agent.modern_rpc(method, params.clone()).await,
                    agent.modern_rpc(method, irregular).await,
                ),
            ] {
                let seen = |reply: &Reply| {
                    (reply.status, reply.header("content-type").to_owned(), reply.message())
                };
                assert_eq!(seen(&direct), seen(&relayed), "{method} {params}");
            }
        }
    }
}
