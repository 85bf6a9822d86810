//! Everything that Postern serves over HTTP, on actix-web: OAuth, MCP and pages.
//!
//! This crate imports `application`, `domain` and its drivers. A handler extracts the use case that
//! it calls, and sees no pool and no store.

mod admin_api;
mod body;
mod capacity_metrics;
mod connections;
mod cors;
mod error;
mod extract;
mod health;
mod integration_metrics;
mod mcp;
mod oauth;
mod observe;
mod paced;
mod pages;
mod proxy;
mod reply;
mod rest;
mod scim;
mod unread;

use std::{net::TcpListener, sync::Arc, thread::available_parallelism};

use actix_web::{
    App, HttpServer,
    dev::Server,
    middleware::{DefaultHeaders, NormalizePath},
    web::{self, Data, ServiceConfig},
};
pub use observe::Metrics;
use postern_application::{UseCases, ports::Traces};
use postern_domain::{
    access::{Origins, PublicUrl},
    address::Proxies,
};
use tokio::sync::Semaphore;

/// Where the gateway is, and who may call it from a browser.
pub struct Site {
    pub base: PublicUrl,
    pub origins: Origins,
    pub proxies: Proxies,
}

/// How long calls in flight get to end after a graceful stop. It outlasts the longest silent wait.
pub const DRAIN_SECONDS: u64 = postern_domain::limits::SILENT_SECONDS as u64 + 5;

/// The method and path of every admin route that the server has.
pub fn admin_routes() -> Vec<(String, &'static str)> {
    let routes = pages::admin_routes().into_iter();
    routes.map(|(method, path)| (method.to_string(), path)).collect()
}

/// The server runs once it is awaited, and until its handle stops it.
pub fn server(
    listener: TcpListener,
    site: Site,
    cases: Arc<UseCases>,
    metrics: Arc<Metrics>,
    traces: Arc<dyn Traces>,
) -> std::io::Result<Server> {
    let site = Data::new(site);
    let metrics = Data::from(metrics);
    let observer =
        Data::new(observe::Observer::new(metrics.clone(), traces, cases.capacity.clone()));
    let bounds = cases.capacity.bounds;
    let places = Arc::new(Semaphore::new(bounds.connections));
    let workers = available_parallelism()?.get();
    let app = move || {
        App::new()
            .app_data(site.clone())
            .app_data(metrics.clone())
            .app_data(observer.clone())
            .configure(|app| share_use_cases(app, &cases))
            .wrap(
                DefaultHeaders::new()
                    .add(("X-Content-Type-Options", "nosniff"))
                    .add(("Cache-Control", "no-store")),
            )
            .wrap(actix_web::middleware::from_fn(observe::around))
            .wrap(actix_web::middleware::from_fn(unread::hold))
            // An API behind the proxy may care about every slash.
            .configure(proxy::routes)
            .service(
                web::scope("")
                    .wrap(NormalizePath::trim())
                    .configure(|routes| mcp::routes(routes, &cases, &metrics))
                    .configure(health::routes)
                    .configure(oauth::routes)
                    .configure(rest::routes)
                    .configure(scim::routes)
                    .configure(admin_api::routes)
                    .configure(pages::routes)
                    .default_service(web::to(pages::not_found)),
            )
    };
    let server = HttpServer::new(app)
        .workers(workers)
        .max_connections((bounds.connections + bounds.refused_connections).div_ceil(workers))
        .on_connect(move |_, connection| connections::seat(&places, connection))
        // With half-closed connections, a client that leaves would not cancel its call.
        .h1_allow_half_closed(false)
        .tcp_nodelay(true)
        .shutdown_timeout(DRAIN_SECONDS)
        .disable_signals();
    Ok(server.listen(listener)?.run())
}

/// Lets a handler extract the use case that it calls.
fn share_use_cases(app: &mut ServiceConfig, cases: &UseCases) {
    app.app_data(Data::from(cases.accounts.clone()))
        .app_data(Data::from(cases.capacity.clone()))
        .app_data(Data::from(cases.api_tokens.clone()))
        .app_data(Data::from(cases.scim.clone()))
        .app_data(Data::from(cases.services.clone()))
        .app_data(Data::from(cases.drafts.clone()))
        .app_data(Data::from(cases.remote_catalog.clone()))
        .app_data(Data::from(cases.administer.clone()))
        .app_data(Data::from(cases.self_service.clone()))
        .app_data(Data::from(cases.audit.clone()))
        .app_data(Data::from(cases.directory.clone()))
        .app_data(Data::from(cases.pins.clone()))
        .app_data(Data::from(cases.approvals.clone()))
        .app_data(Data::from(cases.rule_review.clone()))
        .app_data(Data::from(cases.webhooks.clone()))
        .app_data(Data::from(cases.devices.clone()))
        .app_data(Data::from(cases.gate.clone()))
        .app_data(Data::from(cases.settings.clone()))
        .app_data(Data::from(cases.keys.clone()))
        .app_data(Data::from(cases.authenticate.clone()))
        .app_data(Data::from(cases.sign_in.clone()))
        .app_data(Data::from(cases.forms.clone()))
        .app_data(Data::from(cases.own_account.clone()))
        .app_data(Data::from(cases.register.clone()))
        .app_data(Data::from(cases.authorize.clone()))
        .app_data(Data::from(cases.tokens.clone()))
        .app_data(Data::from(cases.gateway.clone()))
        .app_data(Data::from(cases.read_runs.clone()))
        .app_data(Data::from(cases.write_runs.clone()))
        .app_data(Data::from(cases.connect.clone()))
        .app_data(Data::from(cases.proxy_passes.clone()));
}
