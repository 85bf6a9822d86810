//! A person's own accounts at integrations.

use actix_web::{
    HttpRequest, HttpResponse,
    http::StatusCode,
    web::{Data, Path, Payload},
};
use askama::Template;
use postern_application::connections::{Account, Connect, Next};
use postern_domain::{connections::ConnectRefusal, id::AttemptId, secret::Secret};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    display,
    render::{PageError, PageResult, page, redirect},
    urls::query,
    visitor::SignedIn,
};
use crate::error::ApiError;

#[derive(Template)]
#[template(path = "connections.html")]
struct ListPage {
    session: SignedIn,
    accounts: Vec<Account>,
    connected: Option<String>,
}

#[derive(Template)]
#[template(path = "connect_key.html")]
struct KeyPage {
    session: SignedIn,
    id: AttemptId,
    integration: String,
    help: String,
}

pub(super) async fn list(
    session: SignedIn,
    connect: Data<Connect>,
    request: HttpRequest,
) -> PageResult {
    #[derive(Deserialize)]
    struct Done {
        connected: Option<String>,
    }
    let accounts = connect.accounts(session.person.user()).await?;
    let connected = query::<Done>(&request)?.connected.filter(|name| {
        accounts.iter().any(|own| own.integration == *name && own.connected_at.is_some())
    });
    Ok(page(&ListPage { session, accounts, connected }))
}

pub(super) async fn begin(
    session: SignedIn,
    connect: Data<Connect>,
    name: Path<String>,
    payload: Payload,
) -> PageResult {
    session.form::<IgnoredAny>(payload).await?;
    let (id, _) = connect.begin(session.person.user(), &name).await??;
    Ok(redirect(&format!("/connect/{id}")))
}

pub(super) async fn open(
    session: SignedIn,
    connect: Data<Connect>,
    id: Path<String>,
) -> PageResult {
    let id = attempt(&id)?;
    Ok(match connect.open(&session.person, id).await?? {
        Next::Authorize(url) => redirect(&url),
        Next::TypeKey { integration, help } => page(&KeyPage { session, id, integration, help }),
    })
}

pub(super) async fn with_key(
    session: SignedIn,
    connect: Data<Connect>,
    id: Path<String>,
    payload: Payload,
) -> PageResult {
    #[derive(Deserialize)]
    struct Fields {
        key: Secret,
    }
    let Fields { key } = session.form(payload).await?;
    Ok(connected(&connect.with_key(&session.person, attempt(&id)?, &key).await??))
}

pub(super) async fn with_code(
    session: SignedIn,
    connect: Data<Connect>,
    name: Path<String>,
    request: HttpRequest,
) -> PageResult {
    #[derive(Deserialize)]
    struct Callback {
        #[serde(default)]
        state: String,
        code: Option<Secret>,
        iss: Option<String>,
    }
    let Callback { state, code, iss } = query(&request)?;
    Ok(connected(&connect.with_code(&session.person, &name, &state, (code, iss)).await??))
}

pub(super) async fn disconnect(
    session: SignedIn,
    connect: Data<Connect>,
    name: Path<String>,
    payload: Payload,
) -> PageResult {
    session.form::<IgnoredAny>(payload).await?;
    connect.disconnect(&session.person, &name).await??;
    Ok(redirect("/connections"))
}

fn connected(integration: &str) -> HttpResponse {
    redirect(&format!("/connections?connected={integration}"))
}

fn attempt(id: &str) -> Result<AttemptId, PageError> {
    Ok(id.parse().map(AttemptId).map_err(|_| ConnectRefusal::Stale)?)
}

impl From<ConnectRefusal> for ApiError {
    fn from(refusal: ConnectRefusal) -> Self {
        let status = match refusal {
            ConnectRefusal::Throttled(throttled) => return throttled.into(),
            ConnectRefusal::NotFound => StatusCode::NOT_FOUND,
            ConnectRefusal::NotYours => StatusCode::FORBIDDEN,
            ConnectRefusal::Upstream(_) => StatusCode::BAD_GATEWAY,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, "", refusal)
    }
}
