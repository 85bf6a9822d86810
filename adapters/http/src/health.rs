//! Probes for load balancers. They are not rate-limited.

use actix_web::{
    HttpResponse,
    http::header::RETRY_AFTER,
    web::{self, Data, ServiceConfig},
};
use postern_application::settings::LiveSettings;
use postern_domain::capacity::Overload;

pub(crate) const PROBES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

pub(crate) fn routes(routes: &mut ServiceConfig) {
    routes
        .route("/healthz", web::to(async || "ok\n"))
        .route("/readyz", web::to(ready))
        .route("/metrics", web::get().to(crate::observe::metrics));
}

/// Ready means that the database answers. Upstreams and Redis are not asked, since an outage of
/// theirs stops no other call.
async fn ready(settings: Data<LiveSettings>) -> HttpResponse {
    let reloaded = settings.reload().await;
    match reloaded {
        Ok(_) => HttpResponse::Ok().body("ok\n"),
        Err(_) => HttpResponse::ServiceUnavailable()
            .insert_header((RETRY_AFTER, Overload::RETRY_AFTER_SECONDS))
            .body("The database cannot be read.\n"),
    }
}
