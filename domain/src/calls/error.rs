//! Why a call has no result, and whether it may have taken effect all the same.

use std::fmt;

use crate::{
    approvals::ApprovalLink,
    capacity::Overload,
    catalog::{Name, UnsetVariable},
    connections::TokenRefusal,
    limits::Throttled,
    rules::quota::Exhausted,
    runs::Refusal,
    tools::{InvalidArguments, ToolFailure},
};

/// Every way in which a call can fail. The variants hold data, and `wording` puts them into words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallError {
    /// There is no such tool, or it is hidden from this caller, who must not learn which.
    ToolNotFound,
    /// The tool's definition has changed, and no admin has accepted the change.
    ToolHeld,
    ResourcesOff,
    /// There is no such integration for this caller, or it is not open to the proxy.
    NoProxy,
    /// The caller's credential has ended since the request began.
    Withdrawn,
    WritesOff,
    InsufficientScope,
    /// A tool that writes was given to `execute_read_tools`.
    NotARead,
    /// A rule denies the call, or the person whom it asked has rejected it.
    Denied {
        rule: Name,
        message: String,
    },
    ApprovalRequired(Box<ApprovalLink>),
    /// The user has this many approvals waiting, and may have no more.
    TooManyApprovals(u32),
    QuotaExceeded(Exhausted),
    /// The user is over the limit on writes to integrations.
    RateLimited(Throttled),
    /// The user is over the limit on launches and cancellations.
    RunRateLimited(Throttled),
    TooManyInFlight,
    Overloaded(Overload),
    InvalidArguments(InvalidArguments),
    /// The idempotency key was used for another call.
    KeyMismatch,
    /// The first call with this idempotency key has not ended.
    InProgress,
    OutcomeUnknown(LostAnswer),
    /// The client cancelled the call while its source was at work on it.
    Cancelled,
    /// The integration takes the user's own account, and they have none that works.
    NotConnected {
        integration: Name,
        /// Whether they have one that the service has just refused.
        was_refused: bool,
    },
    /// The same, for a caller who has no `connect` tool and so is given the link.
    ConnectAt {
        integration: Name,
        url: String,
    },
    /// The user's token is due, and the service did not renew it. With no `refusal`, it said nothing.
    RefreshFailed {
        integration: Name,
        refusal: Option<TokenRefusal>,
    },
    /// The integration names a variable that the server's environment lacks.
    UnsetVariable {
        integration: Name,
        variable: UnsetVariable,
    },
    InvalidBaseUrl,
    Upstream {
        integration: Name,
        error: UpstreamError,
    },
    /// The upstream answered, but with an error or with nothing that may be shown.
    ToolFailed(ToolFailure),
    /// A rule about runs refused the call.
    Run(Refusal),
    /// Something that Postern depends on has failed. The cause is in the log.
    Unavailable,
}

/// How the answer to a call was lost inside Postern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LostAnswer {
    /// The server stopped while this call was under way.
    CutOff,
    /// The process that made the first call with this key stopped before it ended.
    FirstCallCutOff,
    /// The first call with this key timed out, or lost its connection.
    FirstCallUnanswered,
}

/// A failure between Postern and an upstream. Its text may reach a model, so it holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UpstreamError {
    /// The call was certainly not sent.
    #[error("is unavailable: {0}. Postern reconnects by itself, so try again shortly")]
    Unavailable(String),
    /// The upstream is known to be down, so the call was not sent.
    #[error("is unavailable: {reason}. Postern tries it again in {}", Seconds(*seconds))]
    Down { reason: String, seconds: u64 },
    /// The upstream could not take this call, which had no effect.
    #[error("is unavailable: {reason}. Try again in {}", Seconds(*seconds))]
    RetryLater { reason: String, seconds: u64 },
    /// The call waited this many seconds for its turn under `max_concurrency`, and was not sent.
    #[error("was busy with other calls for {}, so this one was not made. Try again", Seconds(*.0))]
    NoRoom(u64),
    /// The upstream answered with this status of 4xx, so the call had no effect.
    #[error("refused the call with HTTP status {}", words_for_refusal(*.0))]
    Refused(u16),
    /// The upstream answered 401, so the call had no effect.
    #[error("refused the credential that Postern has for it")]
    Unauthorized,
    #[error("did not answer within {0} seconds. The call may still have taken effect")]
    TimedOut(u64),
    #[error("became unavailable during the call: {0}. The call may still have taken effect")]
    Interrupted(String),
}

