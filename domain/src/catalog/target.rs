//! An integration with its variables filled in.

use std::{path::PathBuf, time::Duration};

use url::Url;

use super::{
    ApiKeySetup, Auth, Integration, Interpolated, Name, OAuthSetup, Resolver, Source, UnsetVariable,
};
use crate::{
    address::Allowance, elicitation::ElicitationModes, id::UserId, sandbox::Confinement,
    secret::Secret,
};

const DEFAULT_TIMEOUT_SECONDS: u32 = 50;
const DEFAULT_MAX_BROWSERS: u32 = 4;
const DEFAULT_MAX_USERS: u32 = 20;
const DEFAULT_IDLE_SECONDS: u32 = 300;

/// What stands for a program among the places to which a credential may go.
const PROGRAM_ORIGIN: &str = "stdio:";

const CREDENTIAL_HINTS: [&str; 6] = ["auth", "key", "token", "secret", "cookie", "passw"];

/// An integration with its variables filled in: all that is needed to reach its upstream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: Name,
    pub transport: Transport,
    pub base_url: Option<Secret>,
    pub headers: Vec<(String, Secret)>,
    pub personal: Option<Personal>,
    pub timeout: Duration,
    /// How many calls one process makes to it at once.
    pub max_concurrency: Option<u32>,
    /// The kinds of question that the upstream is told it may ask.
    pub elicitation: ElicitationModes,
    /// The values to keep out of whatever the upstream says about a failure.
    pub secrets: Vec<Secret>,
}

/// How an upstream is reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    Stdio(Box<Program>),
    /// The URL of an MCP server.
    Http(Secret),
    /// The URL or path of a REST API's description.
    OpenApi(Secret),
    Browser(BrowserLimits),
}

/// A program that is an MCP server on its standard input and output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub command: Vec<Secret>,
    pub env: Vec<(String, Secret)>,
    pub cwd: Option<PathBuf>,
    /// Whether it must not start where `cwd` is missing. A folder that nobody named is only that of
    /// the catalog file, which may have been applied from another machine.
    pub cwd_required: bool,
    /// Without one, it runs in no sandbox.
    pub confinement: Option<Confinement>,
    pub per_user: Option<PerUser>,
    /// Whose process this is, if each user has their own.
    pub user: Option<UserId>,
}

/// How many users may have a process of one program, and for how long.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PerUser {
    pub at_once: usize,
    /// How long a process that nobody uses goes on.
    pub idle: Duration,
    /// The variable that takes the user's own key or token.
    pub auth_env: Option<String>,
}

/// What the built-in browser may reach, and how many browsers run for how long.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BrowserLimits {
    /// The private addresses that a browser may reach.
    pub allowed: Vec<Allowance>,
    /// How many browsers may run at once.
    pub at_once: usize,
    /// How long a browser that nobody uses stays open.
    pub idle: Duration,
}

/// How each user connects their own account at an integration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Personal {
    OAuth(Box<OAuthApp>),
    ApiKey(ApiKeySetup),
}

/// What the catalog says about Postern as an OAuth client of an integration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OAuthApp {
    pub setup: OAuthSetup,
    pub client_id: Option<Secret>,
    pub client_secret: Option<Secret>,
}

impl Integration {
    /// Fills in this integration's variables and defaults.
    pub fn target(&self, mut resolver: Resolver<'_>) -> Result<Target, UnsetVariable> {
        let transport = self.resolve_transport(&mut resolver)?;
        let personal = self.resolve_personal(&mut resolver)?;
        let base_url = resolver.resolve_optional(self.base_url.as_ref())?;
        let headers = resolver.resolve_values(&self.headers)?;
        let timeout_seconds = self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        Ok(Target {
            name: self.name.clone(),
            transport,
            base_url,
            headers,
            personal,
            timeout: Duration::from_secs(timeout_seconds.into()),
            max_concurrency: self.max_concurrency,
            elicitation: match self.questions {
                Some(false) => ElicitationModes::NONE,
                Some(true) | None => ElicitationModes::ALL,
            },
            secrets: resolver.into_secrets(),
        })
    }

