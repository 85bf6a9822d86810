//! What the data folder keeps, and what it must not give away.

use serde_json::json;

use crate::support::{
    ADA, Client, Gateway, Installation, PASSWORD, SESSION_COOKIE, VERIFIER, stdio_integration,
};

#[tokio::test]
async fn credentials_revocations_and_the_catalog_survive_a_crash() {
    let mut gateway = Gateway::with_catalog(&stdio_integration("local", &["legacy"]));
    let browser = gateway.signed_in(ADA).await;
    let client = Client::register(&gateway).await;
    let kept = client.tokens(&browser, &[]).await;
    let revoked = client.tokens(&browser, &[]).await;
    client.revoke(revoked.refresh()).await.assert_status(200);
    let agents = [
        gateway.agent(),
        gateway.workbench().bearer(kept.access()),
        gateway.workbench().bearer(&browser.cookie(SESSION_COOKIE).unwrap()),
    ];
    let keys = gateway.get("/jwks").await.assert_status(200).json();

    gateway.restart();

    for agent in agents {
        let entry = agent.execute("local_about", json!({})).await;
        assert!(entry["result"]["pid"].is_number(), "{entry}");
    }
    assert_eq!(gateway.get("/jwks").await.json(), keys);
    client.refresh(kept.refresh(), &[]).await.assert_status(200);
    gateway.workbench().bearer(revoked.access()).ping().await.assert_status(401);
}

#[tokio::test]
async fn no_credential_can_be_read_from_the_data_folder_or_the_log() {
    let mut gateway = Installation::ready().env("RUST_LOG", "debug").serve();
    let mistyped = "plum-anchor-violin-43";
    gateway.browser().sign_in(ADA, mistyped).await.assert_status(401);
    let browser = gateway.signed_in(ADA).await;
    let session = browser.cookie(SESSION_COOKIE).unwrap();
    let key = gateway.installation.write_key(ADA);
    let client = Client::register(&gateway).await;
    let spent = client.code(&browser, &[]).await;
    let unspent = client.code(&browser, &[]).await;
    let first = client.exchange(&spent, &[]).await.tokens();
    let second = client.refresh(first.refresh(), &[]).await.tokens();
    let workbench = gateway.workbench();
    for agent in
        [workbench.key(&key), workbench.bearer(second.access()), workbench.bearer(&session)]
    {
        assert_eq!(agent.email().await, ADA);
    }
    client.revoke(second.refresh()).await.assert_status(200);
    gateway.kill();

    // The search does find what is stored in the clear.
    assert!(!gateway.installation.files_holding(ADA).is_empty());
    for (what, secret) in [
        ("the password", PASSWORD),
        ("a mistyped password", mistyped),
        ("the session", session.as_str()),
        ("the API key", key.trim_start_matches("pst_")),
        ("a spent code", spent.as_str()),
        ("an unspent code", unspent.as_str()),
        ("the verifier", VERIFIER),
        ("an access token", second.access()),
        ("a spent refresh token", first.refresh()),
        ("a revoked refresh token", second.refresh()),
    ] {
        let files = gateway.installation.files_holding(secret);
        assert!(files.is_empty(), "{what} is readable in {files:?}");
    }
}
