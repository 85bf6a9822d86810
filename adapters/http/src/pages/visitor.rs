//! Who is at the browser: their cookies, their session, and the forms that they post.

use std::sync::Arc;

use actix_web::{
    HttpRequest, HttpResponse,
    cookie::{Cookie, SameSite, time::Duration},
    http::{Method, StatusCode},
    web::Payload,
};
use postern_application::{Result, authenticate::Authenticate, sign_in::SignIn};
use postern_domain::{
    access::{Person, Session},
    secret::Secret,
    settings::Settings,
};
use serde::de::DeserializeOwned;

use super::{
    cookies::{cookie, cookie_name},
    forms::{csrf, form},
    render::PageError,
    urls::{here, then},
};
use crate::{
    Site,
    extract::{Admitted, extractor, shared},
};

const SESSION: &str = "postern_session";
const BROWSER: &str = "postern_browser";

/// Anyone, signed in or not.
pub(crate) struct Visitor {
    pub admitted: Admitted,
    /// Ties the sign-in form, and a sign-in at a provider, to this browser.
    pub browser: Secret,
    request: HttpRequest,
    https: bool,
}

impl Visitor {
    async fn of(request: &HttpRequest) -> Result<Self, PageError> {
        let (admitted, https) =
            (Admitted::of(request).await?, shared::<Site>(request)?.base.is_https());
        let browser = match cookie(request, BROWSER, https) {
            Some(known) => known,
            None => shared::<SignIn>(request)?.new_browser(),
        };
        Ok(Self { admitted, browser, request: request.clone(), https })
    }

    pub fn csrf(&self) -> String {
        csrf(&self.browser)
    }

    pub async fn form<T: DeserializeOwned>(&self, payload: Payload) -> Result<T, PageError> {
        form(&self.request, payload, self.csrf()).await
    }

    pub async fn signed_in(&self) -> Result<Option<SignedIn>, PageError> {
        let Some(token) = cookie(&self.request, SESSION, self.https) else { return Ok(None) };
        let person = shared::<Authenticate>(&self.request)?.person(&token).await?;
        Ok(person.ok().map(|person| SignedIn {
            person,
            csrf: csrf(&token),
            settings: self.admitted.settings.clone(),
            request: self.request.clone(),
        }))
    }

    pub async fn require_sign_in(&self) -> Result<SignedIn, PageError> {
        self.signed_in().await?.ok_or_else(|| match *self.request.method() {
            Method::GET => PageError::Redirect(then("/login", &here(&self.request))),
            _ => PageError::new(
                StatusCode::FORBIDDEN,
                "You are not signed in any more. Go back, reload the page and try again.",
            ),
        })
    }

    pub fn remember(&self, response: HttpResponse) -> HttpResponse {
        self.set(response, BROWSER, self.browser.expose(), Duration::days(30))
    }

    /// `None` signs the browser out.
    pub fn set_session(&self, response: HttpResponse, token: Option<&Secret>) -> HttpResponse {
        let life = token.map_or(0, |_| Session::LIFE.num_seconds());
        self.set(response, SESSION, token.map_or("", Secret::expose), Duration::seconds(life))
    }

    /// Lax, since a person arrives by a link from their client or their identity provider.
    fn set(
        &self,
        mut response: HttpResponse,
        name: &str,
        value: &str,
        life: Duration,
    ) -> HttpResponse {
        let cookie = Cookie::build(cookie_name(name, self.https), value).path("/").max_age(life);
        let cookie = cookie.http_only(true).secure(self.https).same_site(SameSite::Lax).finish();
        // Only a browser's own malformed cookie can fail here, and it then goes without.
        let _ = response.add_cookie(&cookie);
        response
    }
}

extractor!(Visitor, PageError);

/// A person with a portal session. Anyone else is sent to sign in, and comes back afterwards.
pub(crate) struct SignedIn {
    pub person: Person,
    pub csrf: String,
    pub settings: Arc<Settings>,
    pub request: HttpRequest,
}

impl SignedIn {
    pub async fn of(request: &HttpRequest) -> Result<Self, PageError> {
        Visitor::of(request).await?.require_sign_in().await
    }

    pub async fn form<T: DeserializeOwned>(&self, payload: Payload) -> Result<T, PageError> {
        form(&self.request, payload, self.csrf.clone()).await
    }
}

extractor!(SignedIn, PageError);
