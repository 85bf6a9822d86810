//! Which web origins may talk to Postern.

use url::Url;

use super::PublicUrl;

/// The gateway's own host, and the hosts of the browser clients that an operator allowed.
#[derive(Clone, Debug)]
pub struct Origins {
    public_url: PublicUrl,
    listed_hosts: Vec<String>,
}

impl Origins {
    /// Reads the operator's list, in which each entry is an origin or a bare host. The error is the
    /// first entry that is neither.
    pub fn new(public_url: PublicUrl, listed: &[String]) -> Result<Self, String> {
        let mut listed_hosts = Vec::new();
        for entry in listed {
            let host = host_of(entry).or_else(|| host_of(&format!("https://{entry}")));
            match host {
                Some(host) if !host.contains('*') => listed_hosts.push(host),
                _ => return Err(entry.clone()),
            }
        }
        Ok(Self { public_url, listed_hosts })
    }

    /// Whether the operator listed the host of `origin`.
    pub fn is_listed(&self, origin: &str) -> bool {
        host_of(origin).is_some_and(|host| self.listed_hosts.contains(&host))
    }

    /// Whether a page at `origin` may call the MCP endpoints. The request's `Host` header has no
    /// say in this, since DNS rebinding forges it.
    pub fn admits(&self, origin: &str) -> bool {
        self.is_listed(origin) || host_of(origin).as_deref() == self.public_url.url().host_str()
    }

    /// Whether a form came from one of our pages, by the browser's `Sec-Fetch-Site` and `Origin`.
    pub fn is_own_form(&self, fetch_site: Option<&str>, origin: Option<&str>) -> bool {
        match fetch_site {
            Some(site) => site == "same-origin",
            None => origin.is_none_or(|origin| origin == self.public_url.as_str()),
        }
    }
}

fn host_of(origin: &str) -> Option<String> {
    let url = Url::parse(origin).ok()?;
    url.host_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::base;

    #[test]
    fn only_own_and_listed_hosts_are_admitted() {
        let listed = ["http://localhost:6274".into(), "app.example.test:8443".into()];
        let origins = Origins::new(base(), &listed).unwrap();
        for (origin, admitted) in [
            ("https://gw.example.test", true),
            ("http://localhost:6274", true),
            ("https://app.example.test", true),
            ("https://gw.example.test.other.test", false),
            ("null", false),
            ("", false),
        ] {
            assert_eq!(origins.admits(origin), admitted, "{origin}");
        }
        assert!(Origins::new(base(), &["*".into()]).is_err());
    }

    #[test]
    fn a_form_from_elsewhere_is_not_ours() {
        let origins = Origins::new(base(), &["app.example.test".into()]).unwrap();
        for (site, origin, ours) in [
            (Some("same-origin"), None, true),
            (Some("same-site"), None, false),
            (None, Some("https://gw.example.test"), true),
            (None, Some("https://app.example.test"), false),
            (None, None, true),
        ] {
            assert_eq!(origins.is_own_form(site, origin), ours, "{site:?} {origin:?}");
        }
    }
}
