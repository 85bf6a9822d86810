//! The one place that says what a failure of an upstream means: whose it is, and whether the
//! request was sent.

use std::{path::PathBuf, time::Duration};

use super::refusal::{HttpRefusal, RpcError, speaks_of_end_under_way, speaks_of_lost_session};
use crate::{
    address::Obstacle,
    calls::{UpstreamError, native::MISSING_CAPABILITY},
    tools::UpstreamReply,
};

/// How often one call is sent to a server that asks for another round each time.
pub const MAX_ROUNDS: u32 = 10;
/// When to come back to a server that has not said.
const DEFAULT_RETRY_SECONDS: u64 = 1;
/// A server's `Retry-After` holds a reconnection back no longer than this.
const LONGEST_OBEYED_PAUSE: Duration = Duration::from_secs(60);

/// Why a request to an upstream has no result. It displays as words that a model may read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The text is the operating system's reason.
    #[error("its command did not start ({0})")]
    NotStarted(String),
    #[error("its cwd, {0}, is no folder")]
    MissingFolder(PathBuf),
    #[error("its URL or one of its headers has an invalid value")]
    InvalidRequest,
    #[error("{0}")]
    Unreachable(Obstacle),
    /// The connection that all calls share had ended before this request was written to it.
    #[error("it closed the connection")]
    Unwritable,
    /// The text is the exit status, or the limit that ended it.
    #[error("its process ended ({0})")]
    Exited(String),
    /// The connection or the event stream ended before the answer.
    #[error("it closed the connection")]
    Closed,
    #[error("it does not answer")]
    Silent(Duration),
    #[error("its reply is over the limit of 16 MiB")]
    TooLarge,
    #[error("it sent something that is not MCP")]
    Unreadable,
    #[error("it speaks no version of MCP that Postern does")]
    NoCommonVersion,
    /// A server of 2024-11-05 wants its messages, and with them the credential, at another origin.
    #[error("it asks for its messages at another origin")]
    ForeignEndpoint,
    #[error("it asked for yet another round after {MAX_ROUNDS}")]
    EndlessRounds,
    #[error("{}", words_for_status(.0.status))]
    Status(HttpRefusal),
    #[error("it answered with an error")]
    Rpc(RpcError),
    /// A failure after the server had seen the call: behind a redirect, in a later round, or while
    /// its stream was being resumed.
    #[error("{0}")]
    Midway(Box<Failure>),
}

/// Whose failure it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// This call's alone.
    Call,
    /// The server no longer knows our session, and refused the request for that.
    Session,
    /// The session's if a harmless request on it is refused too, and otherwise the call's.
    CallOrSession,
    /// The server may be down, which a listing of its tools will show.
    Server,
}

fn words_for_status(status: u16) -> String {
    match status {
        401 => "it refused the credential that Postern has for it".into(),
        403 => "it answered 403 Forbidden".into(),
        429 => "it answered 429 Too Many Requests".into(),
        _ => format!("it answered with HTTP status {status}"),
    }
}

impl Failure {
    pub fn scope(&self) -> Scope {
        match self {
            Self::TooLarge | Self::EndlessRounds => Scope::Call,
            // A tool may have run and then failed for a session of its own, such as a browser's.
            Self::Rpc(error) if speaks_of_lost_session(&error.message) => Scope::CallOrSession,
            Self::Rpc(error) if error.is_client_error => Scope::CallOrSession,
            Self::Rpc(_) => Scope::Call,
            Self::Status(refusal) => scope_of_status(refusal),
            Self::Midway(failure) if failure.scope() == Scope::Call => Scope::Call,
            Self::Midway(_)
            | Self::NotStarted(_)
            | Self::MissingFolder(_)
            | Self::InvalidRequest
            | Self::Unreachable(_)
            | Self::Unwritable
            | Self::Exited(_)
            | Self::Closed
            | Self::Silent(_)
            | Self::Unreadable
            | Self::ForeignEndpoint
            | Self::NoCommonVersion => Scope::Server,
        }
    }

    /// Whether the request may have taken effect.
    pub fn may_have_run(&self) -> bool {
        match self {
            Self::NotStarted(_)
            | Self::MissingFolder(_)
            | Self::InvalidRequest
            | Self::Unreachable(_)
            | Self::Unwritable
            | Self::ForeignEndpoint
            | Self::NoCommonVersion => false,
            Self::Status(refusal) => !refusal.is_client_error() && !refusal.is_busy(),
            Self::Exited(_)
            | Self::Closed
            | Self::Silent(_)
            | Self::TooLarge
            | Self::Unreadable
            | Self::EndlessRounds
            | Self::Rpc(_)
            | Self::Midway(_) => true,
        }
    }

