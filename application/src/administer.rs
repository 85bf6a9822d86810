//! What admins do to the gateway: settings, the catalog, clients and signing keys. Each change is audited.

use std::sync::Arc;

use chrono::TimeDelta;
use postern_domain::{
    access::Admin,
    catalog::{Catalog, Change, Problem},
    oauth::{Client, KeyOrder, KeyState, SigningKey},
    runs::Paging,
    settings::SettingError,
    text::clip,
};

use crate::{
    Result, Verdict, audit::Audit, catalog::LiveCatalog, fault::granted, oauth::find_client,
    ports::GrantStore, settings::LiveSettings, signing_keys::SigningKeys,
};

pub struct Administer {
    pub settings: Arc<LiveSettings>,
    pub catalog: Arc<LiveCatalog>,
    pub grants: Arc<dyn GrantStore>,
    pub keys: Arc<SigningKeys>,
    pub audit: Arc<Audit>,
}

impl Administer {
    pub async fn set(&self, by: &Admin, key: &str, text: &str) -> Verdict<String, SettingError> {
        let value = granted!(self.settings.set(key, text).await?);
        self.audit.note(by.person(), "setting.set", &format!("{key} = {value}")).await;
        Ok(Ok(value))
    }

    pub async fn apply(
        &self,
        by: &Admin,
        file: &Catalog,
        prune: bool,
    ) -> Verdict<Vec<Change>, Problem> {
        let changes = granted!(self.catalog.apply(file, prune).await?);
        if !changes.is_empty() {
            let all: Vec<_> = changes.iter().map(Change::to_string).collect();
            self.audit.note(by.person(), "catalog.apply", clip(&all.join(", "), 2000)).await;
        }
        Ok(Ok(changes))
    }

    /// Each with the number of users who have it connected, the most used first.
    pub async fn clients(&self, _: &Admin, paging: Paging) -> Result<Vec<(Client, u64)>> {
        self.grants.clients(paging).await
    }

    /// False if there is no such client. Its grants work again once it is enabled.
    pub async fn set_disabled(&self, by: &Admin, id: &str, disabled: bool) -> Result<bool> {
        let Some(client) = find_client(&*self.grants, id).await? else { return Ok(false) };
        self.grants.set_disabled(id, disabled).await?;
        let action = if disabled { "client.disable" } else { "client.enable" };
        self.audit.note_app(by.person(), action, client.id, client.name).await;
        Ok(true)
    }

    pub async fn signing_keys(&self, _: &Admin) -> Result<Vec<(SigningKey, KeyState)>> {
        self.keys.states().await
    }

    pub async fn rotate_keys(&self, by: &Admin, notice_seconds: u32) -> Result<()> {
        self.keys.order(&KeyOrder::Rotate(TimeDelta::seconds(notice_seconds.into()))).await?;
        self.audit
            .note(by.person(), "signing-key.rotate", &format!("in {notice_seconds} seconds"))
            .await;
        Ok(())
    }

    /// False if there is no such key.
    pub async fn revoke_key(&self, by: &Admin, id: &str) -> Result<bool> {
        let known = self.keys.states().await?.iter().any(|(key, _)| key.id == id);
        if known {
            self.keys.order(&KeyOrder::Revoke(id.into())).await?;
            self.audit.note(by.person(), "signing-key.revoke", id).await;
        }
        Ok(known)
    }
}
