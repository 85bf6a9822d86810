//! Who may see and call what. Listing, search, schemas and calling all ask [`decide`].

use super::{
    content::ContentRequest,
    error::CallError,
    operation::{IntegrationTool, Operation},
    ruling::Ruling,
};
use crate::{
    JsonObject, Timestamp,
    access::{Access, Principal},
    catalog::{Catalog, Name},
    rules::{Finding, RuleEffect, RuledCall},
    runs::{LaunchRequest, RUNS_INTEGRATION, Refusal},
    settings::Settings,
    tools::{Effect, ToolSpec, ToolStanding},
};

/// Everything that a decision depends on.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub principal: Principal<'a>,
    pub operation: &'a Operation,
    /// The arguments as the source will get them. A listing has none, and nor has a call whose
    /// arguments are invalid.
    pub arguments: Option<&'a JsonObject>,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    /// It is allowed once a person has approved it.
    NeedsApproval,
    Deny(DenyReason),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DenyReason {
    /// The user is in none of the integration's teams.
    OtherTeam,
    /// The user left the integration out of this consent or key, or an agent's `tools` leave it out.
    LeftOut,
    /// The catalog says `access = "deny"`.
    DeniedTool,
    /// This rule denies it with no condition.
    HiddenByRule(Name),
    Rule {
        rule: Name,
        message: String,
    },
    HeldTool,
    ResourcesOff,
    NoProxy,
    WritesOff,
    ReadOnly,
    /// It came through `execute_read_tools`.
    NotARead,
    /// The settings do not allow a launch with these arguments.
    Launch(Refusal),
}

/// Decides whether the principal may have the operation done. The first reason against it is given.
pub fn decide<'catalog>(catalog: &'catalog Catalog, question: Question<'_>) -> Ruling<'catalog> {
    let findings = findings(catalog, question);
    let decision = match check(catalog, question, &findings) {
        Err(reason) => Decision::Deny(reason),
        Ok(()) if findings.iter().any(|found| found.enforces(RuleEffect::Approve)) => {
            Decision::NeedsApproval
        }
        Ok(()) => Decision::Allow,
    };
    Ruling { decision, findings }
}

fn findings<'catalog>(
    catalog: &'catalog Catalog,
    question: Question<'_>,
) -> Vec<Finding<'catalog>> {
    let Question { principal, operation, arguments, now, .. } = question;
    if catalog.rules.is_empty() || matches!(operation, Operation::Own(_)) {
        return Vec::new();
    }
    let tool = operation.full_name();
    let access = operation.access();
    catalog.findings(&RuledCall { principal, tool: tool.as_deref(), access, arguments, now })
}

