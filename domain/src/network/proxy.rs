//! The forward proxies that the environment declares, and which of them a request takes.

use std::net::SocketAddr;

use url::Url;

use super::{
    bypass::{self, EVERY_HOST},
    credentials,
};
use crate::secret::Secret;

const HTTP_SCHEMES: [&str; 2] = ["http", "https"];
const SOCKS_SCHEMES: [&str; 4] = ["socks4", "socks4a", "socks5", "socks5h"];
/// Without this variable, Node's own `fetch` ignores the others.
const NODE_SWITCH: &str = "NODE_USE_ENV_PROXY";

/// A variable that names no proxy. Its value is not repeated, since it may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{variable} must be an http, https or socks5 URL such as http://user:password@proxy:3128, \
    with any special character of the user or password percent-encoded"
)]
pub struct UnusableProxy {
    variable: String,
}

#[derive(Clone)]
struct Proxy {
    /// The URL as the operator wrote it, with a scheme if it had none.
    text: String,
    url: Url,
}

impl Proxy {
    /// Reads the variable `name`, or else its twin in lower case.
    fn read(
        name: &str,
        lookup: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, UnusableProxy> {
        for variable in both_cases(name) {
            if let Some(value) = lookup(&variable) {
                return Self::parse(&value).map(Some).ok_or(UnusableProxy { variable });
            }
        }
        Ok(None)
    }

    fn parse(value: &str) -> Option<Self> {
        let text = match value.split_once("://") {
            None => format!("http://{value}"),
            // Desktops write this scheme, which few programs know.
            Some(("socks", rest)) => format!("socks5://{rest}"),
            Some(_) => value.to_owned(),
        };
        let url = Url::parse(&text).ok()?;
        let is_known =
            HTTP_SCHEMES.contains(&url.scheme()) || SOCKS_SCHEMES.contains(&url.scheme());
        // A `/`, `?` or `#` in a password would otherwise make the user's name the proxy's host.
        let is_bare =
            matches!(url.path(), "" | "/") && url.query().is_none() && url.fragment().is_none();
        (is_known && is_bare && url.has_host()).then_some(Self { text, url })
    }

    fn speaks_http(&self) -> bool {
        HTTP_SCHEMES.contains(&self.url.scheme())
    }
}

/// What `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY` say.
#[derive(Clone)]
pub struct ForwardProxies {
    https: Option<Proxy>,
    http: Option<Proxy>,
    all: Option<Proxy>,
    /// The entries of `NO_PROXY`.
    bypassed: Vec<String>,
}

impl ForwardProxies {
    pub(super) fn has_any(&self) -> bool {
        self.https.is_some() || self.http.is_some() || self.all.is_some()
    }

    /// `lookup` reads a variable, and gives `None` if it is unset or empty.
    pub fn read(lookup: &dyn Fn(&str) -> Option<String>) -> Result<Self, UnusableProxy> {
        let mut bypassed = Vec::new();
        for variable in both_cases("NO_PROXY") {
            add_missing(&mut bypassed, bypass::entries(&lookup(&variable).unwrap_or_default()));
        }
        Ok(Self {
            https: Proxy::read("HTTPS_PROXY", lookup)?,
            http: Proxy::read("HTTP_PROXY", lookup)?,
            all: Proxy::read("ALL_PROXY", lookup)?,
            bypassed,
        })
    }

    /// One proxy for everything but loopback, where a sandbox's own servers listen.
    pub(super) fn only(address: SocketAddr) -> Option<Self> {
        let proxy = Proxy::parse(&address.to_string())?;
        let bypassed = ["localhost", "127.0.0.1", "::1"].map(str::to_owned).into();
        Some(Self { https: Some(proxy.clone()), http: Some(proxy), all: None, bypassed })
    }

    /// As with curl, loopback takes the proxy too unless `NO_PROXY` covers it.
    pub(super) fn proxy_for(&self, url: &Url) -> Option<&Url> {
        let for_scheme = if url.scheme() == "https" { &self.https } else { &self.http };
        let proxy = for_scheme.as_ref().or(self.all.as_ref())?;
        if self.bypassed.iter().any(|entry| bypass::covers(entry, url)) {
            return None;
        }
        Some(&proxy.url)
    }

    /// The variables that make curl, git, Node, Python and Go choose as Postern does.
    pub(super) fn variables(&self) -> Vec<(String, Secret)> {
        // npm and Node do not read `ALL_PROXY`, and Node speaks no SOCKS.
        let fallback = self.all.as_ref().filter(|proxy| proxy.speaks_http());
        let https = self.https.as_ref().or(fallback);
        let http = self.http.as_ref().or(fallback);

        let mut variables = Vec::new();
        for (name, proxy) in
            [("HTTPS_PROXY", https), ("HTTP_PROXY", http), ("ALL_PROXY", self.all.as_ref())]
        {
            if let Some(proxy) = proxy {
                variables.extend(in_both_cases(name, &proxy.text));
            }
        }
        let bypass_list = self.bypass_list();
        if !bypass_list.is_empty() {
            variables.extend(in_both_cases("NO_PROXY", &bypass_list));
        }
        let read_by_node: Vec<&Proxy> = https.into_iter().chain(http).collect();
        if !read_by_node.is_empty() && read_by_node.iter().all(|proxy| proxy.speaks_http()) {
            variables.push((NODE_SWITCH.to_owned(), Secret::new("1")));
        }
        variables
    }

