//! Environment variables. Each is set, and its effect is seen.

use actix_web::HttpResponse;
use serde_json::json;

use super::recording;
use crate::support::{
    Installation, Provider, SESSION_COOKIE, Signing, Site, assert_contains, eventually,
};

/// This is all that holds `TEMPORAL_NAMESPACE` and `TEMPORAL_TASK_QUEUE`, which need Temporal.
#[test]
fn the_help_still_names_every_variable() {
    let help = Installation::empty().run(&["--help"]).success();
    let named: Vec<&str> = help.split([' ', ',', '\n']).collect();
    for variable in recording("variables.txt").lines() {
        assert!(named.contains(&variable), "{variable} is lost:\n{help}");
    }
}

/// A server that no longer read the variable would start.
#[test]
fn a_bad_value_is_still_refused_by_its_variables_name() {
    for variable in [
        "CORS_ORIGIN",
        "DATABASE_URL",
        "GOOGLE_CLIENT_ID",
        "GOOGLE_CLIENT_SECRET",
        "OIDC_CLIENT_ID",
        "OIDC_CLIENT_SECRET",
        "OIDC_ISSUER",
        "POSTERN_DATA_DIR",
        "POSTERN_LISTEN",
        "POSTERN_LOG_FORMAT",
        "POSTERN_SECRET",
        "POSTERN_STEPS_AT_ONCE",
        "POSTERN_TRUSTED_PROXIES",
        "REDIS_URL",
        "SERVER_PUBLIC_URL",
        "TEMPORAL_ADDRESS",
    ] {
        // No folder can be made below a file, and none of the others takes this value by itself.
        let installation = Installation::empty().env(variable, "a file/and more");
        installation.write("a file", "");
        assert_contains(&installation.run(&["serve"]).failure(), variable);
    }
}

#[test]
fn the_previous_secret_still_decrypts() {
    let old = "the-old-secret-of-at-least-32-characters";
    let mut installation = Installation::empty().env("POSTERN_SECRET", old);
    installation.run(&["user", "list"]).success();
    installation.set_env("POSTERN_SECRET", "the-new-secret-of-at-least-32-characters");
    installation.run(&["user", "list"]).failure();
    installation.set_env("POSTERN_PREVIOUS_SECRET", old);
    installation.run(&["user", "list"]).success();
}

/// Both outcomes are asked for, since the machine may or may not have a Chromium of its own.
#[test]
fn the_browsers_program_can_still_be_named() {
    let mut installation = Installation::empty();
    installation.apply(r#"integration = [{ name = "browser" }]"#);
    for (program, finding) in [("sh", "ok    "), ("unheard-of", "FAULT ")] {
        installation.set_env("POSTERN_CHROMIUM", program);
        let report = installation.run(&["doctor"]).report();
        assert_contains(&report, &format!("{finding} integration browser"));
    }
}

#[tokio::test]
async fn an_allowed_domain_still_needs_no_approval() {
    let provider = Provider::start();
    let installation = Provider::installation(provider.issuer());
    let gateway = installation.env("SIGNIN_ALLOWED_DOMAINS", "allowed.test").serve();
    for (email, admitted) in [("ada@allowed.test", true), ("ada@other.test", false)] {
        let browser = gateway.browser();
        let redirect = browser.get("/login/oidc").await;
        let claims = json!({"sub": email, "email": email});
        browser.get(&provider.approve(&redirect, &claims, Signing::Valid)).await;
        assert_eq!(browser.cookie(SESSION_COOKIE).is_some(), admitted, "{email}");
    }
}

#[tokio::test]
async fn the_logs_level_can_still_be_set() {
    for (level, logged) in [("info", true), ("error", false)] {
        let gateway = Installation::empty().env("RUST_LOG", level).serve();
        gateway.get("/no-such-route").await.assert_status(404);
        assert_eq!(gateway.installation.log().contains("refused"), logged, "{level}");
    }
}

#[tokio::test]
async fn traces_still_go_to_the_named_collector_under_the_given_name() {
    for (variable, path) in [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "/collector/v1/traces"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "/collector"),
    ] {
        let collector = Site::start(|_| HttpResponse::Ok().finish());
        let gateway = Installation::empty()
            .env(variable, &format!("{}/collector", collector.url()))
            .env("OTEL_SERVICE_NAME", "a-chosen-name")
            // The exporter would otherwise gather spans for five seconds.
            .env("OTEL_BSP_SCHEDULE_DELAY", "50")
            .serve();
        gateway.get("/healthz").await.assert_status(200);
        eventually("a trace arrives", async || !collector.received(path).is_empty()).await;
        assert_contains(&collector.received(path)[0].body, "a-chosen-name");
    }
}
