//! The token with which an agent step calls Postern's tools, as its run's launcher.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    access::{Endpoint, PublicUrl},
    calls::Operation,
    catalog::{Name, Pattern, Toolset},
    id::RunId,
    runs::Claim,
    sandbox::{Confinement, TOOLS_ADDRESS},
    secret::Secret,
};

pub const STEP_TOKEN_PREFIX: &str = "postern_step_";
/// The toolset as which a step's tools are served, to that step alone.
const TOOLSET: &str = "run-step";

/// What a step's token holds, encrypted. It is valid for as long as its claim is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepPass {
    pub run: RunId,
    pub claim: Claim,
    pub toolset: Toolset,
}

impl StepPass {
    pub const SEALING_CONTEXT: &str = "step-pass";

    pub fn new(run: RunId, claim: Claim, tools: Vec<Pattern>) -> Self {
        Self { run, claim, toolset: Toolset { name: Name::fixed(TOOLSET), tools, teams: None } }
    }

    /// The only endpoint that takes a step's token.
    pub fn endpoint() -> Endpoint {
        Endpoint::Toolset(Name::fixed(TOOLSET))
    }

    /// Whatever its patterns say, a step reaches no run tool, resource, prompt or proxy.
    pub(crate) fn covers(&self, operation: &Operation) -> bool {
        let is_listed = |name: &str| self.toolset.tools.iter().any(|pattern| pattern.matches(name));
        matches!(operation, Operation::Tool(_) | Operation::Own(_))
            && operation.full_name().is_some_and(|name| is_listed(&name))
    }
}

/// How an agent is told of its tools.
#[derive(Clone, Debug)]
pub struct StepTools {
    /// Where Postern serves them.
    pub url: String,
    pub token: Secret,
}

impl StepTools {
    pub fn new(base: &PublicUrl, sealed_pass: &str) -> Self {
        let token = Secret::new(format!("{STEP_TOKEN_PREFIX}{sealed_pass}"));
        Self { url: StepPass::endpoint().resource(base), token }
    }

    /// A sandbox with a `network` reaches a relay for that one URL, and nothing else of Postern's.
    pub fn url_as_seen(&self, confinement: &Confinement) -> String {
        match confinement.network {
            Some(_) => format!("http://{TOOLS_ADDRESS}/mcp"),
            None => self.url.clone(),
        }
    }

    /// A file in the format of `.mcp.json`.
    pub fn configuration(&self, confinement: &Confinement) -> Value {
        let headers = json!({"Authorization": format!("Bearer {}", self.token.expose())});
        let server =
            json!({"type": "http", "url": self.url_as_seen(confinement), "headers": headers});
        json!({"mcpServers": {"postern": server}})
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        access::{Caller, Credentials, Denial, User, UserStatus},
        runs::{Event, RunApi, run_tool, testing::run_of},
        testing::{at, user, writes},
    };

    fn pass() -> StepPass {
        StepPass::new(
            run_of("A").head.id,
            Claim { step: 0, attempt: 1 },
            vec!["*".to_owned().into()],
        )
    }

    #[test]
    fn a_pass_holds_only_while_its_attempt_is_under_way() {
        let finish = Event::Finish(pass().claim, Box::default());
        let cancel = Event::Cancel { by: None };
        for (why, then, seconds, status, is_admitted) in [
            ("under way", None, 14, UserStatus::Active, true),
            ("its worker is gone", None, 15, UserStatus::Active, false),
            ("its launcher has left", None, 0, UserStatus::Deactivated, false),
            ("finished", Some(finish), 0, UserStatus::Active, false),
            ("cancelled", Some(cancel), 0, UserStatus::Active, false),
            ("begun again", Some(Event::Visit), 15, UserStatus::Active, false),
        ] {
            let mut run = run_of("AS").apply(&Event::Visit, at(0)).unwrap();
            if let Some(event) = then {
                run = run.apply(&event, at(seconds)).unwrap();
            }
            let launcher = User { status, ..user() };
            let caller = Caller::from_step(pass(), run, launcher, &writes(true), at(seconds));
            assert_eq!(caller.is_ok(), is_admitted, "{why}");
        }
    }

    #[test]
    fn a_step_is_bound_by_rules_on_the_client_that_launched_it() {
        let mut run = run_of("A").apply(&Event::Visit, at(0)).unwrap();
        run.progress.client_id = "editor".into();
        let caller = Caller::from_step(pass(), run, user(), &writes(true), at(0)).unwrap();
        assert_eq!(caller.principal().client_id, "editor");
    }

    #[test]
    fn a_pass_reaches_no_run_tool_and_no_other_endpoint() {
        let launch = run_tool(RunApi::Mcp, "submit_work_request").unwrap();
        assert!(!pass().covers(&Operation::RunTool(launch)));
        assert!(!pass().covers(&Operation::ProxyPass { integrations: Vec::new() }));

        let bearer = Some(Secret::new(format!("{STEP_TOKEN_PREFIX}sealed")));
        let given = Credentials { api_key: None, bearer };
        assert!(given.on_endpoint(&StepPass::endpoint()).is_ok());
        for other in [Endpoint::Workbench, Endpoint::Toolset(Name::fixed("tracker"))] {
            assert_eq!(given.on_endpoint(&other), Err(Denial::Invalid));
        }
    }
}
