//! A person's own apps, API keys and activity.

use actix_web::{
    HttpRequest,
    http::StatusCode,
    web::{Data, Payload},
};
use askama::Template;
use postern_application::self_service::SelfService;
use postern_domain::{
    Timestamp,
    access::{Access, AccountRefusal, ApiKey, KeyRequest},
    audit::AuditEntry,
    oauth::App,
    secret::Secret,
};
use serde::Deserialize;

use super::{
    display,
    forms::Chosen,
    render::{PageResult, page, redirect},
    urls::query,
    visitor::SignedIn,
};
use crate::error::ApiError;

const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "apps.html")]
struct AppsPage {
    session: SignedIn,
    apps: Vec<App>,
}

#[derive(Template)]
#[template(path = "keys.html")]
struct KeysPage {
    session: SignedIn,
    keys: Vec<ApiKey>,
    now: Timestamp,
    created: Option<Secret>,
}

#[derive(Template)]
#[template(path = "activity.html")]
struct ActivityPage {
    session: SignedIn,
    entries: Vec<(i64, AuditEntry)>,
    older: Option<i64>,
}

pub(super) async fn apps(session: SignedIn, self_service: Data<SelfService>) -> PageResult {
    Ok(page(&AppsPage { apps: self_service.apps(&session.person).await?, session }))
}

pub(super) async fn disconnect(
    session: SignedIn,
    self_service: Data<SelfService>,
    payload: Payload,
) -> PageResult {
    let Chosen { id } = session.form(payload).await?;
    self_service.disconnect(&session.person, id).await?;
    Ok(redirect("/apps"))
}

pub(super) async fn keys(session: SignedIn, self_service: Data<SelfService>) -> PageResult {
    keys_page(session, &self_service, None).await
}

pub(super) async fn create_key(
    session: SignedIn,
    self_service: Data<SelfService>,
    payload: Payload,
) -> PageResult {
    #[derive(Deserialize)]
    struct Fields {
        name: String,
        access: Access,
        days: u32,
    }
    let Fields { name, access, days } = session.form(payload).await?;
    let key = self_service
        .create_key(&session.person, &KeyRequest { name, access, days: Some(days) })
        .await??;
    keys_page(session, &self_service, Some(key)).await
}

pub(super) async fn revoke_key(
    session: SignedIn,
    self_service: Data<SelfService>,
    payload: Payload,
) -> PageResult {
    let Chosen { id } = session.form(payload).await?;
    self_service.revoke_key(&session.person, id).await?;
    Ok(redirect("/keys"))
}

async fn keys_page(
    session: SignedIn,
    self_service: &SelfService,
    created: Option<Secret>,
) -> PageResult {
    Ok(page(&KeysPage {
        keys: self_service.keys(&session.person).await?,
        now: self_service.clock.now(),
        session,
        created,
    }))
}

pub(super) async fn activity(
    session: SignedIn,
    self_service: Data<SelfService>,
    request: HttpRequest,
) -> PageResult {
    #[derive(Deserialize)]
    struct Place {
        before: Option<i64>,
    }
    let mut entries =
        self_service.activity(&session.person, query::<Place>(&request)?.before, PAGE + 1).await?;
    let older = display::cut(&mut entries, PAGE).then(|| entries[PAGE - 1].0);
    Ok(page(&ActivityPage { session, entries, older }))
}

impl From<AccountRefusal> for ApiError {
    fn from(refusal: AccountRefusal) -> Self {
        let status = match refusal {
            AccountRefusal::Unknown(_) => StatusCode::NOT_FOUND,
            AccountRefusal::LastAdmin(_) => StatusCode::CONFLICT,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, "", refusal)
    }
}
