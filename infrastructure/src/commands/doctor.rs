//! `postern doctor`

use std::fmt::Display;

use anyhow::{Result, ensure};
use postern_application::{
    UseCases, calls::Health, ports::Wait, targets::ResolvedCatalog, workbench::Coverage,
};
use postern_domain::{
    access::{Admin, Endpoint, PublicUrl},
    catalog::Source,
    secret::Secret,
    upstream::{Outage, Stage},
};
use postern_rate_limit::Redis;

use super::{doctor_programs, output::say};
use crate::{
    config::{Config, var},
    wiring::{self, Wired},
};

/// Prints each finding as it is made, and counts the faults.
#[derive(Default)]
pub(super) struct Findings {
    faults: usize,
}

impl Findings {
    pub fn ok(&self, subject: &str, state: impl Display) {
        say!("ok     {subject}: {state}");
    }

    pub fn fault(&mut self, subject: &str, fault: impl Display, remedy: &str) {
        self.faults += 1;
        let fault = format!("{fault:#}");
        say!("FAULT  {subject}: {}\n       {remedy}", fault.trim_end_matches('.'));
    }

    fn outage(&mut self, subject: &str, outage: &Outage) {
        let fault = format!("it is unavailable, and fails at {}: {}", outage.stage, outage.reason);
        let said = outage.last_words.iter().map(|line| format!("> {line}\n       "));
        self.fault(subject, fault, &format!("{}{}", said.collect::<String>(), outage.remedy));
    }

    /// Reports the outcome of a check. The remedy is printed only for a fault.
    pub fn add(
        &mut self,
        subject: &str,
        outcome: Result<impl Display, impl Display>,
        remedy: &str,
    ) {
        match outcome {
            Ok(state) => self.ok(subject, state),
            Err(fault) => self.fault(subject, fault, remedy),
        }
    }
}

/// Checks everything that Postern depends on, and fails if anything is at fault.
pub async fn run() -> Result<()> {
    let mut findings = Findings::default();
    examine(&mut findings).await?;
    ensure!(findings.faults == 0, "faults to mend: {}", findings.faults);
    Ok(())
}

/// The checks end early at a fault in the configuration or the database, which all others need.
async fn examine(findings: &mut Findings) -> Result<()> {
    let Some(Setup { config, base }) = check_configuration(findings) else { return Ok(()) };
    if let Some(url) = &config.redis {
        check_redis(findings, url).await;
    }
    let Some(wired) = check_database(findings, &config, &base).await else { return Ok(()) };
    let cases = &wired.cases;

    check_admin(findings, cases).await?;
    check_identity_providers(findings, cases).await;
    check_integrations(findings, cases).await?;
    check_rules(findings, cases).await?;
    check_webhooks(findings, cases).await?;
    check_search(findings, cases).await;
    let catalog = cases.catalog.get().await?;
    doctor_programs::check(findings, &catalog, &wired).await;
    let engine_state = wired.engine.check().await;
    findings.add("run engine", engine_state, "Start Temporal, or correct TEMPORAL_ADDRESS.");
    check_mcp(findings, cases, &base).await
}

/// The configuration, with the public URL that a server would take from it.
struct Setup {
    config: Config,
    base: PublicUrl,
}

impl Setup {
    fn from_env() -> Result<Self> {
        let config = Config::from_env()?;
        let address = config.listen_address()?;
        let site = config.site(address)?;
        Ok(Self { config, base: site.base })
    }
}

fn check_configuration(findings: &mut Findings) -> Option<Setup> {
    let setup = Setup::from_env();
    let state = setup.as_ref().map(|setup| format!("clients use {}", setup.base.as_str()));
    let remedy = "Set the variable, and run this again. `postern --help` lists them all.";
    findings.add("configuration", state, remedy);
    setup.ok()
}

async fn check_redis(findings: &mut Findings, url: &Secret) {
    if let Ok(redis) = Redis::new(url.expose())
        && redis.answers().await
    {
        findings.ok("Redis", "it answers");
    } else {
        let remedy =
            "Start Redis, or correct REDIS_URL. Until then each replica counts limits alone.";
        findings.fault("Redis", "it does not answer", remedy);
    }
}

async fn check_database(
    findings: &mut Findings,
    config: &Config,
    base: &PublicUrl,
) -> Option<Wired> {
    let wired = wiring::open(config, base.clone(), None).await;
    let state = wired.as_ref().map(|_| "it is migrated, and the secret opens it");
    let remedy =
        "Check that the database runs, and that DATABASE_URL and POSTERN_SECRET are the server's.";
    findings.add("database", state, remedy);
    wired.ok()
}

async fn check_admin(findings: &mut Findings, cases: &UseCases) -> Result<()> {
    let has_admin = cases.accounts.has_admin().await?;
    if has_admin {
        findings.ok("admin", "there is one");
    } else {
        let remedy = "Run `postern user add you@example.com --admin --password-stdin`.";
        findings.fault("admin", "there is none", remedy);
    }
    Ok(())
}

