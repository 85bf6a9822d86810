//! The checks of a `[[template]]` and its steps.

use super::entry::{Entry, Fault, check_env, check_timeout, require};
use crate::{
    catalog::{Action, Catalog, Step, Template},
    tools::InputSchema,
};

const MAX_STEPS: usize = 50;

impl Entry for Template {
    const TABLE: &str = "template";

    fn identity(&self) -> String {
        self.name.clone()
    }

    fn check(&self, catalog: &Catalog) -> Result<(), Fault> {
        let has_name = !self.name.trim().is_empty() && !self.name.contains('\0');
        require(has_name, "name", "a template needs a name")?;
        self.check_steps(catalog)?;
        if self.default {
            self.check_is_only_default(catalog)?;
        }
        if let Some(name) = &self.repository {
            let is_known = catalog.repositories.iter().any(|repository| repository.name == *name);
            require(is_known, "repository", "no [[repository]] has this name")?;
        }
        if let Some(schema) = &self.input_schema {
            let is_usable = InputSchema::new(schema.clone()).is_usable();
            let message = "`input_schema` is not a valid, self-contained JSON Schema";
            require(is_usable, "input_schema", message)?;
        }
        catalog.check_teams("teams", self.teams.iter().flatten())
    }
}

impl Template {
    fn check_steps(&self, catalog: &Catalog) -> Result<(), Fault> {
        let count_in_range = (1..=MAX_STEPS).contains(&self.steps.len());
        require(count_in_range, "steps", "a template has 1 to 50 steps")?;
        for (index, step) in self.steps.iter().enumerate() {
            let earlier = &self.steps[..index];
            if let Err(why) = step.check(earlier, catalog) {
                let message = format!("step `{}`: {why}", step.id);
                return Err(Fault { key: "steps", item: Some(index), message });
            }
        }
        Ok(())
    }

    fn check_is_only_default(&self, catalog: &Catalog) -> Result<(), Fault> {
        for Template { name, default, .. } in &catalog.templates {
            if *default && *name != self.name {
                let message =
                    format!("`{name}` is the default too; change it, or apply with --prune");
                return Err(Fault::at("default", message));
            }
        }
        Ok(())
    }
}

impl Step {
    fn check(&self, earlier: &[Self], catalog: &Catalog) -> Result<(), String> {
        check_timeout(self.timeout_seconds)?;
        if earlier.iter().any(|step| step.id == self.id) {
            return Err("an earlier step has this id".into());
        }
        if self.deliver.is_some() && earlier.iter().any(|step| step.deliver.is_some()) {
            return Err("a template delivers once".into());
        }
        let action = self.action()?;
        catalog.check_teams("steps", &self.approvers).map_err(|fault| fault.message)?;
        let mut since_delivery = earlier.iter().rev().take_while(|step| step.deliver.is_none());
        if self.asks_to_send_back()
            && !since_delivery.any(|step| matches!(step.action(), Ok(Action::Agent { .. })))
        {
            return Err("`send_back` needs an earlier agent step, with no delivery between".into());
        }
        if let Action::Agent { reference, .. } = action
            && !is_known_agent(reference, catalog)
        {
            return Err("no [[agent]] has this key".into());
        }
        if let Action::Shell { sandbox, .. } = action {
            check_env(&self.env).map_err(|fault| fault.message)?;
            self.confinement().check(sandbox).map_err(|fault| fault.message)?;
        }
        Ok(())
    }
}

/// Whether `reference` names an agent that is shared, or that any one organization has.
fn is_known_agent(reference: &str, catalog: &Catalog) -> bool {
    let resolves_for = |owner: Option<&str>| catalog.agent(reference, owner).is_some();
    resolves_for(None)
        || catalog.organizations.iter().any(|owner| resolves_for(Some(owner.name.as_str())))
}
