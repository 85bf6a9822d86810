//! The home page: the URL, and how to give it to each client.

use actix_web::{HttpResponse, web::Data};
use askama::Template;
use postern_domain::access::Endpoint;

use super::{render::page, visitor::SignedIn};
use crate::Site;

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage {
    session: SignedIn,
    url: String,
    mcp_on: bool,
}

pub(super) async fn show(session: SignedIn, site: Data<Site>) -> HttpResponse {
    let url = Endpoint::Workbench.resource(&site.base);
    let mcp_on = session.settings.mcp_enabled;
    page(&HomePage { session, url, mcp_on })
}