fn check(
    catalog: &Catalog,
    question: Question<'_>,
    findings: &[Finding<'_>],
) -> Result<(), DenyReason> {
    if question.principal.step.is_some_and(|step| !step.covers(question.operation)) {
        return Err(DenyReason::LeftOut);
    }
    let mut denials = findings.iter().filter(|found| found.enforces(RuleEffect::Deny));
    // Only an agent's tool can be hidden. A person in the portal, or a script at the proxy, is told why.
    if question.principal.is_agent
        && question.operation.input_schema().is_some()
        && let Some(found) = denials.clone().find(|found| found.rule.when.is_none())
    {
        return Err(DenyReason::HiddenByRule(found.rule.name.clone()));
    }
    match question.operation {
        Operation::Tool(tool) => may_call_tool(catalog, question.principal, tool)?,
        Operation::Content(request) => may_get_content(catalog, question.principal, request)?,
        Operation::RunTool(spec) => may_call_run_tool(question, spec)?,
        Operation::Own(_) => {}
        Operation::ProxyPass { integrations } => {
            may_use_proxy(catalog, question.principal, integrations)?;
        }
        Operation::ProxyRequest { integration, .. } => {
            may_use_proxy(catalog, question.principal, std::slice::from_ref(integration))?;
        }
    }
    match denials.next() {
        Some(found) => {
            Err(DenyReason::Rule { rule: found.rule.name.clone(), message: found.rule.words() })
        }
        None => Ok(()),
    }
}

fn may_call_tool(
    catalog: &Catalog,
    principal: Principal<'_>,
    offered: &IntegrationTool,
) -> Result<(), DenyReason> {
    let IntegrationTool { integration, tool, held, .. } = offered;
    if !catalog.admits(principal.user, integration.teams.as_deref()) {
        return Err(DenyReason::OtherTeam);
    }
    require_chosen(principal, integration.name.as_str())?;
    match integration.standing(tool, *held) {
        ToolStanding::Denied => Err(DenyReason::DeniedTool),
        ToolStanding::Held => Err(DenyReason::HeldTool),
        ToolStanding::Needs(access) => require_scope(principal, access),
    }
}

fn may_get_content(
    catalog: &Catalog,
    principal: Principal<'_>,
    request: &ContentRequest,
) -> Result<(), DenyReason> {
    if !catalog.admits(principal.user, request.integration.teams.as_deref()) {
        return Err(DenyReason::OtherTeam);
    }
    require_chosen(principal, request.integration.name.as_str())?;
    match request.prompt {
        Some(_) if request.held => Err(DenyReason::HeldTool),
        None if !request.serves_resources => Err(DenyReason::ResourcesOff),
        _ => Ok(()),
    }
}

fn may_call_run_tool(question: Question<'_>, spec: &ToolSpec) -> Result<(), DenyReason> {
    let Question { principal, settings, .. } = question;
    require_chosen(principal, RUNS_INTEGRATION)?;
    if spec.needs() == Access::Write && principal.is_agent && !settings.writes_enabled {
        return Err(DenyReason::WritesOff);
    }
    require_scope(principal, spec.needs())?;
    if spec.effect == Effect::Starts
        && let Some(arguments) = question.arguments
        && let Ok(launch) = LaunchRequest::read(spec, arguments.clone())
    {
        return launch.check_allowed(principal, settings).map_err(DenyReason::Launch);
    }
    Ok(())
}

/// The proxy reaches every path of an API, so even its reads need write access.
fn may_use_proxy(
    catalog: &Catalog,
    principal: Principal<'_>,
    integrations: &[String],
) -> Result<(), DenyReason> {
    require_scope(principal, Access::Write)?;
    for name in integrations {
        let mut reachable = catalog.integrations_of(principal.user);
        let is_open =
            reachable.any(|integration| integration.name.as_str() == name && integration.proxy);
        if !is_open || !principal.integrations.includes(name) {
            return Err(DenyReason::NoProxy);
        }
    }
    Ok(())
}

fn require_chosen(principal: Principal<'_>, integration: &str) -> Result<(), DenyReason> {
    if !principal.integrations.includes(integration) {
        return Err(DenyReason::LeftOut);
    }
    Ok(())
}

fn require_scope(principal: Principal<'_>, needed: Access) -> Result<(), DenyReason> {
    if principal.access < needed {
        return Err(DenyReason::ReadOnly);
    }
    if principal.only_reads && needed == Access::Write {
        return Err(DenyReason::NotARead);
    }
    Ok(())
}

impl Decision {
    /// Whether the caller may see the tool and its schema. A caller who only lacks scope may, so
    /// that they can ask the user for more.
    pub fn check_visible(&self) -> Result<(), CallError> {
        match self {
            Self::Deny(
                reason @ (DenyReason::OtherTeam
                | DenyReason::LeftOut
                | DenyReason::DeniedTool
                | DenyReason::HiddenByRule(_)
                | DenyReason::HeldTool),
            ) => Err(reason.to_error()),
            Self::Allow
            | Self::NeedsApproval
            | Self::Deny(
                DenyReason::Rule { .. }
                | DenyReason::ResourcesOff
                | DenyReason::NoProxy
                | DenyReason::WritesOff
                | DenyReason::NotARead
                | DenyReason::ReadOnly
                | DenyReason::Launch(_),
            ) => Ok(()),
        }
    }

    /// Whether the caller may try this operation at all. A call that is refused here does not count
    /// against the write limit, or a reader's attempts would lock out the user's other agents.
    pub fn check_may_attempt(&self) -> Result<(), CallError> {
        match self {
            Self::Allow | Self::NeedsApproval | Self::Deny(DenyReason::Launch(_)) => Ok(()),
            Self::Deny(
                reason @ (DenyReason::OtherTeam
                | DenyReason::LeftOut
                | DenyReason::DeniedTool
                | DenyReason::HiddenByRule(_)
                | DenyReason::Rule { .. }
                | DenyReason::HeldTool
                | DenyReason::ResourcesOff
                | DenyReason::NoProxy
                | DenyReason::WritesOff
                | DenyReason::NotARead
                | DenyReason::ReadOnly),
            ) => Err(reason.to_error()),
        }
    }

    /// Whether this very call is denied. One that is not may still need an approval.
    pub fn check_not_denied(&self) -> Result<(), CallError> {
        match self {
            Self::Allow | Self::NeedsApproval => Ok(()),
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
            Self::OtherTeam | Self::LeftOut | Self::DeniedTool | Self::HiddenByRule(_) => {
                CallError::ToolNotFound
            }
            Self::Rule { rule, message } => {
                CallError::Denied { rule: rule.clone(), message: message.clone() }
            }
            Self::HeldTool => CallError::ToolHeld,
            Self::ResourcesOff => CallError::ResourcesOff,
            Self::NoProxy => CallError::NoProxy,
            Self::WritesOff => CallError::WritesOff,
            Self::ReadOnly => CallError::InsufficientScope,
            Self::NotARead => CallError::NotARead,
            Self::Launch(refusal) => CallError::Run(refusal.clone()),
        }
    }
}

#[cfg(test)]
mod tests;
