//! Changing the secret, backing up, and `postern doctor`.

use serde_json::json;

use crate::support::*;

const OLD: &str = "the-old-secret-of-at-least-32-characters";
const NEW: &str = "the-new-secret-of-at-least-32-characters";

#[tokio::test]
async fn a_changed_secret_and_a_restored_backup_lose_nothing() {
    let upstream = Upstream::start(Era::Modern);
    let first = Installation::empty()
        .env("POSTERN_SECRET", OLD)
        .env("SERVER_PUBLIC_URL", "http://localhost:1")
        .readied();
    first.apply(&format!("{}auth = \"api_key\"\n", upstream.integration("web")));
    let gateway = first.serve();
    let browser = gateway.signed_in(ADA).await;
    let tokens = Client::register(&gateway).await.write_tokens(&browser, &[]).await;
    let agent = gateway.workbench().bearer(tokens.access());
    let link = agent.call("connect", json!({"integration": "web"})).await;
    browser
        .submit(
            &Form::find(&browser.get(text(&link["url"])).await, r#"name="key""#)
                .with("key", "personal-key"),
        )
        .await
        .assert_status(303);
    let keyed = json!({"executions": [{"tool": "web_save", "idempotencyKey": "once"}]});
    let result = agent.call("execute_tools", keyed.clone()).await;

    let backup = gateway.installation.path("backup.db").display().to_string();
    gateway.installation.run(&["backup", &backup]).success();
    assert_contains(&gateway.installation.run(&["backup", &backup]).failure(), "exists");
    assert_contains(&gateway.installation.run(&["restore", &backup]).failure(), "already holds");

    let second = Installation::empty()
        .env("POSTERN_SECRET", NEW)
        .env("SERVER_PUBLIC_URL", "http://localhost:1");
    assert_contains(&second.run(&["restore", &backup]).failure(), "POSTERN_SECRET is not");
    let second = second.env("POSTERN_PREVIOUS_SECRET", OLD);
    second.run(&["restore", &backup]).success();
    for count in ["5 values", "0 values"] {
        assert_contains(&second.run(&["secret", "reencrypt"]).success(), count);
    }
    let second = second.env("POSTERN_PREVIOUS_SECRET", "").env("POSTERN_SECRET", OLD);
    assert_contains(&second.run(&["serve"]).failure(), "POSTERN_SECRET is not");

    let moved = second.env("POSTERN_SECRET", NEW).serve();
    let agent = moved.workbench().bearer(tokens.access());
    assert_eq!((agent.call("execute_tools", keyed).await, upstream.calls()), (result, 1));
    assert_eq!(agent.execute("web_save", json!({})).await["result"]["done"], true);
    assert_contains(&upstream.traffic(), "Bearer personal-key");
}

#[tokio::test]
async fn the_doctor_passes_a_sound_gateway_and_names_each_fault() {
    let upstream = Upstream::start(Era::Modern);
    let provider = Provider::start();
    let closed = ClosedPort::reserve();
    let installation = Provider::installation(provider.issuer()).readied();
    installation.apply(&upstream.integration("web"));
    let mut gateway = installation.serve();
    gateway.installation.set_env("SERVER_PUBLIC_URL", &gateway.base);
    let report = gateway.installation.run(&["doctor"]).success();
    for subject in [
        "configuration",
        "database",
        "identity provider",
        "integration web: 4 tools",
        "sandbox",
        "discovery",
    ] {
        assert_contains(&report, &format!("ok     {subject}"));
    }

    let dead = format!("[[integration]]\nname = \"dead\"\nurl = \"{}\"\n", closed.url("http"));
    gateway
        .installation
        .apply(&format!("{dead}{}tools.svae.access = \"deny\"\n", upstream.integration("web")));
    gateway.installation.set_env("REDIS_URL", &closed.url("redis"));
    gateway.installation.set_env("OIDC_ISSUER", &closed.url("http"));
    gateway
        .installation
        .set_env("SERVER_PUBLIC_URL", &gateway.base.replace("127.0.0.1", "localhost"));
    let report = gateway.installation.run(&["doctor"]).report();
    for subject in [
        "Redis",
        "identity provider",
        "integration dead",
        "integration web: it has no tool named svae",
        "discovery",
    ] {
        assert_contains(&report, &format!("FAULT  {subject}"));
    }
    for (variable, subject) in [("POSTERN_SECRET", "database"), ("CORS_ORIGIN", "configuration")] {
        gateway.installation.set_env(variable, "a value that is long enough, and wrong for both");
        assert_contains(
            &gateway.installation.run(&["doctor"]).report(),
            &format!("FAULT  {subject}"),
        );
    }
}