    fn resolve_transport(&self, resolver: &mut Resolver<'_>) -> Result<Transport, UnsetVariable> {
        Ok(match self.source() {
            Some(Source::Stdio(command)) => Transport::Stdio(Box::new(Program {
                command: resolver.resolve_all(command)?,
                env: resolver.resolve_values(&self.env)?,
                cwd: self.cwd.clone(),
                cwd_required: self.cwd_required,
                confinement: self.is_sandboxed().then(|| self.confinement()),
                per_user: self.is_per_user().then(|| PerUser {
                    at_once: self.max_users.unwrap_or(DEFAULT_MAX_USERS) as usize,
                    idle: self.idle(),
                    auth_env: self.auth_env.clone(),
                }),
                user: None,
            })),
            Some(Source::Http(url)) => Transport::Http(resolver.resolve_secret(url)?),
            Some(Source::OpenApi(location)) => {
                Transport::OpenApi(resolver.resolve(&Interpolated(location.into()))?)
            }
            Some(Source::Browser) | None => Transport::Browser(self.browser_limits()),
        })
    }

    fn browser_limits(&self) -> BrowserLimits {
        BrowserLimits {
            allowed: self.allow_private.clone(),
            at_once: self.max_browsers.unwrap_or(DEFAULT_MAX_BROWSERS) as usize,
            idle: self.idle(),
        }
    }

    fn idle(&self) -> Duration {
        Duration::from_secs(self.idle_seconds.unwrap_or(DEFAULT_IDLE_SECONDS).into())
    }

    fn resolve_personal(
        &self,
        resolver: &mut Resolver<'_>,
    ) -> Result<Option<Personal>, UnsetVariable> {
        Ok(match self.auth {
            Some(Auth::Oauth2) => {
                let app = OAuthApp {
                    setup: self.oauth.clone(),
                    client_id: resolver.resolve_optional(self.client_id.as_ref())?,
                    client_secret: resolver.resolve_optional(self.client_secret.as_ref())?,
                };
                Some(Personal::OAuth(Box::new(app)))
            }
            Some(Auth::ApiKey) => Some(Personal::ApiKey(self.api_key.clone().unwrap_or_default())),
            Some(Auth::None) | None => None,
        })
    }
}

impl Target {
    /// The MCP server's URL, or that of a description that is fetched.
    pub fn url(&self) -> Option<Url> {
        let (Transport::Http(url) | Transport::OpenApi(url)) = &self.transport else { return None };
        url.expose().parse().ok()
    }

    /// It is `None` unless each user has their own process.
    pub fn per_user(&self) -> Option<&PerUser> {
        let Transport::Stdio(program) = &self.transport else { return None };
        program.per_user.as_ref()
    }

    /// The parsed `base_url`.
    pub fn base(&self) -> Option<Url> {
        self.base_url.as_ref()?.expose().parse().ok()
    }

    /// The origins to which a user's credential may be sent.
    pub fn origins(&self) -> Vec<String> {
        if self.per_user().is_some() {
            return vec![PROGRAM_ORIGIN.into()];
        }
        // With `base_url`, the host of an API's description gets none of the API's calls.
        let url_only_describes =
            matches!(self.transport, Transport::OpenApi(_)) && self.base_url.is_some();
        let mut origins = Vec::new();
        if !url_only_describes && let Some(url) = self.url() {
            origins.push(url.origin().ascii_serialization());
        }
        if let Some(base) = self.base() {
            origins.push(base.origin().ascii_serialization());
        }
        origins
    }

    /// Copies this target for one user's own session. A program gets their credential as a variable.
    pub fn of_user(&self, user: UserId, credential: Option<&(String, Secret)>) -> Self {
        let mut target = credential.map_or_else(|| self.clone(), |header| self.acting_with(header));
        if let Transport::Stdio(program) = &mut target.transport {
            program.user = Some(user);
            program.env.extend(credential.cloned());
        }
        target
    }

    /// Copies this target, with one user's header in place of any shared one of its name.
    pub fn acting_with(&self, header: &(String, Secret)) -> Self {
        let (name, value) = header;
        let mut target = self.clone();
        target.headers.retain(|(shared, _)| !shared.eq_ignore_ascii_case(name));
        target.headers.push((name.clone(), value.clone()));
        target.secrets.extend(value.spellings());
        target
    }

    /// The header values to keep out of every reply. Headers that carry no credential are left
    /// out, since they hold words that a good result may repeat.
    pub fn credentials(&self) -> Vec<Secret> {
        self.headers
            .iter()
            .filter(|(name, _)| self.is_credential_header(name))
            .flat_map(|(_, value)| value.spellings())
            .collect()
    }

    fn is_credential_header(&self, name: &str) -> bool {
        if let Some(Personal::ApiKey(setup)) = &self.personal
            && setup.header == name
        {
            return true;
        }
        self.per_user().is_some() || is_credential_name(name)
    }
}

/// Whether a header, flag or variable of this name is taken to carry a credential.
pub(crate) fn is_credential_name(name: &str) -> bool {
    let name = name.to_lowercase();
    CREDENTIAL_HINTS.iter().any(|hint| name.contains(hint))
}
