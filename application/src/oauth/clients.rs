//! Finding the client that a sign-in names, by its registration or by its metadata document.

use std::{net::IpAddr, sync::Arc};

use postern_domain::{
    limits::RateLimit,
    oauth::{Client, OAuthError, Params},
    settings::Settings,
    web::WebReply,
};
use url::Url;

use crate::{
    Error, Ports, Result,
    ports::{Clock, GrantStore, RateLimiter, Web},
};

pub(crate) struct Clients {
    grants: Arc<dyn GrantStore>,
    web: Arc<dyn Web>,
    limiter: Arc<dyn RateLimiter>,
    clock: Arc<dyn Clock>,
}

impl Clients {
    pub(crate) fn new(ports: &Ports) -> Self {
        Self {
            grants: ports.grants.clone(),
            web: ports.web.clone(),
            limiter: ports.limiter.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// The client that a request names, whose document is fetched if need be.
    pub(super) async fn introduce(
        &self,
        params: &Params,
        settings: &Settings,
        address: IpAddr,
    ) -> Result<Client, Error<OAuthError>> {
        let id = params.required("client_id")?;
        let document_url = Client::document_url(id, settings)?;
        let known = find_client(&*self.grants, id).await?;
        let needs_fetching =
            known.as_ref().is_none_or(|known| known.needs_fetching(self.clock.now()));
        if needs_fetching && let Some(url) = document_url {
            let fetched = self.fetch(url, settings, address).await;
            let client = Client::from_document(id, fetched, self.clock.now())?;
            self.grants.put_client(&client).await?;
            return Ok(client);
        }
        Ok(Client::usable(known.filter(|known| known.may_introduce_itself(settings)))?)
    }

    /// A stranger chose the URL, so each fetch counts against their address.
    async fn fetch(
        &self,
        url: Url,
        settings: &Settings,
        address: IpAddr,
    ) -> Result<WebReply, String> {
        let limit = RateLimit::introductions(settings, address);
        if self.limiter.admit(limit.as_ref()).await.is_err() {
            return Err("it was asked for too often. Try again in a minute".into());
        }
        self.web.fetch_document(url, &settings.client_document_private_hosts).await
    }
}

/// The stored client of this id. Text that could be no id is not looked up.
pub(crate) async fn find_client(grants: &dyn GrantStore, id: &str) -> Result<Option<Client>> {
    if Client::is_plausible_id(id) { grants.client(id).await } else { Ok(None) }
}
