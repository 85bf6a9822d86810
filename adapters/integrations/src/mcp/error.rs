//! What went wrong with a connection: our own few words for a model, and the rest for the log.

use std::error::Error;

use postern_application::ports::UpstreamError;
use postern_domain::{
    secret::{Secret, redact},
    text::clean_name,
};
use rmcp::{
    ServiceError,
    service::ClientInitializeError,
    transport::{DynamicTransportError, streamable_http_client::StreamableHttpError},
};

use crate::reasons::{CLOSED, TOO_LARGE, UNREACHABLE};

pub(super) const NOT_MCP: &str = "it sent something that is not MCP";
const UNAUTHORIZED: &str = "it refused the credential that Postern has for it";

pub(crate) struct SessionError {
    pub summary: String,
    pub(super) detail: String,
}

impl SessionError {
    pub fn plain(summary: &str) -> Self {
        Self::new(summary, "")
    }

    pub fn new(summary: &str, detail: impl ToString) -> Self {
        Self { summary: summary.into(), detail: detail.to_string() }
    }

    /// `otherwise` says whether a call may have been made.
    pub fn into_error(self, otherwise: fn(String) -> UpstreamError) -> UpstreamError {
        if self.summary == UNAUTHORIZED {
            UpstreamError::Unauthorized
        } else {
            otherwise(self.summary)
        }
    }

    pub fn detail(&self, secrets: &[Secret]) -> String {
        clean_name(&redact(&self.detail, secrets), 1000)
    }
}

impl From<ServiceError> for SessionError {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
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
        let Ok(error) = error.error.downcast::<Http<reqwest::Error>>() else {
            return Self::plain(CLOSED);
        };
        match *error {
            // The error's own text holds the URL, which may hold a key.
            Http::Client(error) => {
                let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
                Self::new(UNREACHABLE, cause.map(ToString::to_string).unwrap_or_default())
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
