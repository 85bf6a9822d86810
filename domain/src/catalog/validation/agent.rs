//! The checks of an `[[agent]]`.

use super::entry::{Checked, Entry, Fault, check_env, check_timeout, require};
use crate::catalog::{Agent, Catalog, Name};

impl Entry for Agent {
    const TABLE: &str = "agent";
    const KEY: &str = "key";

    fn identity(&self) -> String {
        let scope = self.organization.as_ref().map_or(String::new(), |own| format!(" of {own}"));
        format!("{}@{}{scope}", self.key, self.version)
    }

    fn check(&self, within: &Catalog) -> Checked {
        let named = self.command.first().is_some_and(|program| !program.0.is_empty());
        require(named, "command", "`command` must start with a program")?;
        let known = |own: &Name| within.organizations.iter().any(|known| known.name == *own);
        let owned = self.organization.as_ref().is_none_or(known);
        require(owned, "organization", "no [[organization]] has this name")?;
        check_timeout(self.timeout_seconds).map_err(|why| Fault::at("timeout_seconds", why))?;
        let mut prices = self.usd_per_million_tokens.iter().flat_map(|per| [per.input, per.output]);
        require(
            prices.all(|usd| (0.0..=1e6).contains(&usd)),
            "usd_per_million_tokens",
            "a price must be 0 to 1,000,000",
        )?;
        check_env(self.env.keys())
    }
}
