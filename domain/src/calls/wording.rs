//! The one mapping from a call's failure to a status, a code and words for a model.

use std::fmt;

use serde_json::{Value, json};

use super::error::{CallError, CallOutcome, LostAnswer};
use crate::{
    audit::{AuditEntry, ErrorStatus},
    rules::quota::Exhausted,
    text::{clean_data, clip},
};

/// An error may repeat what an upstream said, which has no bound of its own.
const MAX_MESSAGE_CHARACTERS: usize = 4_000;

impl CallError {
    /// The status and code that REST and the proxy send, and that the audit log keeps.
    pub fn status(&self) -> ErrorStatus {
        match self {
            Self::InvalidArguments(_) => ErrorStatus::new(400, "INVALID_INPUT"),
            Self::Withdrawn => ErrorStatus::new(401, "UNAUTHORIZED"),
            Self::ResourcesOff => ErrorStatus::new(403, "RESOURCES_OFF"),
            Self::NoProxy => ErrorStatus::new(403, "NO_PROXY"),
            Self::WritesOff => ErrorStatus::new(403, "MCP_WRITE_DISABLED"),
            Self::InsufficientScope => ErrorStatus::new(403, "INSUFFICIENT_SCOPE"),
            Self::NotARead => ErrorStatus::new(403, "NOT_A_READ"),
            Self::Denied { .. } => ErrorStatus::new(403, "DENIED"),
            Self::ApprovalRequired(_) => ErrorStatus::new(403, "APPROVAL_REQUIRED"),
            Self::TooManyApprovals(_) => ErrorStatus::new(429, "TOO_MANY_APPROVALS"),
            Self::QuotaExceeded(_) => ErrorStatus::new(429, "QUOTA_EXCEEDED"),
            Self::ToolNotFound => ErrorStatus::new(404, "NOT_FOUND"),
            Self::ToolHeld => ErrorStatus::new(409, "TOOL_HELD"),
            Self::KeyMismatch => ErrorStatus::new(409, "IDEMPOTENCY_KEY_MISMATCH"),
            Self::InProgress => ErrorStatus::new(409, "IN_PROGRESS"),
            Self::OutcomeUnknown(_) => ErrorStatus::new(409, "OUTCOME_UNKNOWN"),
            Self::NotConnected { .. } | Self::ConnectAt { .. } => {
                ErrorStatus::new(409, "NOT_CONNECTED")
            }
            Self::RateLimited(_) => ErrorStatus::new(429, "RATE_LIMITED"),
            Self::RunRateLimited(_) => ErrorStatus::new(429, "MCP_WRITE_RATE_LIMITED"),
            Self::TooManyInFlight => ErrorStatus::new(429, "TOO_MANY_IN_FLIGHT"),
            Self::Overloaded(_) => ErrorStatus::new(503, "OVERLOADED"),
            Self::Cancelled => AuditEntry::CANCELLED,
            Self::Unavailable => ErrorStatus::new(500, "UNAVAILABLE"),
            Self::Upstream { error, .. } if error.outcome() == CallOutcome::Unknown => {
                ErrorStatus::new(504, "OUTCOME_UNKNOWN")
            }
            Self::Upstream { .. }
            | Self::RefreshFailed { .. }
            | Self::UnsetVariable { .. }
            | Self::InvalidBaseUrl
            | Self::ToolFailed(_) => ErrorStatus::upstream_failed(502),
            Self::Run(refusal) => refusal.status(),
        }
    }

    /// What went wrong and what to do, fit to show to a model.
    pub fn message(&self) -> String {
        clean_data(clip(&self.to_string(), MAX_MESSAGE_CHARACTERS))
    }

    /// The message behind its code, which is how a run tool words every failure.
    pub fn coded_message(&self) -> String {
        format!("{}: {}", self.status().code, self.message())
    }

    /// This failure as a meta-tool reports it.
    pub fn to_json(&self) -> Value {
        self.to_branchable_json().unwrap_or_else(|| json!({"error": self.message()}))
    }

    /// This failure of a run tool, as `execute_tools` reports it.
    pub(super) fn to_run_tool_json(&self) -> Value {
        self.to_branchable_json().unwrap_or_else(|| json!({"error": self.coded_message()}))
    }

