//! The grant types: the ways in which a client can get a token.

use crate::settings::Settings;

pub const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

pub(super) fn grant_types(settings: &Settings) -> Vec<&'static str> {
    let device = settings.device_flow_enabled.then_some(DEVICE_GRANT);
    ["authorization_code", "refresh_token"].into_iter().chain(device).collect()
}
