//! Which addresses Postern may be made to reach by someone else's URL.
//!
//! This is the guard against server-side request forgery (SSRF).

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    ops::RangeInclusive,
};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use url::Url;

/// The special-purpose ranges of RFC 6890 and its successors, and Azure's platform address.
const NOT_PUBLIC: [&str; 19] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "168.63.129.16/32",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];

/// The segments of `64:ff9b::/96`. NAT64 takes such an address to the IPv4 address at its end.
const NAT64_PREFIX: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];
/// The first segments of `2000::/3`, from which all public IPv6 addresses are given out.
const GLOBAL_UNICAST: RangeInclusive<u16> = 0x2000..=0x3fff;

/// Whether `address` is on the public internet.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => !is_special_purpose(v4.into()),
        IpAddr::V6(v6) => is_public_v6(v6),
    }
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let segments = address.segments();
    if segments.starts_with(&NAT64_PREFIX) {
        let destination = Ipv4Addr::from_bits(address.to_bits() as u32);
        return !is_special_purpose(destination.into());
    }
    GLOBAL_UNICAST.contains(&segments[0]) && !is_special_purpose(address.into())
}

fn is_special_purpose(address: IpAddr) -> bool {
    NOT_PUBLIC.iter().any(|range| is_in_range(address, range))
}

/// Text that is not a range contains no address.
fn is_in_range(address: IpAddr, range: &str) -> bool {
    range.parse::<IpNet>().is_ok_and(|range| range.contains(&address))
}

/// An entry in an admin's allowlist: a host or an address, with or without a port, or a range of
/// addresses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Allowance(String);

impl TryFrom<String> for Allowance {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_valid = is_host_with_optional_port(&text)
            || text.parse::<IpNet>().is_ok()
            || text.parse::<IpAddr>().is_ok()
            || text.parse::<SocketAddr>().is_ok();
        if !is_valid {
            return Err(
                "expected a host, a host and port, an address, or a range such as 10.1.0.0/16",
            );
        }
        Ok(Self(text.to_ascii_lowercase()))
    }
}

fn is_host_with_optional_port(text: &str) -> bool {
    match text.split_once(':') {
        Some((host, port)) => is_host_name(host) && port.parse::<u16>().is_ok(),
        None => is_host_name(text),
    }
}

fn is_host_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    !text.is_empty() && text.bytes().all(is_allowed)
}

impl Allowance {
    /// Whether this entry is the host of `url`, by name.
    pub fn names(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or_default();
        self.0 == host || self.0 == format!("{host}:{port}")
    }

    /// Whether this entry allows a connection to `address`, which `host` resolved to.
    pub fn covers(&self, host: &str, address: SocketAddr) -> bool {
        let entry = self.0.as_str();
        let host = host.to_ascii_lowercase();
        let ip = address.ip().to_canonical();
        let port = address.port();
        is_in_range(ip, entry)
            || entry.parse::<IpAddr>() == Ok(ip)
            || entry.parse::<SocketAddr>() == Ok(SocketAddr::new(ip, port))
            || entry == format!("{host}:{port}")
            || entry == host
    }
}

/// Why Postern does not connect to an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Blocked {
    #[error("it is Postern itself")]
    Gateway,
    #[error("it is a private address, which an admin has not allowed")]
    Private,
}

/// Checks that Postern may connect to one address that `host` resolved to. The connection must go
/// to that very address.
///
/// `gateway_addresses` are Postern's own, which no allowance opens.
pub fn check(
    host: &str,
    address: SocketAddr,
    allowed: &[Allowance],
    gateway_addresses: &[SocketAddr],
) -> Result<(), Blocked> {
    if gateway_addresses.iter().any(|gateway| reaches(address, *gateway)) {
        return Err(Blocked::Gateway);
    }
    if is_public(address.ip()) || allowed.iter().any(|entry| entry.covers(host, address)) {
        return Ok(());
    }
    Err(Blocked::Private)
}

/// Whether a connection to `address` may arrive at `listener`.
fn reaches(address: SocketAddr, listener: SocketAddr) -> bool {
    let ip = address.ip().to_canonical();
    // A connection to the unspecified address arrives on loopback.
    let is_same_host = ip == listener.ip().to_canonical() || ip.is_unspecified();
    is_same_host && address.port() == listener.port()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_public_and_allowed_addresses_pass_and_postern_never_does() {
        let allowed = ["wiki.corp", "db.corp:80", "10.1.0.0/16", "127.0.0.1"]
            .map(|entry| entry.to_owned().try_into().unwrap());
        let gateway = ["127.0.0.1:8080".parse().unwrap(), "93.184.216.34:443".parse().unwrap()];
        for (host, address, expected) in [
            ("a.test", "93.184.216.35:443", Ok(())),
            ("a.test", "[2606:4700::1]:443", Ok(())),
            ("a.test", "[64:ff9b::808:808]:443", Ok(())),
            ("Wiki.corp", "192.168.0.9:81", Ok(())),
            ("db.corp", "192.168.0.9:80", Ok(())),
            ("a.test", "10.1.2.3:80", Ok(())),
            ("localhost", "127.0.0.1:3000", Ok(())),
            ("db.corp", "192.168.0.9:5432", Err(Blocked::Private)),
            ("a.test", "10.2.0.1:80", Err(Blocked::Private)),
            ("a.test", "169.254.169.254:80", Err(Blocked::Private)),
            ("a.test", "100.100.100.200:80", Err(Blocked::Private)),
            ("a.test", "0.0.0.0:80", Err(Blocked::Private)),
            ("a.test", "[::1]:80", Err(Blocked::Private)),
            ("a.test", "[fd00:ec2::254]:80", Err(Blocked::Private)),
            ("a.test", "[2002:a00:1::]:80", Err(Blocked::Private)),
            ("localhost", "[::ffff:127.0.0.1]:8080", Err(Blocked::Gateway)),
            ("wiki.corp", "0.0.0.0:8080", Err(Blocked::Gateway)),
            ("a.test", "93.184.216.34:443", Err(Blocked::Gateway)),
        ] {
            let verdict = check(host, address.parse().unwrap(), &allowed, &gateway);
            assert_eq!(verdict, expected, "{host} {address}");
        }
        assert!(NOT_PUBLIC.iter().all(|range| range.parse::<IpNet>().is_ok()));
        assert!(Allowance::try_from("http://wiki.corp".to_owned()).is_err());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_spelling_makes_a_private_address_public(v4: Ipv4Addr) {
            let nat64 = Ipv6Addr::from_bits(0x64ff9b << 96 | u128::from(v4.to_bits()));
            let public = is_public(v4.into());
            let internal =
                v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_multicast();
            prop_assert!(!(public && internal));
            prop_assert_eq!(is_public(v4.to_ipv6_mapped().into()), public);
            prop_assert_eq!(is_public(nat64.into()), public);
        }
    }
}
