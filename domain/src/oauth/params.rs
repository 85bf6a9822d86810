//! The parameters of an OAuth request.

use super::{ErrorCode, OAuthError, RequestedScope, resource};
use crate::access::{Endpoint, PublicUrl};

/// The parameters of a query or form. As RFC 6749 3.1 says, an empty one is absent and a repeated
/// one is an error.
#[derive(Clone, Default)]
pub struct Params(Vec<(String, String)>);

impl Params {
    /// Reads URL-encoded pairs, such as `a=1&b=2`.
    pub fn parse(encoded: &[u8]) -> Self {
        let pairs = url::form_urlencoded::parse(encoded).into_owned();
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    /// Adds a parameter, unless there is one of this name.
    pub fn or_insert(&mut self, name: &str, value: String) {
        if !self.0.iter().any(|(key, _)| key == name) {
            self.0.push((name.into(), value));
        }
    }

    /// The value of a parameter that may be left out, but not repeated.
    pub fn optional(&self, name: &str) -> Result<Option<&str>, OAuthError> {
        let mut matching = self.0.iter().filter(|(key, _)| key == name);
        let Some((_, value)) = matching.next() else {
            return Ok(None);
        };
        if matching.next().is_some() {
            return Err(repeated(name));
        }
        Ok(Some(value.as_str()))
    }

    /// The value of a parameter that must appear exactly once.
    pub fn required(&self, name: &str) -> Result<&str, OAuthError> {
        let missing = || ErrorCode::InvalidRequest.because(format!("{name} is required."));
        self.optional(name)?.ok_or_else(missing)
    }

    /// The endpoint that the `resource` parameter names, if there is one.
    pub(super) fn resource(&self, base: &PublicUrl) -> Result<Option<Endpoint>, OAuthError> {
        let Some(text) = self.optional("resource")? else {
            return Ok(None);
        };
        let endpoint = resource::parse(text, base)?;
        Ok(Some(endpoint))
    }

    pub(super) fn scope(&self) -> Result<RequestedScope, OAuthError> {
        let text = self.optional("scope")?.unwrap_or_default();
        Ok(RequestedScope::parse(text))
    }
}

fn repeated(name: &str) -> OAuthError {
    // RFC 8707 lets a client send several resources, but a token of ours is for one endpoint.
    if name == "resource" {
        return ErrorCode::InvalidTarget.because("Send one resource.");
    }
    ErrorCode::InvalidRequest.because(format!("Send {name} only once."))
}
