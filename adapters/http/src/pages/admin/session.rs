//! The extractor that lets only an admin through.

use actix_web::{HttpRequest, http::StatusCode};
use postern_domain::access::Admin;

use crate::{
    extract::extractor,
    pages::{render::PageError, visitor::SignedIn},
};

/// A signed-in person, with the proof that they are an admin.
pub(super) struct AdminSession {
    pub session: SignedIn,
    pub admin: Admin,
}

impl AdminSession {
    async fn of(request: &HttpRequest) -> Result<Self, PageError> {
        let session = SignedIn::of(request).await?;
        let Some(admin) = Admin::of(&session.person) else {
            return Err(PageError::new(StatusCode::FORBIDDEN, "Only an admin may do this."));
        };
        Ok(Self { session, admin })
    }
}

extractor!(AdminSession, PageError);
