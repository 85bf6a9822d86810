//! The authorization server's endpoints for programs. `/authorize` is a page.

use std::future::ready;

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
    oauth::{DEVICE_GRANT, ErrorCode, OAuthError, Params, Registration, metadata},
};

use crate::{
    Site, body, cors,
    error::ApiError,
    extract::{McpOn, authorization},
};

const SERVER_METADATA_PATH: &str = "/.well-known/oauth-authorization-server";
const RESOURCE_METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

type ApiResult = Result<HttpResponse, ApiError>;

pub(crate) fn routes(routes: &mut ServiceConfig) {
    for suffix in ["", "/mcp", Endpoint::TOOLSET_ROUTE, "/api/v1/mcp", "/api/auth"] {
        let path = format!("{SERVER_METADATA_PATH}{suffix}");
        add_cross_origin(routes, &path, web::get().to(server_metadata));
    }
    add_cross_origin(routes, RESOURCE_METADATA_PATH, resource_metadata(Endpoint::Workbench));
    for endpoint in Endpoint::FIXED {
        let path = format!("{RESOURCE_METADATA_PATH}{}", endpoint.path());
        add_cross_origin(routes, &path, resource_metadata(endpoint));
    }
    let path = format!("{RESOURCE_METADATA_PATH}{}", Endpoint::TOOLSET_ROUTE);
    add_cross_origin(routes, &path, web::get().to(toolset_metadata));
    add_cross_origin(routes, "/jwks", web::get().to(jwks));
    add_cross_origin(routes, "/register", web::post().to(register));
    add_cross_origin(routes, "/token", web::post().to(token));
    add_cross_origin(routes, "/revoke", web::post().to(revoke));
    add_cross_origin(routes, "/device/code", web::post().to(device_code));
}

/// Adds a route that a client in a browser may call from any origin.
fn add_cross_origin(routes: &mut ServiceConfig, path: &str, route: Route) {
    let resource = web::resource(path)
        .route(route)
        .route(web::method(Method::OPTIONS).to(preflight))
        .wrap(cors::any_origin());
    routes.service(resource);
}

async fn preflight(_: McpOn, request: HttpRequest) -> HttpResponse {
    cors::preflight(request).await
}

/// Tells a client where the OAuth endpoints are, and what they support (RFC 8414).
async fn server_metadata(McpOn(admitted): McpOn, site: Data<Site>) -> HttpResponse {
    HttpResponse::Ok().json(metadata::authorization_server(&site.base, &admitted.settings))
}

/// The route that tells a client which server issues tokens for `endpoint` (RFC 9728).
fn resource_metadata(endpoint: Endpoint) -> Route {
    web::get().to(move |McpOn(admitted): McpOn, site: Data<Site>| {
        ready(web::Json(metadata::protected_resource(&endpoint, &site.base, &admitted.settings)))
    })
}

async fn toolset_metadata(
    McpOn(admitted): McpOn,
    site: Data<Site>,
    name: web::Path<String>,
) -> HttpResponse {
    let Some(endpoint) = Endpoint::of_toolset(&name) else {
        return HttpResponse::NotFound().finish();
    };
    HttpResponse::Ok().json(metadata::protected_resource(&endpoint, &site.base, &admitted.settings))
}

/// Publishes the public keys that verify access tokens, as a JSON Web Key Set.
async fn jwks(_: McpOn, keys: Data<SigningKeys>) -> ApiResult {
    let key_set = keys.jwks().await?;
    Ok(HttpResponse::Ok().json(key_set))
}

/// Lets a client register itself (RFC 7591).
async fn register(
    McpOn(admitted): McpOn,
    register: Data<Register>,
    request: HttpRequest,
    payload: Payload,
) -> ApiResult {
    let settings = &admitted.settings;
    register.admit(settings, admitted.address).await?;
    let body = body::read_anonymous(&request, payload, body::JSON)
        .await
        .map_err(|error| as_oauth_error(error, ErrorCode::InvalidClientMetadata))?;
    let registration = parse_registration(&body)?;
    let client = register.register(registration, settings).await?;
    Ok(HttpResponse::Created().json(client.registration_reply(settings)))
}

