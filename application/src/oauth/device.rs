//! The device flow: a client asks for a code, and a person answers it in a browser.

use std::{net::IpAddr, sync::Arc};

use postern_domain::{
    access::{Person, PublicUrl},
    limits::{RateLimit, Throttled},
    oauth::{Client, Device, OAuthError, Params, UserCode},
    settings::Settings,
};
use serde_json::Value;

use crate::{
    Result, Verdict,
    audit::Audit,
    fault::granted,
    oauth::Clients,
    ports::{Clock, Entropy, GrantStore, RateLimiter, Vault},
};

pub struct Devices {
    pub base: PublicUrl,
    pub clients: Arc<Clients>,
    pub grants: Arc<dyn GrantStore>,
    pub limiter: Arc<dyn RateLimiter>,
    pub audit: Arc<Audit>,
    pub vault: Arc<dyn Vault>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}

/// What a person is asked.
pub struct Question {
    pub device: Device,
    pub client: Client,
    /// Comes back with the answer, which then is no further guess at a code.
    pub ticket: String,
}

impl Devices {
    pub async fn admit(&self, settings: &Settings, address: IpAddr) -> Result<(), Throttled> {
        self.limiter.admit(RateLimit::introductions(settings, address).as_ref()).await
    }

    pub async fn begin(
        &self,
        params: &Params,
        settings: &Settings,
        address: IpAddr,
    ) -> Verdict<Value, OAuthError> {
        let client = granted!(self.clients.introduce(params, settings, address).await?);
        let device_code = self.entropy.secret("");
        let user_code = UserCode::from_random(self.entropy.bytes());
        let now = self.clock.now();
        let (device, reply) =
            granted!(Device::begin(params, &client, &device_code, &user_code, &self.base, now));
        self.grants.add_device(&device).await?;
        Ok(Ok(reply))
    }

    /// `None` unless a device waits under this code.
    pub async fn look_up(
        &self,
        person: &Person,
        code: &UserCode,
    ) -> Verdict<Option<Question>, Throttled> {
        granted!(self.limiter.admit(Some(&RateLimit::device_guesses(person.user().id))).await);
        let found = self
            .grants
            .device(&code.digest())
            .await?
            .filter(|device| device.is_waiting(self.clock.now()));
        let Some(device) = found else { return Ok(Ok(None)) };
        let Ok(client) = Client::usable(self.grants.client(&device.client).await?) else {
            return Ok(Ok(None));
        };
        let ticket = self.vault.seal_json(&context(person), &(&device, &client.name))?;
        Ok(Ok(Some(Question { device, client, ticket })))
    }

    /// `write` is absent for a denial. False if the device no longer waits.
    pub async fn answer(
        &self,
        person: &Person,
        ticket: &str,
        write: Option<bool>,
        settings: &Settings,
    ) -> Result<bool> {
        let Some((device, name)) = self.vault.open_json::<(Device, _)>(&context(person), ticket)
        else {
            return Ok(false);
        };
        let approval = write.map(|write| device.approval(person, write, settings));
        let fresh = (self.entropy.id(), self.entropy.id());
        let answered = self
            .grants
            .answer_device(&device.code, approval.as_ref(), fresh, self.clock.now())
            .await?;
        if answered && approval.is_some() {
            self.audit.note_app(Some(person), "app.connect", device.client, name).await;
        }
        Ok(answered)
    }
}

fn context(person: &Person) -> String {
    format!("device:{}", person.user().id)
}
