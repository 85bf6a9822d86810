//! Which addresses Postern may be made to reach by someone else's URL.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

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

pub fn is_public(address: IpAddr) -> bool {
    let listed = |address| {
        NOT_PUBLIC
            .iter()
            .any(|range| range.parse::<IpNet>().is_ok_and(|range| range.contains(&address)))
    };
    match address.to_canonical() {
        // NAT64 reaches the IPv4 address at its end.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            !listed(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        IpAddr::V6(v6) if v6.segments()[0] >> 13 != 1 => false,
        other => !listed(other),
    }
}

/// A host or an address, with or without a port, or a range of addresses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Allowance(String);

impl TryFrom<String> for Allowance {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (host, port) = text.split_once(':').unwrap_or((&text, "0"));
        let named = !host.is_empty()
            && host.bytes().all(|b| b.is_ascii_alphanumeric() || b".-_".contains(&b))
            && port.parse::<u16>().is_ok();
        let sound = named
            || text.parse::<IpNet>().is_ok()
            || text.parse::<IpAddr>().is_ok()
            || text.parse::<SocketAddr>().is_ok();
        sound
            .then(|| Self(text.to_ascii_lowercase()))
            .ok_or("expected a host, a host and port, an address, or a range such as 10.1.0.0/16")
    }
}

impl Allowance {
    /// Whether it is this URL's host, by name.
    pub fn names(&self, url: &url::Url) -> bool {
        let (host, port) =
            (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        self.0 == host || self.0 == format!("{host}:{port}")
    }

    pub fn covers(&self, host: &str, address: SocketAddr) -> bool {
        let (ip, host) = (address.ip().to_canonical(), host.to_ascii_lowercase());
        self.0.parse::<IpNet>().is_ok_and(|range| range.contains(&ip))
            || self.0.parse() == Ok(ip)
            || self.0.parse() == Ok(SocketAddr::new(ip, address.port()))
            || self.0 == format!("{host}:{}", address.port())
            || self.0 == host
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Blocked {
    #[error("it is Postern itself")]
    Own,
    #[error("it is a private address, which an admin has not allowed")]
    Private,
}

/// Judges one address that `host` resolved to. The connection must go to that very address.
pub fn check(
    host: &str,
    address: SocketAddr,
    allowed: &[Allowance],
    own: &[SocketAddr],
) -> Result<(), Blocked> {
    let ip = address.ip().to_canonical();
    // A connection to the unspecified address arrives on loopback.
    if own.iter().any(|own| {
        own.port() == address.port() && (own.ip().to_canonical() == ip || ip.is_unspecified())
    }) {
        return Err(Blocked::Own);
    }
    (is_public(ip) || allowed.iter().any(|allowance| allowance.covers(host, address)))
        .then_some(())
        .ok_or(Blocked::Private)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_public_and_allowed_addresses_pass_and_postern_never_does() {
        let allowed = ["wiki.corp", "db.corp:80", "10.1.0.0/16", "127.0.0.1"]
            .map(|entry| entry.to_owned().try_into().unwrap());
        let own = ["127.0.0.1:8080".parse().unwrap(), "93.184.216.34:443".parse().unwrap()];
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
            ("localhost", "[::ffff:127.0.0.1]:8080", Err(Blocked::Own)),
            ("wiki.corp", "0.0.0.0:8080", Err(Blocked::Own)),
            ("a.test", "93.184.216.34:443", Err(Blocked::Own)),
        ] {
            assert_eq!(
                check(host, address.parse().unwrap(), &allowed, &own),
                expected,
                "{host} {address}"
            );
        }
        assert!(NOT_PUBLIC.iter().all(|range| range.parse::<IpNet>().is_ok()));
        assert!(Allowance::try_from("http://wiki.corp".to_owned()).is_err());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_spelling_makes_a_private_address_public(v4: Ipv4Addr) {
            let nat64 = std::net::Ipv6Addr::from_bits(0x64ff9b << 96 | u128::from(v4.to_bits()));
            let public = is_public(v4.into());
            prop_assert!(!(public && (v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_multicast())));
            prop_assert_eq!([is_public(v4.to_ipv6_mapped().into()), is_public(nat64.into())], [public; 2]);
        }
    }
}
