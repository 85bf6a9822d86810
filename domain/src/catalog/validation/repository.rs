//! The checks of an `[[organization]]` and of a `[[repository]]`.

use super::entry::{Checked, Entry, Fault, require};
use crate::catalog::{Catalog, Organization, Repository};

impl Entry for Organization {
    const TABLE: &str = "organization";

    fn identity(&self) -> String {
        self.name.to_string()
    }

    fn check(&self, _: &Catalog) -> Checked {
        let sound = self.monthly_budget_usd.is_none_or(|usd| (0.0..=1e9).contains(&usd));
        require(sound, "monthly_budget_usd", "a budget must be 0 to 1,000,000,000")
    }
}

impl Entry for Repository {
    const TABLE: &str = "repository";

    fn identity(&self) -> String {
        self.name.clone()
    }

    fn check(&self, within: &Catalog) -> Checked {
        let (organization, own) = self.names();
        let plain = |b: u8| b.is_ascii_alphanumeric() || b"._-".contains(&b);
        let named = (1..=100).contains(&own.len()) && own.bytes().all(plain);
        require(named && !organization.is_empty(), "name", "expected `organization/repository`")?;
        if !within.organizations.iter().any(|known| known.name.as_str() == organization) {
            return Err(Fault::at(
                "name",
                format!("no [[organization]] has the name `{organization}`"),
            ));
        }
        let web = self.web_url();
        let reachable = web.is_some() || (self.is_local() && !self.url.is_empty());
        require(reachable, "url", "expected an https or http URL, or a local path")?;
        let bare = web.iter().all(|url| url.username().is_empty() && url.password().is_none());
        require(bare, "url", "put the credential in `token`, not in the URL")?;
        if self.forge.is_some() {
            let on_forge = web.is_some_and(|url| url.path().trim_matches('/').contains('/'));
            require(
                on_forge,
                "url",
                "a forge needs a URL such as https://host/owner/repository.git",
            )?;
        }
        within.check_teams("team", [&self.team])?;
        within.check_teams("shared_with", &self.shared_with)
    }
}
