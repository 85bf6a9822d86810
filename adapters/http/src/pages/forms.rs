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
pub(super) struct Chosen<T> {
    pub id: T,
}

pub(super) fn csrf(cookie: &Secret) -> String {
    Digest::of(format!("csrf:{}", cookie.expose())).0
}

pub(super) async fn form<T: DeserializeOwned>(
    request: &HttpRequest,
    payload: Payload,
    expected: String,
) -> Result<T, PageError> {
    #[derive(Deserialize)]
    struct Proof {
        csrf: Secret,
    }
    let body = body::read(request, payload, body::FORM).await?;
    let own = shared::<Site>(request)?
        .origins
        .is_own_form(header(request, "sec-fetch-site"), header(request, "origin"));
    if !own
        || !serde_urlencoded::from_bytes(&body)
            .is_ok_and(|proof: Proof| proof.csrf == Secret::new(expected))
    {
        let message = "This form expired, or did not come from Postern. Go back, reload the page and try again.";
        return Err(PageError::new(StatusCode::FORBIDDEN, message));
    }
    let malformed = |_| {
        PageError::new(StatusCode::BAD_REQUEST, "This form is incomplete. Go back and try again.")
    };
    serde_urlencoded::from_bytes(&body).map_err(malformed)
}
