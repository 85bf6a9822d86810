//! Going to a URL.
//!
//! chromiumoxide holds back the answer to `Page.navigate` until every frame has loaded, which a
//! lazy frame or a jump within the page never does. So the command passes it under another name,
//! and the bridge to Chromium gives the real one back.

use std::time::Duration;

use chromiumoxide::{
    Command, Method, Page,
    cdp::browser_protocol::page::NavigateReturns,
    error::{CdpError, Result},
    types::MethodId,
};
use serde::Serialize;
use tokio::time::{sleep, timeout};

pub(crate) const DISGUISED_METHOD: &str = r#""method":"Postern.navigate""#;
pub(crate) const REAL_METHOD: &str = r#""method":"Page.navigate""#;
/// A page that is still loading after this long is used as it is.
const LOADS_WITHIN: Duration = Duration::from_secs(10);
const POLL_EVERY: Duration = Duration::from_millis(50);

#[derive(Serialize)]
struct Navigate<'a> {
    url: &'a str,
}

impl Method for Navigate<'_> {
    fn identifier(&self) -> MethodId {
        "Postern.navigate".into()
    }
}

impl Command for Navigate<'_> {
    type Response = NavigateReturns;
}

/// Goes to the URL, and waits for the page to load.
pub(crate) async fn go(page: &Page, url: &str) -> Result<()> {
    let failure = page.execute(Navigate { url }).await?.result.error_text;
    wait_until_loaded(page).await;
    match failure {
        Some(reason) => Err(CdpError::msg(reason)),
        None => Ok(()),
    }
}

pub(crate) async fn wait_until_loaded(page: &Page) {
    let polling = async {
        loop {
            // The pause comes first, which lets the new document take the old one's place.
            sleep(POLL_EVERY).await;
            if is_loaded(page).await {
                break;
            }
        }
    };
    let _ = timeout(LOADS_WITHIN, polling).await;
}

async fn is_loaded(page: &Page) -> bool {
    let Ok(state) = page.evaluate_expression("document.readyState").await else { return false };
    state.value().is_some_and(|state| state == "complete")
}
