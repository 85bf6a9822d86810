//! The environment variables. Each error names its variable, and repeats no value.

use std::{
    net::{SocketAddr, TcpListener, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use postern_database::Location;
use postern_domain::{
    access::{Origins, Provider, PublicUrl, SignInPolicy, check_single_tenant, is_protected},
    address::Proxies,
    capacity::{DEFAULT_BUFFER_MEGABYTES, MIN_BUFFER_MEGABYTES},
    network::ForwardProxies,
    secret::Secret,
};
use postern_http::Site;
use postern_identity::OidcConfig;

/// The fewest bytes that the secret may have, whether it is set or kept in the data folder.
pub const MIN_SECRET_LENGTH: usize = 32;
const DEFAULT_STEPS_AT_ONCE: usize = 4;
const DEFAULT_LISTEN: &str = "127.0.0.1:8080";

/// What the operator chose through the environment.
pub struct Config {
    pub data_dir: PathBuf,
    /// When this is absent, the database is SQLite in the data folder.
    pub database: Option<Location>,
    /// The URL of Redis, which may hold a password.
    pub redis: Option<Secret>,
    /// When this is absent, the secret is a file in the data folder.
    pub secret: Option<Secret>,
    pub previous_secret: Option<Secret>,
    /// The host and port of Temporal.
    pub temporal: Option<String>,
    pub providers: Vec<OidcConfig>,
    pub sign_in: SignInPolicy,
    pub public_url: Option<PublicUrl>,
    pub steps_at_once: usize,
    /// The budget for large requests and replies in flight.
    pub buffer_megabytes: usize,
    pub listen: String,
    /// A folder or a name on the Hugging Face hub. Without it, search goes by words alone.
    pub search_model: Option<String>,
    /// The proxies that Postern's own requests take.
    pub forward_proxies: ForwardProxies,
}

impl Config {
    /// Reads the environment, and stops at the first variable that is wrong.
    pub fn from_env() -> Result<Self> {
        let database = database()?;
        let secret = secret(database.as_ref())?;
        Ok(Self {
            database,
            redis: var("REDIS_URL").map(Secret::new),
            secret,
            previous_secret: var("POSTERN_PREVIOUS_SECRET").map(Secret::new),
            temporal: var("TEMPORAL_ADDRESS"),
            providers: providers()?,
            sign_in: sign_in_policy(),
            public_url: public_url()?,
            steps_at_once: steps_at_once()?,
            buffer_megabytes: buffer_megabytes()?,
            data_dir: data_dir()?,
            listen: listen(),
            search_model: var("POSTERN_SEARCH_MODEL"),
            forward_proxies: ForwardProxies::read(&var)?,
        })
    }

    /// The configuration of `postern demo`. It takes no database, secret or provider from the
    /// environment, so it cannot touch a real installation.
    pub fn for_demo() -> Result<Self> {
        Ok(Self {
            data_dir: data_dir()?.join("demo"),
            database: None,
            redis: None,
            secret: None,
            previous_secret: None,
            temporal: None,
            providers: vec![],
            sign_in: SignInPolicy::default(),
            public_url: None,
            steps_at_once: DEFAULT_STEPS_AT_ONCE,
            buffer_megabytes: DEFAULT_BUFFER_MEGABYTES,
            listen: listen(),
            search_model: var("POSTERN_SEARCH_MODEL"),
            forward_proxies: ForwardProxies::read(&var)?,
        })
    }

    /// Opens the socket that the server listens on.
    pub fn bind(&self) -> Result<TcpListener> {
        let listen = &self.listen;
        TcpListener::bind(listen).with_context(|| {
            format!(
                "cannot listen on {listen}. \
                Set POSTERN_LISTEN to a free address, such as 127.0.0.1:8081"
            )
        })
    }

    /// The public URL, the allowed origins and the trusted proxies of a server at `listening`.
    pub fn site(&self, listening: SocketAddr) -> Result<Site> {
        let Some(base) = self.public_url_or_loopback(&listening.to_string()) else {
            bail!(
                "POSTERN_LISTEN is not on loopback, \
                so set SERVER_PUBLIC_URL to the https URL that clients use"
            );
        };
        let origins = Origins::new(base.clone(), &list("CORS_ORIGIN")).map_err(|entry| {
            anyhow!(
                "CORS_ORIGIN lists `{entry}`, \
                which is not an origin such as https://app.example.com"
            )
        })?;
        let proxies = Proxies::new(&list("POSTERN_TRUSTED_PROXIES")).map_err(|entry| {
            anyhow!(
                "POSTERN_TRUSTED_PROXIES lists `{entry}`, \
                which is not an address or a range such as 10.0.0.0/8"
            )
        })?;
        Ok(Site { base, origins, proxies })
    }

    /// The address that a server would listen on, found without opening a socket.
    pub fn listen_address(&self) -> Result<SocketAddr> {
        let first = self.listen.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        first.context("POSTERN_LISTEN must be an address such as 127.0.0.1:8080")
    }

    /// The public URL, for commands that do not listen and so need no valid listen address.
    pub fn base(&self) -> Result<PublicUrl> {
        match self.public_url_or_loopback(&self.listen) {
            Some(base) => Ok(base),
            None => parse_public_url(&format!("http://{DEFAULT_LISTEN}")),
        }
    }

    /// `SERVER_PUBLIC_URL`, or else plain HTTP at `address`, which is valid only on loopback.
    fn public_url_or_loopback(&self, address: &str) -> Option<PublicUrl> {
        if let Some(url) = &self.public_url {
            return Some(url.clone());
        }
        format!("http://{address}").parse().ok()
    }
}

/// Reads an environment variable. An empty one counts as unset, since compose files produce them.
pub fn var(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    if value.is_empty() { None } else { Some(value) }
}

/// Reads a variable that holds a list, separated by commas.
fn list(name: &str) -> Vec<String> {
    let text = var(name).unwrap_or_default();
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// Reads variables that go together: it is an error to set only some of them.
fn all_or_none<const N: usize>(names: [&str; N]) -> Result<Option<[String; N]>> {
    let missing: Vec<_> = names.into_iter().filter(|name| var(name).is_none()).collect();
    if missing.len() == N {
        return Ok(None);
    }
    if !missing.is_empty() {
        bail!("{} go together, so also set {}", names.join(", "), missing.join(" and "));
    }
    Ok(Some(names.map(|name| var(name).unwrap_or_default())))
}

fn database() -> Result<Option<Location>> {
    let Some(url) = var("DATABASE_URL") else { return Ok(None) };
    let location = Location::parse(&url)
        .context("DATABASE_URL must be a URL such as postgres://user:password@host/database")?;
    Ok(Some(location))
}

fn secret(database: Option<&Location>) -> Result<Option<Secret>> {
    let advice = "`openssl rand -hex 32` makes one";
    let Some(secret) = var("POSTERN_SECRET") else {
        if matches!(database, Some(Location::Postgres(_))) {
            bail!(
                "POSTERN_SECRET is required with PostgreSQL, \
                and must be the same on every replica; {advice}"
            );
        }
        return Ok(None);
    };
    ensure!(
        secret.len() >= MIN_SECRET_LENGTH,
        "POSTERN_SECRET needs at least {MIN_SECRET_LENGTH} characters; {advice}"
    );
    Ok(Some(Secret::new(secret)))
}

fn providers() -> Result<Vec<OidcConfig>> {
    let google = all_or_none(["GOOGLE_CLIENT_ID", "GOOGLE_CLIENT_SECRET"])?;
    let oidc = all_or_none(["OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET"])?;
    let mut providers = Vec::new();
    if let Some([client_id, secret]) = google {
        providers.push(provider(Provider::Google, Provider::GOOGLE_ISSUER, client_id, secret)?);
    }
    if let Some([issuer, client_id, secret]) = oidc {
        let scopes = var("OIDC_SCOPES").unwrap_or_default().replace(',', " ");
        let scopes = scopes.split_whitespace().map(str::to_owned).collect();
        providers
            .push(OidcConfig { scopes, ..provider(Provider::Oidc, &issuer, client_id, secret)? });
    }
    Ok(providers)
}

fn provider(kind: Provider, issuer: &str, client_id: String, secret: String) -> Result<OidcConfig> {
    let issuer = url::Url::parse(issuer).ok().filter(is_protected);
    let issuer = issuer.context("OIDC_ISSUER must be an https URL")?;
    check_single_tenant(&issuer).map_err(|why| anyhow!("OIDC_ISSUER cannot be used: {why}"))?;
    let client_secret = Secret::new(secret);
    Ok(OidcConfig { kind, issuer, client_id, client_secret, scopes: Vec::new() })
}

fn sign_in_policy() -> SignInPolicy {
    SignInPolicy {
        allowed_domains: domains("SIGNIN_ALLOWED_DOMAINS"),
        trusted_domains: domains("OIDC_TRUSTED_DOMAINS"),
        groups_claim: var("OIDC_GROUPS_CLAIM").unwrap_or(SignInPolicy::default().groups_claim),
    }
}

fn domains(name: &str) -> Vec<String> {
    list(name).iter().map(|domain| domain.trim_start_matches('@').to_owned()).collect()
}

fn public_url() -> Result<Option<PublicUrl>> {
    let Some(text) = var("SERVER_PUBLIC_URL") else { return Ok(None) };
    Ok(Some(parse_public_url(&text)?))
}

fn parse_public_url(text: &str) -> Result<PublicUrl> {
    text.parse().map_err(|why| anyhow!("SERVER_PUBLIC_URL {why}"))
}

fn steps_at_once() -> Result<usize> {
    let Some(text) = var("POSTERN_STEPS_AT_ONCE") else { return Ok(DEFAULT_STEPS_AT_ONCE) };
    let steps =
        text.parse::<u16>().context("POSTERN_STEPS_AT_ONCE must be a whole number, such as 4")?;
    Ok(usize::from(steps))
}

fn buffer_megabytes() -> Result<usize> {
    let Some(text) = var("POSTERN_BUFFER_MB") else { return Ok(DEFAULT_BUFFER_MEGABYTES) };
    match text.parse::<u16>().map(usize::from) {
        Ok(megabytes) if megabytes >= MIN_BUFFER_MEGABYTES => Ok(megabytes),
        _ => bail!("POSTERN_BUFFER_MB must be a whole number from {MIN_BUFFER_MEGABYTES} to 65535"),
    }
}

fn data_dir() -> Result<PathBuf> {
    let folder = match var("POSTERN_DATA_DIR") {
        Some(folder) => PathBuf::from(folder),
        None => {
            let platform = directories::ProjectDirs::from("", "", "postern")
                .context("there is no home folder, so set POSTERN_DATA_DIR")?;
            platform.data_dir().to_owned()
        }
    };
    Ok(std::path::absolute(folder)?)
}

fn listen() -> String {
    var("POSTERN_LISTEN").unwrap_or_else(|| DEFAULT_LISTEN.into())
}
