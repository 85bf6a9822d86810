//! How long a caller waits for an upstream that is still connecting.

use std::time::Duration;

use postern_domain::catalog::Target;
use tokio::time::Instant;

/// How long after its declaration a search still waits for an upstream.
const NEW_FOR: Duration = Duration::from_secs(5);

/// Until when a listing is waited for.
pub(crate) fn deadline(target: &Target, declared: Instant, patient: bool) -> Instant {
    if patient { Instant::now() + target.timeout } else { declared + NEW_FOR }
}
