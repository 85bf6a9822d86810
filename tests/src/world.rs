//! Every use case, on fakes.

use std::{net::Ipv4Addr, sync::Arc};

use postern_application::{
    Error, Ports, UseCases,
    capacity::Capacity,
    oauth::TokenReply,
    ports::{AuditLog, ClientChannel, Entropy, Vault},
    sources::{BrowserFactory, UpstreamFactory},
};
use postern_catalog_file::Toml;
use postern_domain::{
    access::{
        Access, Actor, Admin, Caller, Credentials, Denial, Endpoint, KeyRequest, Person, Role,
        Visit,
    },
    audit::{AuditEntry, AuditFilter},
    calls::{Call, CallError},
    capacity::{Bounds, DEFAULT_BUFFER_MEGABYTES},
    forms::Shown,
    oauth::{OAuthError, Ticked},
    runs::{RunApi, run_tool},
    secret::{Digest, Secret},
    settings::SettingChange,
    settings::Settings,
    tools::meta::MetaCall,
};
use postern_jose::{SecretVault, Signer};
use postern_rate_limit::InProcess;
use serde_json::{Value, json};

use crate::{
    fakes::{FakeClock, FakeOutside, FakeSystem, MemoryStore, MockRunner},
    sample::{REDIRECT_URI, VERIFIER, base, params},
};

pub const ADA: &str = "ada@example.test";
pub const GRACE: &str = "grace@example.test";

pub struct World {
    pub cases: Arc<UseCases>,
    pub store: Arc<MemoryStore>,
    pub clock: Arc<FakeClock>,
    pub outside: Arc<FakeOutside>,
    pub vault: Arc<dyn Vault>,
    client: String,
}

impl World {
    pub async fn new() -> Self {
        Self::with(|_| {}).await
    }

    pub async fn with(change: impl FnOnce(&mut Ports)) -> Self {
        Self::with_outside(|ports, _| change(ports)).await
    }

    /// MCP and writes are on, and one client is registered.
    pub async fn with_outside(change: impl FnOnce(&mut Ports, &Arc<FakeOutside>)) -> Self {
        let store = Arc::<MemoryStore>::default();
        let clock = Arc::<FakeClock>::default();
        let outside = Arc::<FakeOutside>::default();
        let entropy: Arc<dyn Entropy> = Arc::new(FakeSystem);
        let mut ports = Ports {
            accounts: store.clone(),
            offboardings: store.clone(),
            api_tokens: store.clone(),
            scim: store.clone(),
            services: store.clone(),
            grants: store.clone(),
            config: store.clone(),
            runs: store.clone(),
            audit_log: store.clone(),
            webhooks: store.clone(),
            approvals: store.clone(),
            quotas: store.clone(),
            connections: store.clone(),
            keyed_calls: store.clone(),
            pins: store.clone(),
            stash: store.clone(),
            embeddings: store.clone(),
            embedder: None,
            upkeep: store.clone(),
            web: outside.clone(),
            background: Arc::new(FakeSystem),
            engine: Arc::new(FakeSystem),
            runner: Arc::new(MockRunner::new()),
            limiter: Arc::<InProcess>::default(),
            signer: Arc::new(Signer),
            vault: Arc::new(SecretVault::new(&Secret::new("a secret"), None, entropy.clone())),
            passwords: Arc::new(FakeSystem),
            issuer_keys: outside.clone(),
            providers: vec![],
            sources: vec![
                Arc::new(UpstreamFactory(outside.clone())),
                Arc::new(BrowserFactory(outside.clone())),
            ],
            catalog_format: Arc::new(Toml::new().unwrap()),
            capacity: Arc::new(Capacity::new(Bounds::new(4096, DEFAULT_BUFFER_MEGABYTES))),
            metrics: Arc::new(FakeSystem),
            environment: Arc::new(FakeSystem),
            entropy: entropy.clone(),
            clock: clock.clone(),
        };
        change(&mut ports, &outside);
        let cases = Arc::new(UseCases::new(&ports, base(), Default::default()));
        cases.keys.prepare().await.unwrap();
        let registration =
            serde_json::from_value(json!({"redirect_uris": [REDIRECT_URI]})).unwrap();
        let client = cases.register.register(registration, &Settings::default()).await.unwrap().id;
        let world = Self { cases, store, clock, outside, vault: ports.vault, client };
        world.set("mcp.enabled", "true").await;
        world.set("mcp.writeToolsEnabled", "true").await;
        world
    }

