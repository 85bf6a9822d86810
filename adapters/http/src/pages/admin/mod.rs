//! The pages for admins. Their use cases take an `Admin`, which only [`AdminSession`] supplies
//! here.

mod audit;
mod gateway;
mod session;
mod users;

use actix_web::{Route, http::Method, web};
use session::AdminSession;

use super::render::redirect;

/// The method, path and handler of every route under `/admin`. The router is built from this list.
pub(crate) fn routes() -> Vec<(Method, &'static str, Route)> {
    vec![
        (Method::GET, "/admin", web::to(async |_: AdminSession| redirect("/admin/users"))),
        (Method::GET, "/admin/users", web::to(users::list)),
        (Method::POST, "/admin/users", web::to(users::add)),
        (Method::GET, "/admin/users/one", web::to(users::show)),
        (Method::POST, "/admin/users/change", web::to(users::change)),
        (Method::POST, "/admin/users/teams", web::to(users::set_teams)),
        (Method::GET, "/admin/clients", web::to(gateway::clients)),
        (Method::POST, "/admin/clients", web::to(gateway::set_client_disabled)),
        (Method::GET, "/admin/settings", web::to(gateway::settings)),
        (Method::POST, "/admin/settings", web::to(gateway::change_setting)),
        (Method::GET, "/admin/integrations", web::to(gateway::integrations)),
        (Method::POST, "/admin/integrations/accept", web::to(gateway::accept_held_tool)),
        (Method::GET, "/admin/signing-keys", web::to(gateway::signing_keys)),
        (Method::POST, "/admin/signing-keys/rotate", web::to(gateway::rotate_signing_keys)),
        (Method::POST, "/admin/signing-keys/revoke", web::to(gateway::revoke_signing_key)),
        (Method::GET, "/admin/audit", web::to(audit::list)),
        (Method::GET, "/admin/audit/export", web::to(audit::export)),
    ]
}
