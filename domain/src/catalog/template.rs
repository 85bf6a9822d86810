//! Templates: the steps of a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Name, Sandbox};
use crate::id::TemplateId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    None,
    DraftPr,
    Branch,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TemplateStatus {
    #[default]
    Active,
    /// Neither listed nor launched.
    Draft,
}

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: Name,
    agent: Option<String>,
    shell: Option<String>,
    human: Option<String>,
    pub(super) deliver: Option<Delivery>,
    /// Put before the task in an agent's prompt.
    prompt: Option<String>,
    sandbox: Option<Sandbox>,
    required_approvers: Option<u32>,
    pub timeout_seconds: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Agent { reference: &'a str, prompt: Option<&'a str> },
    Shell { script: &'a str, sandbox: Sandbox },
    Human { title: &'a str, required_approvers: u32 },
    Deliver(Delivery),
}

impl Template {
    pub fn id(&self) -> TemplateId {
        crate::id::derived("template", &self.name)
    }
}

impl Step {
    /// The steps of a run that has no template: one agent, and its delivery.
    pub(crate) fn of_agent_run(agent: &str, delivery: Delivery) -> Vec<Self> {
        let step = |id, agent, deliver| Self {
            id: Name::fixed(id),
            agent,
            shell: None,
            human: None,
            deliver,
            prompt: None,
            sandbox: None,
            required_approvers: None,
            timeout_seconds: None,
        };
        let deliver = (delivery != Delivery::None).then(|| step("deliver", None, Some(delivery)));
        [step("agent", Some(agent.into()), None)].into_iter().chain(deliver).collect()
    }

    pub fn action(&self) -> Result<Action<'_>, &'static str> {
        let stray = (self.prompt.is_some() && self.agent.is_none())
            || (self.sandbox.is_some() && self.shell.is_none())
            || (self.required_approvers.is_some() && self.human.is_none());
        match (&self.agent, &self.shell, &self.human, self.deliver) {
            _ if stray => Err(
                "`prompt` goes with `agent`, `sandbox` with `shell`, and `required_approvers` with `human`",
            ),
            (Some(reference), None, None, None) => {
                Ok(Action::Agent { reference, prompt: self.prompt.as_deref() })
            }
            (None, Some(script), None, None) => {
                Ok(Action::Shell { script, sandbox: self.sandbox.unwrap_or_default() })
            }
            (None, None, Some(title), None) => match self.required_approvers.unwrap_or(1) {
                required_approvers @ 1..=100 => Ok(Action::Human { title, required_approvers }),
                _ => Err("`required_approvers` must be 1 to 100"),
            },
            (None, None, None, Some(delivery)) => Ok(Action::Deliver(delivery)),
            _ => Err("give exactly one of `agent`, `shell`, `human` and `deliver`"),
        }
    }
}
