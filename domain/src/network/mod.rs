//! The network that Postern stands in: its forward proxies, and the CAs that it trusts.
//!
//! Both are declared in the variables that other programs read too. Each program reads only some
//! of them, so the rest are derived for the programs that Postern starts.

mod bypass;
mod credentials;
mod overrule;
mod proxy;
mod trust;
mod unresolved;

use std::{net::SocketAddr, path::Path};

pub use credentials::basic_credentials;
pub use overrule::overruled_by;
pub use proxy::{ForwardProxies, UnusableProxy};
pub use trust::{CA_FILE_VARIABLES, CA_FOLDER_VARIABLE, Trust};
pub use unresolved::{is_listed, may_leave_to_proxy};
use url::Url;

use crate::secret::Secret;

/// How requests leave this machine. It has no `Debug`, since a proxy's URL may hold a password.
pub struct Network {
    proxies: ForwardProxies,
    trust: Trust,
    variables: Vec<(String, Secret)>,
}

impl Network {
    /// `bundle_file` is a file that holds [`Trust::bundle`], if one was written.
    pub fn new(proxies: ForwardProxies, trust: Trust, bundle_file: Option<&Path>) -> Self {
        let mut variables = proxies.variables();
        variables.extend(trust.variables(bundle_file));
        Self { proxies, trust, variables }
    }

    /// The proxy that a request to `url` takes, with its credentials. `None` means directly.
    pub fn proxy_for(&self, url: &Url) -> Option<&Url> {
        self.proxies.proxy_for(url)
    }

    pub fn has_proxy(&self) -> bool {
        self.proxies.has_any()
    }

    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// The variables for a program that Postern starts. See also [`overruled_by`].
    pub fn variables(&self) -> &[(String, Secret)] {
        &self.variables
    }

    /// The variables for a program in a sandbox. If there is a [`Trust::bundle`], it finds that at
    /// `bundle_file`. With a proxy of the sandbox's own, it learns of no other.
    pub fn variables_in_sandbox(
        &self,
        bundle_file: Option<&Path>,
        own_proxy: Option<SocketAddr>,
    ) -> Vec<(String, Secret)> {
        let mut variables = match own_proxy.and_then(ForwardProxies::only) {
            Some(proxies) => proxies.variables(),
            None => self.proxies.variables(),
        };
        variables.extend(bundle_file.map(trust::all_naming).unwrap_or_default());
        variables
    }

    /// What to redact from the words of a program that was given the variables.
    pub fn secrets(&self) -> Vec<Secret> {
        self.proxies.secrets()
    }
}
