//! Reading a posted form, with the checks against cross-site request forgery (CSRF).

use actix_web::{HttpRequest, http::StatusCode, web::Payload};
use postern_domain::secret::{Digest, Secret};
use serde::{Deserialize, de::DeserializeOwned};

use super::render::PageError;
use crate::{
    Site, body,
    extract::{header, shared},
};

/// The form of a button that names one row.
#[derive(Deserialize)]
pub(super) struct SelectedRow<T> {
    pub id: T,
}

/// The token that a form must carry. Another site cannot compute it, since it cannot read `cookie`.
pub(super) fn csrf_token(cookie: &Secret) -> String {
    Digest::of(format!("csrf:{}", cookie.expose())).0
}

/// Reads a form, if it comes from one of Postern's pages and carries `expected_token`.
pub(super) async fn read<T: DeserializeOwned>(
    request: &HttpRequest,
    payload: Payload,
    expected_token: String,
) -> Result<T, PageError> {
    let body = body::read(request, payload, body::FORM).await?;
    let site = shared::<Site>(request)?;
    let fetch_site = header(request, "sec-fetch-site");
    let origin = header(request, "origin");
    let is_same_origin = site.origins.is_own_form(fetch_site, origin);
    if !is_same_origin || !carries_token(&body, &Secret::new(expected_token)) {
        let message = "This form expired, or did not come from Postern. \
            Go back, reload the page and try again.";
        return Err(PageError::new(StatusCode::FORBIDDEN, message));
    }
    serde_urlencoded::from_bytes(&body).map_err(|_| {
        PageError::new(StatusCode::BAD_REQUEST, "This form is incomplete. Go back and try again.")
    })
}

/// The tokens are compared as secrets, and so in constant time.
fn carries_token(body: &[u8], expected: &Secret) -> bool {
    #[derive(Deserialize)]
    struct CsrfField {
        csrf: Secret,
    }
    serde_urlencoded::from_bytes::<CsrfField>(body).is_ok_and(|field| field.csrf == *expected)
}
