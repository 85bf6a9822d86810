//! Templates: the steps of a run.

use std::{collections::BTreeMap, ops::Not, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Interpolated, Name, Sandbox};
use crate::{
    id::TemplateId,
    runs::Edits,
    sandbox::{AllowedHosts, Confinement},
};

const MAX_REQUIRED_APPROVERS: u32 = 100;
const MAX_SEND_BACKS: u32 = 10;
/// How often people may request changes at one step, unless the catalog says otherwise.
const DEFAULT_HUMAN_SEND_BACKS: u32 = 3;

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
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, Interpolated>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<AllowedHosts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_mb: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_processes: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_mb: Option<u32>,
    /// Whether what a shell step changes becomes part of the run's change.
    #[serde(skip_serializing_if = "Option::is_none")]
    edits: Option<bool>,
    required_approvers: Option<u32>,
    /// The teams whose members alone may answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<Name>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub exclude_launcher: bool,
    /// How often it may send the work back to the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    send_back: Option<u32>,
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

    /// A step that can edit the change between the last human step and the delivery.
    pub fn edits_after_approval(&self) -> Option<&Step> {
        let delivers =
            |step: &Step| step.deliver.is_some_and(|delivery| delivery != Delivery::None);
        let before_delivery = &self.steps[..self.steps.iter().position(delivers)?];
        let last_human = before_delivery.iter().rposition(|step| step.human.is_some())?;
        before_delivery[last_human..].iter().find(|step| {
            step.agent.is_some() || (step.shell.is_some() && step.edits() != Edits::None)
        })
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
            env: BTreeMap::new(),
            mounts: Vec::new(),
            writable: Vec::new(),
            network: None,
            memory_mb: None,
            max_processes: None,
            disk_mb: None,
            edits: None,
            required_approvers: None,
            approvers: Vec::new(),
            exclude_launcher: false,
            send_back: None,
            timeout_seconds: None,
        }
    }

    fn shapes_its_sandbox(&self) -> bool {
        !self.env.is_empty() || self.confinement() != Confinement::default()
    }

    /// Whether it has a key that format 1 of the catalog does not know.
    pub(super) fn needs_format_7(&self) -> bool {
        self.shapes_its_sandbox()
            || self.edits.is_some()
            || self.send_back.is_some()
            || self.names_who_answers()
    }

    fn names_who_answers(&self) -> bool {
        !self.approvers.is_empty() || self.exclude_launcher
    }

    /// What a shell step keeps of its edits. One that sends failures back is a test, and keeps none.
    pub fn edits(&self) -> Edits {
        match self.edits {
            Some(true) => Edits::All,
            None if self.send_backs() == 0 => Edits::AllButTestOutput,
            Some(false) | None => Edits::None,
        }
    }

    pub fn send_backs(&self) -> u32 {
        self.send_back.unwrap_or(if self.human.is_some() { DEFAULT_HUMAN_SEND_BACKS } else { 0 })
    }

    /// Whether the operator has asked that it send work back.
    pub(super) fn asks_to_send_back(&self) -> bool {
        self.send_back.is_some_and(|times| times > 0)
    }

    fn check_review_keys(&self) -> Result<(), &'static str> {
        if self.edits.is_some() && self.shell.is_none() {
            return Err("`edits` goes with `shell`");
        }
        if self.names_who_answers() && self.human.is_none() {
            return Err("`approvers` and `exclude_launcher` go with `human`");
        }
        if self.send_back.is_some() && self.human.is_none() && self.shell.is_none() {
            return Err("`send_back` goes with `human` or `shell`");
        }
        if self.send_backs() > MAX_SEND_BACKS {
            return Err("`send_back` must be 0 to 10");
        }
        Ok(())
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
        if self.shapes_its_sandbox() && self.shell.is_none() {
            return Err("`env` and the sandbox's keys go with `shell`, or on the [[agent]]");
        }
        self.check_review_keys()?;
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_step_that_can_edit_after_the_last_approval_is_found() {
        let agent = json!({"id": "code", "agent": "coder"});
        let human = json!({"id": "ask", "human": "Go?"});
        let format = json!({"id": "format", "shell": "make format"});
        let test = json!({"id": "test", "shell": "make test", "edits": false});
        let deliver = json!({"id": "ship", "deliver": "branch"});
        for (steps, found) in [
            (json!([agent, format, human, deliver]), None),
            (json!([agent, human, format, deliver]), Some("format")),
            (json!([human, agent, deliver]), Some("code")),
            (json!([agent, human, test, deliver]), None),
            (json!([agent, human, deliver, format]), None),
            (json!([agent, human, format]), None),
        ] {
            let template: Template =
                serde_json::from_value(json!({"name": "t", "steps": steps})).unwrap();
            assert_eq!(
                template.edits_after_approval().map(|step| step.id.as_str()),
                found,
                "{steps}"
            );
        }
    }
}
