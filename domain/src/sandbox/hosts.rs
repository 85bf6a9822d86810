//! The hosts that a sandbox may reach.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
};

use serde::{Deserialize, Serialize};
use url::Host;

use crate::address::is_public;

/// What an entry without a port allows.
const WEB_PORTS: [u16; 2] = [80, 443];
/// A sandbox cannot listen below this port, as it must to pass on a loopback address.
const FIRST_UNPRIVILEGED_PORT: u16 = 1024;
const MAX_NAME_BYTES: usize = 253;

/// Where a program asks to connect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

impl Destination {
    /// `host` is as a URL has it. Each spelling of a host gives the same destination.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: parse_host(host)?, port })
    }

    /// Its address, unless it has a name.
    pub fn address(&self) -> Option<SocketAddr> {
        Some(SocketAddr::new(ip_of(&self.host)?, self.port))
    }
}

impl From<SocketAddr> for Destination {
    fn from(address: SocketAddr) -> Self {
        let host = match address.ip() {
            IpAddr::V4(ip) => Host::Ipv4(ip),
            IpAddr::V6(ip) => Host::Ipv6(ip),
        };
        Self { host, port: address.port() }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

fn parse_host(text: &str) -> Option<Host> {
    let host = Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()?;
    let Host::Domain(name) = &host else { return Some(host) };
    let is_label = |label: &str| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        !label.is_empty() && label.bytes().all(is_plain)
    };
    (name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label)).then_some(host)
}

fn ip_of(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(ip) => Some(IpAddr::V4(*ip)),
        Host::Ipv6(ip) => Some(ip.to_canonical()),
    }
}

/// One entry of `network`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Entry {
    host: Host,
    /// Whether it stands for every name below `host`, and not for `host` itself.
    is_wildcard: bool,
    port: Option<u16>,
}

impl TryFrom<String> for Entry {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let entry = Self::parse(&text).ok_or(
            "expected a host with no scheme or path, such as api.example.com, \
             *.example.com:8443 or 10.0.0.5:443",
        )?;
        let is_loopback = ip_of(&entry.host).is_some_and(|ip| ip.is_loopback());
        if is_loopback && entry.port.is_none_or(|port| port < FIRST_UNPRIVILEGED_PORT) {
            return Err("a loopback address needs a port of 1024 or above");
        }
        Ok(entry)
    }
}

impl From<Entry> for String {
    fn from(entry: Entry) -> Self {
        let wildcard = if entry.is_wildcard { "*." } else { "" };
        let port = entry.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{wildcard}{}{port}", entry.host)
    }
}

impl Entry {
    fn parse(text: &str) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok().filter(|port| *port > 0)?)),
            None => (text, None),
        };
        let parent = host.strip_prefix("*.");
        let host = parse_host(parent.unwrap_or(host))?;
        let is_wildcard = parent.is_some();
        (!is_wildcard || ip_of(&host).is_none()).then_some(Self { host, is_wildcard, port })
    }

    fn covers(&self, destination: &Destination) -> bool {
        let has_port = match self.port {
            Some(port) => port == destination.port,
            None => WEB_PORTS.contains(&destination.port),
        };
        let has_host = match (&self.host, &destination.host) {
            (Host::Domain(parent), Host::Domain(name)) if self.is_wildcard => {
                name.strip_suffix(parent).is_some_and(|labels| labels.ends_with('.'))
            }
            (Host::Domain(own), Host::Domain(name)) => own == name,
            (own, other) => ip_of(own) == ip_of(other),
        };
        has_port && has_host
    }
}

/// The catalog's `network`: the only hosts that a sandbox may reach.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AllowedHosts(Vec<Entry>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum HostRefusal {
    #[error("`network` does not list it")]
    NotListed,
    #[error("it resolves to a private address, which `network` does not list")]
    Private,
}

/// A connection that a sandbox was refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("Refused {destination}: {reason}.")]
pub struct RefusedHost {
    pub destination: String,
    pub reason: HostRefusal,
}

impl AllowedHosts {
    /// This comes before a name is resolved, since a query to DNS can carry data out too.
    pub fn check(&self, destination: &Destination) -> Result<(), HostRefusal> {
        if !self.0.iter().any(|entry| entry.covers(destination)) {
            return Err(HostRefusal::NotListed);
        }
        Ok(())
    }

