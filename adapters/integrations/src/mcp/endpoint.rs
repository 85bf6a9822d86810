//! A server's URL, with the headers and cookies of one session there.

use std::sync::Arc;

use postern_application::capacity::Budget;
use postern_domain::{catalog::Target, network::basic_credentials, upstream::Failure};
use reqwest::{
    Method, Request, Response,
    cookie::{CookieStore, Jar},
    header::{
        ACCEPT, AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue, SET_COOKIE,
    },
};
use url::Url;

use crate::{client::read_reply, web::Http};

const EVENT_STREAM: &str = "text/event-stream";
/// JSON comes first, since some servers go by the order.
const JSON_OR_EVENT_STREAM: &str = "application/json, text/event-stream";
const MAX_REFUSAL_BYTES: usize = 1 << 20;

pub(super) struct Endpoint {
    http: Arc<Http>,
    pub url: Url,
    headers: HeaderMap,
    /// A load balancer keeps a session on one backend by a cookie. No other session gets these.
    cookies: Jar,
}

impl Endpoint {
    pub fn new(target: &Target, http: Arc<Http>) -> Result<Self, Failure> {
        let mut url = target.url().ok_or(Failure::InvalidRequest)?;
        let mut headers = HeaderMap::new();
        if let Some(credentials) = basic_credentials(&url) {
            let value = format!("Basic {}", credentials.expose());
            set_header(&mut headers, AUTHORIZATION.as_str(), &value)?;
            url.set_username("").map_err(|()| Failure::InvalidRequest)?;
            url.set_password(None).map_err(|()| Failure::InvalidRequest)?;
        }
        for (name, value) in &target.headers {
            set_header(&mut headers, name, value.expose())?;
        }
        Ok(Self { http, url, headers, cookies: Jar::default() })
    }

    /// A request with the catalog's headers, and then the protocol's `headers` in place of any of
    /// the same name.
    pub fn request(
        &self,
        method: Method,
        url: &Url,
        headers: &[(String, String)],
    ) -> Result<Request, Failure> {
        let accepted = if method == Method::GET { EVENT_STREAM } else { JSON_OR_EVENT_STREAM };
        let mut request = Request::new(method, url.clone());
        let all = request.headers_mut();
        all.clone_from(&self.headers);
        all.insert(ACCEPT, HeaderValue::from_static(accepted));
        for (name, value) in headers {
            set_header(all, name, value)?;
        }
        if let Some(cookies) = self.cookies.cookies(url) {
            let both = self.headers.get(COOKIE).into_iter().chain([&cookies]);
            let both: Vec<_> =
                both.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
            set_header(all, COOKIE.as_str(), &both.join("; "))?;
        }
        Ok(request)
    }

    pub fn post(
        &self,
        url: &Url,
        headers: &[(String, String)],
        json: String,
    ) -> Result<Request, Failure> {
        let mut request = self.request(Method::POST, url, headers)?;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        *request.body_mut() = Some(json.into());
        Ok(request)
    }

    /// Sends a request, and fails unless its status is 2xx. `id` is that of the message in it.
    pub async fn send(&self, request: Request, id: Option<u64>) -> Result<Response, Failure> {
        let response = self.http.execute(request).await?;
        self.cookies
            .set_cookies(&mut response.headers().get_all(SET_COOKIE).iter(), response.url());
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let mut reply =
            read_reply(response, MAX_REFUSAL_BYTES, None).await.ok().flatten().unwrap_or_default();
        reply.status = status;
        Err(Failure::of_refused_post(&reply, id))
    }

    pub fn reply_bytes(&self) -> &Budget {
        &self.http.capacity.reply_bytes
    }

    /// Does work that nobody waits for.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.http.runtime.spawn(work);
    }
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    media_type.is_some_and(|media_type| media_type.to_ascii_lowercase().contains(EVENT_STREAM))
}

/// Every value is marked as sensitive, so that no log shows it.
fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Failure> {
    let name: HeaderName = name.parse().map_err(|_| Failure::InvalidRequest)?;
    let mut value = HeaderValue::from_str(value).map_err(|_| Failure::InvalidRequest)?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(())
}
