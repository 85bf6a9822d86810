//! Who may see and call what. Listing, search, schemas and calling all ask [`decide`].

use super::{
    error::CallError,
    operation::{IntegrationTool, Operation},
};
use crate::{
    JsonObject,
    access::{Access, Actor},
    catalog::Catalog,
    runs::{LaunchRequest, Refusal},
    settings::Settings,
    tools::{Effect, ToolSpec, ToolStanding},
};

/// Everything that a decision depends on.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub actor: &'a Actor,
    pub operation: &'a Operation,
    /// The arguments as the source will get them. A listing has none, and nor has a call whose
    /// arguments are invalid.
    pub arguments: Option<&'a JsonObject>,
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Deny(DenyReason),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DenyReason {
    /// The user is in none of the integration's teams.
    OtherTeam,
    /// The catalog says `access = "deny"`.
    DeniedTool,
    HeldTool,
    NoProxy,
    WritesOff,
    ReadOnly,
    /// The settings do not allow a launch with these arguments.
    Launch(Refusal),
}

/// Decides whether the actor may have the operation done. The first reason against it is given.
pub fn decide(question: Question<'_>) -> Decision {
    let verdict = match question.operation {
        Operation::Tool(tool) => may_call_tool(question, tool),
        Operation::RunTool(spec) => may_call_run_tool(question, spec),
        Operation::ProxyPass { integrations } => may_use_proxy(question, integrations),
        Operation::ProxyRequest { integration, .. } => {
            may_use_proxy(question, std::slice::from_ref(integration))
        }
    };
    match verdict {
        Ok(()) => Decision::Allow,
        Err(reason) => Decision::Deny(reason),
    }
}

fn may_call_tool(question: Question<'_>, offered: &IntegrationTool) -> Result<(), DenyReason> {
    let IntegrationTool { integration, tool, held } = offered;
    if !question.catalog.admits(question.actor.user(), integration.teams.as_deref()) {
        return Err(DenyReason::OtherTeam);
    }
    match integration.standing(tool, *held) {
        ToolStanding::Denied => Err(DenyReason::DeniedTool),
        ToolStanding::Held => Err(DenyReason::HeldTool),
        ToolStanding::Needs(access) => require_scope(question.actor, access),
    }
}

fn may_call_run_tool(question: Question<'_>, spec: &ToolSpec) -> Result<(), DenyReason> {
    let Question { actor, settings, .. } = question;
    if spec.needs() == Access::Write && actor.is_agent() && !settings.writes_enabled {
        return Err(DenyReason::WritesOff);
    }
    require_scope(actor, spec.needs())?;
    if spec.effect == Effect::Starts
        && let Some(arguments) = question.arguments
        && let Ok(launch) = LaunchRequest::read(spec, arguments.clone())
    {
        return launch.check_allowed(actor, settings).map_err(DenyReason::Launch);
    }
    Ok(())
}

/// The proxy reaches every path of an API, so even its reads need write access.
fn may_use_proxy(question: Question<'_>, integrations: &[String]) -> Result<(), DenyReason> {
    let Question { actor, catalog, .. } = question;
    require_scope(actor, Access::Write)?;
    for name in integrations {
        let mut reachable = catalog.integrations_of(actor.user());
        if !reachable.any(|integration| integration.name.as_str() == name && integration.proxy) {
            return Err(DenyReason::NoProxy);
        }
    }
    Ok(())
}

/// Scopes bind agents only. A person in the portal acts with all their rights.
fn require_scope(actor: &Actor, needed: Access) -> Result<(), DenyReason> {
    match actor {
        Actor::Agent(caller) if !caller.may(needed) => Err(DenyReason::ReadOnly),
        Actor::Agent(_) | Actor::Person(_) => Ok(()),
    }
}

impl Decision {
    /// Whether the caller may see the tool and its schema. A caller who only lacks scope may, so
    /// that they can ask the user for more.
    pub fn check_visible(&self) -> Result<(), CallError> {
        match self {
            Self::Deny(
                reason @ (DenyReason::OtherTeam | DenyReason::DeniedTool | DenyReason::HeldTool),
            ) => Err(reason.to_error()),
            Self::Allow
            | Self::Deny(
                DenyReason::NoProxy
                | DenyReason::WritesOff
                | DenyReason::ReadOnly
                | DenyReason::Launch(_),
            ) => Ok(()),
        }
    }

