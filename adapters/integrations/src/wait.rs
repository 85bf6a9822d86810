//! How long a caller waits for an upstream that is still connecting.

use std::time::Duration;

use postern_application::ports::Wait;
use postern_domain::catalog::Target;
use tokio::time::Instant;

/// How long after its declaration a search still waits for an upstream.
const NEW_FOR: Duration = Duration::from_secs(5);

/// When a wait ends, for an integration that entered the catalog at `declared`.
pub(crate) fn deadline(wait: Wait, target: &Target, declared: Instant) -> Instant {
    match wait {
        Wait::UntilTimeout => Instant::now() + target.timeout,
        Wait::Briefly => declared + NEW_FOR,
    }
}