    pub async fn set(&self, key: &str, value: &str) {
        let change = SettingChange::parse(key, value).unwrap();
        self.cases.settings.change(&[change], &Shown::default()).await.unwrap();
    }

    pub async fn apply(&self, catalog: Value) {
        self.cases.catalog.apply(&serde_json::from_value(catalog).unwrap(), false).await.unwrap();
    }

    /// Adds the user, and returns a session token.
    pub async fn sign_in(&self, email: &str) -> Secret {
        let password = Secret::new("plum-anchor-violin");
        self.cases
            .accounts
            .add(&Admin::CONSOLE, email.parse().unwrap(), Role::Member, Some(&password))
            .await
            .unwrap();
        self.cases
            .sign_in
            .with_password(
                email,
                &password,
                &Visit { address: Ipv4Addr::LOCALHOST.into(), user_agent: String::new() },
            )
            .await
            .unwrap()
    }

    pub async fn person(&self, email: &str) -> Person {
        self.cases.authenticate.person(&self.sign_in(email).await).await.unwrap()
    }

    /// Consents to write, and returns the code.
    pub async fn code(&self, email: &str, endpoint: Endpoint) -> String {
        self.consent(email, endpoint, Access::Write).await
    }

    pub async fn access_token(&self, email: &str, endpoint: Endpoint, access: Access) -> String {
        let code = self.consent(email, endpoint.clone(), access).await;
        self.exchange(&code, endpoint).await.unwrap().access_token
    }

    async fn consent(&self, email: &str, endpoint: Endpoint, access: Access) -> String {
        let query = params(&[
            ("client_id", &self.client),
            ("response_type", "code"),
            ("code_challenge", &Digest::of(VERIFIER).0),
            ("code_challenge_method", "S256"),
            ("scope", "mcp:write offline_access"),
            ("resource", &endpoint.resource(&base())),
        ]);
        let request = self
            .cases
            .authorize
            .review(&query, &Settings::default(), Ipv4Addr::LOCALHOST.into())
            .await
            .unwrap();
        let person = self.person(email).await;
        let settings = self.cases.settings.get().await.unwrap();
        let ticked = Ticked { write: access == Access::Write, integrations: None };
        let back = self
            .cases
            .authorize
            .allow(&request, &person, ticked, &Shown::default(), &settings)
            .await
            .unwrap()
            .location;
        url::Url::parse(&back)
            .unwrap()
            .query_pairs()
            .find(|(name, _)| name == "code")
            .unwrap()
            .1
            .into()
    }

    pub async fn exchange(
        &self,
        code: &str,
        endpoint: Endpoint,
    ) -> Result<TokenReply, Error<OAuthError>> {
        let resource = endpoint.resource(&base());
        self.token(&[
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("resource", &resource),
        ])
        .await
    }

    pub async fn tokens(&self, email: &str, endpoint: Endpoint) -> TokenReply {
        self.exchange(&self.code(email, endpoint.clone()).await, endpoint).await.unwrap()
    }

    pub async fn refresh(&self, tokens: &TokenReply) -> Result<TokenReply, Error<OAuthError>> {
        self.token(&[
            ("grant_type", "refresh_token"),
            ("refresh_token", tokens.refresh_token.as_ref().unwrap()),
        ])
        .await
    }

