//! Signing in and out.

use actix_web::{
    HttpRequest, HttpResponse, HttpResponseBuilder,
    http::StatusCode,
    web::{Data, Path, Payload},
};
use askama::Template;
use postern_application::sign_in::{SignIn, SignInError};
use postern_domain::{
    access::{SignInRefusal, local_path},
    secret::Secret,
};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    render::{PageResult, page_with, redirect},
    urls::{query, then},
    visitor::Visitor,
};
use crate::error::ApiError;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    next: String,
    email: String,
    password: Secret,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    csrf: String,
    next: &'a str,
    email: &'a str,
    /// Each provider's link and label.
    providers: Vec<(String, String)>,
    password: bool,
    error: Option<&'a str>,
}

pub(super) async fn show(
    visitor: Visitor,
    sign_in: Data<SignIn>,
    request: HttpRequest,
) -> PageResult {
    let fields = Fields { next: query::<Fields>(&request)?.next, ..Fields::default() };
    if visitor.signed_in().await?.is_some() && !fields.next.is_empty() {
        return Ok(redirect(local_path(&fields.next)));
    }
    render(&visitor, &sign_in, &fields, HttpResponse::Ok(), None).await
}

async fn render(
    visitor: &Visitor,
    sign_in: &SignIn,
    fields: &Fields,
    head: HttpResponseBuilder,
    error: Option<&str>,
) -> PageResult {
    let (methods, next) = (sign_in.methods().await?, local_path(&fields.next));
    let link = |(provider, label): (postern_domain::access::Provider, _)| {
        (then(&format!("/login/{}", provider.slug()), next), label)
    };
    let providers = methods.providers.into_iter().map(link).collect();
    let page = SignInPage {
        csrf: visitor.csrf(),
        next,
        email: &fields.email,
        providers,
        password: methods.password,
        error,
    };
    Ok(visitor.remember(page_with(head, &page)))
}

pub(super) async fn with_password(
    visitor: Visitor,
    sign_in: Data<SignIn>,
    payload: Payload,
) -> PageResult {
    let fields: Fields = visitor.form(payload).await?;
    match sign_in.with_password(&fields.email, &fields.password, visitor.admitted.address).await? {
        Ok(token) => Ok(visitor.set_session(redirect(local_path(&fields.next)), Some(&token))),
        Err(error) => {
            let error = ApiError::from(error);
            render(&visitor, &sign_in, &fields, error.head(), Some(&error.message)).await
        }
    }
}

pub(super) async fn to_provider(
    visitor: Visitor,
    sign_in: Data<SignIn>,
    provider: Path<String>,
    request: HttpRequest,
) -> PageResult {
    go_to_provider(&visitor, &sign_in, &provider, &query::<Fields>(&request)?.next).await
}

pub(super) async fn go_to_provider(
    visitor: &Visitor,
    sign_in: &SignIn,
    provider: &str,
    next: &str,
) -> PageResult {
    Ok(visitor.remember(redirect(&sign_in.begin_with(provider, &visitor.browser, next).await??)))
}

pub(super) async fn from_provider(
    visitor: Visitor,
    sign_in: Data<SignIn>,
    provider: Path<String>,
    request: HttpRequest,
) -> PageResult {
    #[derive(Deserialize)]
    struct Callback {
        #[serde(default)]
        state: String,
        code: Option<Secret>,
    }
    let Callback { state, code } = query(&request)?;
    let (token, next) =
        sign_in.finish_with(&provider, &visitor.browser, &state, code.as_ref()).await??;
    Ok(visitor.set_session(redirect(&next), Some(&token)))
}

pub(super) async fn sign_out(
    visitor: Visitor,
    sign_in: Data<SignIn>,
    payload: Payload,
) -> PageResult {
    let Some(session) = visitor.signed_in().await? else { return Ok(redirect("/login")) };
    session.form::<IgnoredAny>(payload).await?;
    sign_in.sign_out(&session.person).await?;
    Ok(visitor.set_session(redirect("/login"), None))
}

impl From<SignInError> for ApiError {
    fn from(error: SignInError) -> Self {
        use SignInRefusal as R;
        let status = match error {
            SignInError::Throttled(throttled) => return throttled.into(),
            SignInError::NoSuchProvider => StatusCode::NOT_FOUND,
            SignInError::ProviderDown => StatusCode::BAD_GATEWAY,
            SignInError::Refused(R::WrongPassword) => StatusCode::UNAUTHORIZED,
            SignInError::Refused(R::StaleAttempt | R::Declined | R::BadToken(_)) => {
                StatusCode::BAD_REQUEST
            }
            SignInError::Refused(_) => StatusCode::FORBIDDEN,
        };
        Self::new(status, "access_denied", error)
    }
}
