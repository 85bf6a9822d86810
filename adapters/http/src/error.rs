//! A refusal in JSON, in the shape that the OAuth RFCs give it.

use actix_web::{HttpResponse, HttpResponseBuilder, ResponseError, http::StatusCode};
use postern_application::{Error, Fault};
use postern_domain::{
    audit::ErrorStatus,
    calls::CallError,
    capacity::Overload,
    forms::Stale,
    limits::Throttled,
    oauth::{ErrorCode, OAuthError},
    runs::Refusal,
    switches::SwitchedOff,
};
use serde_json::json;

#[derive(Clone, Debug)]
pub(crate) struct ApiError {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
    pub retry_after: Option<u64>,
    /// The response carries it to the metrics.
    pub overload: Option<Overload>,
    /// Further members of the JSON.
    details: Vec<(&'static str, String)>,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        Self {
            status,
            code,
            message: message.to_string(),
            retry_after: None,
            overload: None,
            details: Vec::new(),
        }
    }

    fn server_error() -> Self {
        let message =
            "Postern could not complete this. Your credential is not at fault: try again shortly.";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "server_error", message)
    }

    /// The status and headers of the response.
    pub fn head(&self) -> HttpResponseBuilder {
        let mut response = HttpResponse::build(self.status);
        if let Some(seconds) = self.retry_after {
            response.insert_header(("Retry-After", seconds));
        }
        if let Some(overload) = self.overload {
            response.extensions_mut().insert(overload);
        }
        if self.code == "invalid_token" {
            response.insert_header(("WWW-Authenticate", "Bearer"));
        }
        response
    }
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl ResponseError for ApiError {
    fn error_response(&self) -> HttpResponse {
        let mut body = json!({"error": self.code, "error_description": self.message});
        for (name, value) in &self.details {
            body[name] = json!(value);
        }
        self.head().json(body)
    }
}

impl From<Overload> for ApiError {
    fn from(overload: Overload) -> Self {
        let status = StatusCode::SERVICE_UNAVAILABLE;
        Self {
            retry_after: Some(Overload::RETRY_AFTER_SECONDS),
            overload: Some(overload),
            ..Self::new(status, "temporarily_unavailable", overload.message())
        }
    }
}

impl From<Fault> for ApiError {
    fn from(fault: Fault) -> Self {
        if let Some(overload) = fault.overload() {
            return overload.into();
        }
        tracing::error!(%fault, "a request failed");
        Self::server_error()
    }
}

impl<R: Into<Self>> From<Error<R>> for ApiError {
    fn from(error: Error<R>) -> Self {
        match error {
            Error::Refused(refusal) => refusal.into(),
            Error::Failed(fault) => fault.into(),
        }
    }
}

impl From<OAuthError> for ApiError {
    fn from(error: OAuthError) -> Self {
        let status = match error.code {
            ErrorCode::InvalidClient => StatusCode::UNAUTHORIZED,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error.code.as_str(), error)
    }
}

impl From<CallError> for ApiError {
    fn from(error: CallError) -> Self {
        if error == CallError::Unavailable {
            return Self::server_error();
        }
        let ErrorStatus { http, code } = error.status();
        let status = StatusCode::from_u16(http).unwrap_or(StatusCode::BAD_GATEWAY);
        Self {
            status,
            code,
            message: error.message(),
            retry_after: error.retry_after(),
            // The gateway has counted it.
            overload: None,
            details: error.details(),
        }
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        CallError::Run(refusal).into()
    }
}

impl From<Stale> for ApiError {
    fn from(stale: Stale) -> Self {
        Self::new(StatusCode::CONFLICT, "stale", stale)
    }
}

impl From<SwitchedOff> for ApiError {
    fn from(off: SwitchedOff) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", off)
    }
}

impl From<Throttled> for ApiError {
    fn from(throttled: Throttled) -> Self {
        let retry_after = Some(throttled.retry_after_seconds);
        Self { retry_after, ..Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", throttled) }
    }
}
