//! The one pipeline of both MCP endpoints: the six checks, and then the protocol.

mod challenge;
mod direct;
mod message;
mod progress;
mod server;
mod transport;

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, StatusCode, header},
    web::{self, Data, Payload, ServiceConfig},
};
use message::Message;
use postern_application::{Result, UseCases, authenticate::Authenticate};
use postern_domain::{
    access::Endpoint,
    runs::{RunApi, run_tool},
};
use server::Server;
use transport::Transport;

use crate::{
    Site, body, cors,
    error::ApiError,
    extract::{self, McpOn, shared},
    observe::Metrics,
};

/// A stranger's body is read only to echo its id, so it gets little room.
const STRANGERS_BODY_BYTES: usize = 64 << 10;

pub(crate) fn routes(routes: &mut ServiceConfig, cases: &UseCases, metrics: &Data<Metrics>) {
    for endpoint in Endpoint::ALL {
        let transport = Data::new(Transport::new(Server::new(endpoint, cases, metrics.clone())));
        routes.service(web::resource(endpoint.path()).app_data(transport).to(serve));
    }
}

async fn serve(
    site: Data<Site>,
    transport: Data<Transport>,
    request: HttpRequest,
    payload: Payload,
) -> HttpResponse {
    let answer = check_and_serve(&site, &transport, &request, payload).await;
    let mut response = answer.unwrap_or_else(|error| message::refusal(&error));
    if let Some(origin) = request.headers().get(header::ORIGIN)
        && origin.to_str().is_ok_and(|origin| site.origins.is_listed(origin))
    {
        cors::allow(origin, &mut response);
    }
    response
}

async fn check_and_serve(
    site: &Site,
    transport: &Transport,
    request: &HttpRequest,
    payload: Payload,
) -> Result<HttpResponse, ApiError> {
    let endpoint = transport.endpoint;
    let McpOn(on) = McpOn::of(request).await?;
    if extract::header(request, "origin").is_some_and(|origin| !site.origins.admits(origin)) {
        let message = "This origin may not call Postern. An admin can list it in CORS_ORIGIN.";
        return Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", message));
    }
    if request.method() == Method::OPTIONS {
        return Ok(cors::preflight(request.clone()).await);
    }
    let caller = match shared::<Authenticate>(request)?
        .on_endpoint(endpoint, &extract::credentials(request))
        .await?
    {
        Ok(caller) => caller,
        Err(denial) => {
            let body = body::read_within(STRANGERS_BODY_BYTES, request, payload, body::JSON).await;
            let id = body.ok().and_then(|body| Message::parse(body).ok()?.id);
            return Ok(challenge::deny(endpoint, denial, &site.base, id));
        }
    };
    if request.method() != Method::POST {
        return Ok(HttpResponse::MethodNotAllowed()
            .insert_header((header::ALLOW, "POST"))
            .finish());
    }
    let message = Message::parse(body::read(request, payload, body::JSON).await?)?;
    if message.id.is_none() && !endpoint.answers_without_id(&message.method) {
        return Ok(HttpResponse::Accepted().finish());
    }
    if endpoint == Endpoint::Runs {
        let tool =
            message.json["params"]["name"].as_str().filter(|_| message.method == "tools/call");
        if tool
            .and_then(|name| run_tool(RunApi::Mcp, name))
            .is_some_and(|spec| spec.calls_for_step_up(&caller, &on.settings))
        {
            return Ok(challenge::insufficient_scope(
                endpoint,
                "mcp:write",
                &site.base,
                message.id,
            ));
        }
        if message.method == "subscriptions/listen" {
            return Ok(HttpResponse::Ok().json(message::error_body(
                message.id,
                -32603,
                "Subscriptions are not supported.",
            )));
        }
    }
    transport.serve(request, message, caller).await
}
