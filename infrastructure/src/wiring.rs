//! Fills each port with its adapter.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context, Result};
use postern_application::{
    Ports, UseCases,
    ports::{Entropy, IdentityProvider, RateLimiter},
    sources::{BrowserFactory, UpstreamFactory},
};
use postern_browser::{Chromium, GatewayAddress};
use postern_database::{Database, Location};
use postern_domain::access::PublicUrl;
use postern_identity::{Argon2Passwords, Oidc};
use postern_integrations::{Connections, Http};
use postern_jose::{SecretVault, Signer};
use postern_rate_limit::{InProcess, Redis};
use postern_runner::Runner;
use tokio_util::task::TaskTracker;

use crate::{
    config::{Config, var},
    data_folder,
    engine::Engine,
    system::{Lasting, System},
    telemetry::TraceContext,
};

pub struct Wired {
    pub cases: Arc<UseCases>,
    pub engine: Engine,
    /// Calls that go on although their client has left.
    pub lasting: TaskTracker,
    pub steps_at_once: usize,
}

/// Migrates the database, and checks the secret against it.
pub async fn open(
    config: &Config,
    base: PublicUrl,
    listening: Option<SocketAddr>,
) -> Result<Wired> {
    let (runtime, http) =
        (tokio::runtime::Handle::current(), Arc::new(Http::new(Arc::new(TraceContext))?));
    let own = GatewayAddress { listening, public: base.url().clone() };
    let chromium = Chromium::new(var("POSTERN_CHROMIUM"), config.data_dir.join("browser"), own);
    let (engine, lasting) = (Engine::new(config)?, TaskTracker::new());
    let entropy: Arc<dyn Entropy> = Arc::new(System);
    let limiter: Arc<dyn RateLimiter> = match &config.redis {
        Some(url) => Arc::new(Redis::new(url.expose()).context("REDIS_URL")?),
        None => Arc::new(InProcess::default()),
    };
    let secret = match &config.secret {
        Some(secret) => secret.clone(),
        None => data_folder::secret(&config.data_dir, &entropy.secret(""))?,
    };
    let database = Arc::new(database(config).await?);
    let provider = |provider| Ok(Arc::new(Oidc::new(provider)?) as Arc<dyn IdentityProvider>);
    let ports = Ports {
        accounts: database.clone(),
        grants: database.clone(),
        config: database.clone(),
        runs: database.clone(),
        connections: database.clone(),
        keyed_calls: database.clone(),
        pins: database.clone(),
        upkeep: database.clone(),
        audit_log: database,
        web: http.clone(),
        background: Arc::new(Lasting { tasks: lasting.clone(), runtime: runtime.clone() }),
        engine: engine.port(),
        runner: Arc::new(Runner::new(config.data_dir.clone())),
        limiter,
        signer: Arc::new(Signer),
        vault: Arc::new(SecretVault::new(
            &secret,
            config.previous_secret.as_ref(),
            entropy.clone(),
        )),
        passwords: Arc::new(Argon2Passwords::new(entropy.clone())),
        providers: config.providers.iter().cloned().map(provider).collect::<Result<_>>()?,
        sources: vec![
            Arc::new(UpstreamFactory(Arc::new(Connections::new(runtime, http)))),
            Arc::new(BrowserFactory(Arc::new(chromium))),
        ],
        environment: Arc::new(System),
        entropy,
        clock: Arc::new(System),
    };
    let cases = UseCases::new(&ports, base, config.allowed_domains.clone());
    cases.keys.prepare().await?;
    Ok(Wired { cases: Arc::new(cases), engine, lasting, steps_at_once: config.steps_at_once })
}

pub async fn database(config: &Config) -> Result<Database> {
    if let Some(location) = &config.database {
        return Database::open(location).await.context("cannot open the database of DATABASE_URL");
    }
    data_folder::create(&config.data_dir)?;
    let location = Location::Sqlite(config.data_dir.join("postern.db"));
    Database::open(&location).await.context("cannot open the database in POSTERN_DATA_DIR")
}
