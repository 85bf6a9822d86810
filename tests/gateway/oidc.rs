//! Signing in through an OIDC provider.

use serde_json::{Value, json};

use crate::support::{
    ADA, Browser, Client, ClosedPort, Form, Gateway, PROVIDER_CLIENT, Provider, Reply,
    SESSION_COOKIE, Signing, assert_contains,
};

async fn sign_in(
    gateway: &Gateway,
    provider: &Provider,
    claims: &Value,
    signing: Signing,
) -> (Browser, Reply) {
    let browser = gateway.browser();
    let redirect = browser.get("/login/oidc").await;
    let reply = browser.get(&provider.approve(&redirect, claims, signing)).await;
    (browser, reply)
}

async fn whoami(gateway: &Gateway, browser: &Browser) -> Value {
    let session = browser.cookie(SESSION_COOKIE).expect("a session");
    gateway.workbench().bearer(&session).call("whoami", json!({})).await
}

#[tokio::test]
async fn the_only_provider_signs_a_person_in_on_the_way_to_consent() {
    let provider = Provider::start();
    let gateway = Provider::installation(provider.issuer()).serve();
    let client = Client::register(&gateway).await;
    let browser = gateway.browser();

    let redirect = browser.follow(&client.authorize_path(&[])).await;
    let callback = provider.approve(&redirect, &json!({}), Signing::Valid);
    assert_contains(&callback, &gateway.url("/login/oidc/callback?"));
    let page = browser.follow(&callback).await;
    let allowed = browser.submit(&Form::consent(&page, "allow")).await;
    let tokens = client.exchange(&allowed.redirect_param("code").unwrap(), &[]).await.tokens();
    assert_eq!(gateway.workbench().bearer(tokens.access()).email().await, ADA);

    // A person is known by `sub`, so a new address is still the same person.
    let renamed = json!({"email": "countess@example.test"});
    let (later, _) = sign_in(&gateway, &provider, &renamed, Signing::Valid).await;
    assert_eq!(whoami(&gateway, &later).await["id"], tokens.claims()["sub"]);
}

#[tokio::test]
async fn a_bad_id_token_opens_no_session() {
    let provider = Provider::start();
    let gateway = Provider::installation(provider.issuer()).serve();

    for (claims, signing) in [
        (json!({"nonce": "another"}), Signing::Valid),
        (json!({"nonce": null}), Signing::Valid),
        (json!({"aud": "another"}), Signing::Valid),
        (json!({"aud": null}), Signing::Valid),
        (json!({"aud": [PROVIDER_CLIENT, "another"]}), Signing::Valid),
        (json!({"iss": format!("{}/another", provider.issuer())}), Signing::Valid),
        (json!({"iss": null}), Signing::Valid),
        (json!({"exp": 1_000_000_000}), Signing::Valid),
        (json!({"exp": i64::MAX}), Signing::Valid),
        (json!({"exp": null}), Signing::Valid),
        (json!({"sub": null}), Signing::Valid),
        (json!({"email_verified": false}), Signing::Valid),
        (json!({"email_verified": null}), Signing::Valid),
        (json!({}), Signing::AlgNone),
        (json!({}), Signing::UnknownKey),
    ] {
        let (browser, page) = sign_in(&gateway, &provider, &claims, signing).await;
        assert!((400..500).contains(&page.status), "{claims} {signing:?}: {page:?}");
        assert_eq!(browser.cookie(SESSION_COOKIE), None, "{claims} {signing:?}");
    }

    let (browser, _) = sign_in(&gateway, &provider, &json!({}), Signing::Valid).await;
    assert_eq!(whoami(&gateway, &browser).await["email"], ADA);
}

#[tokio::test]
async fn a_callback_works_only_in_the_browser_that_began_it() {
    let provider = Provider::start();
    let gateway = Provider::installation(provider.issuer()).serve();
    let owner = gateway.browser();
    let callback = provider.approve(&owner.get("/login/oidc").await, &json!({}), Signing::Valid);

    let midway = gateway.browser();
    midway.get("/login/oidc").await.assert_status(303);
    for other in [gateway.browser(), midway] {
        let page = other.get(&callback).await;
        assert!((400..500).contains(&page.status), "{page:?}");
        assert_eq!(other.cookie(SESSION_COOKIE), None);
    }

    owner.get(&callback).await.assert_status(303);
    assert_eq!(whoami(&gateway, &owner).await["email"], ADA);
}

#[tokio::test]
async fn a_callback_that_names_another_issuer_opens_no_session() {
    let provider = Provider::start();
    let gateway = Provider::installation(provider.issuer()).serve();
    let another = format!("{}/another", provider.issuer());
    for (iss, status) in [(provider.issuer(), 303), (&another, 400), ("", 400)] {
        let browser = gateway.browser();
        let redirect = browser.get("/login/oidc").await;
        let callback = provider.approve(&redirect, &json!({}), Signing::Valid);
        browser.get(&format!("{callback}&iss={iss}")).await.assert_status(status);
        assert_eq!(browser.cookie(SESSION_COOKIE).is_some(), status == 303, "{iss}");
    }
}

#[tokio::test]
async fn a_person_from_an_unlisted_domain_waits_for_an_admin() {
    let provider = Provider::start();
    let gateway = Provider::installation(provider.issuer()).serve();
    let email = "guest@partner.example.test";
    let guest = json!({"sub": "subject-2", "email": email});

    let (browser, page) = sign_in(&gateway, &provider, &guest, Signing::Valid).await;
    assert_contains(&page.assert_status(403).body, "admin");
    assert_eq!(browser.cookie(SESSION_COOKIE), None);

    gateway.installation.run(&["user", "add", email]).success();
    let (browser, _) = sign_in(&gateway, &provider, &guest, Signing::Valid).await;
    assert_eq!(whoami(&gateway, &browser).await["email"], email);
}

#[tokio::test]
async fn an_unreachable_provider_costs_only_its_sign_in() {
    let port = ClosedPort::reserve();
    let gateway = Provider::installation(&port.url("http")).serve();
    gateway.get("/login/oidc").await.assert_status(502);
    gateway.get("/readyz").await.assert_status(200);
}
