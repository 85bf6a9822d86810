//! The catalog's integrations, with the server's variables filled in.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use postern_domain::{
    calls::CallError,
    catalog::{Catalog, Resolver, Target},
};

use crate::{
    Ports, Result, catalog::LiveCatalog, common::Common, ports::Environment, snapshot::locked,
};

/// One revision of the catalog, and the target of each of its integrations.
#[derive(Default)]
pub struct ResolvedCatalog {
    pub catalog: Arc<Catalog>,
    targets: HashMap<String, Result<Arc<Target>, CallError>>,
}

impl ResolvedCatalog {
    fn new(catalog: Arc<Catalog>, environment: &dyn Environment) -> Self {
        let lookup = |name: &str| environment.var(name);
        let mut targets = HashMap::new();
        for integration in &catalog.integrations {
            let name = &integration.name;
            let target = match integration.target(Resolver::new(&lookup)) {
                Ok(target) => Ok(Arc::new(target)),
                Err(variable) => {
                    Err(CallError::UnsetVariable { integration: name.clone(), variable })
                }
            };
            targets.insert(name.to_string(), target);
        }
        Self { catalog, targets }
    }

    pub fn target(&self, name: &str) -> Result<Arc<Target>, CallError> {
        self.targets.get(name).ok_or(CallError::ToolNotFound)?.clone()
    }
}

pub(crate) struct Targets {
    catalog: Arc<LiveCatalog>,
    environment: Arc<dyn Environment>,
    resolved: Mutex<Arc<ResolvedCatalog>>,
}

impl Targets {
    pub(crate) fn new(ports: &Ports, common: &Common) -> Self {
        Self {
            catalog: common.catalog.clone(),
            environment: ports.environment.clone(),
            resolved: Mutex::default(),
        }
    }

    /// Gives the same `Arc` until the catalog changes.
    pub async fn get(&self) -> Result<Arc<ResolvedCatalog>> {
        let catalog = self.catalog.get().await?;
        let mut resolved = locked(&self.resolved);
        if !Arc::ptr_eq(&resolved.catalog, &catalog) {
            *resolved = Arc::new(ResolvedCatalog::new(catalog, &*self.environment));
        }
        Ok(resolved.clone())
    }
}
