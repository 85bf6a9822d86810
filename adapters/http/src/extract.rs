//! What handlers take from a request.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::Arc,
};

use actix_web::{HttpRequest, http::StatusCode, web::Data};
use postern_application::{Error, Fault, settings::Gate};
use postern_domain::{
    access::{Credentials, Denial},
    secret::Secret,
    settings::Settings,
};

use crate::{Site, error::ApiError};

/// Makes a type an extractor, from its `async fn of(&HttpRequest)`.
macro_rules! extractor {
    ($name:ty, $error:ty) => {
        impl actix_web::FromRequest for $name {
            type Error = $error;
            type Future = futures::future::LocalBoxFuture<'static, Result<Self, $error>>;

            fn from_request(
                request: &actix_web::HttpRequest,
                _: &mut actix_web::dev::Payload,
            ) -> Self::Future {
                let request = request.clone();
                Box::pin(async move { Self::of(&request).await })
            }
        }
    };
}

pub(crate) use extractor;

/// A request that has passed the rate limit of its address.
#[derive(Clone)]
pub(crate) struct Admitted {
    pub settings: Arc<Settings>,
    /// The client's address, behind any trusted proxies.
    pub address: IpAddr,
}

impl Admitted {
    /// Counts the request against its address's rate limit, and reads the settings.
    pub async fn of(request: &HttpRequest) -> Result<Self, ApiError> {
        let address = client_address(request)?;
        let gate = shared::<Gate>(request)?;
        match gate.admit(address).await {
            Ok(settings) => Ok(Self { settings, address }),
            Err(Error::Refused(throttled)) => Err(throttled.into()),
            Err(Error::Failed(fault)) if fault.overload().is_some() => Err(fault.into()),
            Err(Error::Failed(fault)) => {
                tracing::error!(%fault, "the settings cannot be read");
                let status = StatusCode::SERVICE_UNAVAILABLE;
                let message = "Postern cannot read its settings. Try again shortly.";
                Err(ApiError::new(status, "temporarily_unavailable", message))
            }
        }
    }
}

pub(crate) fn client_address(request: &HttpRequest) -> Result<IpAddr, Fault> {
    let peer = match request.peer_addr() {
        Some(peer) => peer.ip(),
        None => IpAddr::V4(Ipv4Addr::UNSPECIFIED),
    };
    let forwarded_for =
        request.headers().get_all("x-forwarded-for").map(|line| line.to_str().unwrap_or_default());
    let site = shared::<Site>(request)?;
    Ok(site.proxies.client(peer, forwarded_for))
}

/// An admitted request for something that exists only while `mcp.enabled` is on.
pub(crate) struct McpOn(pub Admitted);

impl McpOn {
    pub async fn of(request: &HttpRequest) -> Result<Self, ApiError> {
        let admitted = Admitted::of(request).await?;
        admitted.settings.require_mcp()?;
        Ok(Self(admitted))
    }
}

extractor!(McpOn, ApiError);

/// The use case or other value of type `T` that the server shares between all requests.
pub(crate) fn shared<T: 'static>(request: &HttpRequest) -> Result<&T, Fault> {
    match request.app_data::<Data<T>>() {
        Some(data) => Ok(data.get_ref()),
        None => Err(Fault::new("not wired", std::any::type_name::<T>())),
    }
}

/// The text of a header. A value that is not ASCII reads as empty, so that it fails a check and
/// does not skip it.
pub(crate) fn header<'a>(request: &'a HttpRequest, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// What follows `scheme` in the `Authorization` header.
pub(crate) fn authorization<'a>(request: &'a HttpRequest, scheme: &str) -> Option<&'a str> {
    let value = header(request, "authorization")?;
    let (given_scheme, credential) = value.split_once(' ')?;
    if !given_scheme.eq_ignore_ascii_case(scheme) {
        return None;
    }
    Some(credential.trim())
}

/// The API key and the bearer token that a request presents, not yet checked.
pub(crate) fn credentials(request: &HttpRequest) -> Credentials {
    Credentials {
        api_key: header(request, "x-workbench-api-key").map(Secret::new),
        bearer: authorization(request, "Bearer").map(Secret::new),
    }
}

/// The refusal of a request to the admin API or to SCIM, whose token should have had `scope`.
pub(crate) fn token_refused(error: Error<Denial>, scope: &str) -> ApiError {
    let message = format!(
        "Send a bearer token of the scope {scope}. `postern token create NAME --scope {scope}` makes one."
    );
    match error {
        Error::Failed(fault) => fault.into(),
        Error::Refused(Denial::NoScope) => {
            ApiError::new(StatusCode::FORBIDDEN, "insufficient_scope", message)
        }
        Error::Refused(_) => ApiError::new(StatusCode::UNAUTHORIZED, "invalid_token", message),
    }
}