    pub(super) fn secrets(&self) -> Vec<Secret> {
        self.declared().flat_map(|proxy| credentials::spellings(&proxy.text, &proxy.url)).collect()
    }

    fn declared(&self) -> impl Iterator<Item = &Proxy> {
        [&self.https, &self.http, &self.all].into_iter().flatten()
    }

    /// `NO_PROXY` as other programs are given it.
    fn bypass_list(&self) -> String {
        // curl takes `*` only as the whole list.
        if self.bypassed.iter().any(|entry| entry == EVERY_HOST) {
            return EVERY_HOST.to_owned();
        }
        self.bypassed.join(",")
    }
}

fn both_cases(name: &str) -> [String; 2] {
    [name.to_owned(), name.to_ascii_lowercase()]
}

fn in_both_cases(name: &str, value: &str) -> [(String, Secret); 2] {
    both_cases(name).map(|variable| (variable, Secret::new(value)))
}

fn add_missing(entries: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for entry in more {
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads an environment that is written as `NAME=value NAME=value`.
    fn read(environment: &str) -> Result<ForwardProxies, UnusableProxy> {
        ForwardProxies::read(&|name| {
            let mut pairs = environment.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(variable, _)| *variable == name).map(|(_, value)| value.to_owned())
        })
    }

    #[test]
    fn a_request_takes_the_proxy_of_its_scheme_unless_it_is_bypassed() {
        for (environment, url, expected) in [
            ("", "https://a.test", None),
            ("HTTPS_PROXY=http://p:1", "https://a.test", Some("http://p:1/")),
            ("HTTPS_PROXY=http://p:1", "http://a.test", None),
            ("http_proxy=p:1", "http://a.test", Some("http://p:1/")),
            ("https_proxy=q:2 HTTPS_PROXY=p:1", "https://a.test", Some("http://p:1/")),
            ("ALL_PROXY=q:2 https_proxy=p:1", "https://a.test", Some("http://p:1/")),
            ("all_proxy=socks5h://q:2 https_proxy=p:1", "http://a.test", Some("socks5h://q:2")),
            ("ALL_PROXY=socks://q:2/", "http://a.test", Some("socks5://q:2/")),
            ("ALL_PROXY=ada:a@b@p:1", "http://a.test", Some("http://ada:a%40b@p:1/")),
            ("ALL_PROXY=p:1", "http://localhost:8080", Some("http://p:1/")),
            ("ALL_PROXY=p:1 NO_PROXY=127.0.0.1", "http://localhost", Some("http://p:1/")),
            ("ALL_PROXY=p:1 NO_PROXY=127.0.0.1", "http://127.0.0.1:8080", None),
            ("ALL_PROXY=p:1 NO_PROXY=b.test no_proxy=a.test", "https://a.test", None),
            ("ALL_PROXY=p:1 NO_PROXY=b.test", "https://a.test", Some("http://p:1/")),
        ] {
            let proxies = read(environment).unwrap();
            let chosen = proxies.proxy_for(&url.parse().unwrap());
            assert_eq!(chosen.map(Url::as_str), expected, "{environment} {url}");
        }
    }

    #[test]
    fn a_value_that_names_no_proxy_is_refused_by_its_variable() {
        for value in ["ftp://p", "http://", "p:port", "http://ada:12#34@p:1", "http://p/proxy.pac"]
        {
            let refusal = read(&format!("https_proxy={value}")).err();
            assert_eq!(refusal, Some(UnusableProxy { variable: "https_proxy".into() }), "{value}");
        }
    }

    #[test]
    fn a_program_gets_each_variable_that_it_may_read() {
        for (environment, expected) in [
            ("", ""),
            ("no_proxy=a.test", "NO_PROXY=a.test no_proxy=a.test"),
            (
                "https_proxy=p:1 NO_PROXY=localhost,.a.test",
                "HTTPS_PROXY=http://p:1 https_proxy=http://p:1 \
                NO_PROXY=localhost,.a.test no_proxy=localhost,.a.test NODE_USE_ENV_PROXY=1",
            ),
            (
                "ALL_PROXY=http://p NO_PROXY=a.test,*",
                "HTTPS_PROXY=http://p https_proxy=http://p HTTP_PROXY=http://p http_proxy=http://p \
                ALL_PROXY=http://p all_proxy=http://p NO_PROXY=* no_proxy=* NODE_USE_ENV_PROXY=1",
            ),
            ("ALL_PROXY=socks5://p", "ALL_PROXY=socks5://p all_proxy=socks5://p"),
        ] {
            let variables = read(environment).unwrap().variables();
            let pairs: Vec<String> = variables
                .iter()
                .map(|(name, value)| format!("{name}={}", value.expose()))
                .collect();
            assert_eq!(pairs.join(" "), expected, "{environment}");
        }
    }
}
