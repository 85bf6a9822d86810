//! A registered OAuth client.
//!
//! Each request starts from valid parameters. `changes` replaces or adds some, and an empty value
//! leaves one out.

use serde_json::{Value, json};
use url::form_urlencoded::Serializer;

use super::{Browser, Form, Gateway, Reply, jwt, request, send, text};

/// Never visited: tests read the redirect that points at it.
pub const REDIRECT_URI: &str = "https://client.example.test/callback";
pub const VERIFIER: &str = "a-verifier-that-is-longer-than-forty-three-characters";

pub struct Client {
    base: String,
    pub id: String,
}

impl Client {
    pub async fn register(gateway: &Gateway) -> Self {
        let metadata = json!({"client_name": "Test agent", "redirect_uris": [REDIRECT_URI]});
        Self::register_as(gateway, &metadata).await
    }

    pub async fn register_as(gateway: &Gateway, metadata: &Value) -> Self {
        let registered = gateway.register(metadata).await.assert_status(201).json();
        Self { base: gateway.base.clone(), id: text(&registered["client_id"]).to_owned() }
    }

    /// A client that registered earlier.
    pub fn known(gateway: &Gateway, id: &str) -> Self {
        Self { base: gateway.base.clone(), id: id.to_owned() }
    }

    pub fn authorize_path(&self, changes: &[(&str, &str)]) -> String {
        let challenge = jwt::s256(VERIFIER);
        let valid = [
            ("response_type", "code"),
            ("redirect_uri", REDIRECT_URI),
            ("code_challenge", challenge.as_str()),
            ("code_challenge_method", "S256"),
        ];
        let query =
            Serializer::new(String::new()).extend_pairs(self.params(&valid, changes)).finish();
        format!("/authorize?{query}")
    }

    pub async fn consent_page(&self, browser: &Browser, changes: &[(&str, &str)]) -> Reply {
        let page = browser.follow(&self.authorize_path(changes)).await;
        page.assert_status(200);
        page
    }

    /// Consents without ticking `write`.
    pub async fn code(&self, browser: &Browser, changes: &[(&str, &str)]) -> String {
        let page = self.consent_page(browser, changes).await;
        allow(browser, &Form::consent(&page, "allow")).await
    }

    /// The whole flow, without ticking `write`.
    pub async fn tokens(&self, browser: &Browser, changes: &[(&str, &str)]) -> Tokens {
        let code = self.code(browser, changes).await;
        self.redeem(&code, changes).await
    }

    /// The whole flow, with `write` posted.
    pub async fn write_tokens(&self, browser: &Browser, changes: &[(&str, &str)]) -> Tokens {
        let page = self.consent_page(browser, changes).await;
        let code = allow(browser, &Form::consent(&page, "allow").tick_write(&page)).await;
        self.redeem(&code, changes).await
    }

    pub async fn exchange(&self, code: &str, changes: &[(&str, &str)]) -> Reply {
        let valid = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", REDIRECT_URI),
            ("code_verifier", VERIFIER),
        ];
        self.post("/token", &valid, changes).await
    }

    pub async fn refresh(&self, token: &str, changes: &[(&str, &str)]) -> Reply {
        let valid = [("grant_type", "refresh_token"), ("refresh_token", token)];
        self.post("/token", &valid, changes).await
    }

    pub async fn revoke(&self, token: &str) -> Reply {
        self.post("/revoke", &[("token", token)], &[]).await
    }

    async fn redeem(&self, code: &str, asked: &[(&str, &str)]) -> Tokens {
        let mut repeated = asked.to_vec();
        repeated.retain(|(name, _)| matches!(*name, "resource" | "redirect_uri"));
        self.exchange(code, &repeated).await.tokens()
    }

    async fn post(&self, path: &str, valid: &[(&str, &str)], changes: &[(&str, &str)]) -> Reply {
        let url = format!("{}{path}", self.base);
        send(request("POST", &url).form(&self.params(valid, changes))).await
    }

    /// A change replaces the valid parameter of its name, and may itself be repeated.
    fn params(&self, valid: &[(&str, &str)], changes: &[(&str, &str)]) -> Vec<(String, String)> {
        let mut pairs = [&[("client_id", self.id.as_str())], valid].concat();
        pairs.retain(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        pairs.extend(changes);
        pairs.retain(|(_, value)| !value.is_empty());
        pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }
}

async fn allow(browser: &Browser, form: &Form) -> String {
    let redirect = browser.submit(form).await;
    let code = redirect.assert_status(303).redirect_param("code");
    code.unwrap_or_else(|| panic!("expected a code: {redirect:?}"))
}

/// A successful reply of `/token`.
pub struct Tokens(pub Value);

impl Tokens {
    pub fn access(&self) -> &str {
        text(&self.0["access_token"])
    }

    pub fn refresh(&self) -> &str {
        text(&self.0["refresh_token"])
    }

    pub fn scopes(&self) -> Vec<&str> {
        text(&self.0["scope"]).split(' ').collect()
    }

    pub fn claims(&self) -> Value {
        jwt::claims(self.access())
    }
}

impl Reply {
    #[track_caller]
    pub fn tokens(&self) -> Tokens {
        Tokens(self.assert_status(200).json())
    }
}