    /// Whether the caller may try this operation at all. A call that is refused here does not count
    /// against the write limit, or a reader's attempts would lock out the user's other agents.
    pub fn check_may_attempt(&self) -> Result<(), CallError> {
        match self {
            Self::Allow | Self::Deny(DenyReason::Launch(_)) => Ok(()),
            Self::Deny(
                reason @ (DenyReason::OtherTeam
                | DenyReason::DeniedTool
                | DenyReason::HeldTool
                | DenyReason::NoProxy
                | DenyReason::WritesOff
                | DenyReason::ReadOnly),
            ) => Err(reason.to_error()),
        }
    }

    /// Whether this very call may be made.
    pub fn check_allowed(&self) -> Result<(), CallError> {
        match self {
            Self::Allow => Ok(()),
            Self::Deny(reason) => Err(reason.to_error()),
        }
    }

    /// Whether a wider grant would change it. With writes off there is none to ask for.
    pub fn needs_step_up(&self) -> bool {
        *self == Self::Deny(DenyReason::ReadOnly)
    }
}

impl DenyReason {
    /// What the caller is told. A hidden tool is exactly one that does not exist.
    fn to_error(&self) -> CallError {
        match self {
            Self::OtherTeam | Self::DeniedTool => CallError::ToolNotFound,
            Self::HeldTool => CallError::ToolHeld,
            Self::NoProxy => CallError::NoProxy,
            Self::WritesOff => CallError::WritesOff,
            Self::ReadOnly => CallError::InsufficientScope,
            Self::Launch(refusal) => CallError::Run(refusal.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Decision::*, DenyReason::*, *};
    use crate::{
        calls::testing::{agent, catalog, held, pass, run_tool, tool},
        testing::{person, writes},
    };

    fn decision(actor: &Actor, operation: &Operation, writes_enabled: bool) -> Decision {
        let settings = &writes(writes_enabled);
        decide(Question { actor, operation, arguments: None, catalog: &catalog(), settings })
    }

    #[test]
    fn the_first_reason_against_a_call_is_given() {
        for (operation, for_reader, for_writer) in [
            (tool("open", "look"), Allow, Allow),
            (tool("open", "save"), Deny(ReadOnly), Allow),
            (tool("open", "drop"), Deny(DeniedTool), Deny(DeniedTool)),
            (tool("theirs", "look"), Deny(OtherTeam), Deny(OtherTeam)),
            (held("open", "save"), Deny(HeldTool), Deny(HeldTool)),
            (held("open", "drop"), Deny(DeniedTool), Deny(DeniedTool)),
            (run_tool("get_run"), Allow, Allow),
            (run_tool("cancel_run"), Deny(ReadOnly), Allow),
            (pass(&["api"]), Deny(ReadOnly), Allow),
            (pass(&["api", "open"]), Deny(ReadOnly), Deny(NoProxy)),
            (pass(&["theirs"]), Deny(ReadOnly), Deny(NoProxy)),
            (pass(&["unknown"]), Deny(ReadOnly), Deny(NoProxy)),
        ] {
            assert_eq!(decision(&agent(Access::Read), &operation, true), for_reader);
            assert_eq!(decision(&agent(Access::Write), &operation, true), for_writer);
        }
    }

    #[test]
    fn turning_writes_off_binds_agents_and_offers_no_step_up() {
        let cancel = run_tool("cancel_run");
        assert!(decision(&agent(Access::Read), &cancel, true).needs_step_up());
        assert_eq!(decision(&agent(Access::Read), &cancel, false), Deny(WritesOff));
        assert!(!Deny(WritesOff).needs_step_up());
        assert_eq!(decision(&Actor::Person(person()), &cancel, false), Allow);
    }

    #[test]
    fn a_launch_that_the_settings_forbid_is_denied_but_counted() {
        let template = "00000000-0000-0000-0000-000000000001";
        let arguments =
            json!({"templateId": template, "payload": {}, "idempotencyKey": "12345678"});
        let decision = decide(Question {
            actor: &agent(Access::Write),
            operation: &run_tool("start_template_run"),
            arguments: arguments.as_object(),
            catalog: &catalog(),
            settings: &writes(true),
        });
        assert_eq!(decision.check_may_attempt(), Ok(()));
        assert_eq!(decision.check_allowed(), Err(CallError::Run(Refusal::TemplateRunsOff)));
    }

    #[test]
    fn a_tool_is_visible_unless_it_is_denied_held_or_another_teams() {
        for (reason, expected) in [
            (OtherTeam, Err(CallError::ToolNotFound)),
            (DeniedTool, Err(CallError::ToolNotFound)),
            (HeldTool, Err(CallError::ToolHeld)),
            (ReadOnly, Ok(())),
            (WritesOff, Ok(())),
        ] {
            assert_eq!(Deny(reason).check_visible(), expected);
        }
    }
}
