//! Routes and metrics.

use serde_json::json;

use super::{has_words, recording};
use crate::support::{Gateway, Provider, request, send};

/// A stranger sends each request. Most are refused, but none for its path or its method.
#[tokio::test]
async fn every_route_is_still_served() {
    let provider = Provider::start();
    let installation = Provider::installation(provider.issuer());
    installation.set("mcp.deviceFlowEnabled", "true");
    let gateway = installation.serve();

    for route in recording("routes.txt").lines() {
        assert!(is_served(&gateway, route).await, "{route} is lost");
    }

    // A refusal that came before routing would make any route seem to be there.
    for route in [
        "GET /unheard-of",
        "GET /.well-known/unheard-of",
        "GET /admin/unheard-of",
        "GET /api/v1/unheard-of",
        "GET /runs/any/unheard-of",
        "PUT /admin/users",
        "PUT /api/v1/repositories",
        "PUT /token",
    ] {
        assert!(!is_served(&gateway, route).await, "{route} seems to be served");
    }
}

async fn is_served(gateway: &Gateway, route: &str) -> bool {
    let (method, path) = route.split_once(' ').unwrap();
    let reply = send(request(method, &gateway.url(path))).await;
    !matches!(reply.status, 404 | 405)
}

/// A series may have gained labels.
#[tokio::test]
async fn every_metric_is_still_reported() {
    let gateway = Gateway::start();
    gateway.get("/runs/any").await;
    gateway.get("/no-such-route").await;
    gateway.agent().call("whoami", json!({})).await;

    let reply = gateway.get("/metrics").await;
    let reported = &reply.assert_status(200).body;
    for series in recording("metrics.txt").lines() {
        let kept = reported.lines().any(|line| has_words(line, series));
        assert!(kept, "`{series}` is lost:\n{reported}");
    }
}
