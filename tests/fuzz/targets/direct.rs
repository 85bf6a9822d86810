//! The direct path answers as rmcp does, and neither fails inside. The input is a request's body.

use std::{net::TcpListener, sync::LazyLock};

use postern_domain::access::{Access, Origins};
use postern_http::Site;
use postern_tests::{
    fakes::FakeSystem,
    sample,
    world::{ADA, World},
};
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use tokio::runtime::Runtime;

/// The real HTTP adapter on loopback, in front of the use cases on fakes.
struct Gateway {
    runtime: Runtime,
    client: reqwest::Client,
    url: String,
    key: String,
}

static GATEWAY: LazyLock<Gateway> = LazyLock::new(|| {
    #[allow(deprecated, reason = "it is the provider that the binary uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = Runtime::new().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let key = runtime.block_on(async {
        let world = World::new().await;
        world.set("http.requestsPerMinute", "0").await;
        world.set("audit.recordReads", "false").await;
        let origins = Origins::new(sample::base(), &[]).unwrap();
        let site = Site { base: sample::base(), origins, proxies: Default::default() };
        let cases = world.cases.clone();
        let traces = std::sync::Arc::new(FakeSystem);
        tokio::spawn(
            postern_http::server(listener, site, cases, Default::default(), traces).unwrap(),
        );
        world.api_key(ADA, Access::Read).await.expose().to_owned()
    });
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    Gateway { runtime, client, url, key }
});

#[derive(Debug, PartialEq)]
struct Answer {
    status: u16,
    json: Option<Value>,
}

pub fn check(input: &[u8]) {
    let mut message: Value = serde_json::from_slice(input).unwrap_or_default();
    let headers = headers_for(&message);
    post(&headers, input.to_vec());

    let is_direct = message["method"] == "tools/call" || message["method"] == "tools/list";
    // Only `connect` counts against a limit, so only its second answer could differ.
    if !is_direct || !message["params"].is_object() || message["params"]["name"] == "connect" {
        return;
    }
    let direct = post(&headers, message.to_string().into());
    // An unknown member makes a message irregular, which sends it through rmcp.
    message["params"]["unknown"] = true.into();
    let relayed = post(&headers, message.to_string().into());
    assert_eq!(direct.status, relayed.status, "{direct:?} {relayed:?}");
    // A refusal may name a place in the body, which the member has moved.
    if direct.status == 200 {
        assert_eq!(direct.json, relayed.json);
    }
}

/// The headers that a client of the message's era would send with it.
fn headers_for(message: &Value) -> HeaderMap {
    let version = &message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"];
    let mut headers = HeaderMap::new();
    for (name, value) in [
        ("mcp-protocol-version", version),
        ("mcp-method", &message["method"]),
        ("mcp-name", &message["params"]["name"]),
    ] {
        if version.is_string()
            && let Some(value) = value.as_str().and_then(|text| HeaderValue::from_str(text).ok())
        {
            headers.insert(name, value);
        }
    }
    headers
}

fn post(headers: &HeaderMap, body: Vec<u8>) -> Answer {
    let Gateway { runtime, client, url, key } = &*GATEWAY;
    let request = client
        .post(url)
        .headers(headers.clone())
        .header("x-workbench-api-key", key)
        .header("content-type", "application/json")
        .body(body);
    let answer = runtime.block_on(async {
        let response = request.send().await.unwrap();
        Answer { status: response.status().as_u16(), json: response.json().await.ok() }
    });
    assert!(answer.status < 500 && answer.status != 401, "{answer:?}");
    answer
}
