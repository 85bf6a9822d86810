//! The home page: the URL, and how to give it to each client.

use actix_web::{HttpResponse, web::Data};
use askama::Template;
use postern_domain::access::Endpoint;

use crate::{
    Site,
    pages::{render::page, visitor::SignedIn},
};

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage {
    session: SignedIn,
    url: String,
    mcp_on: bool,
}

pub(super) async fn show(session: SignedIn, site: Data<Site>) -> HttpResponse {
    page(&HomePage {
        mcp_on: session.settings.mcp_enabled,
        session,
        url: Endpoint::Workbench.resource(&site.base),
    })
}
