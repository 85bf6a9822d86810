//! The settings that every HTTP client of this crate starts from.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, redirect::Policy};

/// Headers hold credentials, which must not follow a redirect to another origin.
pub(crate) fn builder() -> ClientBuilder {
    let within_origin = Policy::custom(|attempt| match attempt.previous() {
        [first, rest @ ..] if rest.len() < 4 && first.origin() == attempt.url().origin() => {
            attempt.follow()
        }
        _ => attempt.stop(),
    });
    Client::builder()
        .redirect(within_origin)
        .connect_timeout(Duration::from_secs(10))
        .user_agent(concat!("postern/", env!("CARGO_PKG_VERSION")))
}
