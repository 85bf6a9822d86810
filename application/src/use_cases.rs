//! Every use case, built from one set of ports.

use std::sync::Arc;

use postern_domain::access::PublicUrl;

use crate::{
    accounts::Accounts,
    administer::Administer,
    audit::Audit,
    authenticate::Authenticate,
    catalog::LiveCatalog,
    connections::{Connect, Registry, UpstreamCredentials},
    oauth::{Authorize, Clients, Devices, Register, Tokens},
    ports::{
        AccountStore, AuditLog, Background, Browsers, Clock, ConfigStore, ConnectionStore, Entropy,
        Environment, GrantStore, IdentityProvider, KeyedCallStore, Passwords, PinStore,
        RateLimiter, RunEngine, RunStore, StepRunner, TokenSigner, UpkeepStore, Upstreams, Vault,
        Web,
    },
    runs::{ReadRuns, RunTools, Worker, WriteRuns},
    self_service::SelfService,
    settings::{Gate, LiveSettings},
    sign_in::SignIn,
    signing_keys::SigningKeys,
    tools::{CallLimits, Directory, Execute, Idempotency, Pins, Proxy, Targets, Workbench},
    upkeep::{LastUse, Upkeep},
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
    pub browsers: Arc<dyn Browsers>,
    pub background: Arc<dyn Background>,
    pub engine: Arc<dyn RunEngine>,
    pub runner: Arc<dyn StepRunner>,
    pub limiter: Arc<dyn RateLimiter>,
    pub signer: Arc<dyn TokenSigner>,
    pub vault: Arc<dyn Vault>,
    pub passwords: Arc<dyn Passwords>,
    pub providers: Vec<Arc<dyn IdentityProvider>>,
    pub upstreams: Arc<dyn Upstreams>,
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
    pub run_tools: Arc<RunTools>,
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
            audit_log: _,
            connections,
            keyed_calls,
            pins,
            upkeep,
            web,
            browsers,
            background,
            engine,
            runner,
            limiter,
            signer,
            vault,
            passwords,
            providers,
            upstreams,
            environment,
            entropy,
            clock,
        } = ports;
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
        let read_runs = shared!(ReadRuns { base, runs, catalog, authenticate, clock });
        let write_runs = shared!(WriteRuns {
            runs,
            engine,
            read_runs,
            catalog,
            settings,
            authenticate,
            limiter,
            audit,
            entropy,
            clock
        });
        let run_tools = shared!(RunTools { read_runs, write_runs });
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
        let pins = Arc::new(Pins::new(pins, catalog.clone(), audit.clone()));
        let directory = Arc::new(Directory::new(
            targets.clone(),
            upstreams.clone(),
            upstream_credentials.clone(),
            pins.clone(),
        ));
        let limits = Arc::new(CallLimits::new(settings.clone(), limiter.clone()));
        let idempotency = shared!(Idempotency { keyed_calls, vault, entropy, clock });
        let execute = shared!(Execute {
            directory,
            upstreams,
            browsers,
            upstream_credentials,
            idempotency,
            limits,
            run_tools,
            authenticate,
            audit,
            background
        });
        let proxy = shared!(Proxy {
            base,
            targets,
            upstream_credentials,
            limits,
            authenticate,
            audit,
            web,
            background,
            vault,
            clock
        });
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
            workbench: shared!(Workbench { directory, execute, connect, proxy }),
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
            run_tools,
            settings,
            catalog,
            keys,
            authenticate,
            directory,
        }
    }
}
