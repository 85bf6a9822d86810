//! The client's address, when a request arrives through reverse proxies.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

/// The reverse proxies whose `X-Forwarded-For` is believed.
#[derive(Clone, Debug, Default)]
pub struct Proxies(Vec<IpNet>);

impl Proxies {
    /// Reads a list of addresses and ranges. The error is the first entry that is neither.
    pub fn new(entries: &[String]) -> Result<Self, &str> {
        let mut ranges = Vec::new();
        for entry in entries {
            let range = parse_range(entry).ok_or(entry.as_str())?;
            ranges.push(range);
        }
        Ok(Self(ranges))
    }

    /// The address of the client behind `peer`, by the request's `X-Forwarded-For` headers.
    ///
    /// Each proxy appends its own peer, so the client is the last hop that is no proxy of ours.
    /// Whatever stands before that hop is the client's own claim.
    pub fn client<'a>(
        &self,
        peer: IpAddr,
        forwarded_for: impl DoubleEndedIterator<Item = &'a str>,
    ) -> IpAddr {
        let mut hops_from_last = forwarded_for.flat_map(|header| header.split(',')).rev();
        let mut client = peer;
        while self.is_trusted(client)
            && let Some(earlier) = hops_from_last.next().and_then(parse_hop)
        {
            client = earlier;
        }
        client
    }

    fn is_trusted(&self, address: IpAddr) -> bool {
        self.0.iter().any(|range| range.contains(&address.to_canonical()))
    }
}

/// Reads a range, or a single address as a range of one.
fn parse_range(entry: &str) -> Option<IpNet> {
    if let Ok(range) = entry.parse::<IpNet>() {
        return Some(range);
    }
    entry.parse::<IpAddr>().ok().map(IpNet::from)
}

/// Reads one entry of `X-Forwarded-For`, to which some proxies add a port.
fn parse_hop(hop: &str) -> Option<IpAddr> {
    let hop = hop.trim();
    if let Ok(address) = hop.parse::<IpAddr>() {
        return Some(address);
    }
    let with_port = hop.parse::<SocketAddr>().ok()?;
    Some(with_port.ip())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forwarded_address_is_believed_only_from_a_listed_proxy() {
        let proxies = Proxies::new(&["10.0.0.0/8".into(), "::1".into()]).unwrap();
        for (peer, headers, expected) in [
            ("192.0.2.9", &["192.0.2.1"][..], "192.0.2.9"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["192.0.2.7, 192.0.2.1"], "192.0.2.1"),
            ("::ffff:10.0.0.1", &["192.0.2.7", "192.0.2.1:4711, 10.0.0.2"], "192.0.2.1"),
            ("::1", &["[2001:db8::1]:80"], "2001:db8::1"),
            ("10.0.0.1", &["192.0.2.7, unknown"], "10.0.0.1"),
        ] {
            let client = proxies.client(peer.parse().unwrap(), headers.iter().copied());
            assert_eq!(client.to_string(), expected);
        }
        assert_eq!(Proxies::new(&["nginx".into()]).err(), Some("nginx"));
    }
}
