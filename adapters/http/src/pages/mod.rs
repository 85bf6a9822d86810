//! The pages that people see. They are rendered here, and need no JavaScript.

pub(crate) mod admin;
mod connections;
mod consent;
mod cookies;
mod device;
mod display;
mod forms;
mod home;
mod navigation;
mod paging;
mod render;
mod runs;
mod self_service;
mod sign_in;
mod urls;
mod visitor;

use actix_web::{
    HttpResponse, Route,
    web::{self, ServiceConfig},
};

const STYLESHEET: &str = include_str!("../../assets/style.css");
const LOGO: &str = include_str!("../../assets/mark.svg");

pub(crate) fn routes(routes: &mut ServiceConfig) {
    routes
        .route("/assets/style.css", asset("text/css; charset=utf-8", STYLESHEET))
        .route("/assets/mark.svg", asset("image/svg+xml", LOGO))
        .route("/", web::get().to(home::show))
        .route("/apps", web::get().to(self_service::apps))
        .route("/apps/disconnect", web::post().to(self_service::disconnect))
        .route("/keys", web::get().to(self_service::keys))
        .route("/keys", web::post().to(self_service::create_key))
        .route("/keys/revoke", web::post().to(self_service::revoke_key))
        .route("/activity", web::get().to(self_service::activity))
        .route("/device", web::get().to(device::show))
        .route("/device", web::post().to(device::decide))
        .route("/runs", web::get().to(runs::list))
        .route("/runs", web::post().to(runs::start))
        .route("/runs/{id}", web::get().to(runs::show))
        .route("/runs/{id}/patch", web::get().to(runs::download_patch))
        .route("/runs/{id}/cancel", web::post().to(runs::cancel))
        .route("/runs/{id}/answer", web::post().to(runs::answer))
        .route("/inbox", web::get().to(runs::inbox))
        .route("/connections", web::get().to(connections::list))
        .route("/connections/{name}", web::post().to(connections::begin))
        .route("/connections/{name}/callback", web::get().to(connections::with_code))
        .route("/connections/{name}/disconnect", web::post().to(connections::disconnect))
        .route("/connect/{id}", web::get().to(connections::open))
        .route("/connect/{id}", web::post().to(connections::with_key))
        .route("/login", web::get().to(sign_in::show))
        .route("/login", web::post().to(sign_in::with_password))
        .route("/login/{provider}", web::get().to(sign_in::to_provider))
        .route("/login/{provider}/callback", web::get().to(sign_in::from_provider))
        .route("/logout", web::post().to(sign_in::sign_out))
        .route("/authorize", web::get().to(consent::show))
        .route("/authorize", web::post().to(consent::decide));
    for (method, path, route) in admin::routes() {
        routes.route(path, route.method(method));
    }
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
