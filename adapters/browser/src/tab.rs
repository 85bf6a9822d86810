//! The tools, on the page that is in front.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use chromiumoxide::{
    Browser, Element, Page,
    cdp::browser_protocol::{
        input::InsertTextParams,
        page::{EventJavascriptDialogOpening, HandleJavaScriptDialogParams},
    },
    error::{CdpError, Result},
    layout::Point,
    page::ScreenshotParams,
};
use futures::StreamExt;
use postern_domain::tools::{Image, UpstreamReply, browser::BrowserCall};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use crate::{launch::RunningBrowser, navigate};

/// How long a click or a key press is given to begin its navigation.
const NAVIGATION_BEGINS_WITHIN: Duration = Duration::from_millis(300);
const DEFAULT_SCROLL_PIXELS: f64 = 720.0;
/// The selector of the whole document.
const ROOT: &str = ":root";

pub(crate) struct Tab {
    page: Page,
    _dialog_dismisser: AbortOnDropHandle<()>,
}

impl Tab {
    pub async fn open(browser: &Browser) -> Result<Self> {
        let page = browser.new_page("about:blank").await?;
        Self::attach(page).await
    }

    /// Takes charge of a page. A dialog would stop the page for good, so each is dismissed.
    async fn attach(page: Page) -> Result<Self> {
        let mut dialogs = page.event_listener::<EventJavascriptDialogOpening>().await?;
        let watched_page = page.clone();
        let dismiss = async move {
            while let Some(dialog) = dialogs.next().await {
                // Refusing a page's "Leave this site?" would cancel the navigation.
                let accept = dialog.r#type.as_ref() == "beforeunload";
                let _ = watched_page.execute(HandleJavaScriptDialogParams::new(accept)).await;
            }
        };
        Ok(Self { page, _dialog_dismisser: AbortOnDropHandle::new(tokio::spawn(dismiss)) })
    }

    /// Makes the call. A failure becomes an error reply, with the guard's reason if it has one.
    pub async fn perform(&mut self, call: &BrowserCall, running: &RunningBrowser) -> UpstreamReply {
        // A refusal from before this call must not be blamed for its failure.
        running.guard.take_blocked();
        let error = match self.act(call, &running.browser).await {
            Ok(reply) => return reply,
            Err(error) => error,
        };
        let message = match running.guard.take_blocked() {
            Some(reason) => format!("The browser may not go there: {reason}."),
            None => format!("The browser failed: {error}"),
        };
        UpstreamReply::failed(message)
    }

    async fn act(&mut self, call: &BrowserCall, browser: &Browser) -> Result<UpstreamReply> {
        match call {
            BrowserCall::Close {} => return Ok(call.without_browser().unwrap_or_default()),
            BrowserCall::Screenshot {} => return self.screenshot().await,
            BrowserCall::ReadText { selector } => return self.read_text(selector.as_deref()).await,
            BrowserCall::Navigate { url } => navigate::go(&self.page, url.as_str()).await?,
            BrowserCall::Scroll { pixels } => self.scroll(*pixels).await?,
            BrowserCall::Type { text, selector } => {
                if let Some(selector) = selector {
                    self.find(selector).await?.focus().await?;
                }
                self.page.execute(InsertTextParams::new(text)).await?;
            }
            BrowserCall::Click { selector: Some(selector), .. } => {
                self.find(selector).await?.click().await?;
                self.follow_navigation(browser).await?;
            }
            BrowserCall::Click { selector: None, x, y } => {
                let point = Point::new(x.unwrap_or_default(), y.unwrap_or_default());
                self.page.click(point).await?;
                self.follow_navigation(browser).await?;
            }
            BrowserCall::Key { key } => {
                self.find(ROOT).await?.press_key(key).await?;
                self.follow_navigation(browser).await?;
            }
        }
        self.url_and_title().await
    }

    async fn screenshot(&self) -> Result<UpstreamReply> {
        let png = self.page.screenshot(ScreenshotParams::default()).await?;
        let image = Image { base64: BASE64_STANDARD.encode(png), mime_type: "image/png".into() };
        Ok(UpstreamReply { images: vec![image], ..UpstreamReply::default() })
    }

    async fn read_text(&self, selector: Option<&str>) -> Result<UpstreamReply> {
        let element = self.find(selector.unwrap_or(ROOT)).await?;
        let text = element.inner_text().await?;
        let url = self.page.url().await?;
        Ok(UpstreamReply::of(json!({"url": url, "text": text})))
    }

    async fn scroll(&self, pixels: Option<f64>) -> Result<()> {
        let pixels = pixels.unwrap_or(DEFAULT_SCROLL_PIXELS);
        let script = format!("scrollBy({{top: {pixels}, behavior: 'instant'}})");
        self.page.evaluate_expression(script).await?;
        Ok(())
    }

    /// Says where the tab is, or fails if it shows Chromium's error page.
    async fn url_and_title(&self) -> Result<UpstreamReply> {
        let url = self.page.url().await?;
        if url.as_ref().is_some_and(|url| url.starts_with("chrome-error:")) {
            return Err(CdpError::msg("the page did not load"));
        }
        let title = self.page.get_title().await?;
        Ok(UpstreamReply::of(json!({"url": url, "title": title})))
    }

    /// Waits for the page that an action leads to. If that is a new tab, it replaces this one.
    async fn follow_navigation(&mut self, browser: &Browser) -> Result<()> {
        tokio::time::sleep(NAVIGATION_BEGINS_WITHIN).await;
        let pages = browser.pages().await?;
        let opened =
            pages.into_iter().find(|page| page.opener_id().as_ref() == Some(self.page.target_id()));
        if let Some(page) = opened {
            let new_tab = Self::attach(page).await?;
            let old_tab = std::mem::replace(self, new_tab);
            old_tab.page.close().await?;
        }
        navigate::wait_until_loaded(&self.page).await;
        Ok(())
    }

    async fn find(&self, selector: &str) -> Result<Element> {
        self.page
            .find_element(selector)
            .await
            .map_err(|_| CdpError::msg("no element matches the selector"))
    }
}
