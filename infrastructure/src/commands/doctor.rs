//! `postern doctor`

use anyhow::{Result, ensure};
use postern_application::UseCases;
use postern_domain::{
    access::{Admin, Endpoint},
    catalog::{Action, Catalog, Sandbox, Source},
};
use postern_rate_limit::Redis;

use super::output::say;
use crate::{
    config::{Config, var},
    wiring::{self, Wired},
};

/// Prints each finding as it is made, and counts the faults.
#[derive(Default)]
struct Findings(usize);

impl Findings {
    fn add<E: std::fmt::Display>(
        &mut self,
        subject: &str,
        found: Result<impl std::fmt::Display, E>,
        remedy: &str,
    ) {
        match found {
            Ok(state) => say!("ok     {subject}: {state}"),
            Err(fault) => {
                self.0 += 1;
                say!(
                    "FAULT  {subject}: {}\n       {remedy}",
                    format!("{fault:#}").trim_end_matches('.')
                );
            }
        }
    }
}

pub async fn run() -> Result<()> {
    let mut findings = Findings::default();
    examine(&mut findings).await?;
    ensure!(findings.0 == 0, "faults to mend: {}", findings.0);
    Ok(())
}

async fn examine(findings: &mut Findings) -> Result<()> {
    let config = Config::from_env()
        .and_then(|config| Ok((config.site(config.listen_address()?)?.base, config)));
    let told = config.as_ref().map(|(base, _)| format!("clients use {}", base.as_str()));
    findings.add(
        "configuration",
        told,
        "Set the variable, and run this again. `postern --help` lists them all.",
    );
    let Ok((base, config)) = config else { return Ok(()) };

    if let Some(url) = &config.redis {
        let answers =
            async { Redis::new(url.expose()).ok()?.answers().await.then_some("it answers") }.await;
        findings.add(
            "Redis",
            answers.ok_or("it does not answer"),
            "Start Redis, or correct REDIS_URL. Until then each replica counts limits alone.",
        );
    }
    let wired = wiring::open(&config, base.clone(), None).await;
    let told = wired.as_ref().map(|_| "it is migrated, and the secret opens it");
    findings.add(
        "database",
        told,
        "Check that the database runs, and that DATABASE_URL and POSTERN_SECRET are the server's.",
    );
    let Ok(Wired { cases, engine, .. }) = wired else { return Ok(()) };

    let admin = cases.accounts.has_admin().await?.then_some("there is one").ok_or("there is none");
    findings.add(
        "admin",
        admin,
        "Run `postern user add you@example.com --admin --password-stdin`.",
    );
    for provider in &cases.sign_in.providers {
        let remedy = "Check OIDC_ISSUER, and that this machine can reach the provider.";
        findings.add(
            &format!("identity provider {}", provider.label()),
            provider.issuer().await.map(|_| "its discovery document is sound"),
            remedy,
        );
    }
    integrations(findings, &cases).await?;
    runs(findings, &*cases.catalog.get().await?).await;
    findings.add(
        "run engine",
        engine.check().await,
        "Start Temporal, or correct TEMPORAL_ADDRESS.",
    );

    let on = cases.settings.get().await?.mcp_enabled;
    findings.add(
        "MCP",
        on.then_some("it is on").ok_or("it is off"),
        "Run `postern settings set mcp.enabled true`.",
    );
    for url in Endpoint::ALL.map(|endpoint| endpoint.resource(&base)).iter().filter(|_| on) {
        let ours = |resource| {
            (resource == *url)
                .then_some("a client finds its way to sign in")
                .ok_or("it names another resource")
        };
        let remedy = "Start `postern serve` with this SERVER_PUBLIC_URL. A proxy must pass on every path, /.well-known included, and the WWW-Authenticate header.";
        findings.add(
            &format!("discovery from {url}"),
            cases.workbench.connect.registry.walk(url.parse()?).await.and_then(ours),
            remedy,
        );
    }
    Ok(())
}

async fn integrations(findings: &mut Findings, cases: &UseCases) -> Result<()> {
    let served = cases.directory.sync().await?;
    for health in cases.directory.health(&Admin::CONSOLE, true).await? {
        let (name, stray) = (health.integration.name.as_str(), health.stray_rules());
        let subject = format!("integration {name}");
        let mut state = health.summary();
        if let (Ok(target), true) = (served.target(name), state.is_ok()) {
            state = match health.integration.source() {
                Some(Source::Browser) => {
                    postern_browser::find_chromium(var("POSTERN_CHROMIUM").as_deref()).and(state)
                }
                _ => cases
                    .workbench
                    .connect
                    .registry
                    .check(&target)
                    .await
                    .map_err(Into::into)
                    .and(state),
            };
        }
        findings.add(&subject, state, "Check its entry in the catalog, the variables that it names, and that this machine can reach or start it.");
        if !stray.is_empty() {
            findings.add(
                &subject,
                Err::<&str, _>(format!("it has no tool named {}", stray.join(", "))),
                "Correct the name in the catalog's rule, and apply it again.",
            );
        }
        if !health.held.is_empty() {
            findings.add(
                &subject,
                Err::<&str, _>("it has changed tools that are held"),
                "Read the changes with `postern tools held`.",
            );
        }
    }
    Ok(())
}

async fn runs(findings: &mut Findings, catalog: &Catalog) {
    let steps = catalog.templates.iter().flat_map(|template| &template.steps);
    let needed = catalog.agents.iter().any(|agent| agent.sandbox == Sandbox::Bubblewrap)
        || steps.into_iter().any(|step| {
            matches!(step.action(), Ok(Action::Shell { sandbox: Sandbox::Bubblewrap, .. }))
        });
    let sandbox = match postern_runner::check_sandbox().await {
        Ok(()) => Ok("bubblewrap works".into()),
        Err(why) if needed => Err(why),
        Err(why) => Ok(format!("no step needs one yet, but {why}")),
    };
    findings.add("sandbox", sandbox, "Where steps run, install bubblewrap and allow user namespaces. Or declare sandbox = \"none\".");
    if !catalog.repositories.is_empty() {
        findings.add(
            "git",
            std::process::Command::new("git").arg("--version").output().map(|_| "it is installed"),
            "Where steps run, install git.",
        );
    }
}
