//! One of each port, from which every use case is built.

use std::sync::Arc;

use super::{
    AccountStore, ApiTokenStore, ApprovalStore, AuditLog, Background, CallMetrics, CatalogFormat,
    Clock, ConfigStore, ConnectionStore, Embedder, EmbeddingStore, Entropy, Environment,
    GrantStore, IdentityProvider, IssuerKeys, KeyedCallStore, OffboardingStore, Passwords,
    PinStore, QuotaStore, RateLimiter, RunEngine, RunStore, ScimStore, ServiceStore, SourceFactory,
    StashStore, StepRunner, TokenSigner, UpkeepStore, Vault, Web, WebhookStore,
};
use crate::capacity::Capacity;

/// The binary fills these with adapters, and tests with fakes.
#[derive(Clone)]
pub struct Ports {
    pub accounts: Arc<dyn AccountStore>,
    pub offboardings: Arc<dyn OffboardingStore>,
    pub api_tokens: Arc<dyn ApiTokenStore>,
    pub scim: Arc<dyn ScimStore>,
    pub services: Arc<dyn ServiceStore>,
    pub grants: Arc<dyn GrantStore>,
    pub config: Arc<dyn ConfigStore>,
    pub runs: Arc<dyn RunStore>,
    pub audit_log: Arc<dyn AuditLog>,
    pub webhooks: Arc<dyn WebhookStore>,
    pub approvals: Arc<dyn ApprovalStore>,
    pub quotas: Arc<dyn QuotaStore>,
    pub connections: Arc<dyn ConnectionStore>,
    pub keyed_calls: Arc<dyn KeyedCallStore>,
    pub pins: Arc<dyn PinStore>,
    pub stash: Arc<dyn StashStore>,
    pub embeddings: Arc<dyn EmbeddingStore>,
    /// Without one, search goes by words alone.
    pub embedder: Option<Arc<dyn Embedder>>,
    pub upkeep: Arc<dyn UpkeepStore>,
    pub web: Arc<dyn Web>,
    pub background: Arc<dyn Background>,
    pub engine: Arc<dyn RunEngine>,
    pub runner: Arc<dyn StepRunner>,
    pub limiter: Arc<dyn RateLimiter>,
    pub signer: Arc<dyn TokenSigner>,
    pub vault: Arc<dyn Vault>,
    pub passwords: Arc<dyn Passwords>,
    pub providers: Vec<Arc<dyn IdentityProvider>>,
    pub issuer_keys: Arc<dyn IssuerKeys>,
    /// Each integration is served by the first of these that takes it.
    pub sources: Vec<Arc<dyn SourceFactory>>,
    pub catalog_format: Arc<dyn CatalogFormat>,
    pub capacity: Arc<Capacity>,
    pub metrics: Arc<dyn CallMetrics>,
    pub environment: Arc<dyn Environment>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}
