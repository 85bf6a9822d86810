//! The difference between "no" and "could not tell".

use postern_domain::calls::CallError;

/// Something that Postern depends on has failed. It says nothing about the caller, so it must
/// never be reported as a bad credential. Its text is for the log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

impl Fault {
    pub fn new(what: &str, cause: impl std::fmt::Display) -> Self {
        Self(format!("{what}: {cause}"))
    }
}

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// A refusal is an `Ok` verdict, apart from any failure to reach one.
pub type Verdict<T, Refusal> = Result<Result<T, Refusal>>;

/// Unwraps a verdict, or returns its refusal from a function that returns a [`Verdict`].
macro_rules! granted {
    ($verdict:expr) => {
        match $verdict {
            Ok(value) => value,
            Err(refusal) => return Ok(Err(refusal.into())),
        }
    };
}

pub(crate) use granted;

/// A caller is told only that the call was not made, so the cause goes to the log here.
impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        tracing::error!(%fault, "a call failed inside Postern");
        Self::Unavailable
    }
}
