//! The extractor that lets only an admin through.

use actix_web::{HttpRequest, http::StatusCode};
use postern_domain::access::Admin;

use crate::{
    extract::extractor,
    pages::{render::PageError, visitor::SignedIn},
};

pub(super) struct AdminSession(pub SignedIn, pub Admin);

impl AdminSession {
    async fn of(request: &HttpRequest) -> Result<Self, PageError> {
        let session = SignedIn::of(request).await?;
        let admin = Admin::of(&session.person)
            .ok_or_else(|| PageError::new(StatusCode::FORBIDDEN, "Only an admin may do this."))?;
        Ok(Self(session, admin))
    }
}

extractor!(AdminSession, PageError);
