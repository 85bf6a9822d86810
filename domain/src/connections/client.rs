//! Postern as the OAuth client of another service.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use url::{Url, form_urlencoded};

use crate::{
    catalog::{OAuthApp, TokenAuth},
    secret::Secret,
    web::{FORM, JSON, WebRequest},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OAuthClient {
    pub authorization_url: Url,
    pub token_url: Url,
    pub token_auth: TokenAuth,
    pub resource: Option<String>,
    pub scopes: Vec<String>,
    /// The issuer, if it promised to name itself in each answer (RFC 9207).
    pub issuer: Option<String>,
    pub id: String,
    /// Of a client that registered itself. An operator's stays in the catalog, where it can change.
    pub secret: Option<String>,
}

impl OAuthClient {
    /// `None` unless the catalog names both endpoints.
    pub fn configured(app: &OAuthApp) -> Option<Self> {
        Some(Self {
            authorization_url: app.setup.authorization_url.clone()?,
            token_url: app.setup.token_url.clone()?,
            token_auth: app.setup.token_auth.unwrap_or(TokenAuth::Post),
            resource: None,
            scopes: app.setup.scopes.clone().unwrap_or_default(),
            issuer: None,
            id: app.client_id.as_ref()?.expose().into(),
            secret: None,
        })
    }

    pub fn authorization(
        &self,
        app: &OAuthApp,
        redirect_uri: &str,
        state: &str,
        verifier: &Secret,
    ) -> String {
        let (scope, challenge) = (self.scopes.join(" "), verifier.digest().0);
        let mut params: BTreeMap<_, _> =
            app.setup.params.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        params.extend([
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", redirect_uri),
            ("state", state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ]);
        params.extend(Some(("scope", scope.as_str())).filter(|_| !scope.is_empty()));
        params.extend(self.resource.as_deref().map(|resource| ("resource", resource)));
        let mut url = self.authorization_url.clone();
        url.query_pairs_mut().extend_pairs(params);
        url.into()
    }

    pub fn exchange(
        &self,
        app: &OAuthApp,
        redirect_uri: &str,
        code: &Secret,
        verifier: &Secret,
    ) -> WebRequest {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code.expose()),
            ("redirect_uri", redirect_uri),
            ("code_verifier", verifier.expose()),
        ];
        self.token_request(app, form.into())
    }

    pub(super) fn token_request<'a>(
        &'a self,
        app: &'a OAuthApp,
        mut form: Vec<(&'a str, &'a str)>,
    ) -> WebRequest {
        let mut request = WebRequest::new("POST", self.token_url.clone()).with("accept", JSON);
        let operators = app
            .client_secret
            .as_ref()
            .filter(|_| app.client_id.as_ref().is_some_and(|id| id.expose() == self.id));
        match (self.secret.as_deref().or(operators.map(Secret::expose)), self.token_auth) {
            (Some(secret), TokenAuth::Basic) => {
                let pair = [&self.id, secret].map(|part| {
                    form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>()
                });
                request = request.with(
                    "authorization",
                    &format!("Basic {}", BASE64_STANDARD.encode(pair.join(":"))),
                );
            }
            (secret, _) => form.extend(
                [("client_id", self.id.as_str())]
                    .into_iter()
                    .chain(secret.map(|secret| ("client_secret", secret))),
            ),
        }
        form.extend(self.resource.as_deref().map(|resource| ("resource", resource)));
        request.sending(
            FORM,
            form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish(),
        )
    }
}
