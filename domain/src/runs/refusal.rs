//! Why a call about runs is refused. Each message is fixed, so it carries nobody's text.

use crate::{audit::ErrorStatus, id::RunId, tools::InvalidArguments};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Invalid(#[from] InvalidArguments),
    #[error("Template launches are off. An admin can turn on mcp.templateRunsEnabled.")]
    TemplateRunsOff,
    #[error("This deliver mode is not allowed here. See mcp.agentRunAllowedDeliverModes.")]
    DeliveryNotAllowed,
    #[error("Only the STANDARD budget tier is allowed.")]
    BudgetTier,
    #[error("Send an idempotency key.")]
    KeyRequired,
    #[error("This idempotency key was used for a different request. Use a new key.")]
    KeyMismatch,
    #[error("The {0} was not found.")]
    NotFound(&'static str),
    #[error("You are not permitted to do this.")]
    NotPermitted,
    #[error("Nothing was cancelled: someone else launched run {0}. Only its runId can cancel it.")]
    NotYours(RunId),
    #[error("The organization's monthly budget is used up.")]
    BudgetSpent,
    #[error("You have reached the cap on runs in flight. Wait for one to end, or cancel one.")]
    Cap,
    #[error("The run is not running.")]
    NotRunning,
    #[error("This step no longer waits for that.")]
    Stale,
    #[error("You started this run, so someone else must answer.")]
    LauncherExcluded,
    #[error("This step cannot send the work back any more. Approve it, or reject it.")]
    NoSendBack,
    #[error("Only a run that has failed can be retried, and none that was rejected or refused.")]
    NoRetry,
    #[error("Another run is already working on this ticket.")]
    TicketInFlight,
}

impl Refusal {
    /// The HTTP status and the code, which the REST routes send and the audit log keeps.
    pub fn status(&self) -> ErrorStatus {
        match self {
            Self::Invalid(_) => ErrorStatus::new(400, "INVALID_INPUT"),
            Self::TemplateRunsOff => ErrorStatus::new(403, "MCP_TEMPLATE_RUNS_DISABLED"),
            Self::DeliveryNotAllowed => ErrorStatus::new(403, "MCP_DELIVER_MODE_NOT_ALLOWED"),
            Self::BudgetTier => ErrorStatus::new(422, "MCP_BUDGET_TIER_NOT_ALLOWED"),
            Self::KeyRequired => ErrorStatus::new(422, "MCP_IDEMPOTENCY_KEY_REQUIRED"),
            Self::KeyMismatch => ErrorStatus::new(422, "IDEMPOTENCY_KEY_MISMATCH"),
            Self::NotFound(_) => ErrorStatus::new(404, "NOT_FOUND"),
            Self::NotPermitted | Self::NotYours(_) | Self::LauncherExcluded => {
                ErrorStatus::new(403, "FORBIDDEN")
            }
            Self::BudgetSpent => ErrorStatus::new(402, "BUDGET_EXCEEDED"),
            Self::Cap => ErrorStatus::new(429, "MCP_RUN_CAP_REACHED"),
            Self::NotRunning => ErrorStatus::new(409, "NOT_RUNNING"),
            Self::Stale | Self::NoSendBack | Self::NoRetry => ErrorStatus::new(409, "STALE"),
            Self::TicketInFlight => ErrorStatus::new(409, "ALREADY_RUNNING"),
        }
    }

    pub(super) fn invalid(why: &str) -> Self {
        Self::Invalid(InvalidArguments(why.into()))
    }
}