struct Seconds(u64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = if self.0 == 1 { "second" } else { "seconds" };
        write!(f, "{} {unit}", self.0)
    }
}

fn words_for_refusal(status: u16) -> String {
    match status {
        403 => "403 Forbidden: its credential does not allow this".into(),
        _ => status.to_string(),
    }
}

/// How far a call got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallOutcome {
    /// It had no effect, so it is safe to make again.
    NotSent,
    Answered,
    /// It may or may not have taken effect.
    Unknown,
}

impl CallError {
    pub fn outcome(&self) -> CallOutcome {
        match self {
            Self::Upstream { error, .. } => error.outcome(),
            Self::ToolFailed(_) => CallOutcome::Answered,
            Self::InProgress | Self::OutcomeUnknown(_) | Self::Cancelled => CallOutcome::Unknown,
            Self::ToolNotFound
            | Self::ToolHeld
            | Self::ResourcesOff
            | Self::NoProxy
            | Self::Withdrawn
            | Self::WritesOff
            | Self::InsufficientScope
            | Self::NotARead
            | Self::Denied { .. }
            | Self::ApprovalRequired(_)
            | Self::TooManyApprovals(_)
            | Self::QuotaExceeded(_)
            | Self::RateLimited(_)
            | Self::RunRateLimited(_)
            | Self::TooManyInFlight
            | Self::Overloaded(_)
            | Self::InvalidArguments(_)
            | Self::KeyMismatch
            | Self::NotConnected { .. }
            | Self::ConnectAt { .. }
            | Self::RefreshFailed { .. }
            | Self::UnsetVariable { .. }
            | Self::InvalidBaseUrl
            | Self::Run(_)
            | Self::Unavailable => CallOutcome::NotSent,
        }
    }

    /// Whether the upstream refused the credential that the call was made with.
    pub fn is_unauthorized(&self) -> bool {
        matches!(self, Self::Upstream { error: UpstreamError::Unauthorized, .. })
    }

    /// How many seconds the caller should wait, where that is known.
    pub fn retry_after(&self) -> Option<u64> {
        match self {
            Self::RateLimited(throttled) | Self::RunRateLimited(throttled) => {
                Some(throttled.retry_after_seconds)
            }
            Self::Overloaded(_) => Some(Overload::RETRY_AFTER_SECONDS),
            Self::QuotaExceeded(exhausted) => Some(exhausted.retry_after_seconds),
            Self::Upstream {
                error:
                    UpstreamError::Down { seconds, .. } | UpstreamError::RetryLater { seconds, .. },
                ..
            } => Some(*seconds),
            _ => None,
        }
    }
}

impl UpstreamError {
    pub fn outcome(&self) -> CallOutcome {
        match self {
            Self::Unavailable(_)
            | Self::Down { .. }
            | Self::RetryLater { .. }
            | Self::NoRoom(_)
            | Self::Refused(_)
            | Self::Unauthorized => CallOutcome::NotSent,
            Self::TimedOut(_) | Self::Interrupted(_) => CallOutcome::Unknown,
        }
    }

    /// This failure, as that of a call to `integration`.
    pub fn at(self, integration: &Name) -> CallError {
        CallError::Upstream { integration: integration.clone(), error: self }
    }
}

impl From<InvalidArguments> for CallError {
    fn from(invalid: InvalidArguments) -> Self {
        Self::InvalidArguments(invalid)
    }
}

impl From<Overload> for CallError {
    fn from(overload: Overload) -> Self {
        Self::Overloaded(overload)
    }
}

impl From<Refusal> for CallError {
    fn from(refusal: Refusal) -> Self {
        Self::Run(refusal)
    }
}