    /// Whether a call that failed so, in a session that is now known to be lost, was refused for that
    /// and may be sent again. A session can also end while a call runs in it.
    pub fn may_be_resent(&self) -> bool {
        let is_client_error = matches!(self, Self::Rpc(error) if error.is_client_error);
        is_client_error || !self.may_have_run() || !speaks_of_end_under_way(self.servers_words())
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Status(refusal) => Some(refusal.status),
            _ => None,
        }
    }

    /// Whether a server that listed its tools before still serves them, although a listing failed so.
    /// An error that comes twice in a row may be a server's own way to say that it lost the session.
    pub fn spares_last_listing(&self, is_repeat: bool) -> bool {
        match self {
            Self::Status(refusal) => refusal.is_busy(),
            Self::Rpc(_) => !is_repeat && self.scope() == Scope::Call,
            _ => *self == Self::TooLarge,
        }
    }

    /// Whether no request at all gets through just now, so that no other handshake would either.
    pub fn bars_every_request(&self) -> bool {
        match self {
            Self::Status(refusal) => refusal.is_busy(),
            _ => matches!(
                self,
                Self::NotStarted(_)
                    | Self::MissingFolder(_)
                    | Self::InvalidRequest
                    | Self::Unreachable(_)
            ),
        }
    }

    /// Whether a handshake that failed so would fail in any other era or transport too.
    pub fn rules_out_other_dialects(&self) -> bool {
        let is_gateway_or_sign_in = matches!(self.status(), Some(401 | 502..=504));
        self.bars_every_request() || (is_gateway_or_sign_in && self.scope() == Scope::Server)
    }

    /// Of two handshakes that failed, the one to report. As a rule that is the `earlier` one, since
    /// the later was a guess at another dialect.
    pub fn or_more_telling(self, earlier: Option<Self>) -> Self {
        let is_telling = self.status() == Some(403) || self == Self::ForeignEndpoint;
        match earlier {
            Some(earlier) if !is_telling => earlier,
            _ => self,
        }
    }

    /// Whether it looks like a restart, which callers should find over as soon as it is. Starting a
    /// program costs too much to be hurried, and so does presenting a refused credential again.
    pub fn is_brief_as_a_rule(&self) -> bool {
        match self {
            Self::Status(refusal) => !refusal.is_busy() && !matches!(refusal.status, 401 | 403),
            _ => matches!(self, Self::Unreachable(_) | Self::Closed),
        }
    }

    /// How long the server asked to be left alone.
    pub fn requested_pause(&self) -> Duration {
        let Self::Status(refusal) = self else { return Duration::ZERO };
        Duration::from_secs(refusal.retry_after_seconds.unwrap_or(0)).min(LONGEST_OBEYED_PAUSE)
    }

    /// What the server itself said. It may hold a secret.
    pub fn servers_words(&self) -> &str {
        match self {
            Self::Status(refusal) => &refusal.body,
            Self::Rpc(error) => &error.message,
            Self::Midway(failure) => failure.servers_words(),
            _ => "",
        }
    }

    /// This failure, as one that came after the server had seen the call.
    pub fn midway(self) -> Self {
        if self.may_have_run() && self.scope() == Scope::Call {
            return self;
        }
        Self::Midway(Box::new(self))
    }

    /// An error that the server gave as its answer to the call.
    pub fn into_answer(self) -> Result<UpstreamReply, Self> {
        match self {
            Self::Rpc(error) => Ok(error.into_reply()),
            Self::Midway(failure) => failure.into_answer().map_err(Self::midway),
            other => Err(other),
        }
    }

    /// Whether a modern server has turned the request down only because it may not ask a question.
    pub fn needs_only_elicitation(&self) -> bool {
        let Self::Rpc(RpcError { details: Some(details), .. }) = self else { return false };
        let required = details.data["requiredCapabilities"].as_object();
        details.code == MISSING_CAPABILITY
            && required.is_some_and(|required| required.keys().eq(["elicitation"]))
    }

    /// Whether the server may still be at work on the request that failed so.
    pub fn may_still_run(&self) -> bool {
        !matches!(self, Self::Rpc(_)) && self.may_have_run()
    }

    /// What the caller of a request that failed so is told.
    pub fn into_call_error(self) -> UpstreamError {
        let reason = self.to_string();
        let retry = |seconds: u64| UpstreamError::RetryLater { reason: reason.clone(), seconds };
        match &self {
            Self::Silent(timeout) => UpstreamError::TimedOut(timeout.as_secs()),
            Self::Midway(failure) if let Self::Silent(timeout) = **failure => {
                UpstreamError::TimedOut(timeout.as_secs())
            }
            _ if self.may_have_run() => UpstreamError::Interrupted(reason),
            Self::Status(refusal) if refusal.is_busy() => {
                retry(refusal.retry_after_seconds.unwrap_or(0).max(DEFAULT_RETRY_SECONDS))
            }
            Self::Status(refusal) if refusal.status == 401 => UpstreamError::Unauthorized,
            Self::Status(refusal) => UpstreamError::Refused(refusal.status),
            Self::Unreachable(_) | Self::Unwritable => retry(DEFAULT_RETRY_SECONDS),
            _ => UpstreamError::Unavailable(reason),
        }
    }
}

