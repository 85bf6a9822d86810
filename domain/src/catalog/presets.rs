//! Presets, which fill in the keys of an integration with a well-known service.

use super::{Catalog, Fault, Integration, OAuthSetup, Problem, validation::Entry};

impl Integration {
    /// A key that the entry gives wins. With `headers` it shares one credential, unless it says otherwise.
    fn fill_from(&mut self, preset: Self) {
        if self.url.is_none() && self.openapi.is_none() && self.command.is_none() {
            (self.url, self.openapi) = (preset.url, preset.openapi);
            self.base_url = self.base_url.take().or(preset.base_url);
        }
        self.auth = self.auth.or(preset.auth.filter(|_| self.headers.is_empty()));
        self.api_key = self.api_key.take().or(preset.api_key);
        let (own, theirs) = (std::mem::take(&mut self.oauth), preset.oauth);
        self.oauth = OAuthSetup {
            authorization_url: own.authorization_url.or(theirs.authorization_url),
            token_url: own.token_url.or(theirs.token_url),
            scopes: own.scopes.or(theirs.scopes),
            params: theirs.params.into_iter().chain(own.params).collect(),
            token_auth: own.token_auth.or(theirs.token_auth),
        };
    }
}

impl Catalog {
    /// Completes each integration that names one of `presets`.
    pub fn fill_presets(&mut self, presets: &[Integration]) -> Result<(), Problem> {
        for (index, entry) in self.integrations.iter_mut().enumerate() {
            let Some(wanted) = &entry.preset else { continue };
            let Some(preset) = presets.iter().find(|preset| preset.name.as_str() == wanted) else {
                let names: Vec<_> = presets.iter().map(|preset| preset.name.as_str()).collect();
                let fault = Fault::at("preset", format!("the presets are {}", names.join(", ")));
                return Err(Problem {
                    table: Integration::TABLE,
                    index,
                    name: entry.identity(),
                    fault,
                });
            };
            entry.fill_from(preset.clone());
        }
        Ok(())
    }
}
