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
    forms::Chosen,
    render::{Answer, page, redirect},
    show,
    urls::query,
    visitor::SignedIn,
};
use crate::error::ApiError;

const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "apps.html")]
struct AppsPage {
    who: SignedIn,
    apps: Vec<App>,
}

#[derive(Template)]
#[template(path = "keys.html")]
struct KeysPage {
    who: SignedIn,
    keys: Vec<ApiKey>,
    now: Timestamp,
    created: Option<Secret>,
}

#[derive(Template)]
#[template(path = "activity.html")]
struct ActivityPage {
    who: SignedIn,
    entries: Vec<(i64, AuditEntry)>,
    older: Option<i64>,
}

pub(super) async fn apps(who: SignedIn, self_service: Data<SelfService>) -> Answer {
    Ok(page(&AppsPage { apps: self_service.apps(&who.person).await?, who }))
}

pub(super) async fn disconnect(
    who: SignedIn,
    self_service: Data<SelfService>,
    payload: Payload,
) -> Answer {
    let Chosen { id } = who.form(payload).await?;
    self_service.disconnect(&who.person, id).await?;
    Ok(redirect("/apps"))
}

pub(super) async fn keys(who: SignedIn, self_service: Data<SelfService>) -> Answer {
    keys_page(who, &self_service, None).await
}

pub(super) async fn create_key(
    who: SignedIn,
    self_service: Data<SelfService>,
    payload: Payload,
) -> Answer {
    #[derive(Deserialize)]
    struct Fields {
        name: String,
        access: Access,
        days: u32,
    }
    let Fields { name, access, days } = who.form(payload).await?;
    let key = self_service
        .create_key(&who.person, &KeyRequest { name, access, days: Some(days) })
        .await??;
    keys_page(who, &self_service, Some(key)).await
}

pub(super) async fn revoke_key(
    who: SignedIn,
    self_service: Data<SelfService>,
    payload: Payload,
) -> Answer {
    let Chosen { id } = who.form(payload).await?;
    self_service.revoke_key(&who.person, id).await?;
    Ok(redirect("/keys"))
}

async fn keys_page(who: SignedIn, self_service: &SelfService, created: Option<Secret>) -> Answer {
    Ok(page(&KeysPage {
        keys: self_service.keys(&who.person).await?,
        now: self_service.clock.now(),
        who,
        created,
    }))
}

pub(super) async fn activity(
    who: SignedIn,
    self_service: Data<SelfService>,
    request: HttpRequest,
) -> Answer {
    #[derive(Deserialize)]
    struct Place {
        before: Option<i64>,
    }
    let mut entries =
        self_service.activity(&who.person, query::<Place>(&request)?.before, PAGE + 1).await?;
    let older = show::cut(&mut entries, PAGE).then(|| entries[PAGE - 1].0);
    Ok(page(&ActivityPage { who, entries, older }))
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
