//! What another authorization server sends a browser back with, where Postern is its client.

use serde::Deserialize;

use crate::secret::Secret;

/// The query of a callback from a sign-in provider or from an upstream's authorization server.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct AuthorizationResponse {
    /// The value that Postern sent, which ties the response to one attempt.
    pub state: String,
    /// It is absent if the person or the server said no.
    pub code: Option<Secret>,
    /// The server's own name for itself (RFC 9207).
    pub iss: Option<String>,
}
