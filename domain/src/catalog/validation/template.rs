//! The checks of a `[[template]]` and its steps.

use super::entry::{Checked, Entry, Fault, check_timeout, require};
use crate::{
    catalog::{Action, Catalog, Step, Template},
    tools::InputSchema,
};

const MAX_STEPS: usize = 50;

impl Step {
    fn check(&self, earlier: &[Self], within: &Catalog) -> Result<(), &'static str> {
        check_timeout(self.timeout_seconds)?;
        if earlier.iter().any(|step| step.id == self.id) {
            return Err("an earlier step has this id");
        }
        if self.deliver.is_some() && earlier.iter().any(|step| step.deliver.is_some()) {
            return Err("a template delivers once");
        }
        let known = |reference| {
            let owners = within.organizations.iter().map(|own| Some(own.name.as_str()));
            owners.chain([None]).any(|owner| within.agent(reference, owner).is_some())
        };
        match self.action()? {
            Action::Agent { reference, .. } if !known(reference) => {
                Err("no [[agent]] has this key")
            }
            _ => Ok(()),
        }
    }
}

impl Entry for Template {
    const TABLE: &str = "template";

    fn identity(&self) -> String {
        self.name.clone()
    }

    fn check(&self, within: &Catalog) -> Checked {
        let named = !self.name.trim().is_empty() && !self.name.contains('\0');
        require(named, "name", "a template needs a name")?;
        require(
            (1..=MAX_STEPS).contains(&self.steps.len()),
            "steps",
            "a template has 1 to 50 steps",
        )?;
        for (index, step) in self.steps.iter().enumerate() {
            let checked = step.check(&self.steps[..index], within);
            checked.map_err(|why| Fault {
                item: Some(index),
                ..Fault::at("steps", format!("step `{}`: {why}", step.id))
            })?;
        }
        let rival = within.templates.iter().find(|other| other.default && other.name != self.name);
        if let Some(rival) = rival.filter(|_| self.default) {
            let why =
                format!("`{}` is the default too; change it, or apply with --prune", rival.name);
            return Err(Fault::at("default", why));
        }
        let known = |name: &String| within.repositories.iter().any(|known| known.name == *name);
        let placed = self.repository.as_ref().is_none_or(known);
        require(placed, "repository", "no [[repository]] has this name")?;
        let usable = self.input_schema.iter().all(|s| InputSchema::new(s.clone()).is_usable());
        require(
            usable,
            "input_schema",
            "`input_schema` is not a valid, self-contained JSON Schema",
        )?;
        within.check_teams("teams", self.teams.iter().flatten())
    }
}
