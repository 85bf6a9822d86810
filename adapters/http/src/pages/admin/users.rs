//! Approving, placing and deactivating people.

use std::sync::Arc;

use actix_web::{
    HttpRequest, HttpResponse,
    web::{Data, Payload},
};
use askama::Template;
use postern_application::accounts::Accounts;
use postern_domain::{
    access::{AccountRefusal, Email, Role, User, UserChange, UserStatus},
    catalog::Catalog,
};
use serde::Deserialize;

use crate::pages::{
    admin::{
        paging::{Pager, Place},
        session::AdminSession,
    },
    render::{PageResult, page, redirect},
    urls::query,
    visitor::SignedIn,
};

#[derive(Template)]
#[template(path = "admin/users.html")]
struct ListPage {
    session: SignedIn,
    users: Vec<User>,
    catalog: Arc<Catalog>,
    q: String,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "admin/user.html")]
struct UserPage {
    session: SignedIn,
    user: User,
    catalog: Arc<Catalog>,
}

#[derive(Deserialize)]
struct Named {
    email: String,
}

impl Named {
    fn email(&self) -> Result<Email, AccountRefusal> {
        self.email.parse().map_err(|_| {
            AccountRefusal::Invalid("Give one email address, such as ada@example.com.")
        })
    }
}

pub(super) async fn list(
    AdminSession(session, admin): AdminSession,
    accounts: Data<Accounts>,
    request: HttpRequest,
) -> PageResult {
    let place: Place = query(&request)?;
    let mut users = accounts.list(&admin, &place.q, place.paging()).await?;
    let pager = place.pager(&mut users);
    Ok(page(&ListPage {
        session,
        users,
        catalog: accounts.catalog.get().await?,
        q: place.q,
        pager,
    }))
}

pub(super) async fn add(
    AdminSession(session, admin): AdminSession,
    accounts: Data<Accounts>,
    payload: Payload,
) -> PageResult {
    let email = session.form::<Named>(payload).await?.email()?;
    Ok(to_page_of(&accounts.add(&admin, email, Role::Member, None).await??.email))
}

pub(super) async fn one(
    AdminSession(session, admin): AdminSession,
    accounts: Data<Accounts>,
    request: HttpRequest,
) -> PageResult {
    let user = accounts.find(&admin, &query::<Named>(&request)?.email()?).await??;
    Ok(page(&UserPage { session, user, catalog: accounts.catalog.reload().await? }))
}

pub(super) async fn change(
    AdminSession(session, admin): AdminSession,
    accounts: Data<Accounts>,
    payload: Payload,
) -> PageResult {
    #[derive(Deserialize)]
    struct Fields {
        email: Email,
        change: UserChange,
    }
    let Fields { email, change } = session.form(payload).await?;
    let user = accounts.change(&admin, &email, change).await??;
    let stepped_down = user.id == session.person.user().id && !user.administers();
    Ok(if stepped_down { redirect("/") } else { to_page_of(&email) })
}

pub(super) async fn set_teams(
    AdminSession(session, admin): AdminSession,
    accounts: Data<Accounts>,
    payload: Payload,
) -> PageResult {
    let fields: Vec<(String, String)> = session.form(payload).await?;
    let values =
        |name| fields.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.clone());
    let email = Named { email: values("email").next().unwrap_or_default() }.email()?;
    accounts.set_teams(&admin, &email, &values("team").collect::<Vec<_>>()).await??;
    Ok(to_page_of(&email))
}

fn to_page_of(email: &Email) -> HttpResponse {
    redirect(&format!(
        "/admin/users/one?{}",
        serde_urlencoded::to_string([("email", email)]).unwrap_or_default()
    ))
}
