//! `/c/<integration>/…`, which the token of `curl_session` opens.

use actix_web::{
    HttpRequest, HttpResponse,
    http::StatusCode,
    web::{self, Data, Payload, ServiceConfig},
};
use postern_application::{IntoVerdict, calls::Gateway, sources::ProxyPasses};
use postern_domain::{
    access::Denial,
    calls::{Call, proxy::ProxyRequest},
    limits::REQUEST_BODY_BYTES,
    secret::Secret,
};

use crate::{
    body,
    error::ApiError,
    extract::{McpOn, authorization},
    reply,
};

pub(crate) fn routes(routes: &mut ServiceConfig) {
    routes.route("/c/{rest:.+}", web::to(relay));
}

async fn relay(
    _: McpOn,
    passes: Data<ProxyPasses>,
    gateway: Data<Gateway>,
    request: HttpRequest,
    payload: Payload,
) -> Result<HttpResponse, ApiError> {
    // The router's own copy of the path is decoded, and the API must get it as it was sent.
    let rest = request.uri().path().strip_prefix("/c/").unwrap_or_default();
    let (integration, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let token = Secret::new(authorization(&request, "Bearer").unwrap_or_default());
    let caller = passes.admit(&token, integration).await.into_verdict()?.map_err(refuse_pass)?;

    let proxied = ProxyRequest {
        method: request.method().to_string(),
        path: path.into(),
        query: request.uri().query().map(Into::into),
        headers: text_headers(&request),
        body: body::read_any(REQUEST_BODY_BYTES, &request, payload).await?.into(),
    };
    let call = Call::of_proxy_request(caller, integration.into(), proxied);
    let mut answer = gateway.call(call, None).await?.into_web_reply();
    // Another service's page must never run on Postern's origin.
    answer.headers.push(("content-security-policy".into(), "sandbox".into()));
    Ok(reply::respond(answer))
}

fn refuse_pass(denial: Denial) -> ApiError {
    if denial == Denial::NoScope {
        let why = "This token is for other integrations.";
        return ApiError::new(StatusCode::FORBIDDEN, "FORBIDDEN", why);
    }
    let why = "Send a token from curl_session as a Bearer token. It lasts 15 minutes, and ends \
        with its grant.";
    ApiError::new(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", why)
}

/// The request's headers, without those whose value is not ASCII.
fn text_headers(request: &HttpRequest) -> Vec<(String, String)> {
    let headers = request.headers().iter();
    headers
        .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())))
        .collect()
}
