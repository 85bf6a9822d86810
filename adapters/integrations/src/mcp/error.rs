//! What went wrong with a connection: our own few words for a model, and the rest for the log.

use std::error::Error;

use postern_domain::{
    calls::UpstreamError,
    secret::{Secret, redact},
    text::clean_name,
};
use rmcp::{
    ServiceError,
    service::ClientInitializeError,
    transport::{DynamicTransportError, streamable_http_client::StreamableHttpError},
};
use tokio_util::codec::LinesCodecError;

use crate::reasons::{CLOSED, TOO_LARGE, UNREACHABLE};

pub(super) const NOT_MCP: &str = "it sent something that is not MCP";
const UNAUTHORIZED: &str = "it refused the credential that Postern has for it";
const MAX_DETAIL_CHARS: usize = 1000;

/// Why a session, or a request on it, failed.
pub(crate) struct SessionError {
    /// Postern's own words, which are safe to show to a model.
    pub summary: String,
    /// What the server or a library said. It may hold secrets, so only the log gets it, redacted.
    pub(super) detail: String,
    /// Whether the request certainly did not reach the server.
    pub(super) unsent: bool,
}

impl SessionError {
    /// An error with no detail for the log.
    pub fn plain(summary: &str) -> Self {
        Self::new(summary, "")
    }

    pub fn new(summary: &str, detail: impl ToString) -> Self {
        Self { summary: summary.into(), detail: detail.to_string(), unsent: false }
    }

    /// The error for a tool call that failed, which says whether the call may have been made.
    pub fn into_call_error(self) -> UpstreamError {
        if self.unsent {
            self.into_error(UpstreamError::Unavailable)
        } else {
            self.into_error(UpstreamError::Interrupted)
        }
    }

    /// The error for the caller. Unless the credential was refused, it is the variant `otherwise`,
    /// which says whether a call may have been made.
    pub fn into_error(self, otherwise: fn(String) -> UpstreamError) -> UpstreamError {
        if self.summary == UNAUTHORIZED {
            UpstreamError::Unauthorized
        } else {
            otherwise(self.summary)
        }
    }

    /// The detail for the log, without these secrets.
    pub fn detail(&self, secrets: &[Secret]) -> String {
        clean_name(&redact(&self.detail, secrets), MAX_DETAIL_CHARS)
    }
}

impl From<ServiceError> for SessionError {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            // rmcp says this both before and after it has sent a request.
            ServiceError::TransportClosed => Self::plain(CLOSED),
            ServiceError::McpError(error) => {
                Self::new("it refused to list its tools", error.message)
            }
            other => Self::new(NOT_MCP, other),
        }
    }
}

impl From<ClientInitializeError> for SessionError {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::ConnectionClosed(_) => Self::plain(CLOSED),
            other => Self::new("it did not complete the MCP handshake", other),
        }
    }
}

impl From<DynamicTransportError> for SessionError {
    fn from(error: DynamicTransportError) -> Self {
        use StreamableHttpError as Http;
        // A message on stdio ends with its newline, so after a failed write the server has none.
        if error.error.is::<LinesCodecError>() {
            return Self { unsent: true, ..Self::plain(CLOSED) };
        }
        let Ok(error) = error.error.downcast::<Http<reqwest::Error>>() else {
            return Self::plain(CLOSED);
        };
        match *error {
            Http::Client(error) => {
                // The error's own text holds the URL, which may hold a key.
                let failure = Self::new(UNREACHABLE, root_cause(&error));
                // Connecting takes in the DNS lookup and the TLS handshake.
                Self { unsent: error.is_connect(), ..failure }
            }
            Http::AuthRequired(_) => Self::plain(UNAUTHORIZED),
            Http::HttpStatus(status) if status.to_string().contains("401") => {
                Self::plain(UNAUTHORIZED)
            }
            Http::InsufficientScope(_) => {
                Self::plain("it wants a wider scope than its credential has")
            }
            Http::ResponseBodyTooLarge { .. } => Self::plain(TOO_LARGE),
            Http::HttpStatus(status) => Self::plain(&format!("it answered {status}")),
            other => Self::new(NOT_MCP, other),
        }
    }
}

/// The text of the innermost cause, or nothing if the error has no cause.
fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
