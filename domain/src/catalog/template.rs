//! Templates: the steps of a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Name, Sandbox};
use crate::id::TemplateId;

const MAX_REQUIRED_APPROVERS: u32 = 100;

// How a run hands over its work. This is no doc comment, because `JsonSchema` would copy that into
// the schemas that clients see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    None,
    DraftPr,
    Branch,
}

/// Whether a template can be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TemplateStatus {
    #[default]
    Active,
    /// A draft is neither listed nor launched.
    Draft,
}

/// A named list of steps, from which runs are launched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// Whether work requests run it.
    #[serde(default)]
    pub default: bool,
    #[serde(default)]
    pub status: TemplateStatus,
    pub teams: Option<Vec<Name>>,
    /// Where it runs when a launch names no repository.
    pub repository: Option<String>,
    pub input_schema: Option<Value>,
    pub steps: Vec<Step>,
}

/// One step of a template, as the operator wrote it. [`Step::action`] tells what it does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: Name,
    agent: Option<String>,
    shell: Option<String>,
    human: Option<String>,
    pub(super) deliver: Option<Delivery>,
    /// Text to put before the task in an agent's prompt.
    prompt: Option<String>,
    sandbox: Option<Sandbox>,
    required_approvers: Option<u32>,
    pub timeout_seconds: Option<u32>,
}

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Agent { reference: &'a str, prompt: Option<&'a str> },
    Shell { script: &'a str, sandbox: Sandbox },
    Human { title: &'a str, required_approvers: u32 },
    Deliver(Delivery),
}

impl Template {
    /// An id that is derived from the name, and so is the same after each `apply`.
    pub fn id(&self) -> TemplateId {
        crate::id::derived("template", &self.name)
    }
}

impl Step {
    /// The steps of a run that has no template: one agent, and its delivery.
    pub(crate) fn of_agent_run(agent: &str, delivery: Delivery) -> Vec<Self> {
        let mut steps = vec![Self { agent: Some(agent.into()), ..Self::empty("agent") }];
        if delivery != Delivery::None {
            steps.push(Self { deliver: Some(delivery), ..Self::empty("deliver") });
        }
        steps
    }

    fn empty(id: &'static str) -> Self {
        Self {
            id: Name::fixed(id),
            agent: None,
            shell: None,
            human: None,
            deliver: None,
            prompt: None,
            sandbox: None,
            required_approvers: None,
            timeout_seconds: None,
        }
    }

    /// What this step does, or why its keys do not add up to one action.
    pub fn action(&self) -> Result<Action<'_>, &'static str> {
        let has_stray_key = (self.prompt.is_some() && self.agent.is_none())
            || (self.sandbox.is_some() && self.shell.is_none())
            || (self.required_approvers.is_some() && self.human.is_none());
        if has_stray_key {
            return Err("`prompt` goes with `agent`, `sandbox` with `shell`, \
                        and `required_approvers` with `human`");
        }
        match (&self.agent, &self.shell, &self.human, self.deliver) {
            (Some(reference), None, None, None) => {
                Ok(Action::Agent { reference, prompt: self.prompt.as_deref() })
            }
            (None, Some(script), None, None) => {
                Ok(Action::Shell { script, sandbox: self.sandbox.unwrap_or_default() })
            }
            (None, None, Some(title), None) => {
                let required_approvers = self.required_approvers.unwrap_or(1);
                if !(1..=MAX_REQUIRED_APPROVERS).contains(&required_approvers) {
                    return Err("`required_approvers` must be 1 to 100");
                }
                Ok(Action::Human { title, required_approvers })
            }
            (None, None, None, Some(delivery)) => Ok(Action::Deliver(delivery)),
            _ => Err("give exactly one of `agent`, `shell`, `human` and `deliver`"),
        }
    }
}
