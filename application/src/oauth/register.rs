//! Dynamic client registration.

use std::{net::IpAddr, sync::Arc};

use postern_domain::{
    limits::{RateLimit, Throttled},
    oauth::{Client, OAuthError, Registration},
    settings::Settings,
};
use uuid::Uuid;

use crate::{
    Error, Ports, Result,
    ports::{Clock, Entropy, GrantStore, RateLimiter},
};

pub struct Register {
    grants: Arc<dyn GrantStore>,
    limiter: Arc<dyn RateLimiter>,
    entropy: Arc<dyn Entropy>,
    clock: Arc<dyn Clock>,
}

impl Register {
    pub(crate) fn new(ports: &Ports) -> Self {
        Self {
            grants: ports.grants.clone(),
            limiter: ports.limiter.clone(),
            entropy: ports.entropy.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// Anyone may register, so this comes first.
    pub async fn admit(&self, settings: &Settings, address: IpAddr) -> Result<(), Throttled> {
        self.limiter.admit(RateLimit::registrations(settings, address).as_ref()).await
    }

    pub async fn register(
        &self,
        request: Registration,
        settings: &Settings,
    ) -> Result<Client, Error<OAuthError>> {
        let id = self.entropy.id::<Uuid>().to_string();
        let client = Client::register(request, id, settings, self.clock.now())?;
        self.grants.put_client(&client).await?;
        Ok(client)
    }
}
