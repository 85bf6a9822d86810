//! Every use case, built from one set of ports.

use std::sync::Arc;

use postern_domain::access::{PublicUrl, SignInPolicy};

use crate::{
    Ports,
    accounts::Accounts,
    administer::Administer,
    api_tokens::ApiTokens,
    approvals::Approvals,
    audit::Audit,
    authenticate::Authenticate,
    calls::{BuiltInSources, Directory, Gateway, Pins},
    capacity::Capacity,
    catalog::LiveCatalog,
    common::Common,
    connections::{Connect, Registry, UpstreamCredentials},
    drafts::Drafts,
    forms::Forms,
    last_use::LastUse,
    oauth::{Authorize, Clients, Devices, DirectGrants, Register, Tokens},
    offboarding::Offboardings,
    own_account::OwnAccount,
    remote_catalog::RemoteCatalog,
    rule_review::RuleReview,
    runs::{ReadRuns, Worker, WriteRuns},
    scim::Scim,
    self_service::SelfService,
    services::Services,
    settings::{Gate, LiveSettings},
    sign_in::SignIn,
    signing_keys::SigningKeys,
    sources::{ApprovalWaits, KeptResults, ProxyPasses, RunSource},
    stash::Stash,
    targets::Targets,
    toolsets::{Links, Mailbox, Rounds, ToolsetCalls, ToolsetLists},
    upkeep::Upkeep,
    webhooks::Webhooks,
    workbench::{Meanings, Workbench},
};

/// What the HTTP handlers, the commands and the background jobs call.
pub struct UseCases {
    // Configuration and upkeep.
    pub settings: Arc<LiveSettings>,
    pub catalog: Arc<LiveCatalog>,
    pub keys: Arc<SigningKeys>,
    pub administer: Arc<Administer>,
    pub audit: Arc<Audit>,
    pub webhooks: Arc<Webhooks>,
    pub upkeep: Arc<Upkeep>,
    pub last_use: Arc<LastUse>,

    // People, and who is calling.
    pub gate: Arc<Gate>,
    pub authenticate: Arc<Authenticate>,
    pub sign_in: Arc<SignIn>,
    pub own_account: Arc<OwnAccount>,
    pub forms: Arc<Forms>,
    pub accounts: Arc<Accounts>,
    pub capacity: Arc<Capacity>,
    pub remote_catalog: Arc<RemoteCatalog>,
    pub drafts: Arc<Drafts>,
    pub services: Arc<Services>,
    pub scim: Arc<Scim>,
    pub api_tokens: Arc<ApiTokens>,
    pub offboardings: Arc<Offboardings>,
    pub self_service: Arc<SelfService>,

    // The authorization server.
    pub register: Arc<Register>,
    pub authorize: Arc<Authorize>,
    pub devices: Arc<Devices>,
    pub tokens: Arc<Tokens>,

    // Calls.
    pub gateway: Arc<Gateway>,
    pub workbench: Arc<Workbench>,
    /// It is `None` without a search model.
    pub meanings: Option<Arc<Meanings>>,
    pub approvals: Arc<Approvals>,
    pub rule_review: Arc<RuleReview>,
    pub directory: Arc<Directory>,
    pub pins: Arc<Pins>,
    pub proxy_passes: Arc<ProxyPasses>,
    pub connect: Arc<Connect>,
    pub registry: Arc<Registry>,

    // Toolsets.
    pub toolset_lists: Arc<ToolsetLists>,
    pub toolset_calls: Arc<ToolsetCalls>,
    pub rounds: Arc<Rounds>,
    pub mailbox: Arc<Mailbox>,

    // Runs.
    pub read_runs: Arc<ReadRuns>,
    pub write_runs: Arc<WriteRuns>,
    pub worker: Arc<Worker>,
}

