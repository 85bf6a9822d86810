//! The MCP endpoints: the six checks of a request, in their order, and then the protocol.
//!
//! These files decode and encode. What a caller may list or call is the gateway's to say.

mod challenge;
mod direct;
mod framing;
mod message;
mod regular;
mod server;
mod stream;
mod tools;
mod toolset;
mod transport;
mod wire;

use std::sync::Arc;

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, StatusCode, header},
    web::{self, Data, Payload, ServiceConfig},
};
use bytes::Bytes;
use message::Message;
use postern_application::{IntoVerdict, UseCases, authenticate::Authenticate};
use postern_domain::{
    access::{Caller, Endpoint},
    catalog::Name,
};
use rmcp::model::ErrorCode;
use serde_json::Value;
use tools::EndpointTools;
use toolset::Toolsets;
use transport::Transport;

use crate::{
    Site, body, cors,
    error::ApiError,
    extract::{self, McpOn, shared},
    observe::Metrics,
};

pub(crate) fn routes(routes: &mut ServiceConfig, cases: &UseCases, metrics: &Data<Metrics>) {
    for endpoint in Endpoint::FIXED {
        let tools = Arc::new(EndpointTools::new(endpoint.clone(), cases, metrics.clone()));
        let transport = Data::new(Transport::new(tools));
        routes.service(web::resource(endpoint.route()).app_data(transport).to(serve));
    }
    let toolsets = Data::new(Toolsets::new(cases, metrics.clone()));
    routes.service(web::resource(Endpoint::TOOLSET_ROUTE).app_data(toolsets).to(serve_toolset));
}

async fn serve(
    site: Data<Site>,
    transport: Data<Transport>,
    request: HttpRequest,
    payload: Payload,
) -> HttpResponse {
    let answer = check_and_serve(&site, &transport, &request, payload).await;
    finish(&site, &request, answer)
}

async fn serve_toolset(
    site: Data<Site>,
    toolsets: Data<Toolsets>,
    name: web::Path<String>,
    request: HttpRequest,
    payload: Payload,
) -> HttpResponse {
    let answer = async {
        let name = Name::try_from(name.into_inner()).map_err(|_| toolset::not_found())?;
        match admit(&site, &Endpoint::Toolset(name.clone()), &request, payload).await? {
            Admission::Admitted { caller, body } => {
                toolsets.into_inner().serve(&request, *caller, name, body).await
            }
            Admission::Answered(response) => Ok(response),
        }
    };
    finish(&site, &request, answer.await)
}

fn finish(
    site: &Site,
    request: &HttpRequest,
    answer: Result<HttpResponse, ApiError>,
) -> HttpResponse {
    let mut response = answer.unwrap_or_else(|error| message::refusal(&error));
    if let Some(origin) = request.headers().get(header::ORIGIN)
        && origin.to_str().is_ok_and(|origin| site.origins.is_listed(origin))
    {
        cors::allow(origin, &mut response);
    }
    response
}

/// What becomes of a request before its message is read.
enum Admission {
    Admitted {
        caller: Box<Caller>,
        body: Bytes,
    },
    /// It is a preflight, has no valid credential, or is no POST.
    Answered(HttpResponse),
}

async fn admit(
    site: &Site,
    endpoint: &Endpoint,
    request: &HttpRequest,
    payload: Payload,
) -> Result<Admission, ApiError> {
    McpOn::of(request).await?;
    check_origin(site, request)?;
    if request.method() == Method::OPTIONS {
        return Ok(Admission::Answered(cors::preflight(request.clone()).await));
    }

    let credentials = extract::credentials(request);
    let authenticate = shared::<Authenticate>(request)?;
    let caller = match authenticate.on_endpoint(endpoint, &credentials).await.into_verdict()? {
        Ok(caller) => Box::new(caller),
        Err(denial) => {
            let id = read_strangers_id(request, payload).await;
            return Ok(Admission::Answered(challenge::deny(endpoint, denial, &site.base, id)));
        }
    };
    if request.method() != Method::POST {
        let refusal =
            HttpResponse::MethodNotAllowed().insert_header((header::ALLOW, "POST")).finish();
        return Ok(Admission::Answered(refusal));
    }
    Ok(Admission::Admitted { caller, body: body::read(request, payload, body::JSON).await? })
}

async fn check_and_serve(
    site: &Site,
    transport: &Transport,
    request: &HttpRequest,
    payload: Payload,
) -> Result<HttpResponse, ApiError> {
    let tools = transport.tools();
    let endpoint = tools.endpoint();
    let (caller, body) = match admit(site, endpoint, request, payload).await? {
        Admission::Admitted { caller, body } => (*caller, body),
        Admission::Answered(response) => return Ok(response),
    };
    let message = Message::parse(body)?;
    if message.id.is_none() && !endpoint.answers_without_id(&message.method) {
        return Ok(HttpResponse::Accepted().finish());
    }
    if let Some(tool) = message.called_tool()
        && tools.needs_step_up(&caller, tool).await?
    {
        return Ok(challenge::insufficient_scope(endpoint, "mcp:write", &site.base, message.id));
    }
    if *endpoint == Endpoint::Runs && message.method == "subscriptions/listen" {
        let why = "Subscriptions are not supported.";
        let refusal = wire::error(message.id, ErrorCode::INTERNAL_ERROR, why);
        return Ok(HttpResponse::Ok().json(refusal));
    }
    transport.serve(request, message, caller).await
}

fn check_origin(site: &Site, request: &HttpRequest) -> Result<(), ApiError> {
    if extract::header(request, "origin").is_some_and(|origin| !site.origins.admits(origin)) {
        let message = "This origin may not call Postern. An admin can list it in CORS_ORIGIN.";
        return Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", message));
    }
    Ok(())
}

async fn read_strangers_id(request: &HttpRequest, payload: Payload) -> Option<Value> {
    let body = body::read_anonymous(request, payload, body::JSON).await.ok()?;
    Message::parse(body).ok()?.id
}
