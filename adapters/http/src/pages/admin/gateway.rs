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
        session::AsAdmin,
    },
    forms::Chosen,
    render::{Answer, Stop, page, redirect},
    show,
    urls::query,
    visitor::SignedIn,
};

#[derive(Template)]
#[template(path = "admin/clients.html")]
struct ClientsPage {
    who: SignedIn,
    clients: Vec<(Client, u64)>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "admin/settings.html")]
struct SettingsPage {
    who: SignedIn,
    settings: Vec<Setting>,
    saved: String,
}

#[derive(Template)]
#[template(path = "admin/integrations.html")]
struct IntegrationsPage {
    who: SignedIn,
    integrations: Vec<Health>,
    held: Vec<Held>,
}

#[derive(Template)]
#[template(path = "admin/signing_keys.html")]
struct KeysPage {
    who: SignedIn,
    keys: Vec<(SigningKey, KeyState)>,
}

pub(super) async fn clients(
    AsAdmin(who, admin): AsAdmin,
    administer: Data<Administer>,
    request: HttpRequest,
) -> Answer {
    let place: Place = query(&request)?;
    let mut clients = administer.clients(&admin, place.paging()).await?;
    Ok(page(&ClientsPage { who, pager: place.pager(&mut clients), clients }))
}

pub(super) async fn switch_client(
    AsAdmin(who, admin): AsAdmin,
    administer: Data<Administer>,
    payload: Payload,
) -> Answer {
    #[derive(Deserialize)]
    struct Fields {
        id: String,
        disabled: bool,
    }
    let Fields { id, disabled } = who.form(payload).await?;
    done(
        administer.set_disabled(&admin, &id, disabled).await?,
        "/admin/clients",
        "There is no such client.",
    )
}

pub(super) async fn settings(
    AsAdmin(who, _): AsAdmin,
    administer: Data<Administer>,
    request: HttpRequest,
) -> Answer {
    #[derive(Deserialize)]
    struct Done {
        #[serde(default)]
        saved: String,
    }
    let settings = administer.settings.reload().await?.list();
    Ok(page(&SettingsPage { who, settings, saved: query::<Done>(&request)?.saved }))
}

pub(super) async fn set(
    AsAdmin(who, admin): AsAdmin,
    administer: Data<Administer>,
    payload: Payload,
) -> Answer {
    #[derive(Deserialize)]
    struct Fields {
        key: String,
        value: String,
    }
    let Fields { key, value } = who.form(payload).await?;
    administer
        .set(&admin, &key, &value)
        .await?
        .map_err(|error| Stop::because(StatusCode::BAD_REQUEST, error))?;
    Ok(redirect(&format!("/admin/settings?saved={key}#{key}")))
}

pub(super) async fn integrations(
    AsAdmin(who, admin): AsAdmin,
    directory: Data<Directory>,
    pins: Data<Pins>,
) -> Answer {
    Ok(page(&IntegrationsPage {
        who,
        integrations: directory.health(&admin, false).await?,
        held: pins.held().await?,
    }))
}

pub(super) async fn accept(
    AsAdmin(who, admin): AsAdmin,
    pins: Data<Pins>,
    payload: Payload,
) -> Answer {
    let Chosen::<String> { id } = who.form(payload).await?;
    let accepted = pins.accept(&admin, &id).await?.is_some();
    done(
        accepted,
        "/admin/integrations",
        "This tool has changed again, or is no longer held. Go back and reload the page.",
    )
}

pub(super) async fn signing_keys(
    AsAdmin(who, admin): AsAdmin,
    administer: Data<Administer>,
) -> Answer {
    Ok(page(&KeysPage { who, keys: administer.signing_keys(&admin).await? }))
}

pub(super) async fn rotate(
    AsAdmin(who, admin): AsAdmin,
    administer: Data<Administer>,
    payload: Payload,
) -> Answer {
    who.form::<IgnoredAny>(payload).await?;
    administer.rotate_keys(&admin, KeyOrder::USUAL_NOTICE_SECONDS).await?;
    Ok(redirect("/admin/signing-keys"))
}

pub(super) async fn revoke(
    AsAdmin(who, admin): AsAdmin,
    administer: Data<Administer>,
    payload: Payload,
) -> Answer {
    let Chosen::<String> { id } = who.form(payload).await?;
    done(administer.revoke_key(&admin, &id).await?, "/admin/signing-keys", "There is no such key.")
}

fn done(found: bool, next: &str, otherwise: &str) -> Answer {
    found.then(|| redirect(next)).ok_or_else(|| Stop::because(StatusCode::NOT_FOUND, otherwise))
}
