//! Which OAuth client Postern is at an integration: the operator's, or one that it registers.

use std::sync::Arc;

use postern_domain::{
    catalog::{OAuthApp, Personal, Target},
    connections::{ConnectRefusal, OAuthClient, discovery},
    web::{WebReply, WebRequest},
};
use serde_json::Value;
use url::Url;

use super::PATIENCE;
use crate::{
    Result, Verdict,
    fault::granted,
    ports::{ConnectionStore, Vault, Web},
};

pub struct Registry {
    pub connections: Arc<dyn ConnectionStore>,
    pub web: Arc<dyn Web>,
    pub vault: Arc<dyn Vault>,
}

impl Registry {
    /// Walks discovery from an MCP URL as a client would, and gives the resource that it ends at.
    pub async fn walk(&self, server: Url) -> Result<String, &'static str> {
        let refusal = self.send(discovery::probe(&server)).await?;
        if refusal.status != 401
            || !refusal.header("www-authenticate").contains("resource_metadata")
        {
            return Err("it does not answer with 401 and a challenge");
        }
        Ok(self.discover(server, &OAuthApp::default()).await?.client.resource.unwrap_or_default())
    }

    /// Whether users could connect their accounts at `target`. It registers nothing.
    pub async fn check(&self, target: &Target) -> Result<(), &'static str> {
        let (Some(Personal::OAuth(app)), Some(server)) = (&target.personal, target.url()) else {
            return Ok(());
        };
        if OAuthClient::configured(app).is_some() {
            return Ok(());
        }
        let discovery::Discovered { client, registration_endpoint: endpoint } =
            self.discover(server, app).await?;
        (!client.id.is_empty() || endpoint.is_some()).then_some(()).ok_or(NO_REGISTRATION)
    }

    pub(super) async fn client(
        &self,
        target: &Target,
        app: &OAuthApp,
        redirect_uri: &str,
    ) -> Verdict<OAuthClient, ConnectRefusal> {
        if let Some(client) = OAuthClient::configured(app) {
            return Ok(Ok(client));
        }
        let discovery::Discovered { client, registration_endpoint: endpoint } = granted!(
            self.discover(
                granted!(target.url().ok_or_else(|| upstream("its url is not a URL"))),
                app
            )
            .await
            .map_err(upstream)
        );
        if !client.id.is_empty() {
            return Ok(Ok(client));
        }
        let stored = self.connections.registration(target.name.as_str()).await?;
        let known = stored.and_then(|sealed| {
            self.vault.open_json::<(String, OAuthClient)>(&context(target), &sealed)
        });
        if let Some((_, known)) =
            known.filter(|(uri, known)| uri == redirect_uri && known.token_url == client.token_url)
        {
            return Ok(Ok(OAuthClient {
                id: known.id,
                secret: known.secret,
                token_auth: known.token_auth,
                ..client
            }));
        }
        let endpoint = granted!(endpoint.ok_or_else(|| upstream(NO_REGISTRATION)));
        let reply = granted!(
            self.send(discovery::registration(endpoint, redirect_uri)).await.map_err(upstream)
        );
        Ok(discovery::registered(client, &reply).map_err(upstream))
    }

    /// Only a client that has worked is kept, since services delete those that nobody used.
    pub(super) async fn remember(
        &self,
        target: &Target,
        worked: Option<(&str, &OAuthClient)>,
    ) -> Result<()> {
        let sealed =
            worked.map(|worked| self.vault.seal_json(&context(target), &worked)).transpose()?;
        self.connections.put_registration(target.name.as_str(), sealed.as_deref()).await
    }

    pub(super) async fn send(&self, request: WebRequest) -> Result<WebReply, &'static str> {
        self.web.send(request, PATIENCE).await.map_err(|_| "it does not answer")
    }

    async fn discover(
        &self,
        server: Url,
        app: &OAuthApp,
    ) -> Result<discovery::Discovered, &'static str> {
        let refusal = self.send(discovery::probe(&server)).await?;
        let challenge = refusal.header("www-authenticate");
        let resource =
            self.first_with("resource", discovery::resource_metadata(&server, challenge)).await;
        let metadata = self
            .first_with(
                "issuer",
                discovery::issuer_metadata(&discovery::issuer(&server, &resource)?),
            )
            .await;
        discovery::client(&server, app, challenge, &resource, &metadata)
    }

    /// The first of these documents that has `member`, or else null.
    async fn first_with(&self, member: &str, places: Vec<Url>) -> Value {
        for place in places {
            let reply = self
                .send(WebRequest::new("GET", place).with("accept", postern_domain::web::JSON))
                .await;
            if let Some(document) = reply
                .ok()
                .filter(WebReply::is_success)
                .map(|reply| reply.json())
                .filter(|found| found[member].is_string())
            {
                return document;
            }
        }
        Value::Null
    }
}

const NO_REGISTRATION: &str = "it takes no registrations, so the catalog must give a client_id";

pub(super) fn upstream(why: impl ToString) -> ConnectRefusal {
    ConnectRefusal::Upstream(why.to_string())
}

fn context(target: &Target) -> String {
    format!("registration:{}", target.name)
}