fn scope_of_status(refusal: &HttpRefusal) -> Scope {
    let names_session = speaks_of_lost_session(&refusal.body);
    match refusal.status {
        429 => Scope::Call,
        404 | 410 => Scope::Session,
        400..500 if names_session => Scope::Session,
        _ if names_session => Scope::CallOrSession,
        401 => Scope::Server,
        400 | 405 | 409 | 422 => Scope::CallOrSession,
        400..500 => Scope::Call,
        _ if refusal.is_busy() => Scope::Call,
        _ => Scope::Server,
    }
}

#[cfg(test)]
mod tests {
    use super::{Scope::*, *};

    const SENT: bool = true;
    const NOT_SENT: bool = false;

    fn status(status: u16, body: &str) -> Failure {
        Failure::Status(HttpRefusal { status, retry_after_seconds: None, body: body.into() })
    }

    fn busy(status: u16) -> Failure {
        Failure::Status(HttpRefusal { status, retry_after_seconds: Some(2), body: String::new() })
    }

    fn rpc(message: &str) -> Failure {
        Failure::Rpc(RpcError { message: message.into(), details: None, is_client_error: false })
    }

    fn cases() -> Vec<(Failure, Scope, bool)> {
        vec![
            (status(404, ""), Session, NOT_SENT),
            (status(400, "Bad Request: No valid session ID provided"), Session, NOT_SENT),
            (status(400, "Bad Request: Server not initialized"), Session, NOT_SENT),
            (status(400, "Bad Request: Unknown Mcp-Session-Id header"), Session, NOT_SENT),
            (status(400, "Unsupported protocol version"), Session, NOT_SENT),
            (status(401, "Unauthorized: Session not found"), Session, NOT_SENT),
            (status(400, "No active transport"), CallOrSession, NOT_SENT),
            (status(503, "No active SSE connection for session 7"), CallOrSession, SENT),
            (rpc("Server not initialized"), CallOrSession, SENT),
            (rpc("The browser's session has expired"), CallOrSession, SENT),
            (rpc("No such city"), Call, SENT),
            (busy(429), Call, NOT_SENT),
            (status(429, "Too many invalid sessions"), Call, NOT_SENT),
            (busy(503), Call, NOT_SENT),
            (status(403, ""), Call, NOT_SENT),
            (status(413, ""), Call, NOT_SENT),
            (Failure::TooLarge, Call, SENT),
            (status(401, ""), Server, NOT_SENT),
            (status(503, ""), Server, SENT),
            (status(502, ""), Server, SENT),
            (status(307, ""), Server, SENT),
            (Failure::Unreachable(Obstacle::Dns), Server, NOT_SENT),
            (Failure::Unwritable, Server, NOT_SENT),
            (Failure::Closed, Server, SENT),
            (Failure::Silent(Duration::from_secs(5)), Server, SENT),
        ]
    }

    #[test]
    fn each_failure_has_a_scope_and_was_sent_or_not() {
        for (failure, scope, was_sent) in cases() {
            assert_eq!(failure.scope(), scope, "{failure:?}");
            assert_eq!(failure.may_have_run(), was_sent, "{failure:?}");
            let outcome = failure.clone().into_call_error().outcome();
            assert_eq!(outcome != crate::calls::CallOutcome::NotSent, was_sent, "{failure:?}");
        }
    }

    #[test]
    fn a_call_that_the_server_has_seen_is_never_sent_again() {
        for (failure, _, _) in cases() {
            let midway = failure.midway();
            assert!(midway.may_have_run(), "{midway:?}");
            assert!(matches!(midway.scope(), Call | Server), "{midway:?}");
        }
    }

    #[test]
    fn a_caller_is_told_what_the_server_did_and_when_to_come_back() {
        for (failure, words) in [
            (busy(429), "429 Too Many Requests. Try again in 2 seconds"),
            (status(429, ""), "Try again in 1 second"),
            (Failure::Unreachable(Obstacle::UntrustedCertificate), "certificate is not trusted"),
            (status(401, "a secret"), "refused the credential"),
            (status(403, "a secret"), "403 Forbidden"),
            (status(500, "a secret"), "status 500. The call may still have taken effect"),
            (Failure::Silent(Duration::from_secs(5)).midway(), "within 5 seconds"),
        ] {
            let message = failure.into_call_error().to_string();
            assert!(message.contains(words), "{message}");
            assert!(!message.contains("secret"), "{message}");
        }
    }
}
