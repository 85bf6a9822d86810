//! The pages that people see. They are rendered here, and need no JavaScript.

mod account;
mod activity;
mod admin;
mod approvals;
mod apps;
mod choice;
mod connections;
mod consent;
mod device;
mod display;
mod entries;
mod home;
mod inbox;
mod keys;
mod kit;
mod password_link;
mod provider_sign_in;
mod refusals;
mod runs;
mod sign_in;

use actix_web::{
    HttpResponse, Route,
    http::Method,
    web::{self, ServiceConfig},
};
use kit::Routes;
pub(crate) use kit::not_found;

const STYLESHEET: &str = include_str!("../../assets/style.css");
const SCRIPT: &str = include_str!("../../assets/portal.js");
const RUN_SCRIPT: &str = include_str!("../../assets/run.js");
const LOGO: &str = include_str!("../../assets/mark.svg");

pub(crate) fn routes(config: &mut ServiceConfig) {
    config
        .route("/assets/style.css", asset("text/css; charset=utf-8", STYLESHEET))
        .route("/assets/portal.js", asset("text/javascript; charset=utf-8", SCRIPT))
        .route("/assets/run.js", asset("text/javascript; charset=utf-8", RUN_SCRIPT))
        .route("/assets/mark.svg", asset("image/svg+xml", LOGO))
        // Signing out needs no kit: a second time, there is no session left to end.
        .route("/logout", web::post().to(sign_in::sign_out));

    let mut routes = Routes::default();
    account::routes(&mut routes);
    activity::routes(&mut routes);
    admin::routes(&mut routes);
    approvals::routes(&mut routes);
    apps::routes(&mut routes);
    connections::routes(&mut routes);
    consent::routes(&mut routes);
    device::routes(&mut routes);
    home::routes(&mut routes);
    inbox::routes(&mut routes);
    keys::routes(&mut routes);
    password_link::routes(&mut routes);
    provider_sign_in::routes(&mut routes);
    runs::routes(&mut routes);
    sign_in::routes(&mut routes);
    routes.serve(config);
}

pub(crate) fn admin_routes() -> Vec<(Method, &'static str)> {
    let mut routes = Routes::default();
    admin::routes(&mut routes);
    routes.methods_and_paths()
}

/// Serves a file that is compiled into the binary.
fn asset(media_type: &'static str, content: &'static str) -> Route {
    web::get().to(move || async move {
        HttpResponse::Ok()
            .content_type(media_type)
            .insert_header(("Cache-Control", "max-age=300"))
            .body(content)
    })
}
