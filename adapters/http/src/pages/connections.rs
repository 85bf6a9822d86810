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
    render::{Answer, Stop, page, redirect},
    show,
    urls::query,
    visitor::SignedIn,
};
use crate::error::ApiError;

#[derive(Template)]
#[template(path = "connections.html")]
struct ListPage {
    who: SignedIn,
    accounts: Vec<Account>,
    connected: Option<String>,
}

#[derive(Template)]
#[template(path = "connect_key.html")]
struct KeyPage {
    who: SignedIn,
    id: AttemptId,
    integration: String,
    help: String,
}

pub(super) async fn list(who: SignedIn, connect: Data<Connect>, request: HttpRequest) -> Answer {
    #[derive(Deserialize)]
    struct Done {
        connected: Option<String>,
    }
    let accounts = connect.accounts(who.person.user()).await?;
    let connected = query::<Done>(&request)?.connected.filter(|name| {
        accounts.iter().any(|own| own.integration == *name && own.connected_at.is_some())
    });
    Ok(page(&ListPage { who, accounts, connected }))
}

pub(super) async fn begin(
    who: SignedIn,
    connect: Data<Connect>,
    name: Path<String>,
    payload: Payload,
) -> Answer {
    who.form::<IgnoredAny>(payload).await?;
    let (id, _) = connect.begin(who.person.user(), &name).await??;
    Ok(redirect(&format!("/connect/{id}")))
}

pub(super) async fn open(who: SignedIn, connect: Data<Connect>, id: Path<String>) -> Answer {
    let id = attempt(&id)?;
    Ok(match connect.open(&who.person, id).await?? {
        Next::Authorize(url) => redirect(&url),
        Next::TypeKey { integration, help } => page(&KeyPage { who, id, integration, help }),
    })
}

pub(super) async fn with_key(
    who: SignedIn,
    connect: Data<Connect>,
    id: Path<String>,
    payload: Payload,
) -> Answer {
    #[derive(Deserialize)]
    struct Fields {
        key: Secret,
    }
    let Fields { key } = who.form(payload).await?;
    Ok(connected(&connect.with_key(&who.person, attempt(&id)?, &key).await??))
}

pub(super) async fn with_code(
    who: SignedIn,
    connect: Data<Connect>,
    name: Path<String>,
    request: HttpRequest,
) -> Answer {
    #[derive(Deserialize)]
    struct Callback {
        #[serde(default)]
        state: String,
        code: Option<Secret>,
        iss: Option<String>,
    }
    let Callback { state, code, iss } = query(&request)?;
    Ok(connected(&connect.with_code(&who.person, &name, &state, (code, iss)).await??))
}

pub(super) async fn disconnect(
    who: SignedIn,
    connect: Data<Connect>,
    name: Path<String>,
    payload: Payload,
) -> Answer {
    who.form::<IgnoredAny>(payload).await?;
    connect.disconnect(&who.person, &name).await??;
    Ok(redirect("/connections"))
}

fn connected(integration: &str) -> HttpResponse {
    redirect(&format!("/connections?connected={integration}"))
}

fn attempt(id: &str) -> Result<AttemptId, Stop> {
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
