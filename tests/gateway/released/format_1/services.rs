//! Stands in for every service of the fixture's catalog, as `services.json` describes them.

use std::sync::LazyLock;

use actix_web::HttpResponse;
use serde_json::{Value, json};

use super::read_json;
use crate::support::Received;

/// A request that holds this word is refused if it carries a token from before the upgrade.
pub const NEEDS_NEW_TOKEN: &str = "needs-a-new-token";
pub const NEW_TOKEN: &str = "new-token";

static DESCRIBED: LazyLock<Value> = LazyLock::new(|| read_json("services.json"));

pub fn respond(request: &Received) -> HttpResponse {
    let strict = request.body.contains(NEEDS_NEW_TOKEN) || request.query.contains(NEEDS_NEW_TOKEN);
    if strict && request.header("authorization").starts_with("Bearer stored-") {
        return HttpResponse::Unauthorized().insert_header(("www-authenticate", "Bearer")).finish();
    }
    if let Some(document) = DESCRIBED["documents"].get(request.path.as_str()) {
        return HttpResponse::Ok().json(document);
    }
    match request.path.rsplit('/').next() {
        Some("mcp") => respond_as_mcp(&request.body),
        Some("token") => HttpResponse::Ok().json(json!({"access_token": NEW_TOKEN})),
        _ => HttpResponse::NotFound().finish(),
    }
}

fn respond_as_mcp(body: &str) -> HttpResponse {
    let Ok(message) = serde_json::from_str::<Value>(body) else {
        return HttpResponse::MethodNotAllowed().finish();
    };
    let id = &message["id"];
    if id.is_null() {
        return HttpResponse::Accepted().finish();
    }
    let tool = message["params"]["name"].as_str().unwrap_or_default();
    let result = match message["method"].as_str() {
        Some("initialize") => DESCRIBED["initialize"].clone(),
        Some("tools/list") => json!({"tools": DESCRIBED["tools"]}),
        Some("tools/call") => DESCRIBED["results"][tool].clone(),
        _ => Value::Null,
    };
    if result.is_null() {
        let error = json!({"code": -32601, "message": "Method not found"});
        return HttpResponse::Ok().json(json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }
    HttpResponse::Ok().json(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}
