//! What many use cases build on.

use std::sync::Arc;

use postern_domain::access::PublicUrl;

use crate::{
    Ports, audit::Audit, authenticate::Authenticate, catalog::LiveCatalog, last_use::LastUse,
    settings::LiveSettings, signing_keys::SigningKeys,
};

/// A constructor takes from this, and from the ports, the handles that its use case keeps.
pub(crate) struct Common {
    pub base: PublicUrl,
    pub settings: Arc<LiveSettings>,
    pub catalog: Arc<LiveCatalog>,
    pub keys: Arc<SigningKeys>,
    pub audit: Arc<Audit>,
    pub last_use: Arc<LastUse>,
    pub authenticate: Arc<Authenticate>,
}

impl Common {
    pub fn new(ports: &Ports, base: PublicUrl) -> Self {
        let settings = Arc::new(LiveSettings::new(ports));
        let catalog = Arc::new(LiveCatalog::new(ports));
        let keys = Arc::new(SigningKeys::new(ports));
        let audit = Arc::new(Audit::new(ports));
        let last_use = Arc::new(LastUse::new(ports));
        let authenticate = Authenticate::new(
            ports,
            base.clone(),
            keys.clone(),
            settings.clone(),
            last_use.clone(),
        );
        let authenticate = Arc::new(authenticate);
        Self { base, settings, catalog, keys, audit, last_use, authenticate }
    }
}
