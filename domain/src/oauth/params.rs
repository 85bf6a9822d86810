//! The parameters of an OAuth request.

use super::{ErrorCode, OAuthError, RequestedScope, resource};
use crate::access::{Endpoint, PublicUrl};

/// The parameters of a query or form. As RFC 6749 3.1 says, an empty one is absent and a repeated
/// one is an error.
#[derive(Clone, Default)]
pub struct Params(Vec<(String, String)>);

impl Params {
    pub fn parse(encoded: &[u8]) -> Self {
        let pairs = url::form_urlencoded::parse(encoded).into_owned();
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn or_insert(&mut self, name: &str, value: String) {
        if !self.0.iter().any(|(key, _)| key == name) {
            self.0.push((name.into(), value));
        }
    }

    pub fn optional(&self, name: &str) -> Result<Option<&str>, OAuthError> {
        let mut values = self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| value);
        match (values.next(), values.next()) {
            (value, None) => Ok(value.map(String::as_str)),
            _ if name == "resource" => Err(ErrorCode::InvalidTarget.because("Send one resource.")),
            _ => Err(ErrorCode::InvalidRequest.because(format!("Send {name} only once."))),
        }
    }

    pub fn required(&self, name: &str) -> Result<&str, OAuthError> {
        let missing = || ErrorCode::InvalidRequest.because(format!("{name} is required."));
        self.optional(name)?.ok_or_else(missing)
    }

    pub(super) fn resource(&self, base: &PublicUrl) -> Result<Option<Endpoint>, OAuthError> {
        self.optional("resource")?.map(|text| resource::parse(text, base)).transpose()
    }

    pub(super) fn scope(&self) -> Result<RequestedScope, OAuthError> {
        Ok(RequestedScope::parse(self.optional("scope")?.unwrap_or_default()))
    }
}