fn parse_registration(body: &[u8]) -> Result<Registration, OAuthError> {
    // serde would also read a struct from a JSON array.
    let is_object = body.trim_ascii_start().starts_with(b"{");
    if is_object && let Ok(registration) = serde_json::from_slice::<Registration>(body) {
        return Ok(registration);
    }
    let message = "Send a JSON object, with redirect_uris as a list of strings \
        and client_name as a string.";
    Err(ErrorCode::InvalidClientMetadata.because(message))
}

/// Exchanges a code, a refresh token, a service's secret or an assertion for tokens.
async fn token(
    McpOn(admitted): McpOn,
    tokens: Data<Tokens>,
    request: HttpRequest,
    payload: Payload,
) -> ApiResult {
    let params = read_params(&request, payload).await?;
    if params.optional("grant_type")? == Some(DEVICE_GRANT) {
        admitted.settings.require_device_flow()?;
    }
    let reply = tokens.issue(&params, &admitted.settings).await?;
    Ok(HttpResponse::Ok().insert_header(("Pragma", "no-cache")).json(reply))
}

/// Starts the sign-in of a device that has no browser (RFC 8628).
async fn device_code(
    McpOn(admitted): McpOn,
    devices: Data<Devices>,
    request: HttpRequest,
    payload: Payload,
) -> ApiResult {
    admitted.settings.require_device_flow()?;
    devices.admit(&admitted.settings, admitted.address).await?;
    let params = read_params(&request, payload).await?;
    let reply = devices.begin(&params, &admitted.settings, admitted.address).await?;
    Ok(HttpResponse::Ok().json(reply))
}

/// Lets a client give up a token (RFC 7009).
async fn revoke(
    _: McpOn,
    tokens: Data<Tokens>,
    request: HttpRequest,
    payload: Payload,
) -> ApiResult {
    let params = read_params(&request, payload).await?;
    tokens.revoke(&params).await?;
    Ok(HttpResponse::Ok().finish())
}

/// Reads a posted form. If it names no client, the `Authorization` header may.
async fn read_params(request: &HttpRequest, payload: Payload) -> Result<Params, ApiError> {
    let body = body::read_anonymous(request, payload, body::FORM)
        .await
        .map_err(|error| as_oauth_error(error, ErrorCode::InvalidRequest))?;
    let mut params = Params::parse(&body);
    if let Some(basic) = basic_credentials(request) {
        for name in ["client_id", "client_secret"] {
            if let Some(value) = basic.optional(name)? {
                params.or_insert(name, value.into());
            }
        }
    }
    Ok(params)
}

/// A service may prove itself by Basic authentication, and some other clients name themselves so.
fn basic_credentials(request: &HttpRequest) -> Option<Params> {
    let decoded = BASE64_STANDARD.decode(authorization(request, "Basic")?).ok()?;
    let text = String::from_utf8_lossy(&decoded);
    // The official TypeScript client does not encode the colon of an id that is a URL.
    let parts =
        if text.starts_with("https://") { text.rsplit_once(':') } else { text.split_once(':') };
    let (id, secret) = parts.unwrap_or((&text, ""));
    // Both are form-encoded (RFC 6749 2.3.1), so they are decoded as the fields of a form.
    Some(Params::parse(format!("client_id={id}&client_secret={secret}").as_bytes()))
}

/// Reports a wrong media type under `code`, since the OAuth RFCs know no status 415.
fn as_oauth_error(error: ApiError, code: ErrorCode) -> ApiError {
    if error.status == StatusCode::UNSUPPORTED_MEDIA_TYPE {
        code.because(error.message).into()
    } else {
        error
    }
}