    pub async fn present(&self, token: &str, endpoint: Endpoint) -> Result<Caller, Error<Denial>> {
        let given = Credentials { bearer: Some(Secret::new(token)), api_key: None };
        self.cases.authenticate.on_endpoint(&endpoint, &given).await
    }

    /// An agent of this user's that may write.
    pub async fn caller(&self, email: &str) -> Caller {
        let token = self.tokens(email, Endpoint::Workbench).await.access_token;
        self.present(&token, Endpoint::Workbench).await.unwrap()
    }

    /// Makes an API key for this user, who is added if need be.
    pub async fn api_key(&self, email: &str, access: Access) -> Secret {
        let person = self.person(email).await;
        let request =
            KeyRequest { name: "CI".into(), access, integrations: Default::default(), days: None };
        self.cases.self_service.create_key(&person, &request).await.unwrap()
    }

    /// An agent that calls with an API key of this user's.
    pub async fn key_holder(&self, email: &str, access: Access) -> Caller {
        let given = Credentials { api_key: Some(self.api_key(email, access).await), bearer: None };
        self.cases.authenticate.on_endpoint(&Endpoint::Workbench, &given).await.unwrap()
    }

    /// Calls a meta-tool, and returns its result.
    pub async fn meta_tool(&self, caller: &Caller, name: &str, arguments: Value) -> Value {
        let call = MetaCall::parse(name, serde_json::from_value(arguments).unwrap()).unwrap();
        let reply = self.cases.workbench.call(caller, call, None).await.unwrap();
        serde_json::from_str(reply.text().unwrap()).unwrap()
    }

    /// Sends one execution through `execute_tools`, and returns its entry.
    pub async fn execute(&self, caller: &Caller, execution: Value) -> Value {
        let arguments = json!({"executions": [execution]});
        self.meta_tool(caller, "execute_tools", arguments).await["results"][0].take()
    }

    /// Calls a tool through `execute_tools`, and returns its entry.
    pub async fn call(&self, caller: &Caller, tool: &str, arguments: Value) -> Value {
        self.execute(caller, json!({"tool": tool, "args": arguments})).await
    }

    /// Declares the integration `notes`, Grace as the team `finance`, and these rules.
    pub async fn with_rules(rules: Value) -> Self {
        let world = Self::new().await;
        let notes = json!({"name": "notes", "url": "https://notes.example.test"});
        let finance = json!({"slug": "finance", "members": [GRACE]});
        world.apply(json!({"integration": [notes], "team": [finance], "rule": rules})).await;
        world
    }

    /// Calls a run tool by its own name, as the runs endpoint and REST do.
    pub async fn run_tool(
        &self,
        actor: &Actor,
        name: &str,
        arguments: Value,
        client: Option<Arc<dyn ClientChannel>>,
    ) -> Result<Value, CallError> {
        let api = if actor.is_agent() { RunApi::Mcp } else { RunApi::Rest };
        let spec = run_tool(api, name).unwrap();
        let call =
            Call::of_run_tool(actor.clone(), spec, serde_json::from_value(arguments).unwrap());
        let output = self.cases.gateway.call(call, client).await?;
        Ok(output.into_tool_output()?.value())
    }

    /// The audit rows of one action, oldest first.
    pub async fn audit_rows(&self, action: &str) -> Vec<AuditEntry> {
        let _ = self.cases.audit.flush().await;
        let filter = AuditFilter { action: Some(action.into()), ..AuditFilter::default() };
        let rows = self.store.entries(&filter, usize::MAX).await.unwrap();
        rows.into_iter().rev().map(|row| row.entry).collect()
    }

    async fn token(&self, pairs: &[(&str, &str)]) -> Result<TokenReply, Error<OAuthError>> {
        let form = params(&[pairs, &[("client_id", &self.client)]].concat());
        self.cases.tokens.issue(&form, &*self.cases.settings.get().await?).await
    }
}
