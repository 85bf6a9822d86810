//! The checks of an `[[agent]]`.

use super::entry::{Entry, Fault, check_command, check_env, check_timeout, require};
use crate::catalog::{Agent, Catalog};

const MAX_PRICE_USD: f64 = 1e6;

impl Entry for Agent {
    const TABLE: &str = "agent";
    const KEY: &str = "key";

    fn identity(&self) -> String {
        match &self.organization {
            Some(organization) => format!("{}@{} of {organization}", self.key, self.version),
            None => format!("{}@{}", self.key, self.version),
        }
    }

    fn check(&self, catalog: &Catalog) -> Result<(), Fault> {
        check_command(&self.command)?;
        if let Some(organization) = &self.organization {
            let is_known = catalog.has_organization(organization.as_str());
            require(is_known, "organization", "no [[organization]] has this name")?;
        }
        check_timeout(self.timeout_seconds).map_err(|why| Fault::at("timeout_seconds", why))?;
        if let Some(prices) = &self.usd_per_million_tokens {
            let allowed = 0.0..=MAX_PRICE_USD;
            let in_range = allowed.contains(&prices.input) && allowed.contains(&prices.output);
            require(in_range, "usd_per_million_tokens", "a price must be 0 to 1,000,000")?;
        }
        self.confinement().check(self.sandbox)?;
        check_env(&self.env)
    }
}
