//! Where a person types a device's code, and allows or denies it.

use actix_web::{
    HttpRequest, HttpResponse,
    http::StatusCode,
    web::{Data, Payload},
};
use askama::Template;
use postern_application::oauth::{Devices, Question};
use postern_domain::{
    access::Endpoint,
    oauth::{Client, Scope, UserCode, WriteOffer},
};
use serde::Deserialize;

use super::{
    render::{PageError, PageResult, page, page_with},
    urls::query,
    visitor::{SignedIn, Visitor},
};
use crate::extract::require_device_flow;

#[derive(Template)]
#[template(path = "device.html")]
struct CodePage {
    unknown: bool,
}

#[derive(Template)]
#[template(path = "device_consent.html")]
struct ConsentPage<'a> {
    session: &'a SignedIn,
    code: UserCode,
    ticket: &'a str,
    client: &'a Client,
    endpoint: Endpoint,
    write: WriteOffer,
    /// Without and with the box ticked.
    scopes: [Scope; 2],
}

#[derive(Template)]
#[template(path = "device_done.html")]
struct DonePage {
    allowed: bool,
}

pub(super) async fn show(
    visitor: Visitor,
    devices: Data<Devices>,
    request: HttpRequest,
) -> PageResult {
    #[derive(Deserialize)]
    struct Typed {
        user_code: Option<String>,
    }
    require_device_flow(&visitor.admitted.settings)?;
    let session = visitor.require_sign_in().await?;
    let Some(code) = query::<Typed>(&request)?.user_code.as_deref().map(UserCode::typed) else {
        return Ok(page(&CodePage { unknown: false }));
    };
    let Some(Question { device, client, ticket }) =
        devices.look_up(&session.person, &code).await??
    else {
        return Ok(page_with(HttpResponse::BadRequest(), &CodePage { unknown: true }));
    };
    let (endpoint, write) = (device.endpoint, device.scope.write_offer(&session.settings));
    // Spelled out, since `mcp` alone does not say whether it may write.
    let scopes = [false, true].map(|ticked| Scope {
        spelled_mcp: false,
        ..device.scope.granted(endpoint, ticked, &session.settings)
    });
    Ok(page(&ConsentPage {
        session: &session,
        code,
        ticket: &ticket,
        client: &client,
        endpoint,
        write,
        scopes,
    }))
}

pub(super) async fn decide(
    visitor: Visitor,
    devices: Data<Devices>,
    payload: Payload,
) -> PageResult {
    require_device_flow(&visitor.admitted.settings)?;
    let session = visitor.require_sign_in().await?;
    let answer: super::consent::Decision = session.form(payload).await?;
    if !devices
        .answer(&session.person, &answer.request, answer.write_if_allowed(), &session.settings)
        .await?
    {
        return Err(PageError::new(
            StatusCode::BAD_REQUEST,
            "This code was answered or has expired. Start again on the device.",
        ));
    }
    Ok(page(&DonePage { allowed: answer.write_if_allowed().is_some() }))
}
