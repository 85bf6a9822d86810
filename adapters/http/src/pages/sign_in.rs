//! The sign-in page, signing in with a password, and signing out.

use actix_web::{
    HttpRequest,
    web::{Data, Payload},
};
use askama::Template;
use postern_application::sign_in::{ProviderButton, SignIn};
use postern_domain::{access::local_path, secret::Secret};

use super::{
    kit::{
        ActionResult, Beside, Done, Form, PageResult, Routes, Screen, Visitor, link_with, page,
        redirect,
    },
    provider_sign_in::ProviderLinks,
};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/login", show);
    routes.open_action("/login", with_password);
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    screen: &'a Screen,
    /// The page to go to after signing in.
    next: &'a str,
    providers: Vec<Provider>,
    offers_password: bool,
}

struct Provider {
    label: String,
    links: ProviderLinks,
}

/// Shows the sign-in page, unless the visitor is signed in and on the way to another page.
async fn show(visitor: Visitor, sign_in: Data<SignIn>) -> PageResult {
    let screen = &visitor.screen().await?;
    let asked_next = screen.here.get("next");
    let next = local_path(asked_next);
    if visitor.person().await?.is_some() && !asked_next.is_empty() {
        return Ok(redirect(next));
    }

    let methods = sign_in.methods().await?;
    let mut providers = Vec::new();
    for ProviderButton { provider, label } in methods.providers {
        providers.push(Provider { label, links: ProviderLinks::new(provider.slug(), next) });
    }
    let page = page(&SignInPage { screen, next, providers, offers_password: methods.password })?;
    Ok(visitor.remember_browser(page))
}

async fn with_password(visitor: Visitor, form: Form, sign_in: Data<SignIn>) -> ActionResult {
    let password = Secret::new(form.text("password"));
    let verdict = sign_in.with_password(form.text("email"), &password, &visitor.visit()).await;
    let token = verdict.beside("password")?;
    Ok(Done::at(local_path(form.text("next")), "").signing_in(&token))
}

/// With `next`, the person signs out to come back there as someone else.
pub(super) async fn sign_out(
    visitor: Visitor,
    sign_in: Data<SignIn>,
    request: HttpRequest,
    payload: Payload,
) -> PageResult {
    if let Some(token) = &visitor.session_token
        && let Some(person) = visitor.person().await?
    {
        let form = Form::read(&visitor, &request, payload, token).await?;
        sign_in.sign_out(&person).await?;
        let location = link_with("/login", "next", form.text("next"));
        return Ok(
            visitor.notify(visitor.clear_session(redirect(&location)), "You are signed out.")
        );
    }
    Ok(visitor.notify(redirect("/login"), "You are signed out."))
}
