//! The cookies that the pages keep in a browser.

use actix_web::{
    HttpRequest,
    cookie::{Cookie, SameSite, time::Duration},
};
use postern_domain::secret::Secret;

/// The cookie that holds the token of a portal session.
pub(super) const SESSION: &str = "postern_session";
/// The cookie that tells one browser from another before anyone has signed in.
pub(super) const BROWSER: &str = "postern_browser";

/// Makes a cookie that scripts cannot read.
///
/// It is `SameSite=Lax`, since a person arrives by a link from their client or their identity
/// provider.
pub(super) fn build<'a>(name: &str, value: &'a str, lifetime: Duration, https: bool) -> Cookie<'a> {
    Cookie::build(full_name(name, https), value)
        .path("/")
        .max_age(lifetime)
        .http_only(true)
        .secure(https)
        .same_site(SameSite::Lax)
        .finish()
}

/// The first value of a cookie that is not empty.
///
/// The header is read pair by pair, so that another app's malformed cookie on this host does not
/// hide ours.
pub(super) fn read(request: &HttpRequest, name: &str, https: bool) -> Option<Secret> {
    let prefix = full_name(name, https) + "=";
    for line in request.headers().get_all("cookie") {
        for pair in line.as_bytes().split(|byte| *byte == b';') {
            if let Some(value) = pair.trim_ascii().strip_prefix(prefix.as_bytes())
                && !value.is_empty()
            {
                return str::from_utf8(value).ok().map(Secret::new);
            }
        }
    }
    None
}

/// Over HTTPS, the `__Host-` prefix stops a sibling subdomain from planting the cookie.
fn full_name(name: &str, https: bool) -> String {
    let prefix = if https { "__Host-" } else { "" };
    format!("{prefix}{name}")
}
