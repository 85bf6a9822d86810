//! `postern doctor`'s checks of the programs that Postern starts: the sandbox, agents and git.

use std::process::Command;

use postern_domain::catalog::{Action, Agent, Catalog, Resolver, Sandbox};

use super::{doctor::Findings, output::say};
use crate::{config::var, wiring::Wired};

pub(super) async fn check(findings: &mut Findings, catalog: &Catalog, wired: &Wired) {
    let has_sandbox = check_sandbox(findings, catalog).await;
    warn_of_unconfined(catalog);
    // Where no steps run, no agent need be installed.
    if has_sandbox && wired.steps_at_once > 0 {
        for agent in catalog.agents.iter().filter(|agent| agent.sandbox == Sandbox::Bubblewrap) {
            let remedy = "Install it where steps run. If it needs files outside /usr, name their \
                folder in its `mounts`.";
            let subject = format!("agent {}@{}", agent.key, agent.version);
            findings.add(&subject, try_agent(agent, wired).await, remedy);
        }
    }
    if !catalog.repositories.is_empty() {
        findings.add("git", is_installed("git", "--version"), "Where steps run, install git.");
    }
    if catalog.repositories.iter().any(|repository| repository.lfs) {
        findings.add(
            "git-lfs",
            is_installed("git-lfs", "version"),
            "Where steps run, install git-lfs.",
        );
    }
}

async fn check_sandbox(findings: &mut Findings, catalog: &Catalog) -> bool {
    let Err(why) = postern_sandbox::check_sandbox().await else {
        findings.ok("sandbox", "bubblewrap works");
        return true;
    };
    let advice = why.cause.advice();
    if needs_sandbox(catalog) {
        findings.fault("sandbox", why, &format!("{advice} Or declare sandbox = \"none\"."));
    } else {
        findings.ok("sandbox", format!("no step needs one yet, but {why}\n       {advice}"));
    }
    false
}

fn needs_sandbox(catalog: &Catalog) -> bool {
    let mut steps = catalog.templates.iter().flat_map(|template| &template.steps);
    catalog.agents.iter().any(|agent| agent.sandbox == Sandbox::Bubblewrap)
        || catalog.integrations.iter().any(|integration| integration.is_sandboxed())
        || steps.any(|step| {
            matches!(step.action(), Ok(Action::Shell { sandbox: Sandbox::Bubblewrap, .. }))
        })
}

/// These are no faults, since a catalog that was written for release 0.1.0 has them.
fn warn_of_unconfined(catalog: &Catalog) {
    let servers = catalog
        .integrations
        .iter()
        .filter(|entry| entry.command.is_some() && !entry.is_sandboxed());
    warn(
        servers.map(|entry| entry.name.to_string()).collect(),
        "these stdio servers run without a sandbox, and can read Postern's data folder and its secret",
        "Give each sandbox = \"bubblewrap\".",
    );
    let agents = catalog.agents.iter().filter(|agent| agent.network.is_none());
    warn(
        agents.map(|agent| format!("{}@{}", agent.key, agent.version)).collect(),
        "these agents share the server's network, and can send a repository anywhere",
        "List the hosts that each needs in its `network`.",
    );
}

fn warn(names: Vec<String>, risk: &str, remedy: &str) {
    if !names.is_empty() {
        say!("       warning: {risk}: {}. {remedy}", names.join(", "));
    }
}

async fn try_agent(agent: &Agent, wired: &Wired) -> Result<String, String> {
    let (program, path) = {
        let mut resolver = Resolver::new(&var);
        let mut resolve = |text| resolver.resolve(text).map_err(|unset| unset.to_string());
        let program = resolve(agent.command.first().ok_or("it has no command")?)?;
        (program, agent.env.get("PATH").map(resolve).transpose()?)
    };
    wired.runner.try_agent(&program, path, agent.confinement()).await
}

fn is_installed(program: &str, argument: &str) -> std::io::Result<&'static str> {
    Command::new(program).arg(argument).output().map(|_| "it is installed")
}
