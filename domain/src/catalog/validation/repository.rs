//! The checks of an `[[organization]]` and of a `[[repository]]`.

use super::entry::{Entry, Fault, check_env, require};
use crate::catalog::{Catalog, Organization, Repository};

const MAX_BUDGET_USD: f64 = 1e9;

/// The most characters of a repository's name, without its organization's.
const MAX_SHORT_NAME_LENGTH: usize = 100;

impl Entry for Organization {
    const TABLE: &str = "organization";

    fn identity(&self) -> String {
        self.name.to_string()
    }

    fn check(&self, _catalog: &Catalog) -> Result<(), Fault> {
        let budget = self.monthly_budget_usd;
        let in_range = budget.is_none_or(|usd| (0.0..=MAX_BUDGET_USD).contains(&usd));
        require(in_range, "monthly_budget_usd", "a budget must be 0 to 1,000,000,000")
    }
}

impl Entry for Repository {
    const TABLE: &str = "repository";

    fn identity(&self) -> String {
        self.name.clone()
    }

    fn check(&self, catalog: &Catalog) -> Result<(), Fault> {
        self.check_name(catalog)?;
        self.check_url()?;
        self.check_setup()?;
        catalog.check_teams("team", [&self.team])?;
        catalog.check_teams("shared_with", &self.shared_with)
    }
}

impl Repository {
    fn check_name(&self, catalog: &Catalog) -> Result<(), Fault> {
        let (organization, short_name) = self.names();
        let is_valid = !organization.is_empty() && is_short_name(short_name);
        require(is_valid, "name", "expected `organization/repository`")?;
        if !catalog.has_organization(organization) {
            let message = format!("no [[organization]] has the name `{organization}`");
            return Err(Fault::at("name", message));
        }
        Ok(())
    }

    fn check_setup(&self) -> Result<(), Fault> {
        if self.setup.is_none() {
            require(self.setup_env.is_empty(), "setup_env", "`setup_env` goes with `setup`")?;
            require(
                self.setup_inputs.is_empty(),
                "setup_inputs",
                "`setup_inputs` goes with `setup`",
            )?;
        }
        let is_inside = |path: &String| {
            !path.is_empty()
                && !path.starts_with(['/', ':'])
                && !path.split('/').any(|part| part == "..")
        };
        let message = "expected paths within the repository, such as package.json or *.lock";
        require(self.setup_inputs.iter().all(is_inside), "setup_inputs", message)?;
        check_env(&self.setup_env).map_err(|fault| Fault { key: "setup_env", ..fault })
    }

    fn check_url(&self) -> Result<(), Fault> {
        let web_url = self.web_url();
        let is_path = self.is_local() && !self.url.is_empty();
        let message = "expected an https or http URL, or a local path";
        require(web_url.is_some() || is_path, "url", message)?;
        if let Some(url) = &web_url {
            let has_credential = !url.username().is_empty() || url.password().is_some();
            require(!has_credential, "url", "put the credential in `token`, not in the URL")?;
        }
        if self.forge.is_some() {
            let names_owner = web_url.is_some_and(|url| url.path().trim_matches('/').contains('/'));
            let message = "a forge needs a URL such as https://host/owner/repository.git";
            require(names_owner, "url", message)?;
        }
        Ok(())
    }
}

fn is_short_name(name: &str) -> bool {
    (1..=MAX_SHORT_NAME_LENGTH).contains(&name.len())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
}
