//! Noting when consents and API keys were last used.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use uuid::Uuid;

use crate::{
    Ports, Result,
    ports::{Clock, UpkeepStore},
    snapshot::locked,
};

/// Gathers uses in memory, so that a call costs no write.
pub struct LastUse {
    store: Arc<dyn UpkeepStore>,
    clock: Arc<dyn Clock>,
    seen: Mutex<HashSet<Uuid>>,
}

impl LastUse {
    pub(crate) fn new(ports: &Ports) -> Self {
        Self { store: ports.upkeep.clone(), clock: ports.clock.clone(), seen: Mutex::default() }
    }

    pub(crate) fn note(&self, id: Uuid) {
        locked(&self.seen).insert(id);
    }

    pub async fn flush(&self) -> Result<()> {
        let seen = std::mem::take(&mut *locked(&self.seen));
        self.store.note_use(&Vec::from_iter(seen), self.clock.now()).await
    }
}
