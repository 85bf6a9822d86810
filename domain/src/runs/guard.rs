//! The guards that an agent's write passes before anything is looked up.

use crate::{
    access::{Access, Actor},
    limits::RateLimit,
    runs::{LaunchRequest, Refusal, Subject},
    settings::Settings,
};

impl Actor {
    /// First writes must be on and granted. Then comes the burst limit that this returns.
    pub fn may_write(&self, settings: &Settings) -> Result<Option<RateLimit>, Refusal> {
        match self {
            Self::Person(_) => Ok(None),
            Self::Agent(_) if !settings.writes_enabled => Err(Refusal::WritesOff),
            Self::Agent(caller) if !caller.may(Access::Write) => Err(Refusal::InsufficientScope),
            Self::Agent(caller) => Ok(Some(RateLimit::run_writes(settings, caller.user().id))),
        }
    }

    /// These come before the replay, so they refuse a retry too.
    pub(super) fn may_launch(
        &self,
        request: &LaunchRequest,
        settings: &Settings,
    ) -> Result<(), Refusal> {
        let (agent, mut tier) = (matches!(self, Self::Agent(_)), request.tier.as_ref());
        match &request.subject {
            Subject::StartTemplateRun { .. } if agent && !settings.template_runs_enabled => {
                return Err(Refusal::TemplateRunsOff);
            }
            Subject::StartAgentRun { deliver, .. }
                if agent && !settings.agent_deliveries.contains(deliver) =>
            {
                return Err(Refusal::DeliveryNotAllowed);
            }
            Subject::StartTemplateRun { payload, .. } => {
                tier = payload
                    .get("budget")
                    .filter(|named| named.is_string() && *named != "STANDARD")
                    .or(tier);
            }
            _ => {}
        }
        if tier.is_some_and(|tier| tier != "STANDARD") {
            return Err(Refusal::BudgetTier);
        }
        if agent && request.key.is_none() { Err(Refusal::KeyRequired) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        JsonObject,
        catalog::Delivery,
        settings::Settings,
        testing::{caller, id, writes},
    };

    #[test]
    fn the_first_guard_that_objects_is_the_answer() {
        let template = |budget: Value| Subject::StartTemplateRun {
            template_id: id(1),
            payload: JsonObject::from_iter([("budget".into(), budget)]),
            label: None,
        };
        let agent = |deliver| Subject::StartAgentRun {
            repo_id: id(1),
            agent: "a".into(),
            prompt: "p".into(),
            deliver,
            base_branch: None,
        };
        let open = Settings { template_runs_enabled: true, ..writes(true) };
        for (settings, access, subject, key, expected) in [
            (&writes(false), Access::Read, template(json!("EPIC")), None, Err(Refusal::WritesOff)),
            (
                &writes(true),
                Access::Read,
                template(json!("EPIC")),
                None,
                Err(Refusal::InsufficientScope),
            ),
            (
                &writes(true),
                Access::Write,
                template(json!("EPIC")),
                None,
                Err(Refusal::TemplateRunsOff),
            ),
            (&open, Access::Write, template(json!("EPIC")), None, Err(Refusal::BudgetTier)),
            (&open, Access::Write, template(json!("STANDARD")), None, Err(Refusal::KeyRequired)),
            (&open, Access::Write, template(json!(5)), Some("key"), Ok(())),
            (&open, Access::Write, agent(Delivery::Branch), None, Err(Refusal::DeliveryNotAllowed)),
            (&open, Access::Write, agent(Delivery::DraftPr), Some("key"), Ok(())),
        ] {
            let (actor, request) = (
                Actor::Agent(caller(access)),
                LaunchRequest { subject, key: key.map(Into::into), tier: None },
            );
            assert_eq!(
                actor.may_write(settings).and_then(|_| actor.may_launch(&request, settings)),
                expected
            );
        }
    }
}
