//! How real clients discover, register and sign in.

use futures::future::join_all;
use serde_json::json;

use crate::support::{ADA, Client, Gateway, Installation, REDIRECT_URI, assert_contains};

#[tokio::test]
async fn a_loopback_redirect_may_use_any_port_and_the_code_is_bound_to_it() {
    let gateway = Gateway::start();
    let browser = gateway.signed_in(ADA).await;
    let listed = "http://localhost/callback";
    let client = Client::register_as(&gateway, &json!({"redirect_uris": [listed]})).await;
    let used = [("redirect_uri", "http://localhost:51234/callback")];

    let code = client.code(&browser, &used).await;
    client.exchange(&code, &used).await.assert_status(200);

    let code = client.code(&browser, &used).await;
    let reply = client.exchange(&code, &[("redirect_uri", listed)]).await;
    reply.assert_oauth_error(400, "invalid_grant");

    let elsewhere = client.authorize_path(&[("redirect_uri", "http://localhost:51234/other")]);
    browser.get(&elsewhere).await.assert_status(400);
}

#[tokio::test]
async fn an_app_scheme_is_matched_exactly_and_shown_at_consent() {
    let gateway = Gateway::start();
    let browser = gateway.signed_in(ADA).await;
    let app = "cursor://app.example.test/oauth/callback";
    let used = [("redirect_uri", app)];
    let ordinary = Client::register(&gateway).await.consent_page(&browser, &[]).await;

    for uris in [json!([app]), json!([REDIRECT_URI, app, "http://127.0.0.1/callback"])] {
        let metadata = json!({"client_name": "Editor", "redirect_uris": uris});
        let client = Client::register_as(&gateway, &metadata).await;
        let page = client.consent_page(&browser, &used).await;
        // A style sheet may hold either word, so only a surplus over an ordinary page counts.
        for word in ["cursor", "warning"] {
            assert!(
                page.body.matches(word).count() > ordinary.body.matches(word).count(),
                "{word}"
            );
        }
        let tokens = client.tokens(&browser, &used).await;
        gateway.workbench().bearer(tokens.access()).ping().await.assert_status(200);

        let near = [("redirect_uri", "cursor://app.example.test:1/oauth/callback")];
        browser.get(&client.authorize_path(&near)).await.assert_status(400);
    }
}

#[tokio::test]
async fn registration_states_what_is_really_allowed_whatever_was_asked() {
    let gateway = Gateway::start();
    let device = "urn:ietf:params:oauth:grant-type:device_code";
    for mut metadata in [
        json!({"token_endpoint_auth_method": "client_secret_post"}),
        json!({"grant_types": ["authorization_code", "client_credentials", device]}),
        json!({"grant_types": ["authorization_code"]}),
        json!({"application_type": "native", "x_vendor": {"build": 7}}),
    ] {
        metadata["redirect_uris"] = json!([REDIRECT_URI]);
        let registered = gateway.register(&metadata).await.assert_status(201).json();
        assert_eq!(registered["token_endpoint_auth_method"], "none", "{metadata}");
        assert!(registered.get("client_secret").is_none(), "{registered}");
        assert_eq!(
            registered["grant_types"],
            json!(["authorization_code", "refresh_token"]),
            "{metadata}"
        );
    }
}

#[tokio::test]
async fn registration_does_not_cap_scope() {
    let gateway = Gateway::start();
    let browser = gateway.signed_in(ADA).await;
    let client = Client::register(&gateway).await;
    let resource = gateway.url("/api/v1/mcp");
    let asked =
        [("scope", "openid mcp:read mcp:write offline_access"), ("resource", resource.as_str())];

    let tokens = client.write_tokens(&browser, &asked).await;
    assert!(tokens.scopes().contains(&"mcp:write"), "{}", tokens.0);
    assert!(!tokens.scopes().contains(&"openid"), "{}", tokens.0);
}

#[tokio::test]
async fn a_returning_client_is_remembered_and_an_unknown_one_is_told_what_to_do() {
    let mut gateway = Gateway::start();
    let browser = gateway.signed_in(ADA).await;
    let client = Client::register(&gateway).await;
    let first = client.tokens(&browser, &[]).await;
    client.revoke(first.refresh()).await.assert_status(200);
    gateway.restart();

    let second = client.tokens(&browser, &[]).await;
    gateway.workbench().bearer(second.access()).ping().await.assert_status(200);

    for id in ["forgotten", "3f0c1c5e-7b1d-4c56-9d0e-2a6f4b8c9e10"] {
        let unknown = [("client_id", id)];
        let page = browser.get(&client.authorize_path(&unknown)).await;
        assert_contains(page.assert_status(400).header("content-type"), "text/html");
        assert_contains(&page.body, "again");
        let reply = client.refresh(second.refresh(), &unknown).await;
        reply.assert_oauth_error(401, "invalid_client");
    }
}

