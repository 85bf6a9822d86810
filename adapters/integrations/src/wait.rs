//! How long a caller waits for an upstream that is still connecting.

use std::time::Duration;

use postern_domain::catalog::Target;
use tokio::time::Instant;

/// How long after its declaration a search still waits for an upstream.
const NEW_FOR: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(crate) enum Wait {
    /// Up to the integration's timeout, as a call does.
    UntilTimeout,
    /// Only if the integration was just declared, so that a slow one does not hold up each search.
    WhileNew,
}

impl Wait {
    /// When the wait ends, for an integration that entered the catalog at `declared`.
    pub fn deadline(self, target: &Target, declared: Instant) -> Instant {
        match self {
            Self::UntilTimeout => Instant::now() + target.timeout,
            Self::WhileNew => declared + NEW_FOR,
        }
    }
}
