//! The pages for admins. Their use cases take an [`Admin`], which only [`AdminSession`] supplies here.

mod audit;
mod gateway;
mod paging;
mod session;
mod users;

use actix_web::{Route, http::Method, web};
use session::AdminSession;

use super::render::redirect;

/// Every route under `/admin`. The router is built from this list.
pub(crate) fn routes() -> Vec<(Method, &'static str, Route)> {
    let (get, post) =
        (|path, route| (Method::GET, path, route), |path, route| (Method::POST, path, route));
    vec![
        get("/admin", web::to(async |_: AdminSession| redirect("/admin/users"))),
        get("/admin/users", web::to(users::list)),
        post("/admin/users", web::to(users::add)),
        get("/admin/users/one", web::to(users::one)),
        post("/admin/users/change", web::to(users::change)),
        post("/admin/users/teams", web::to(users::set_teams)),
        get("/admin/clients", web::to(gateway::clients)),
        post("/admin/clients", web::to(gateway::switch_client)),
        get("/admin/settings", web::to(gateway::settings)),
        post("/admin/settings", web::to(gateway::set)),
        get("/admin/integrations", web::to(gateway::integrations)),
        post("/admin/integrations/accept", web::to(gateway::accept)),
        get("/admin/signing-keys", web::to(gateway::signing_keys)),
        post("/admin/signing-keys/rotate", web::to(gateway::rotate)),
        post("/admin/signing-keys/revoke", web::to(gateway::revoke)),
        get("/admin/audit", web::to(audit::list)),
        get("/admin/audit/export", web::to(audit::export)),
    ]
}
