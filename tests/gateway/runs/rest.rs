//! The REST routes, against their own OpenAPI description.

use serde_json::json;

use super::{APPROVAL, Workshop};
use crate::support::{ADA, request, send, text};

#[tokio::test]
async fn every_described_route_takes_a_key_and_refuses_an_access_token() {
    let shop = Workshop::open("true", APPROVAL).await;
    let run = shop.submit("T-1").await;
    let key = shop.gateway.installation.read_key(ADA);
    let (_, token) = shop.token(ADA, "mcp:write").await;
    let description = shop.gateway.get("/api/v1/openapi.json").await.json();
    let mut routes = 0;
    for (path, operations) in description["paths"].as_object().unwrap() {
        let url = shop.gateway.url(
            &path.replace("{runId}", text(&run["id"])).replace("{templateId}", text(&run["id"])),
        );
        for (method, operation) in operations.as_object().unwrap() {
            let bare = || request(&method.to_uppercase(), &url).json(&json!({}));
            send(bare().bearer_auth(&token)).await.assert_status(401);
            let reply = send(bare().header("x-workbench-api-key", &key)).await;
            if method == "get" {
                let schema =
                    &operation["responses"]["200"]["content"]["application/json"]["schema"];
                jsonschema::validate(schema, &reply.assert_status(200).json()).unwrap();
            } else {
                reply.assert_oauth_error(403, "INSUFFICIENT_SCOPE");
            }
            routes += 1;
        }
    }
    assert_eq!(routes, 12);
}

#[tokio::test]
async fn a_key_passes_the_guards_in_their_order() {
    let shop = Workshop::open("true", APPROVAL).await;
    let api_key = shop.gateway.installation.write_key(ADA);
    for (ticket, tier, key, status, word) in [
        ("T-1", "LARGE", None, 422, "MCP_BUDGET_TIER_NOT_ALLOWED"),
        ("T-1", "STANDARD", None, 422, "MCP_IDEMPOTENCY_KEY_REQUIRED"),
        ("T-1", "STANDARD", Some("first-key"), 201, "started"),
        ("T-2", "STANDARD", Some("second-key"), 201, "started"),
        ("T-1", "STANDARD", Some("first-key"), 200, "already_submitted"),
        ("T-3", "STANDARD", Some("first-key"), 422, "IDEMPOTENCY_KEY_MISMATCH"),
        ("T-1", "STANDARD", Some("third-key"), 200, "already_running"),
        ("T-3", "STANDARD", Some("third-key"), 429, "MCP_RUN_CAP_REACHED"),
    ] {
        let body = json!({"repoId": shop.repository, "externalTicketId": ticket, "description": "x", "budgetTier": tier});
        let mut post = request("POST", &shop.gateway.url("/api/v1/work-requests"))
            .header("x-workbench-api-key", &api_key);
        if let Some(key) = key {
            post = post.header("idempotency-key", key);
        }
        let reply = send(post.json(&body)).await.assert_status(status).json();
        assert_eq!(reply.get("error").unwrap_or(&reply["status"]), word);
    }
}
