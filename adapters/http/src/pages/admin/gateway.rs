//! Clients, settings, integrations and signing keys.

use actix_web::{
    HttpRequest,
    http::StatusCode,
    web::{Data, Payload},
};
use askama::Template;
use postern_application::{
    administer::Administer,
    tools::{Directory, Health, Pins},
};
use postern_domain::{
    oauth::{Client, KeyOrder, KeyState, SigningKey},
    settings::Setting,
    tools::Held,
};
use serde::{Deserialize, de::IgnoredAny};

use crate::pages::{
    admin::{
        paging::{Pager, Place},
        session::AdminSession,
    },
    display,
    forms::Chosen,
    render::{PageError, PageResult, page, redirect},
    urls::query,
    visitor::SignedIn,
};

#[derive(Template)]
#[template(path = "admin/clients.html")]
struct ClientsPage {
    session: SignedIn,
    clients: Vec<(Client, u64)>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "admin/settings.html")]
struct SettingsPage {
    session: SignedIn,
    settings: Vec<Setting>,
    saved: String,
}

#[derive(Template)]
#[template(path = "admin/integrations.html")]
struct IntegrationsPage {
    session: SignedIn,
    integrations: Vec<Health>,
    held: Vec<Held>,
}

#[derive(Template)]
#[template(path = "admin/signing_keys.html")]
struct KeysPage {
    session: SignedIn,
    keys: Vec<(SigningKey, KeyState)>,
}

pub(super) async fn clients(
    AdminSession(session, admin): AdminSession,
    administer: Data<Administer>,
    request: HttpRequest,
) -> PageResult {
    let place: Place = query(&request)?;
    let mut clients = administer.clients(&admin, place.paging()).await?;
    Ok(page(&ClientsPage { session, pager: place.pager(&mut clients), clients }))
}

pub(super) async fn switch_client(
    AdminSession(session, admin): AdminSession,
    administer: Data<Administer>,
    payload: Payload,
) -> PageResult {
    #[derive(Deserialize)]
    struct Fields {
        id: String,
        disabled: bool,
    }
    let Fields { id, disabled } = session.form(payload).await?;
    done(
        administer.set_disabled(&admin, &id, disabled).await?,
        "/admin/clients",
        "There is no such client.",
    )
}

pub(super) async fn settings(
    AdminSession(session, _): AdminSession,
    administer: Data<Administer>,
    request: HttpRequest,
) -> PageResult {
    #[derive(Deserialize)]
    struct Done {
        #[serde(default)]
        saved: String,
    }
    let settings = administer.settings.reload().await?.list();
    Ok(page(&SettingsPage { session, settings, saved: query::<Done>(&request)?.saved }))
}

pub(super) async fn set(
    AdminSession(session, admin): AdminSession,
    administer: Data<Administer>,
    payload: Payload,
) -> PageResult {
    #[derive(Deserialize)]
    struct Fields {
        key: String,
        value: String,
    }
    let Fields { key, value } = session.form(payload).await?;
    administer
        .set(&admin, &key, &value)
        .await?
        .map_err(|error| PageError::new(StatusCode::BAD_REQUEST, error))?;
    Ok(redirect(&format!("/admin/settings?saved={key}#{key}")))
}

pub(super) async fn integrations(
    AdminSession(session, admin): AdminSession,
    directory: Data<Directory>,
    pins: Data<Pins>,
) -> PageResult {
    Ok(page(&IntegrationsPage {
        session,
        integrations: directory.health(&admin, false).await?,
        held: pins.held().await?,
    }))
}

pub(super) async fn accept(
    AdminSession(session, admin): AdminSession,
    pins: Data<Pins>,
    payload: Payload,
) -> PageResult {
    let Chosen::<String> { id } = session.form(payload).await?;
    let accepted = pins.accept(&admin, &id).await?.is_some();
    done(
        accepted,
        "/admin/integrations",
        "This tool has changed again, or is no longer held. Go back and reload the page.",
    )
}

pub(super) async fn signing_keys(
    AdminSession(session, admin): AdminSession,
    administer: Data<Administer>,
) -> PageResult {
    Ok(page(&KeysPage { session, keys: administer.signing_keys(&admin).await? }))
}

pub(super) async fn rotate(
    AdminSession(session, admin): AdminSession,
    administer: Data<Administer>,
    payload: Payload,
) -> PageResult {
    session.form::<IgnoredAny>(payload).await?;
    administer.rotate_keys(&admin, KeyOrder::USUAL_NOTICE_SECONDS).await?;
    Ok(redirect("/admin/signing-keys"))
}

pub(super) async fn revoke(
    AdminSession(session, admin): AdminSession,
    administer: Data<Administer>,
    payload: Payload,
) -> PageResult {
    let Chosen::<String> { id } = session.form(payload).await?;
    done(administer.revoke_key(&admin, &id).await?, "/admin/signing-keys", "There is no such key.")
}

fn done(found: bool, next: &str, otherwise: &str) -> PageResult {
    found.then(|| redirect(next)).ok_or_else(|| PageError::new(StatusCode::NOT_FOUND, otherwise))
}
