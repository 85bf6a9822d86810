//! Every use case, built from one set of ports.

use std::sync::Arc;

use postern_domain::access::PublicUrl;

use crate::{
    accounts::Accounts,
    administer::Administer,
    audit::Audit,
    authenticate::Authenticate,
    calls::{BuiltInSources, Directory, Gateway, Pins},
    catalog::LiveCatalog,
    connections::{Connect, Registry, UpstreamCredentials},
    oauth::{Authorize, Clients, Devices, Register, Tokens},
    ports::{
        AccountStore, AuditLog, Background, Clock, ConfigStore, ConnectionStore, Entropy,
        Environment, GrantStore, IdentityProvider, KeyedCallStore, Passwords, PinStore,
        RateLimiter, RunEngine, RunStore, SourceFactory, StepRunner, TokenSigner, UpkeepStore,
        Vault, Web,
    },
    runs::{ReadRuns, Worker, WriteRuns},
    self_service::SelfService,
    settings::{Gate, LiveSettings},
    sign_in::SignIn,
    signing_keys::SigningKeys,
    sources::{ProxyPasses, RunSource},
    targets::Targets,
    upkeep::{LastUse, Upkeep},
    workbench::Workbench,
};

/// The binary fills these with adapters, and tests with fakes.
#[derive(Clone)]
pub struct Ports {
    pub accounts: Arc<dyn AccountStore>,
    pub grants: Arc<dyn GrantStore>,
    pub config: Arc<dyn ConfigStore>,
    pub runs: Arc<dyn RunStore>,
    pub audit_log: Arc<dyn AuditLog>,
    pub connections: Arc<dyn ConnectionStore>,
    pub keyed_calls: Arc<dyn KeyedCallStore>,
    pub pins: Arc<dyn PinStore>,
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
    /// Each integration is served by the first of these that takes it.
    pub sources: Vec<Arc<dyn SourceFactory>>,
    pub environment: Arc<dyn Environment>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}

pub struct UseCases {
    pub settings: Arc<LiveSettings>,
    pub catalog: Arc<LiveCatalog>,
    pub keys: Arc<SigningKeys>,
    pub gate: Arc<Gate>,
    pub accounts: Arc<Accounts>,
    pub administer: Arc<Administer>,
    pub self_service: Arc<SelfService>,
    pub upkeep: Arc<Upkeep>,
    pub last_use: Arc<LastUse>,
    pub devices: Arc<Devices>,
    pub authenticate: Arc<Authenticate>,
    pub sign_in: Arc<SignIn>,
    pub register: Arc<Register>,
    pub authorize: Arc<Authorize>,
    pub tokens: Arc<Tokens>,
    pub directory: Arc<Directory>,
    pub workbench: Arc<Workbench>,
    pub pins: Arc<Pins>,
    pub audit: Arc<Audit>,
    pub gateway: Arc<Gateway>,
    pub proxy_passes: Arc<ProxyPasses>,
    pub connect: Arc<Connect>,
    pub read_runs: Arc<ReadRuns>,
    pub write_runs: Arc<WriteRuns>,
    pub worker: Arc<Worker>,
}

/// `Arc::new(Type { a: a.clone(), … })`, since every field is a shared handle of the same name.
macro_rules! shared {
    ($case:ident { $($field:ident),* $(,)? }) => {
        Arc::new($case { $($field: $field.clone()),* })
    };
}

impl UseCases {
    pub fn new(ports: Ports, base: PublicUrl, allowed_domains: Vec<String>) -> Self {
        let audit = Arc::new(Audit::new(&ports));
        let Ports {
            accounts,
            grants,
            config,
            runs,
            connections,
            upkeep,
            web,
            background,
            runner,
            limiter,
            signer,
            vault,
            passwords,
            providers,
            environment,
            entropy,
            clock,
            ..
        } = ports.clone();
        let settings = Arc::new(LiveSettings::new(config.clone(), clock.clone()));
        let catalog = Arc::new(LiveCatalog::new(config.clone(), vault.clone(), clock.clone()));
        let keys = Arc::new(SigningKeys::new(
            config,
            signer,
            vault.clone(),
            entropy.clone(),
            clock.clone(),
        ));
        let last_use = Arc::new(LastUse::new(upkeep.clone(), clock.clone()));

        let authenticate =
            shared!(Authenticate { base, accounts, grants, keys, last_use, settings, clock });
        let self_service =
            shared!(SelfService { accounts, grants, last_use, audit, entropy, clock });
        let clients = shared!(Clients { grants, web, limiter, clock });
        let read_runs =
            Arc::new(ReadRuns::new(&ports, base.clone(), catalog.clone(), authenticate.clone()));
        let write_runs = Arc::new(WriteRuns::new(
            &ports,
            read_runs.clone(),
            catalog.clone(),
            settings.clone(),
            audit.clone(),
        ));
        let targets = Arc::new(Targets::new(catalog.clone(), environment.clone()));
        let registry = shared!(Registry { connections, web, vault });
        let upstream_credentials = shared!(UpstreamCredentials {
            connections,
            targets,
            registry,
            background,
            vault,
            entropy,
            clock
        });
        let connect = shared!(Connect {
            base,
            connections,
            targets,
            registry,
            upstream_credentials,
            authenticate,
            limiter,
            audit,
            vault,
            entropy,
            clock
        });
        let pins = Arc::new(Pins::new(&ports, catalog.clone(), audit.clone()));
        let proxy_passes = Arc::new(ProxyPasses::new(&ports, base.clone(), authenticate.clone()));
        let built_in = BuiltInSources {
            runs: Arc::new(RunSource::new(read_runs.clone(), write_runs.clone())),
            proxy_passes: proxy_passes.clone(),
        };
        let directory = Arc::new(Directory::new(
            &ports,
            targets.clone(),
            settings.clone(),
            upstream_credentials.clone(),
            pins.clone(),
            built_in,
        ));
        let gateway = Arc::new(Gateway::new(
            &ports,
            directory.clone(),
            authenticate.clone(),
            settings.clone(),
            upstream_credentials.clone(),
            audit.clone(),
        ));
        Self {
            gate: shared!(Gate { settings, limiter }),
            accounts: shared!(Accounts {
                accounts,
                self_service,
                catalog,
                audit,
                passwords,
                entropy
            }),
            administer: shared!(Administer { settings, catalog, grants, keys, audit }),
            upkeep: shared!(Upkeep { upkeep, settings, keys, audit, vault, clock }),
            devices: shared!(Devices {
                base,
                clients,
                grants,
                limiter,
                audit,
                vault,
                entropy,
                clock
            }),
            self_service,
            last_use,
            sign_in: shared!(SignIn {
                base,
                allowed_domains,
                providers,
                accounts,
                passwords,
                limiter,
                keys,
                vault,
                entropy,
                clock
            }),
            register: shared!(Register { grants, limiter, entropy, clock }),
            authorize: shared!(Authorize { base, clients, grants, audit, entropy, clock }),
            tokens: shared!(Tokens { base, grants, keys, entropy, clock }),
            workbench: Arc::new(Workbench::new(
                gateway.clone(),
                directory.clone(),
                connect.clone(),
            )),
            pins,
            worker: shared!(Worker {
                base,
                runs,
                runner,
                catalog,
                settings,
                upstream_credentials,
                environment,
                clock
            }),
            audit,
            gateway,
            proxy_passes,
            connect,
            read_runs,
            write_runs,
            settings,
            catalog,
            keys,
            authenticate,
            directory,
        }
    }
}