impl UseCases {
    pub fn new(ports: &Ports, base: PublicUrl, policy: SignInPolicy) -> Self {
        let common = Common::new(ports, base);
        let self_service = Arc::new(SelfService::new(ports, &common));
        let accounts = Arc::new(Accounts::new(ports, &common, self_service.clone()));
        let direct_grants = DirectGrants::new(ports, &common, policy.clone());
        let sign_in = Arc::new(SignIn::new(ports, &common, policy));
        let clients = Arc::new(Clients::new(ports));

        let targets = Arc::new(Targets::new(ports, &common));
        let registry = Arc::new(Registry::new(ports));
        let credentials = UpstreamCredentials::new(ports, targets.clone(), registry.clone());
        let credentials = Arc::new(credentials);
        let offboardings = Arc::new(Offboardings::new(ports, targets.clone(), registry.clone()));

        let read_runs = Arc::new(ReadRuns::new(ports, &common));
        let write_runs = Arc::new(WriteRuns::new(ports, &common, read_runs.clone()));
        let proxy_passes = Arc::new(ProxyPasses::new(ports, &common));
        let stash = Arc::new(Stash::new(ports, &common));
        let built_in = BuiltInSources {
            runs: Arc::new(RunSource::new(read_runs.clone(), write_runs.clone())),
            proxy_passes: proxy_passes.clone(),
            approval_waits: Arc::new(ApprovalWaits::new(ports, &common)),
            kept_results: Arc::new(KeptResults::new(&common, stash.clone())),
        };
        let pins = Arc::new(Pins::new(ports, &common));
        let directory = Directory::new(
            ports,
            &common,
            targets.clone(),
            credentials.clone(),
            pins.clone(),
            built_in,
        );
        let directory = Arc::new(directory);
        let connect = Connect::new(
            ports,
            &common,
            targets,
            registry.clone(),
            credentials.clone(),
            directory.clone(),
        );
        let connect = Arc::new(connect);
        let approvals = Arc::new(Approvals::new(ports, &common));
        let gateway =
            Gateway::new(ports, &common, directory.clone(), credentials.clone(), approvals.clone());
        let gateway = Arc::new(gateway);

        let meanings = Meanings::new(ports, directory.clone()).map(Arc::new);
        let links = Links::new(gateway.clone(), connect.clone());
        let toolset_calls = Arc::new(ToolsetCalls::new(gateway.clone(), directory.clone(), links));
        let mailbox = Arc::new(Mailbox::new(ports, stash.clone()));
        let administer = Arc::new(Administer::new(ports, &common));
        let rule_review = Arc::new(RuleReview::new(ports, &common, directory.clone()));

        Self {
            capacity: ports.capacity.clone(),
            api_tokens: Arc::new(ApiTokens::new(ports, &common)),
            scim: Arc::new(Scim::new(ports, &common)),
            services: Arc::new(Services::new(ports, &common, accounts.clone())),
            drafts: Arc::new(Drafts::new(ports, &common, registry.clone(), stash.clone())),
            remote_catalog: Arc::new(RemoteCatalog::new(
                ports,
                administer.clone(),
                rule_review.clone(),
            )),
            toolset_lists: Arc::new(ToolsetLists::new(directory.clone())),
            rounds: Arc::new(Rounds::new(ports, toolset_calls.clone(), mailbox.clone())),
            toolset_calls,
            mailbox,
            administer,
            rule_review,
            webhooks: Arc::new(Webhooks::new(ports, &common)),
            upkeep: Arc::new(Upkeep::new(ports, &common)),
            gate: Arc::new(Gate::new(ports, common.settings.clone())),
            own_account: Arc::new(OwnAccount::new(ports, &common, sign_in.clone())),
            sign_in,
            forms: Arc::new(Forms::new(ports)),
            accounts,
            register: Arc::new(Register::new(ports)),
            authorize: Arc::new(Authorize::new(ports, &common, clients.clone())),
            devices: Arc::new(Devices::new(ports, &common, clients)),
            tokens: Arc::new(Tokens::new(ports, &common, direct_grants)),
            workbench: Arc::new(Workbench::new(
                ports,
                gateway.clone(),
                directory.clone(),
                connect.clone(),
                stash,
                meanings.clone(),
            )),
            meanings,
            worker: Arc::new(Worker::new(ports, &common, credentials)),
            settings: common.settings,
            catalog: common.catalog,
            keys: common.keys,
            audit: common.audit,
            last_use: common.last_use,
            authenticate: common.authenticate,
            offboardings,
            self_service,
            gateway,
            approvals,
            directory,
            pins,
            proxy_passes,
            connect,
            registry,
            read_runs,
            write_runs,
        }
    }
}
