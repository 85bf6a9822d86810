//! Passwords, the portal session, and what protects the pages.

use serde_json::json;

use crate::support::{
    ADA, Client, Form, GRACE, Gateway, PASSWORD, REDIRECT_URI, SESSION_COOKIE, assert_contains, jwt,
};

const STRANGER: &str = "https://stranger.example.test";

#[tokio::test]
async fn a_password_opens_a_session_that_signing_out_really_ends() {
    let gateway = Gateway::start();
    let browser = gateway.browser();
    for (email, password) in [(ADA, "not-the-right-password"), (GRACE, PASSWORD)] {
        browser.sign_in(email, password).await.assert_status(401);
        assert_eq!(browser.cookie(SESSION_COOKIE), None);
    }

    let reply = browser.sign_in(ADA, PASSWORD).await;
    let headers = reply.assert_status(303).headers.get_all("set-cookie");
    let mut lines = headers.iter().map(|value| value.to_str().unwrap());
    let line = lines.find(|line| line.starts_with(SESSION_COOKIE)).unwrap();
    assert_contains(line, "HttpOnly");
    assert_contains(line, "SameSite=Lax");
    let session = browser.cookie(SESSION_COOKIE).unwrap();
    assert_eq!(jwt::header(&session)["alg"], "ES256");
    let agent = gateway.workbench().bearer(&session);
    agent.ping().await.assert_status(200);
    let elsewhere = gateway.signed_in(ADA).await;

    let home = browser.get("/").await;
    browser.submit(&Form::find(&home, "/logout")).await.assert_status(303);
    assert_eq!(browser.cookie(SESSION_COOKIE), None);
    agent.ping().await.assert_status(401);

    browser.set_cookie(SESSION_COOKIE, &session);
    assert!(!browser.follow("/").await.body.contains("/logout"));
    assert_contains(&elsewhere.get("/").await.body, "/logout");
}

#[tokio::test]
async fn guessing_a_password_is_throttled() {
    let gateway = Gateway::start();
    let browser = gateway.browser();
    for _ in 0..10 {
        browser.sign_in(ADA, "not-the-right-password").await.assert_status(401);
    }
    browser.sign_in(ADA, "not-the-right-password").await.assert_status(429);

    // Otherwise the throttle would still tell a right guess from a wrong one.
    browser.sign_in(ADA, PASSWORD).await.assert_status(429);
    browser.sign_in(&ADA.to_uppercase(), PASSWORD).await.assert_status(429);
    assert_eq!(browser.cookie(SESSION_COOKIE), None);
}

#[tokio::test]
async fn no_form_can_be_posted_from_another_site_or_another_browser() {
    let gateway = Gateway::start();
    gateway.installation.add_user(GRACE);
    let client = Client::register(&gateway).await;
    let visitor = gateway.browser();
    let other_visitor = gateway.browser();
    other_visitor.get("/login").await.assert_status(200);
    let ada = gateway.signed_in(ADA).await;
    let grace = gateway.signed_in(GRACE).await;

    let login = Form::sign_in(&visitor.get("/login").await, ADA, PASSWORD);
    let consent = Form::consent(&client.consent_page(&ada, &[]).await, "allow");
    let logout = Form::find(&ada.get("/").await, "/logout");

    for (owner, other, form) in
        [(&visitor, &other_visitor, login), (&ada, &grace, consent), (&ada, &grace, logout)]
    {
        for csrf in ["", "invented"] {
            owner.submit(&form.clone().with("csrf", csrf)).await.assert_status(403);
        }
        owner.submit_from(STRANGER, &form).await.assert_status(403);
        other.submit(&form).await.assert_status(403);
        owner.submit(&form).await.assert_status(303);
    }
}

#[tokio::test]
async fn pages_cannot_be_framed_or_scripted_and_let_consent_leave_the_origin() {
    let gateway = Gateway::start();
    let browser = gateway.signed_in(ADA).await;
    let script = "\"><script>alert(1)</script>";
    let metadata = json!({"client_name": script, "redirect_uris": [REDIRECT_URI]});
    let client = Client::register_as(&gateway, &metadata).await;

    let consent = client.consent_page(&browser, &[("state", script)]).await;
    assert_contains(&consent.body, "&#60;script");
    let error = browser.get(&client.authorize_path(&[("redirect_uri", script)])).await;
    let failed_login = gateway.browser().sign_in(script, PASSWORD).await;

    for page in [consent, error, failed_login, gateway.get("/login").await, browser.get("/").await]
    {
        assert_contains(page.header("content-type"), "text/html");
        assert!(!page.body.contains("<script"), "{page:?}");
        assert_eq!(page.header("x-frame-options"), "DENY");
        let policy = page.header("content-security-policy");
        assert_contains(policy, "frame-ancestors 'none'");
        // Chromium applies this directive to the redirect that follows a form as well.
        assert!(!policy.contains("form-action"), "{policy}");
    }
}

#[tokio::test]
async fn next_never_leads_off_the_gateway() {
    let gateway = Gateway::start();
    for next in [
        STRANGER,
        "//stranger.example.test",
        "/\\stranger.example.test",
        "/\t/stranger.example.test",
        "/\r\nLocation: https://stranger.example.test",
        "javascript:alert(1)",
    ] {
        let browser = gateway.browser();
        let form = Form::sign_in(&browser.get("/login").await, ADA, PASSWORD);
        let redirect = browser.submit(&form.with("next", next)).await;
        assert!(
            browser.is_local(redirect.assert_status(303).header("location")),
            "{next:?}: {redirect:?}"
        );
    }
}
