//! What the use cases need from outside. A port stands for one consistency boundary or one outside
//! system. Each returns a [`crate::Fault`] only when it could not do its job.

mod all;
mod api_tokens;
mod audit;
mod catalog_format;
mod client;
mod crypto;
mod identity;
mod integrations;
mod live_step;
mod meaning;
mod offboarding;
mod rules;
mod runs;
mod sandbox;
mod scim;
mod services;
mod source;
mod stash;
mod stores;
mod system;
mod upkeep;
mod upstreams;

pub use all::Ports;
pub use api_tokens::ApiTokenStore;
pub use audit::{AuditLog, WebhookStore};
pub use catalog_format::CatalogFormat;
pub use client::ClientChannel;
pub use crypto::{KeyPair, Passwords, TokenSigner, Vault};
pub use identity::{IdentityProvider, IssuerKeys, ProviderAttempt, ProviderTokens};
pub use integrations::{ConnectionStore, KeyedCallStore, PinStore};
pub use live_step::LiveStep;
pub use meaning::{Embedder, EmbeddingStore};
pub use offboarding::OffboardingStore;
pub use rules::{ApprovalStore, QuotaStore};
pub use runs::{
    Artifacts, DraftRequest, Job, RunEngine, RunStore, Setup, StepCommand, StepRunner, Task,
};
pub use sandbox::{
    Enclosed, Enclosure, NoSandbox, NotEnclosed, OnRefusal, SANDBOX_HOME, Sandboxes, Scratch,
    StartIn, Warden,
};
pub use scim::ScimStore;
pub use services::ServiceStore;
pub use source::{CallContext, ListContext, SourceFactory, ToolSource};
pub use stash::StashStore;
pub use stores::{
    AccountStore, ClientUsage, ConfigStore, GrantStore, PasswordChange, StoredAccount,
    StoredCatalog,
};
pub use system::{Background, CallMetrics, Clock, Entropy, Environment, RateLimiter, Traces};
pub use upkeep::{Reseal, UpkeepStore};
pub use upstreams::{Browsers, UpstreamCaller, UpstreamCredential, Upstreams, Wait, Web};
