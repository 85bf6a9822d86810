//! The catalog's integrations, with the server's variables filled in.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use postern_domain::{
    catalog::{Catalog, Resolver, Target, UnsetVariable},
    tools::Failure,
};

use crate::{Result, catalog::LiveCatalog, ports::Environment, snapshot::locked};
#[derive(Default)]
pub struct ResolvedCatalog {
    pub catalog: Arc<Catalog>,
    pub(super) targets: HashMap<String, Result<Arc<Target>, UnsetVariable>>,
}

impl ResolvedCatalog {
    pub fn target(&self, name: &str) -> Result<Arc<Target>, Failure> {
        let found = self.targets.get(name).ok_or(Failure::NotFound)?.clone();
        found.map_err(|unset| {
            Failure::Message(format!("{name} is unavailable: {unset}. Tell an admin."))
        })
    }
}

pub struct Targets {
    catalog: Arc<LiveCatalog>,
    environment: Arc<dyn Environment>,
    served: Mutex<Arc<ResolvedCatalog>>,
}

impl Targets {
    pub fn new(catalog: Arc<LiveCatalog>, environment: Arc<dyn Environment>) -> Self {
        Self { catalog, environment, served: Mutex::default() }
    }

    /// It stays the same `Arc` until the catalog changes.
    pub async fn get(&self) -> Result<Arc<ResolvedCatalog>> {
        let catalog = self.catalog.get().await?;
        let mut served = locked(&self.served);
        if !Arc::ptr_eq(&served.catalog, &catalog) {
            let lookup = |name: &str| self.environment.var(name);
            let targets = catalog.integrations.iter().map(|found| {
                (found.name.to_string(), found.target(Resolver::new(&lookup)).map(Arc::new))
            });
            *served = Arc::new(ResolvedCatalog { targets: targets.collect(), catalog });
        }
        Ok(served.clone())
    }
}