    /// What a program needs besides the code, under the names that it has on the wire.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        match self {
            Self::NotConnected { integration, .. } => {
                vec![("integration", integration.to_string())]
            }
            Self::Denied { rule, .. } | Self::QuotaExceeded(Exhausted { rule, .. }) => {
                vec![("rule", rule.to_string())]
            }
            Self::ApprovalRequired(link) => {
                vec![("approvalId", link.id.to_string()), ("url", link.url.clone())]
            }
            _ => Vec::new(),
        }
    }

    /// The failures that programs branch on have a bare code in `error`, and their words beside it.
    fn to_branchable_json(&self) -> Option<Value> {
        match self {
            Self::NotConnected { .. }
            | Self::InsufficientScope
            | Self::NotARead
            | Self::Denied { .. }
            | Self::ApprovalRequired(_)
            | Self::TooManyApprovals(_)
            | Self::QuotaExceeded(_)
            | Self::ToolHeld
            | Self::KeyMismatch
            | Self::InProgress
            | Self::OutcomeUnknown(_) => {
                let mut members = vec![("error", self.status().code.to_owned())];
                members.extend(self.details());
                members.push(("message", self.message()));
                Some(Value::from_iter(members))
            }
            _ => None,
        }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ToolNotFound => f.write_str("Tool not found"),
            Self::ToolHeld => f.write_str(
                "This tool's definition has changed upstream. It is held until an admin accepts \
                 the change.",
            ),
            Self::ResourcesOff => f.write_str(
                "This server's resources are off. An admin can set resources = true on its entry in \
                 the catalog.",
            ),
            Self::Cancelled => f.write_str("The call was cancelled. It may still have taken effect."),
            Self::NoProxy => f.write_str(
                "There is no such integration, or the catalog does not set proxy = true on it.",
            ),
            Self::Withdrawn => {
                f.write_str("Access was withdrawn, so this call was not made. Sign in again.")
            }
            Self::WritesOff => f.write_str(
                "Write access is off on this server. An admin can turn on mcp.writeToolsEnabled.",
            ),
            Self::InsufficientScope => f.write_str(
                "This tool changes things, and this connection may only read. Ask the user to \
                 connect again and allow changes, or to use an API key with write access. An admin \
                 must have turned writes on.",
            ),
            Self::NotARead => f.write_str("This tool changes things, so it was not called. Use execute_tools."),
            Self::Denied { message, .. } => f.write_str(message),
            Self::ApprovalRequired(link) => link.fmt(f),
            Self::TooManyApprovals(count) => write!(
                f,
                "This call needs an approval, and {count} of the user's calls already wait for one. \
                 Try again once some are answered."
            ),
            Self::QuotaExceeded(Exhausted { rule, limit, retry_after_seconds }) => write!(
                f,
                "The rule {rule} allows each person {limit}, and this user has made them. Try again \
                 in {retry_after_seconds} seconds."
            ),
            Self::RateLimited(throttled) | Self::RunRateLimited(throttled) => throttled.fmt(f),
            Self::TooManyInFlight => {
                f.write_str("Too many of your calls are under way. Let some end, then try again.")
            }
            Self::Overloaded(overload) => {
                write!(f, "The call was not made. {}", overload.message())
            }
            Self::InvalidArguments(invalid) => invalid.fmt(f),
            Self::KeyMismatch => f.write_str(
                "This idempotency key was used with another tool or other arguments. Use a new key.",
            ),
            Self::InProgress => f.write_str(
                "The first call with this key is still under way. Retry with the same key.",
            ),
            Self::OutcomeUnknown(lost) => write!(
                f,
                "{lost}, so its outcome is unknown. It was not run again: check whether it took \
                 effect."
            ),
            Self::NotConnected { integration, was_refused: true } => write!(
                f,
                "{integration} refused the credential of the user's account. Call connect, and give \
                 them its link."
            ),
            Self::NotConnected { integration, was_refused: false } => write!(
                f,
                "{integration} needs the user's own account. Call connect, and give them its link."
            ),
            Self::ConnectAt { integration, url } => write!(
                f,
                "{integration} needs the user's own account, which they connect at {url} . Give them \
                 that link, and then repeat the call. Never ask them for a key."
            ),
            Self::RefreshFailed { integration, refusal } => {
                write!(f, "The connection to {integration} could not be refreshed: ")?;
                match refusal {
                    Some(refusal) => refusal.fmt(f)?,
                    None => f.write_str("it has just failed to answer")?,
                }
                f.write_str(". The call was not made; try again.")
            }
            Self::UnsetVariable { integration, variable } => {
                write!(f, "{integration} is unavailable: {variable}. Tell an admin.")
            }
            Self::InvalidBaseUrl => f.write_str("Its base_url is not a URL. Tell an admin."),
            Self::Upstream { integration, error } => write!(f, "{integration} {error}."),
            Self::ToolFailed(failure) => failure.fmt(f),
            Self::Run(refusal) => refusal.fmt(f),
            Self::Unavailable => {
                f.write_str("Postern could not check this call, so it was not made. Try again.")
            }
        }
    }
}

impl fmt::Display for LostAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CutOff => "The call was cut off",
            Self::FirstCallCutOff => "The first call with this key was cut off",
            Self::FirstCallUnanswered => "The first call with this key got no answer",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        calls::{UpstreamError, testing::name},
        tools::ToolFailure,
    };

    #[test]
    fn only_a_call_that_may_have_been_sent_is_said_to_have_perhaps_taken_effect() {
        for (error, outcome, status) in [
            (UpstreamError::Unavailable("it is down".into()), CallOutcome::NotSent, 502),
            (UpstreamError::Unauthorized, CallOutcome::NotSent, 502),
            (UpstreamError::TimedOut(5), CallOutcome::Unknown, 504),
            (UpstreamError::Interrupted("it hung up".into()), CallOutcome::Unknown, 504),
        ] {
            let error = error.at(&name("notes"));
            assert_eq!(error.outcome(), outcome);
            assert_eq!(error.status().http, status);
            let warns = error.message().contains("may still have taken effect");
            assert_eq!(warns, outcome == CallOutcome::Unknown, "{error}");
        }
    }

    #[test]
    fn an_upstreams_words_are_clipped_and_cleaned() {
        let said = format!("\u{202E}{}", "é".repeat(5_000));
        let error = CallError::ToolFailed(ToolFailure::Said(said));
        assert_eq!(error.to_json(), json!({"error": "é".repeat(3_999)}));
    }

    #[test]
    fn a_run_tool_puts_the_code_first_unless_it_stands_alone() {
        for (error, expected) in [
            (CallError::Withdrawn, "UNAUTHORIZED: Access was withdrawn"),
            (CallError::WritesOff, "MCP_WRITE_DISABLED: Write access is off"),
        ] {
            assert!(error.to_run_tool_json()["error"].as_str().unwrap().starts_with(expected));
        }
        assert_eq!(CallError::InsufficientScope.to_run_tool_json()["error"], "INSUFFICIENT_SCOPE");
    }
}
