//! Fills each port with its adapter.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context, Result};
use postern_application::{
    Ports, UseCases,
    capacity::Capacity,
    ports::{Embedder, Entropy, IdentityProvider, RateLimiter, SourceFactory},
    sources::{BrowserFactory, UpstreamFactory},
};
use postern_browser::{Chromium, GatewayAddress};
use postern_catalog_file::Toml;
use postern_database::{Database, Location};
use postern_domain::{access::PublicUrl, capacity::Bounds, network::Network};
use postern_embedding::{Hub, SentenceModel};
use postern_http::Metrics;
use postern_identity::{Argon2Passwords, Oidc, PublishedKeys};
use postern_integrations::{Connections, Http, client_builder};
use postern_jose::{SecretVault, Signer};
use postern_rate_limit::{InProcess, Redis};
use postern_runner::Runner;
use postern_sandbox::Bubblewrap;
use tokio::runtime::Handle;
use tokio_util::task::TaskTracker;

use crate::{
    config::{Config, var},
    data_folder,
    engine::Engine,
    network,
    system::{self, System, TrackedTasks},
    telemetry::TraceContext,
};

pub struct Wired {
    pub cases: Arc<UseCases>,
    pub engine: Engine,
    pub runner: Arc<Runner>,
    pub metrics: Arc<Metrics>,
    /// Calls that go on although their client has left.
    pub background_tasks: TaskTracker,
    pub steps_at_once: usize,
}

/// Migrates the database, and checks the secret against it. `listening` is the server's own address.
pub async fn open(
    config: &Config,
    base: PublicUrl,
    listening: Option<SocketAddr>,
) -> Result<Wired> {
    let network = Arc::new(network::open(config));
    let entropy: Arc<dyn Entropy> = Arc::new(System);
    let sandboxes =
        Arc::new(Bubblewrap::new(config.data_dir.clone(), network.clone(), client_builder)?);
    let runner = Arc::new(Runner::new(sandboxes.clone(), network.clone()));
    let traces = Arc::new(TraceContext);
    let bounds = Bounds::new(system::raise_open_files_limit(), config.buffer_megabytes);
    let capacity = Arc::new(Capacity::new(bounds));
    let http =
        Http::new(traces, entropy.clone(), network.clone(), sandboxes.clone(), capacity.clone());
    let http = Arc::new(http?);
    let engine = Engine::new(config)?;
    let limiter = limiter(config)?;
    let vault = vault(config, &entropy)?;
    let database = Arc::new(database(config).await?);
    let background_tasks = TaskTracker::new();
    let background = TrackedTasks { tasks: background_tasks.clone(), runtime: Handle::current() };
    let address = GatewayAddress { listening, public: base.url().clone() };
    let metrics = Arc::<Metrics>::default();

    let ports = Ports {
        accounts: database.clone(),
        offboardings: database.clone(),
        api_tokens: database.clone(),
        scim: database.clone(),
        services: database.clone(),
        grants: database.clone(),
        config: database.clone(),
        runs: database.clone(),
        connections: database.clone(),
        keyed_calls: database.clone(),
        pins: database.clone(),
        stash: database.clone(),
        embeddings: database.clone(),
        embedder: embedder(config, &network)?,
        upkeep: database.clone(),
        approvals: database.clone(),
        quotas: database.clone(),
        webhooks: database.clone(),
        audit_log: database,
        sources: sources(config, http.clone(), address, network.clone()),
        web: http,
        background: Arc::new(background),
        engine: engine.port(),
        runner: runner.clone(),
        limiter,
        signer: Arc::new(Signer),
        vault: Arc::new(vault),
        passwords: Arc::new(Argon2Passwords::new(entropy.clone())),
        providers: identity_providers(config, &network)?,
        issuer_keys: Arc::new(PublishedKeys::new(&network)?),
        catalog_format: Arc::new(Toml::new()?),
        capacity,
        metrics: metrics.clone(),
        environment: Arc::new(System),
        entropy,
        clock: Arc::new(System),
    };
    let cases = Arc::new(UseCases::new(&ports, base, config.sign_in.clone()));
    cases.keys.prepare().await?;
    Ok(Wired {
        cases,
        engine,
        runner,
        metrics,
        background_tasks,
        steps_at_once: config.steps_at_once,
    })
}

/// One factory for each kind of integration.
fn sources(
    config: &Config,
    http: Arc<Http>,
    own: GatewayAddress,
    network: Arc<Network>,
) -> Vec<Arc<dyn SourceFactory>> {
    let connections = Connections::new(http);
    let profiles = config.data_dir.join("browser");
    let chromium = Chromium::new(var("POSTERN_CHROMIUM"), profiles, own, network);
    vec![
        Arc::new(UpstreamFactory(Arc::new(connections))),
        Arc::new(BrowserFactory(Arc::new(chromium))),
    ]
}

fn embedder(config: &Config, network: &Arc<Network>) -> Result<Option<Arc<dyn Embedder>>> {
    let Some(name) = &config.search_model else { return Ok(None) };
    let hub = Hub::new(var, client_builder(network), config.data_dir.join("models"))?;
    Ok(Some(Arc::new(SentenceModel::new(name.clone(), hub))))
}

fn limiter(config: &Config) -> Result<Arc<dyn RateLimiter>> {
    match &config.redis {
        Some(url) => Ok(Arc::new(Redis::new(url.expose()).context("REDIS_URL")?)),
        None => Ok(Arc::new(InProcess::default())),
    }
}

/// Without a secret in the environment it takes the data folder's, which the first start makes.
fn vault(config: &Config, entropy: &Arc<dyn Entropy>) -> Result<SecretVault> {
    let secret = match &config.secret {
        Some(secret) => secret.clone(),
        None => data_folder::secret(&config.data_dir, &entropy.secret(""))?,
    };
    Ok(SecretVault::new(&secret, config.previous_secret.as_ref(), entropy.clone()))
}

fn identity_providers(
    config: &Config,
    network: &Arc<Network>,
) -> Result<Vec<Arc<dyn IdentityProvider>>> {
    let mut providers: Vec<Arc<dyn IdentityProvider>> = Vec::new();
    for provider in &config.providers {
        providers.push(Arc::new(Oidc::new(provider.clone(), network)?));
    }
    Ok(providers)
}

pub async fn database(config: &Config) -> Result<Database> {
    if let Some(location) = &config.database {
        return Database::open(location).await.context("cannot open the database of DATABASE_URL");
    }
    data_folder::create(&config.data_dir)?;
    let location = Location::Sqlite(config.data_dir.join("postern.db"));
    Database::open(&location).await.context("cannot open the database in POSTERN_DATA_DIR")
}
