//! Which of a request's credentials decides who is calling.

use super::{API_KEY_PREFIX, Denial, Endpoint};
use crate::{
    runs::{STEP_TOKEN_PREFIX, StepPass},
    secret::Secret,
};

/// What a request presents, not yet checked.
#[derive(Debug, Default)]
pub struct Credentials {
    pub api_key: Option<Secret>,
    pub bearer: Option<Secret>,
}

/// The one credential that is checked, and what it may be.
#[derive(Debug, PartialEq, Eq)]
pub enum Presented<'a> {
    ApiKey(&'a Secret),
    AccessToken(&'a Secret),
    AccessTokenOrSession(&'a Secret),
    /// A step's token, without its prefix.
    StepPass(Secret),
}

impl Credentials {
    /// The first credential present decides: a bad API key is not rescued by a good token, which
    /// might be someone else's.
    pub fn on_endpoint(&self, endpoint: &Endpoint) -> Result<Presented<'_>, Denial> {
        if !endpoint.takes_any_credential() {
            return self.bearer.as_ref().map(Presented::AccessToken).ok_or(Denial::Missing);
        }
        if self.api_key.is_none()
            && let Some(sealed) = self
                .bearer
                .as_ref()
                .and_then(|token| token.expose().strip_prefix(STEP_TOKEN_PREFIX))
        {
            let pass = Presented::StepPass(Secret::new(sealed));
            return (*endpoint == StepPass::endpoint()).then_some(pass).ok_or(Denial::Invalid);
        }
        match self.key() {
            Some(key) => Ok(Presented::ApiKey(key)),
            None => {
                self.bearer.as_ref().map(Presented::AccessTokenOrSession).ok_or(Denial::Missing)
            }
        }
    }

    /// Likewise on a REST route. An access token works only on its own MCP endpoint.
    pub fn on_rest(&self) -> Result<PresentedToRest<'_>, Denial> {
        match self.key() {
            Some(key) => Ok(PresentedToRest::ApiKey(key)),
            None => self.bearer.as_ref().map(PresentedToRest::Session).ok_or(Denial::Missing),
        }
    }

    /// Many clients can send no header but `Authorization`, so a key may come as the bearer token.
    fn key(&self) -> Option<&Secret> {
        let is_key = |bearer: &&Secret| bearer.expose().starts_with(API_KEY_PREFIX);
        self.api_key.as_ref().or(self.bearer.as_ref().filter(is_key))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum PresentedToRest<'a> {
    /// Its holder is an agent.
    ApiKey(&'a Secret),
    /// Its holder is a person.
    Session(&'a Secret),
}

#[cfg(test)]
mod tests {
    use super::{Endpoint::*, Presented::*, *};

    #[test]
    fn the_first_credential_that_an_endpoint_takes_decides() {
        let key = Secret::new("pst_key");
        let token = Secret::new("token");
        for (api_key, bearer, endpoint, expected) in [
            (Some(&key), Some(&token), Workbench, Ok(ApiKey(&key))),
            (None, Some(&token), Workbench, Ok(AccessTokenOrSession(&token))),
            (None, None, Workbench, Err(Denial::Missing)),
            (None, Some(&key), Workbench, Ok(ApiKey(&key))),
            (None, Some(&key), Runs, Ok(AccessToken(&key))),
            (Some(&key), Some(&token), Runs, Ok(AccessToken(&token))),
            (Some(&key), None, Runs, Err(Denial::Missing)),
        ] {
            let given = Credentials { api_key: api_key.cloned(), bearer: bearer.cloned() };
            assert_eq!(given.on_endpoint(&endpoint), expected);
        }
    }
}
