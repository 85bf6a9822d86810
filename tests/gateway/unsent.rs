//! A call that was never sent may be retried with its idempotency key. Any other failed call may
//! have taken effect, and must say so.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::support::{
    Agent, ClosedPort, Era, Gateway, Installation, STDIO_SCRIPT, Upstream, assert_contains,
    eventually, text,
};

const MAY_HAVE_RUN: &str = "may still have taken effect";

/// Calls the write `notes_save`, always with the same idempotency key.
async fn save(agent: &Agent) -> Value {
    let execution = json!({"tool": "notes_save", "args": {}, "idempotencyKey": "the-key"});
    let returned = agent.call("execute_tools", json!({"executions": [execution]})).await;
    returned["results"][0].clone()
}

async fn until_working(agent: &Agent, tool: &str) {
    eventually(&format!("{tool} works"), async || {
        agent.execute(tool, json!({})).await["result"].is_object()
    })
    .await;
}

async fn stop(upstream: Upstream, port: &ClosedPort) {
    drop(upstream);
    eventually("the port is closed", async || TcpStream::connect(port.address()).await.is_err())
        .await;
}

#[track_caller]
fn assert_unsent(entry: &Value) {
    let error = text(&entry["error"]);
    assert!(!error.contains(MAY_HAVE_RUN), "{error}");
    assert_contains(error, "is unavailable");
}

/// A gateway whose integration `notes` is a REST API with the one operation `save`.
fn gateway_with_rest_api(base_url: &str) -> Gateway {
    let operation = json!({"operationId": "save", "responses": {"200": {"description": "Saved."}}});
    let description = json!({
        "openapi": "3.0.0",
        "info": {"title": "Notes", "version": "1"},
        "paths": {"/notes": {"post": operation}},
    });
    let installation = Installation::ready();
    installation.write("notes.json", &description.to_string());
    installation.apply(&format!(
        "[[integration]]\nname = \"notes\"\nopenapi = \"notes.json\"\nbase_url = \"{base_url}\"\n"
    ));
    installation.serve()
}

/// Answers one request with a redirect to its own port, on which it has stopped listening by then.
async fn redirect_and_stop(listener: TcpListener) {
    let (mut stream, _) = listener.accept().await.unwrap();
    drop(listener);
    stream.read_u8().await.unwrap();
    let response = "HTTP/1.1 303 See Other\r\nlocation: /saved\r\n\
                    connection: close\r\ncontent-length: 0\r\n\r\n";
    stream.write_all(response.as_bytes()).await.unwrap();
    // Closing with the request unread would reset the connection, and could lose the response.
    let _ = stream.read_to_end(&mut Vec::new()).await;
}

async fn assert_a_redirected_save_may_have_run(agent: &Agent, port: &ClosedPort) {
    let listener = TcpListener::bind(port.address()).await.unwrap();
    tokio::spawn(redirect_and_stop(listener));
    assert_contains(text(&save(agent).await["error"]), MAY_HAVE_RUN);
}

#[tokio::test]
async fn a_write_that_a_stopped_server_refused_is_made_once_by_its_retry() {
    for era in [Era::Modern, Era::Legacy] {
        let port = ClosedPort::reserve();
        let upstream = Upstream::start_on(&port, era);
        let gateway = Gateway::with_catalog(&upstream.integration("notes"));
        let agent = gateway.agent();
        until_working(&agent, "notes_forecast").await;

        stop(upstream, &port).await;
        assert_unsent(&save(&agent).await);

        let upstream = Upstream::start_on(&port, era);
        until_working(&agent, "notes_forecast").await;
        let calls_before = upstream.calls();
        for _ in 0..2 {
            let entry = save(&agent).await;
            assert_eq!(entry["result"]["done"], true, "{entry}");
        }
        assert_eq!(upstream.calls(), calls_before + 1);
    }
}

#[tokio::test]
async fn a_write_that_an_mcp_server_redirected_may_have_taken_effect() {
    let port = ClosedPort::reserve();
    let upstream = Upstream::start_on(&port, Era::Modern);
    let gateway = Gateway::with_catalog(&upstream.integration("notes"));
    let agent = gateway.agent();
    until_working(&agent, "notes_forecast").await;
    stop(upstream, &port).await;

    assert_a_redirected_save_may_have_run(&agent, &port).await;
}

#[tokio::test]
async fn a_write_to_a_rest_api_is_unsent_if_refused_but_not_if_redirected_first() {
    let port = ClosedPort::reserve();
    let gateway = gateway_with_rest_api(&port.url("http"));
    let agent = gateway.agent();
    assert_unsent(&save(&agent).await);

    assert_a_redirected_save_may_have_run(&agent, &port).await;
    assert_eq!(save(&agent).await["error"], "OUTCOME_UNKNOWN");
}

#[tokio::test]
async fn a_call_that_cannot_be_written_to_a_dead_process_is_unsent() {
    let installation = Installation::ready();
    let marker = installation.path("input-closed");
    // The wrapper keeps the server's output open, so only a write can show that it is gone.
    let wrapper = format!(
        "sh '{STDIO_SCRIPT}' legacy\nexec <&-\ntouch '{}'\nexec sleep 120\n",
        marker.display()
    );
    installation.write("wrapper.sh", &wrapper);
    let command = json!(["sh", installation.path("wrapper.sh")]);
    installation.apply(&format!("[[integration]]\nname = \"local\"\ncommand = {command}\n"));
    let gateway = installation.serve();
    let agent = gateway.agent();
    until_working(&agent, "local_about").await;

    let about = agent.execute("local_about", json!({})).await;
    let pid = i32::try_from(about["result"]["pid"].as_i64().unwrap()).unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    eventually("the server's input is closed", async || marker.exists()).await;

    assert_unsent(&agent.execute("local_about", json!({})).await);
}
