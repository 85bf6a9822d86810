//! A failure of something that Postern depends on.

use std::{fmt, sync::Arc};

use postern_domain::{calls::CallError, capacity::Overload};

/// Something that Postern depends on has failed. It says nothing about the caller, so it must never
/// be reported as a bad credential. Its text is for the log, and includes that of its cause.
#[derive(Clone, Debug)]
pub struct Fault {
    what: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// Any error, or a text, can become one of these.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    pub fn new(what: &str, cause: impl Into<Cause>) -> Self {
        Self { what: what.into(), cause: Some(cause.into().into()) }
    }

    /// A fault that has no cause, or whose cause could hold a secret.
    pub fn message(what: impl Into<String>) -> Self {
        Self { what: what.into(), cause: None }
    }

    /// Which capacity was reached, if that is all that is wrong.
    pub fn overload(&self) -> Option<Overload> {
        self.cause.as_ref()?.downcast_ref().copied()
    }
}

impl From<Overload> for Fault {
    fn from(overload: Overload) -> Self {
        Self::new("overloaded", overload)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Some(cause) => write!(f, "{}: {cause}", self.what),
            None => f.write_str(&self.what),
        }
    }
}

impl std::error::Error for Fault {}

/// Two faults are equal if they read the same.
impl PartialEq for Fault {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

/// A caller is told only that the call was not made, so the cause goes to the log here.
impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        if let Some(overload) = fault.overload() {
            return overload.into();
        }
        tracing::error!(%fault, "a call failed inside Postern");
        Self::Unavailable
    }
}
