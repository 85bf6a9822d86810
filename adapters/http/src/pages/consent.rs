//! `/authorize`: what an app asks for, and the person's answer.

use actix_web::{
    HttpRequest,
    http::StatusCode,
    web::{Data, Payload},
};
use askama::Template;
use postern_application::{oauth::Authorize, sign_in::SignIn};
use postern_domain::{
    access::Endpoint,
    oauth::{AuthorizationRequest, AuthorizeRefusal, Client, Destination, Params, WriteOffer},
};
use serde::Deserialize;

use super::{
    render::{PageError, PageResult, page, redirect},
    sign_in::go_to_provider,
    urls::{here, then},
    visitor::{SignedIn, Visitor},
};
use crate::extract::Admitted;

#[derive(Template)]
#[template(path = "consent.html")]
struct ConsentPage<'a> {
    session: &'a SignedIn,
    /// The request travels in the form, and is checked again when that comes back.
    request: &'a str,
    client: &'a Client,
    destination: Destination,
    endpoint: Endpoint,
    write: WriteOffer,
}

pub(super) async fn show(
    visitor: Visitor,
    authorize: Data<Authorize>,
    sign_in: Data<SignIn>,
    request: HttpRequest,
) -> PageResult {
    let settings = &visitor.admitted.settings;
    let asked = review(&authorize, &visitor.admitted, request.query_string()).await?;
    let Some(session) = visitor.signed_in().await? else {
        return match sign_in.methods().await?.only_provider() {
            Some(provider) => {
                go_to_provider(&visitor, &sign_in, provider.slug(), &here(&request)).await
            }
            None => Ok(redirect(&then("/login", &here(&request)))),
        };
    };
    Ok(page(&ConsentPage {
        session: &session,
        request: request.query_string(),
        client: &asked.client,
        destination: asked.return_to.uri.destination(),
        endpoint: asked.endpoint,
        write: asked.write_offer(settings),
    }))
}

#[derive(Deserialize)]
pub(super) struct Decision {
    pub request: String,
    decision: String,
    write: Option<String>,
}

impl Decision {
    pub fn write_if_allowed(&self) -> Option<bool> {
        (self.decision == "allow").then_some(self.write.is_some())
    }
}

pub(super) async fn decide(
    visitor: Visitor,
    session: SignedIn,
    authorize: Data<Authorize>,
    payload: Payload,
) -> PageResult {
    let (answer, settings) = (session.form::<Decision>(payload).await?, &visitor.admitted.settings);
    let asked = review(&authorize, &visitor.admitted, &answer.request).await?;
    Ok(redirect(&match answer.write_if_allowed() {
        Some(write) => authorize.allow(&asked, &session.person, write, settings).await?,
        None => authorize.deny(&asked),
    }))
}

async fn review(
    authorize: &Authorize,
    Admitted { settings, address }: &Admitted,
    query: &str,
) -> Result<AuthorizationRequest, PageError> {
    crate::extract::require_mcp(settings)?;
    authorize.review(&Params::parse(query.as_bytes()), settings, *address).await?.map_err(
        |refusal| match refusal {
            AuthorizeRefusal::Show(error) => PageError::new(StatusCode::BAD_REQUEST, error),
            AuthorizeRefusal::Redirect(location) => PageError::Redirect(location),
        },
    )
}