async fn check_identity_providers(findings: &mut Findings, cases: &UseCases) {
    for provider in cases.sign_in.providers() {
        let subject = format!("identity provider {}", provider.label());
        let issuer = provider.issuer().await;
        let remedy = "Check OIDC_ISSUER, and that this machine can reach the provider.";
        findings.add(&subject, issuer.map(|_| "its discovery document is sound"), remedy);
    }
}

async fn check_integrations(findings: &mut Findings, cases: &UseCases) -> Result<()> {
    let resolved = cases.directory.sync().await?;
    let integrations = cases.directory.diagnose(&Admin::CONSOLE, Wait::UntilTimeout).await?;
    for health in integrations {
        let subject = format!("integration {}", health.integration.name.as_str());
        if let Some(outage) = &health.outage {
            findings.outage(&subject, outage);
        } else {
            let state = integration_state(cases, &resolved, &health).await;
            let remedy = "Check its entry in the catalog, the variables that it names, \
                and that this machine can reach or start it.";
            findings.add(&subject, state, remedy);
        }
        for warning in health.warnings() {
            say!("       warning: {warning}");
        }

        let stray_rules = health.stray_rules();
        if !stray_rules.is_empty() {
            let fault = format!("it has no tool named {}", stray_rules.join(", "));
            let remedy = "Correct the name in the catalog's rule, and apply it again.";
            findings.fault(&subject, fault, remedy);
        }
        if health.holds_tools() {
            let remedy = "Read the changes with `postern tools held`.";
            findings.fault(&subject, "it has changed tools that are held", remedy);
        }
    }
    Ok(())
}

/// An integration's health, with a check of what listing its tools does not touch: Chromium for
/// the browser, and for the others the way in which a user connects.
async fn integration_state(
    cases: &UseCases,
    resolved: &ResolvedCatalog,
    health: &Health,
) -> Result<String, String> {
    let summary = health.summary()?;
    let Ok(target) = resolved.target(health.integration.name.as_str()) else { return Ok(summary) };
    if matches!(health.integration.source(), Some(Source::Browser)) {
        postern_browser::find_chromium(var("POSTERN_CHROMIUM").as_deref())?;
    } else {
        cases
            .registry
            .check(&target)
            .await
            .map_err(|why| format!("it fails at {}: {why}", Stage::SignIn))?;
    }
    Ok(summary)
}

async fn check_rules(findings: &mut Findings, cases: &UseCases) -> Result<()> {
    let rules = cases.rule_review.rules(&Admin::CONSOLE, Wait::Briefly).await?;
    for health in &rules {
        for fault in &health.faults {
            let remedy =
                "Correct the rule, and apply it again. `postern tools list` shows the names.";
            findings.fault(&format!("rule {}", health.rule.name), fault, remedy);
        }
    }
    if !rules.is_empty() && rules.iter().all(|health| health.faults.is_empty()) {
        findings.ok("rules", "the tools and arguments that they name exist");
    }
    Ok(())
}

async fn check_webhooks(findings: &mut Findings, cases: &UseCases) -> Result<()> {
    for health in cases.webhooks.health(&Admin::CONSOLE).await? {
        let state = health.failure.map_or(Ok("no delivery is failing"), Err);
        let remedy =
            "Check its entry in the catalog, and its receiver. It goes on where it stopped.";
        findings.add(&format!("webhook {}", health.name), state, remedy);
    }
    Ok(())
}

async fn check_search(findings: &mut Findings, cases: &UseCases) {
    let Some(meanings) = &cases.meanings else {
        return findings.ok("search", "by words. POSTERN_SEARCH_MODEL adds search by meaning");
    };
    let state = meanings.coverage().await.map(|Coverage { embedded, tools }| {
        if embedded == tools {
            return format!("by meaning and by words. All {tools} tools are embedded");
        }
        format!("by words, until a server has embedded all {tools} tools. It has done {embedded}")
    });
    let remedy = "Correct POSTERN_SEARCH_MODEL, or name a folder that holds the model. Until then \
        search goes by words alone.";
    findings.add("search", state, remedy);
}

/// Checks that MCP is on, and that a client which knows only an endpoint's URL can sign in.
async fn check_mcp(findings: &mut Findings, cases: &UseCases, base: &PublicUrl) -> Result<()> {
    let settings = cases.settings.get().await?;
    if !settings.mcp_enabled {
        findings.fault("MCP", "it is off", "Run `postern settings set mcp.enabled true`.");
        return Ok(());
    }
    findings.ok("MCP", "it is on");
    for endpoint in Endpoint::FIXED {
        let url = endpoint.resource(base);
        let discovered = cases.registry.walk(url.parse()?).await;
        let state = match discovered {
            Ok(resource) if resource == url => Ok("a client finds its way to sign in"),
            Ok(_) => Err("it names another resource"),
            Err(why) => Err(why),
        };
        let remedy = "Start `postern serve` with this SERVER_PUBLIC_URL. A proxy must pass on \
            every path, /.well-known included, and the WWW-Authenticate header.";
        findings.add(&format!("discovery from {url}"), state, remedy);
    }
    Ok(())
}