#[tokio::test]
async fn every_spelling_of_the_resource_gets_the_canonical_audience() {
    let public = "https://gateway.example.test";
    let gateway = Installation::ready().env("SERVER_PUBLIC_URL", public).serve();
    let browser = gateway.signed_in(ADA).await;
    let client = Client::register(&gateway).await;

    for (resource, path) in [
        ("", "/mcp"),
        ("https://gateway.example.test", "/mcp"),
        ("https://gateway.example.test/", "/mcp"),
        ("https://gateway.example.test/mcp/", "/mcp"),
        ("https://gateway.example.test/mcp?team=a", "/mcp"),
        ("https://GATEWAY.Example.test/mcp", "/mcp"),
        ("https://gateway.example.test/api/v1/mcp/", "/api/v1/mcp"),
    ] {
        let tokens = client.tokens(&browser, &[("scope", "mcp"), ("resource", resource)]).await;
        assert_eq!(tokens.claims()["aud"], format!("{public}{path}"), "{resource}");
    }
    for resource in [
        "https://gateway.example.test/other",
        "https://gateway.example.test:8443/mcp",
        "http://gateway.example.test/mcp",
        "https://other.example.test/mcp",
        "mcp",
    ] {
        let redirect = browser.get(&client.authorize_path(&[("resource", resource)])).await;
        assert_eq!(
            redirect.redirect_param("error").as_deref(),
            Some("invalid_target"),
            "{resource}"
        );
    }
}

#[tokio::test]
async fn a_resource_may_be_repeated_at_every_step_while_it_means_one_endpoint() {
    let gateway = Gateway::start();
    let client = Client::register(&gateway).await;
    let browser = gateway.signed_in(ADA).await;
    let workbench = gateway.url("/mcp");
    let origin = gateway.url("/");
    let twice = [("resource", workbench.as_str()), ("resource", origin.as_str())];
    assert_contains(&client.authorize_path(&twice), "mcp&resource=");

    let tokens = client.tokens(&browser, &twice).await;
    let refreshed = client.refresh(tokens.refresh(), &twice).await.tokens();
    assert_eq!(refreshed.claims()["aud"], workbench);

    let runs = gateway.url("/api/v1/mcp");
    let both = [("resource", workbench.as_str()), ("resource", runs.as_str())];
    let redirect = browser.get(&client.authorize_path(&both)).await;
    assert_eq!(redirect.redirect_param("error").as_deref(), Some("invalid_target"));
}

#[tokio::test]
async fn a_refresh_may_leave_out_the_resource_and_add_offline_access() {
    let gateway = Gateway::start();
    let browser = gateway.signed_in(ADA).await;
    let client = Client::register(&gateway).await;

    for (path, scope) in
        [("/mcp", "mcp offline_access"), ("/api/v1/mcp", "mcp:read offline_access")]
    {
        let resource = gateway.url(path);
        let first =
            client.tokens(&browser, &[("scope", scope), ("resource", resource.as_str())]).await;
        let second = client.refresh(first.refresh(), &[]).await.tokens();
        let third = client.refresh(second.refresh(), &[("scope", scope)]).await.tokens();
        assert_eq!(second.claims()["aud"], resource);
        assert_eq!(third.claims()["aud"], resource);
    }

    let plain = client.tokens(&browser, &[("scope", "mcp")]).await;
    let reply = client.refresh(plain.refresh(), &[("scope", "mcp offline_access")]).await;
    reply.assert_status(200);
}

#[tokio::test]
async fn guessed_metadata_addresses_are_served_or_plainly_missing() {
    let gateway = Gateway::start();
    for suffix in ["", "/mcp"] {
        let reply = gateway.get(&format!("/.well-known/oauth-protected-resource{suffix}")).await;
        assert_eq!(reply.assert_status(200).json()["resource"], gateway.url("/mcp"));
    }

    let root = "/.well-known/oauth-authorization-server";
    let metadata = gateway.get(root).await.assert_status(200).json();
    for suffix in ["/mcp", "/api/v1/mcp", "/api/auth"] {
        let reply = gateway.get(&format!("{root}{suffix}")).await;
        assert_eq!(reply.assert_status(200).json(), metadata);
    }

    let missing = gateway.get("/.well-known/openid-configuration").await;
    assert!(!missing.assert_status(404).header("content-type").contains("html"), "{missing:?}");
}

#[tokio::test]
async fn a_grace_period_gives_every_racing_process_working_tokens() {
    let installation = Installation::ready();
    installation.set("oauth.refreshGraceSeconds", "60");
    let gateway = installation.serve();
    let client = Client::register(&gateway).await;
    let shared = client.tokens(&gateway.signed_in(ADA).await, &[]).await;

    for reply in join_all((0..5).map(|_| client.refresh(shared.refresh(), &[]))).await {
        let tokens = reply.tokens();
        gateway.workbench().bearer(tokens.access()).ping().await.assert_status(200);
        client.refresh(tokens.refresh(), &[]).await.assert_status(200);
    }
}
