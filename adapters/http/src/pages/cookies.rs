//! The cookies that the pages keep in a browser.

use actix_web::HttpRequest;
use postern_domain::secret::Secret;

/// The prefix stops a sibling subdomain from planting the cookie.
pub(super) fn cookie_name(name: &str, https: bool) -> String {
    format!("{}{name}", if https { "__Host-" } else { "" })
}

/// Read pair by pair, so that another app's malformed cookie on this host does not hide ours.
pub(super) fn cookie(request: &HttpRequest, name: &str, https: bool) -> Option<Secret> {
    let prefix = cookie_name(name, https) + "=";
    let pairs = request
        .headers()
        .get_all("cookie")
        .flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let value = pairs
        .filter_map(|pair| pair.trim_ascii().strip_prefix(prefix.as_bytes()))
        .find(|value| !value.is_empty())?;
    str::from_utf8(value).ok().map(Secret::new)
}
