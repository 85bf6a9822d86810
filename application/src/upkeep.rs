//! Sweeping, re-encrypting, and noting when credentials were last used.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use postern_domain::{access::Admin, oauth::KeyOrder, upkeep::Sweep};
use uuid::Uuid;

use crate::{
    Result,
    audit::Audit,
    ports::{Clock, UpkeepStore, Vault},
    settings::LiveSettings,
    signing_keys::SigningKeys,
    snapshot::locked,
};

pub struct Upkeep {
    pub upkeep: Arc<dyn UpkeepStore>,
    pub settings: Arc<LiveSettings>,
    pub keys: Arc<SigningKeys>,
    pub audit: Arc<Audit>,
    pub vault: Arc<dyn Vault>,
    pub clock: Arc<dyn Clock>,
}

impl Upkeep {
    /// Any number of replicas may do this at once.
    pub async fn tidy(&self) -> Result<()> {
        self.keys.order(&KeyOrder::Upkeep).await?;
        self.upkeep.sweep(&Sweep::at(self.clock.now(), &*self.settings.get().await?)).await
    }

    /// Moves everything from the previous secret to the current one. Cut short, it can be run again.
    pub async fn reencrypt(&self, by: &Admin) -> Result<u64> {
        let count = self.upkeep.reseal(&|sealed| self.vault.reseal(sealed)).await?;
        self.audit.note(by.person(), "secret.reencrypt", &format!("{count} values")).await;
        Ok(count)
    }
}

/// Gathers uses in memory, so that a call costs no write.
pub struct LastUse {
    store: Arc<dyn UpkeepStore>,
    clock: Arc<dyn Clock>,
    seen: Mutex<HashSet<Uuid>>,
}

impl LastUse {
    pub fn new(store: Arc<dyn UpkeepStore>, clock: Arc<dyn Clock>) -> Self {
        Self { store, clock, seen: Mutex::default() }
    }

    pub(crate) fn note(&self, id: Uuid) {
        locked(&self.seen).insert(id);
    }

    pub async fn flush(&self) -> Result<()> {
        let seen = Vec::from_iter(std::mem::take(&mut *locked(&self.seen)));
        self.store.note_use(&seen, self.clock.now()).await
    }
}
