//! The settings that every HTTP client of this crate starts from.

use std::time::Duration;

use reqwest::{
    Client, ClientBuilder,
    redirect::{Attempt, Policy},
};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 4;

pub(crate) fn builder() -> ClientBuilder {
    let within_origin =
        Policy::custom(
            |attempt| if may_follow(&attempt) { attempt.follow() } else { attempt.stop() },
        );
    Client::builder()
        .redirect(within_origin)
        .connect_timeout(CONNECT_WITHIN)
        .user_agent(concat!("postern/", env!("CARGO_PKG_VERSION")))
}

/// Headers hold credentials, which must not follow a redirect to another origin.
fn may_follow(attempt: &Attempt<'_>) -> bool {
    let [first, followed @ ..] = attempt.previous() else { return false };
    followed.len() < MAX_REDIRECTS && first.origin() == attempt.url().origin()
}
