//! The extractor that lets only an admin through.

use actix_web::{HttpRequest, http::StatusCode};
use postern_domain::access::Admin;

use crate::{
    extract::extractor,
    pages::{render::Stop, visitor::SignedIn},
};

pub(super) struct AsAdmin(pub SignedIn, pub Admin);

impl AsAdmin {
    async fn of(request: &HttpRequest) -> Result<Self, Stop> {
        let who = SignedIn::of(request).await?;
        let admin = Admin::of(&who.person)
            .ok_or_else(|| Stop::because(StatusCode::FORBIDDEN, "Only an admin may do this."))?;
        Ok(Self(who, admin))
    }
}

extractor!(AsAdmin, Stop);