    /// Checks an address that a listed name resolved to. The connection must go to that very one.
    pub fn check_resolved(&self, address: SocketAddr) -> Result<(), HostRefusal> {
        if is_public(address.ip()) {
            return Ok(());
        }
        self.check(&address.into()).map_err(|_| HostRefusal::Private)
    }

    /// Programs take no proxy to loopback, so a sandbox passes each of these on from its own.
    pub fn loopback_addresses(&self) -> Vec<SocketAddr> {
        let address_of = |entry: &Entry| Some(SocketAddr::new(ip_of(&entry.host)?, entry.port?));
        let mut addresses = Vec::from_iter(self.0.iter().filter_map(address_of));
        addresses.retain(|address| address.ip().is_loopback());
        addresses.sort();
        addresses.dedup();
        addresses
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    fn allowed(entries: &[&str]) -> AllowedHosts {
        serde_json::from_value(json!(entries)).unwrap()
    }

    #[test]
    fn only_what_is_listed_is_reached() {
        for (entry, host, port, is_reached) in [
            ("api.example.com", "api.example.com", 443, true),
            ("API.example.com.", "api.EXAMPLE.com.", 80, true),
            ("api.example.com", "api.example.com", 22, false),
            ("api.example.com", "example.com", 443, false),
            ("api.example.com", "api.example.com.evil.test", 443, false),
            ("*.example.com:8443", "a.b.example.com", 8443, true),
            ("*.example.com:8443", "a.example.com", 443, false),
            ("*.example.com", "example.com", 443, false),
            ("*.example.com", "badexample.com", 443, false),
            ("bücher.example", "xn--bcher-kva.example", 443, true),
            ("127.0.0.1:4000", "[::ffff:127.0.0.1]", 4000, true),
            ("127.0.0.1:4000", "127.0.0.1", 4001, false),
            ("127.0.0.1:4000", "localhost", 4000, false),
            ("[2606:4700::1]", "[2606:4700:0::1]", 443, true),
            ("example.com", "93.184.216.34", 443, false),
        ] {
            let verdict = allowed(&[entry]).check(&Destination::new(host, port).unwrap());
            assert_eq!(verdict.is_ok(), is_reached, "{entry} for {host}:{port}");
        }
    }

    #[test]
    fn a_name_leads_to_a_private_address_only_if_that_is_listed_too() {
        let hosts = allowed(&["git.corp.test", "10.0.0.5:443"]);
        for (address, verdict) in [
            ("93.184.216.34:443", Ok(())),
            ("10.0.0.5:443", Ok(())),
            ("10.0.0.5:80", Err(HostRefusal::Private)),
            ("10.0.0.6:443", Err(HostRefusal::Private)),
            ("169.254.169.254:80", Err(HostRefusal::Private)),
            ("[::1]:443", Err(HostRefusal::Private)),
        ] {
            assert_eq!(hosts.check_resolved(address.parse().unwrap()), verdict, "{address}");
        }
    }

    #[test]
    fn a_mistyped_entry_is_refused() {
        for entry in [
            "",
            "*",
            "https://example.com",
            "example.com/v1",
            "example.com:0",
            "example.com:http",
            "a.*.example.com",
            "*.10.0.0.1",
            "10.0.0.0/8",
            "::1",
            "127.0.0.1",
            "127.0.0.1:80",
            "a.test, b.test",
        ] {
            assert!(Entry::try_from(entry.to_owned()).is_err(), "{entry}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_entry_is_stored_as_it_is_read(text in r"(\*\.)?[a-cA1é.\[\]:]{0,8}(:[0-9]{1,5})?") {
            if let Ok(entry) = Entry::try_from(text) {
                prop_assert_eq!(Entry::try_from(String::from(entry.clone())), Ok(entry));
            }
        }

        #[test]
        fn a_wildcard_covers_only_names_below_its_own(name in "[ab.]{1,8}") {
            if let Some(destination) = Destination::new(&name, 443) {
                let is_below = name.trim_end_matches('.').ends_with(".a.b");
                prop_assert_eq!(allowed(&["*.a.b"]).check(&destination).is_ok(), is_below);
            }
        }
    }
}
