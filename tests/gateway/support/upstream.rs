//! MCP servers for the gateway to call: one over HTTP, and the way to declare the one on stdio.

use std::{
    net::TcpListener,
    sync::{Arc, Mutex},
    time::Duration,
};

use actix_web::{HttpRequest, HttpResponse, http::KeepAlive, web::Bytes};
use serde_json::{Value, json};

use super::{
    MODERN,
    loopback::{ClosedPort, Server, header},
};

pub const STDIO_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/upstream.sh");
const SESSION: &str = "upstream-session";

/// A catalog entry for the stdio server. More keys may be appended to it.
pub fn stdio_integration(name: &str, args: &[&str]) -> String {
    let mut command = vec!["sh", STDIO_SCRIPT];
    command.extend_from_slice(args);
    format!("[[integration]]\nname = \"{name}\"\ncommand = {}\n", json!(command))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    /// Needs `initialize` and a session id, and answers calls with an event stream.
    Legacy,
    Modern,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Down,
    Silent,
    Garbage,
}

#[derive(Default)]
struct Record {
    fault: Option<Fault>,
    traffic: String,
    calls: usize,
    running: usize,
    most_running: usize,
}

struct State {
    era: Era,
    record: Mutex<Record>,
}

/// Its tools are `echo`, `save` (the one write), `forecast`, and `reply`, which answers with the
/// `result` that it is given, after `delayMs`.
pub struct Upstream {
    server: Server,
    state: Arc<State>,
}

impl Upstream {
    pub fn start(era: Era) -> Self {
        let state = Arc::new(State { era, record: Mutex::default() });
        Self { server: Server::start(Arc::clone(&state), answer), state }
    }

    /// Starts a server on a port that outlives it. It keeps no connection open, so a call that
    /// comes after it has stopped is refused, and never written to a connection that is closing.
    pub fn start_on(port: &ClosedPort, era: Era) -> Self {
        let state = Arc::new(State { era, record: Mutex::default() });
        let listener = TcpListener::bind(port.address()).unwrap();
        let server = Server::start_on(listener, KeepAlive::Disabled, Arc::clone(&state), answer);
        Self { server, state }
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.server.base)
    }

    /// A catalog entry for this server. More keys may be appended to it.
    pub fn integration(&self, name: &str) -> String {
        format!("[[integration]]\nname = \"{name}\"\nurl = \"{}\"\n", self.url())
    }

    pub fn set_fault(&self, fault: Option<Fault>) {
        self.state.record.lock().unwrap().fault = fault;
    }

    /// Every URL, header and body received so far.
    pub fn traffic(&self) -> String {
        self.state.record.lock().unwrap().traffic.clone()
    }

    pub fn calls(&self) -> usize {
        self.state.record.lock().unwrap().calls
    }

    pub fn most_calls_at_once(&self) -> usize {
        self.state.record.lock().unwrap().most_running
    }
}

impl State {
    fn note<T>(&self, change: impl FnOnce(&mut Record) -> T) -> T {
        change(&mut self.record.lock().unwrap())
    }
}

async fn answer(state: Arc<State>, request: HttpRequest, body: Bytes) -> HttpResponse {
    let mut seen = vec![request.uri().to_string()];
    for (name, value) in request.headers() {
        seen.push(format!("{name}: {}", value.to_str().unwrap()));
    }
    seen.push(String::from_utf8_lossy(&body).into_owned());
    let fault = state.note(|record| {
        record.traffic.push_str(&seen.join("\n"));
        record.fault
    });
    match fault {
        Some(Fault::Down) => HttpResponse::ServiceUnavailable().finish(),
        Some(Fault::Silent) => std::future::pending().await,
        Some(Fault::Garbage) => {
            HttpResponse::Ok().content_type("application/json").body("}{ not JSON")
        }
        None => match serde_json::from_slice::<Value>(&body) {
            Ok(message) => dispatch(&state, &request, &message).await,
            Err(_) => HttpResponse::MethodNotAllowed().finish(),
        },
    }
}

async fn dispatch(state: &State, request: &HttpRequest, message: &Value) -> HttpResponse {
    let id = &message["id"];
    if id.is_null() {
        return HttpResponse::Accepted().finish();
    }
    let identity = json!({"name": "fixture", "version": "1.2.3"});
    let method = message["method"].as_str().unwrap_or_default();
    let mut result = match (state.era, method) {
        (Era::Modern, "server/discover") => json!({
            "supportedVersions": [MODERN],
            "capabilities": {"tools": {}},
            "ttlMs": 0,
            "cacheScope": "private",
            "_meta": {"io.modelcontextprotocol/serverInfo": identity},
        }),
        (Era::Legacy, "initialize") => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": identity,
        }),
        (_, "tools/list" | "tools/call") if !speaks(state.era, request, method) => {
            return HttpResponse::BadRequest().body("The headers of this era are missing.");
        }
        (_, "tools/list") => json!({"tools": tools(), "ttlMs": 0, "cacheScope": "private"}),
        (_, "tools/call") => call(state, &message["params"]).await,
        (_, "ping") => json!({}),
        _ => {
            let error = json!({"code": -32601, "message": "Method not found"});
            return HttpResponse::Ok().json(json!({"jsonrpc": "2.0", "id": id, "error": error}));
        }
    };
    if state.era == Era::Modern {
        result["resultType"] = json!("complete");
    }
    let response = json!({"jsonrpc": "2.0", "id": id, "result": result});
    match state.era {
        Era::Modern => HttpResponse::Ok().json(response),
        Era::Legacy => HttpResponse::Ok()
            .insert_header(("mcp-session-id", SESSION))
            .content_type("text/event-stream")
            .body(format!("event: message\ndata: {response}\n\n")),
    }
}

fn speaks(era: Era, request: &HttpRequest, method: &str) -> bool {
    match era {
        Era::Legacy => header(request, "mcp-session-id") == SESSION,
        Era::Modern => {
            header(request, "mcp-protocol-version") == MODERN
                && header(request, "mcp-method") == method
        }
    }
}

async fn call(state: &State, params: &Value) -> Value {
    let arguments = &params["arguments"];
    state.note(|record| {
        record.calls += 1;
        record.running += 1;
        record.most_running = record.most_running.max(record.running);
    });
    let delay = arguments["delayMs"].as_u64().unwrap_or(0);
    tokio::time::sleep(Duration::from_millis(delay)).await;
    state.note(|record| record.running -= 1);
    match params["name"].as_str() {
        Some("reply") => arguments["result"].clone(),
        Some("echo") => json!({"content": [], "structuredContent": arguments}),
        _ => json!({"content": [], "structuredContent": {"done": true}}),
    }
}

fn tools() -> Value {
    let read = json!({"readOnlyHint": true});
    let anything = json!({"type": "object"});
    let echo = json!({
        "type": "object",
        "properties": {
            "text": {"type": "string"},
            "count": {"type": "integer"},
            "options": {"type": "object"},
        },
        "required": ["text"],
        "additionalProperties": false,
    });
    let forecast = "Tells the wea\u{200B}ther\u{202E} in a\u{E0041} city.";
    json!([
        {"name": "echo", "description": "Repeats a city or any text.", "inputSchema": echo, "annotations": read},
        {"name": "save", "description": "Stores a note.", "inputSchema": anything},
        {"name": "forecast", "description": forecast, "inputSchema": anything, "annotations": read},
        {"name": "reply", "description": "Answers as told.", "inputSchema": anything, "annotations": read},
    ])
}
