//! The client's address, when a request arrives through reverse proxies.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

/// The reverse proxies whose `X-Forwarded-For` is believed.
#[derive(Clone, Debug, Default)]
pub struct Proxies(Vec<IpNet>);

impl Proxies {
    /// The error is the entry that is neither an address nor a range.
    pub fn new(entries: &[String]) -> Result<Self, &str> {
        let range =
            |entry: &str| entry.parse().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from));
        entries
            .iter()
            .map(|entry| range(entry).map_err(|_| entry.as_str()))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Each proxy appends its own peer, so the client is the last hop that is no proxy of ours.
    /// Whatever stands before that hop is the client's own claim.
    pub fn client<'a>(
        &self,
        peer: IpAddr,
        forwarded_for: impl DoubleEndedIterator<Item = &'a str>,
    ) -> IpAddr {
        let mut hops = forwarded_for.flat_map(|line| line.split(',')).rev().map(str::trim);
        let parse = |hop: &str| {
            hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
        };
        let mut client = peer;
        while self.0.iter().any(|range| range.contains(&client.to_canonical()))
            && let Some(earlier) = hops.next().and_then(parse)
        {
            client = earlier;
        }
        client
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forwarded_address_is_believed_only_from_a_listed_proxy() {
        let proxies = Proxies::new(&["10.0.0.0/8".into(), "::1".into()]).unwrap();
        for (peer, lines, client) in [
            ("192.0.2.9", &["192.0.2.1"][..], "192.0.2.9"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["192.0.2.7, 192.0.2.1"], "192.0.2.1"),
            ("::ffff:10.0.0.1", &["192.0.2.7", "192.0.2.1:4711, 10.0.0.2"], "192.0.2.1"),
            ("::1", &["[2001:db8::1]:80"], "2001:db8::1"),
            ("10.0.0.1", &["192.0.2.7, unknown"], "10.0.0.1"),
        ] {
            assert_eq!(
                proxies.client(peer.parse().unwrap(), lines.iter().copied()).to_string(),
                client
            );
        }
        assert_eq!(Proxies::new(&["nginx".into()]).err(), Some("nginx"));
    }
}
