//! Keeping a value for one caller for a few minutes, encrypted.

use std::sync::Arc;

use async_lock::Semaphore;
use postern_domain::{
    access::{Caller, Person},
    id::UserId,
    stash::{KEPT_FOR, Shelf, StashItem},
};
use serde::{Serialize, de::DeserializeOwned};
use uuid::Uuid;

use crate::{
    Ports, Result,
    common::Common,
    ports::{Clock, StashStore, Vault},
    settings::LiveSettings,
};

/// A large result takes several times its size while it is sealed and stored, and a connection.
const RESULTS_AT_ONCE: usize = 2;

pub(crate) struct Stash {
    store: Arc<dyn StashStore>,
    result_turns: Semaphore,
    settings: Arc<LiveSettings>,
    vault: Arc<dyn Vault>,
    clock: Arc<dyn Clock>,
}

impl Stash {
    pub fn new(ports: &Ports, common: &Common) -> Self {
        Self {
            store: ports.stash.clone(),
            result_turns: Semaphore::new(RESULTS_AT_ONCE),
            settings: common.settings.clone(),
            vault: ports.vault.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// Tells whether the value is kept. The first one under a key stays.
    pub async fn put(
        &self,
        holder: impl Into<Holder>,
        shelf: Shelf,
        key: &str,
        value: &(impl Serialize + Sync),
    ) -> Result<bool> {
        let holder = holder.into();
        let key = holder.own_key(key);
        let _turn = match shelf {
            Shelf::Results => Some(self.result_turns.acquire().await),
            Shelf::Messages => None,
        };
        let sealed = self.vault.seal_json(&key, value)?;
        let expires_at = self.clock.now() + KEPT_FOR;
        let item = StashItem { user: holder.user, shelf, key, expires_at, sealed };
        self.store.put_item(item, shelf.quota(&*self.settings.get().await?)).await
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        holder: impl Into<Holder>,
        key: &str,
    ) -> Result<Option<T>> {
        let holder = holder.into();
        let key = holder.own_key(key);
        let sealed = self.store.item(holder.user, &key, self.clock.now()).await?;
        Ok(sealed.and_then(|sealed| self.vault.open_json(&key, &sealed)))
    }
}

/// Whose a value is. Another app or key of the same user's may have been allowed less, so it finds nothing.
pub(crate) struct Holder {
    user: UserId,
    credential: Uuid,
}

impl Holder {
    fn own_key(&self, key: &str) -> String {
        format!("stash:{}:{key}", self.credential)
    }
}

impl From<&Caller> for Holder {
    fn from(caller: &Caller) -> Self {
        Self { user: caller.user().id, credential: caller.credential_id() }
    }
}

impl From<&Person> for Holder {
    fn from(person: &Person) -> Self {
        Self { user: person.user().id, credential: person.session().0 }
    }
}
