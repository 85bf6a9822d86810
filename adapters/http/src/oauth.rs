//! The authorization server's endpoints for programs. `/authorize` is a page.

use actix_web::{
    HttpRequest, HttpResponse, Route,
    http::{Method, StatusCode},
    web::{self, Data, Payload, ServiceConfig},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use postern_application::{
    oauth::{Devices, Register, Tokens},
    signing_keys::SigningKeys,
};
use postern_domain::{
    access::Endpoint,
    oauth::{DEVICE_GRANT, ErrorCode, Params, metadata},
};

use crate::{
    Site, body, cors,
    error::ApiError,
    extract::{McpOn, authorization, require_device_flow},
};

type Answer = Result<HttpResponse, ApiError>;

pub(crate) fn routes(routes: &mut ServiceConfig) {
    let mut open = |path: &str, route: Route| {
        let preflight = web::method(Method::OPTIONS)
            .to(async |_: McpOn, request| cors::preflight(request).await);
        routes.service(web::resource(path).route(route).route(preflight).wrap(cors::any_origin()));
    };
    for suffix in ["", "/mcp", "/api/v1/mcp", "/api/auth"] {
        open(
            &format!("/.well-known/oauth-authorization-server{suffix}"),
            web::get().to(server_metadata),
        );
    }
    let [workbench, runs] = Endpoint::ALL;
    for (suffix, endpoint) in [("", workbench), (workbench.path(), workbench), (runs.path(), runs)]
    {
        let document = move |McpOn(on): McpOn, site: Data<Site>| async move {
            web::Json(metadata::protected_resource(endpoint, &site.base, &on.settings))
        };
        open(&format!("/.well-known/oauth-protected-resource{suffix}"), web::get().to(document));
    }
    open("/jwks", web::get().to(jwks));
    open("/register", web::post().to(register));
    open("/token", web::post().to(token));
    open("/revoke", web::post().to(revoke));
    open("/device/code", web::post().to(device_code));
}

async fn server_metadata(McpOn(on): McpOn, site: Data<Site>) -> HttpResponse {
    HttpResponse::Ok().json(metadata::authorization_server(&site.base, &on.settings))
}

async fn jwks(_: McpOn, keys: Data<SigningKeys>) -> Answer {
    Ok(HttpResponse::Ok().json(keys.jwks().await?))
}

async fn register(
    McpOn(on): McpOn,
    register: Data<Register>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    register.admit(&on.settings, on.address).await?;
    let code = ErrorCode::InvalidClientMetadata;
    let body =
        body::read(&request, payload, body::JSON).await.map_err(|error| as_oauth(error, code))?;
    let malformed = || {
        code.because("Send a JSON object, with redirect_uris as a list of strings and client_name as a string.")
    };
    let metadata =
        serde_json::from_slice(&body).ok().filter(|_| body.trim_ascii_start().starts_with(b"{"));
    let client = register.register(metadata.ok_or_else(malformed)?, &on.settings).await??;
    Ok(HttpResponse::Created().json(client.registration_reply(&on.settings)))
}

async fn token(
    McpOn(on): McpOn,
    tokens: Data<Tokens>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    let params = form(&request, payload).await?;
    if params.optional("grant_type")? == Some(DEVICE_GRANT) {
        require_device_flow(&on.settings)?;
    }
    let reply = tokens.issue(&params, &on.settings).await??;
    Ok(HttpResponse::Ok().insert_header(("Pragma", "no-cache")).json(reply))
}

async fn device_code(
    McpOn(on): McpOn,
    devices: Data<Devices>,
    request: HttpRequest,
    payload: Payload,
) -> Answer {
    require_device_flow(&on.settings)?;
    devices.admit(&on.settings, on.address).await?;
    Ok(HttpResponse::Ok()
        .json(devices.begin(&form(&request, payload).await?, &on.settings, on.address).await??))
}

async fn revoke(_: McpOn, tokens: Data<Tokens>, request: HttpRequest, payload: Payload) -> Answer {
    tokens.revoke(&form(&request, payload).await?).await??;
    Ok(HttpResponse::Ok().finish())
}

/// Some clients name themselves by Basic authentication, with an empty secret.
async fn form(request: &HttpRequest, payload: Payload) -> Result<Params, ApiError> {
    let body = body::read(request, payload, body::FORM).await;
    let mut params =
        Params::parse(&body.map_err(|error| as_oauth(error, ErrorCode::InvalidRequest))?);
    let basic = authorization(request, "Basic").and_then(|text| BASE64_STANDARD.decode(text).ok());
    if let Some(name) = basic.as_ref().and_then(|pair| pair.split(|byte| *byte == b':').next())
        && let Some(id) = Params::parse(&[b"id=", name].concat()).optional("id")?
    {
        params.or_insert("client_id", id.into());
    }
    Ok(params)
}

/// The OAuth RFCs know no 415.
fn as_oauth(error: ApiError, code: ErrorCode) -> ApiError {
    if error.status == StatusCode::UNSUPPORTED_MEDIA_TYPE {
        code.because(error.message).into()
    } else {
        error
    }
}
