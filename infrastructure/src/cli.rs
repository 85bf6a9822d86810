//! The command line.

use std::{ffi::OsString, net::SocketAddr, ops::RangeInclusive, path::PathBuf};

use clap::{Parser, Subcommand};
use postern_domain::{Timestamp, access::TokenScope, oauth::KeyOrder};

/// How long new signing keys may be published before they sign: five seconds to a day.
const NOTICE_SECONDS: RangeInclusive<i64> = 5..=86_400;

const ENVIRONMENT: &str = "\
Environment:
  POSTERN_LISTEN          Address to listen on [default: 127.0.0.1:8080]
  SERVER_PUBLIC_URL       URL that clients use; https unless on loopback
  POSTERN_DATA_DIR        Folder for the SQLite database and the secret
  DATABASE_URL            postgres://… to use PostgreSQL
  REDIS_URL               redis://… to share rate limits between replicas
  POSTERN_SECRET          Encrypts what is stored; required with PostgreSQL
  POSTERN_PREVIOUS_SECRET Still decrypts, while POSTERN_SECRET is being changed
  GOOGLE_CLIENT_ID, GOOGLE_CLIENT_SECRET            Sign-in with Google
  OIDC_ISSUER, OIDC_CLIENT_ID, OIDC_CLIENT_SECRET   Sign-in with any OIDC provider
  OIDC_TRUSTED_DOMAINS    Email domains whose addresses count as verified, if that provider gives them
  OIDC_GROUPS_CLAIM       The claim that names a person's groups [default: groups]
  OIDC_SCOPES             More scopes to ask that provider for, such as groups
  SIGNIN_ALLOWED_DOMAINS  Email domains that need no admin's approval
  POSTERN_STEPS_AT_ONCE   Steps of runs that this process does at once [default: 4]
  POSTERN_BUFFER_MB       Room for large requests and replies in flight [default: 256]
  POSTERN_CHROMIUM        The program behind the built-in browser [default: chromium on PATH]
  POSTERN_SEARCH_MODEL    For search by meaning, such as sentence-transformers/all-MiniLM-L6-v2
  TEMPORAL_ADDRESS        host:port, to let Temporal drive runs; also TEMPORAL_NAMESPACE, TEMPORAL_TASK_QUEUE
  POSTERN_TRUSTED_PROXIES Addresses or ranges whose X-Forwarded-For is believed
  POSTERN_LOG_FORMAT      text or json [default: text]
  OTEL_EXPORTER_OTLP_ENDPOINT                       Collector that takes traces over HTTP
  CORS_ORIGIN             Browser origins that may call the MCP endpoints
  HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY      The forward proxy, and the hosts that bypass it
  SSL_CERT_FILE           A private CA; or SSL_CERT_DIR, NODE_EXTRA_CA_CERTS, REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE, GIT_SSL_CAINFO

New here? Run `postern demo`.";

/// An MCP gateway: one URL for your team's agents, with sign-in, consent and instant revocation.
#[derive(Parser)]
#[command(name = "postern", version, after_help = ENVIRONMENT)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a ready gateway on loopback, in a data folder of its own
    Demo {
        /// A catalog, or an MCP client's own server list, to serve
        file: Option<PathBuf>,
    },
    /// Start the gateway
    Serve,
    /// Declare integrations, teams and more, all or nothing
    ///
    /// An entry replaces the stored one of the same name, but an integration with no source adds to
    /// it, and a client's file keeps what it cannot state. Running servers pick the change up by
    /// themselves.
    Apply {
        /// A catalog in TOML, or the file in which an MCP client lists its servers
        file: PathBuf,
        /// Also remove every stored entry that the file does not name
        #[arg(long)]
        prune: bool,
        /// Store nothing: print what would change, and who would gain or lose which tools
        #[arg(long)]
        dry_run: bool,
    },
    /// Print the catalog as TOML, with variables in place of its secrets
    Export,
    /// Say what would happen if a person's agent called a tool, and why
    Explain {
        /// Their email address
        email: String,
        /// A full name, such as billing_refund
        tool: String,
        /// The call's arguments, such as '{"amount": 500}'
        #[arg(long, value_name = "JSON")]
        args: Option<String>,
        /// The id of the calling client, for conditions that read it
        #[arg(long, value_name = "ID")]
        client: Option<String>,
    },
    /// Do the steps of runs, beside any number of servers and other workers
    Worker,
    /// What a sandbox with a `network` or a limit starts first
    #[command(hide = true)]
    EnterSandbox {
        #[arg(long)]
        listen: Vec<SocketAddr>,
        #[arg(long)]
        max_processes: Option<u32>,
        #[arg(last = true)]
        words: Vec<OsString>,
    },
    /// Check everything that Postern depends on, and say how to mend each fault
    Doctor,
    /// List, add, approve and deactivate people
    #[command(subcommand)]
    User(UserCommand),
    /// Make and revoke API keys, for agents that cannot open a browser
    #[command(subcommand)]
    Key(KeyCommand),
    /// Add and disable service accounts, for jobs that act for no person
    #[command(subcommand)]
    Service(ServiceCommand),
    /// Make and revoke the tokens of SCIM and of the admin API
    #[command(subcommand)]
    Token(TokenCommand),
    /// Read and change settings; running servers follow within 30 seconds
    #[command(subcommand)]
    Settings(SettingsCommand),
    /// List the apps that have introduced themselves, and disable one
    #[command(subcommand)]
    Client(ClientCommand),
    /// List, rotate and revoke the keys that sign tokens
    #[command(subcommand)]
    SigningKey(SigningKeyCommand),
    /// Change POSTERN_SECRET
    #[command(subcommand)]
    Secret(SecretCommand),
    /// Copy the SQLite database to a new file, while it is in use
    Backup {
        /// Where to write it
        file: PathBuf,
    },
    /// Fill a new database from a backup; with DATABASE_URL, this moves to PostgreSQL
    Restore {
        /// What `postern backup` wrote
        file: PathBuf,
    },
    /// List the integrations' tools, and review those whose definitions have changed
    #[command(subcommand)]
    Tools(ToolsCommand),
    /// Print the audit log as JSON Lines, newest first
    Audit(AuditOptions),
    /// The demo's MCP server, on standard input and output
    #[command(hide = true)]
    SampleServer,
}

#[derive(clap::Args)]
pub struct AuditOptions {
    /// How many entries; 0 for all
    #[arg(long, default_value_t = 1000)]
    pub limit: usize,
    /// Only those of this email, or of `cli`
    #[arg(long)]
    pub actor: Option<String>,
    /// Only this action, such as user.deactivate
    #[arg(long)]
    pub action: Option<String>,
    /// Only the calls of tools that have this in their name
    #[arg(long)]
    pub tool: Option<String>,
    /// Only the calls to this integration
    #[arg(long)]
    pub integration: Option<String>,
    /// Only what was done through an app or an API key that has this in its name
    #[arg(long)]
    pub app: Option<String>,
    /// Only refusals and failures
    #[arg(long)]
    pub refused: bool,
    /// Only from this day on, such as 2027-01-31
    #[arg(long, value_parser = postern_domain::audit::day)]
    pub since: Option<Timestamp>,
    /// Print CSV instead
    #[arg(long)]
    pub csv: bool,
}

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a person, or approve one who waits
    ///
    /// Without a password they sign in through the identity provider.
    Add {
        /// Their email address
        email: String,
        /// Make them an admin
        #[arg(long)]
        admin: bool,
        /// Set their password from one line of standard input
        #[arg(long)]
        password_stdin: bool,
        /// Print a one-time link at which they set their own password
        #[arg(long, conflicts_with = "password_stdin")]
        link: bool,
    },
    /// Show each person's email, status, role and teams
    List,
    /// Let in someone who waits, or who was deactivated
    Approve {
        /// Their email address
        email: String,
    },
    /// Make someone an admin
    Promote {
        /// Their email address
        email: String,
    },
    /// Make an admin a member
    Demote {
        /// Their email address
        email: String,
    },
    /// Put someone in these teams, and in no other that an admin chose
    Teams {
        /// Their email address
        email: String,
        /// Slugs from the catalog
        teams: Vec<String>,
    },
    /// End a person's sessions, keys, grants, connections, runs and approvals, with effect on the next call
    Deactivate {
        /// Their email address
        email: String,
    },
    /// Delete an address that was mistyped, or that still waits for approval
    Remove {
        /// The address
        email: String,
    },
}

#[derive(Subcommand)]
pub enum KeyCommand {
    /// Print a new key, which is not shown again
    Create {
        /// Whom the key acts for
        email: String,
        /// Let it call tools that change things
        #[arg(long)]
        write: bool,
        /// What it is for
        #[arg(long, default_value = "Command line")]
        name: String,
        /// Let it expire after this many days
        #[arg(long)]
        days: Option<u32>,
        /// Let it reach only this integration; repeat it for more. The run tools are `runs`
        #[arg(long = "integration", value_name = "NAME")]
        integrations: Vec<String>,
    },
    /// Show a person's keys
    List {
        /// Their email address
        email: String,
    },
    /// End a key, with effect on the next call
    Revoke {
        /// Whom the key acts for
        email: String,
        /// As `postern key list` prints it
        id: String,
    },
}

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Print a new service's client id and secret as JSON; the secret is not shown again
    Add {
        /// Such as nightly-report
        name: String,
        /// Let it call tools that change things
        #[arg(long)]
        write: bool,
        /// Put it in this team; repeat it for more
        #[arg(long = "team", value_name = "SLUG")]
        teams: Vec<String>,
        /// Give it no secret: it presents a token of this issuer, such as its CI platform
        #[arg(long, value_name = "URL", requires = "subject")]
        issuer: Option<String>,
        /// The `sub` of that token, exactly
        #[arg(long, value_name = "SUB", requires = "issuer")]
        subject: Option<String>,
    },
    /// Show each service's name, state, access, teams and proof
    List,
    /// End a service's tokens and runs, with effect on the next call, and give it no more
    Disable {
        /// The service's name
        name: String,
    },
    /// Let a disabled service get tokens again
    Enable {
        /// The service's name
        name: String,
    },
    /// Print a new secret, and end the old one and its tokens
    Rotate {
        /// The service's name
        name: String,
        /// In place of a new secret, have it present a token of this issuer from now on
        #[arg(long, value_name = "URL", requires = "subject")]
        issuer: Option<String>,
        /// The `sub` of that token, exactly
        #[arg(long, value_name = "SUB", requires = "issuer")]
        subject: Option<String>,
    },
    /// Put a service in these teams, and in no other that an admin chose
    Teams {
        /// The service's name
        name: String,
        /// Slugs from the catalog
        teams: Vec<String>,
    },
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token, which is not shown again
    Create {
        /// What it is for
        name: String,
        /// scim, admin or admin:read
        #[arg(long)]
        scope: TokenScope,
        /// Let it expire after this many days [default: 90, and never for scim]
        #[arg(long)]
        days: Option<u32>,
    },
    /// Show each token's id, scope, expiry and name
    List,
    /// End a token, with effect on the next request
    Revoke {
        /// As `postern token list` prints it
        id: String,
    },
}

#[derive(Subcommand)]
pub enum ClientCommand {
    /// Show each client's id, state, users and name
    List,
    /// Stop a client for every user, with effect on the next call
    Disable {
        /// As `postern client list` prints it
        id: String,
    },
    /// Let a disabled client and its grants work again
    Enable {
        /// As `postern client list` prints it
        id: String,
    },
}

#[derive(Subcommand)]
pub enum SigningKeyCommand {
    /// Show each key and its state
    List,
    /// Publish new keys, which take over with no failed call
    Rotate {
        /// When they start to sign
        #[arg(
            long,
            default_value_t = KeyOrder::USUAL_NOTICE_SECONDS,
            value_parser = clap::value_parser!(u32).range(NOTICE_SECONDS)
        )]
        after_seconds: u32,
    },
    /// Drop a key that has leaked; every token that it signed fails
    Revoke {
        /// As `postern signing-key list` prints it
        id: String,
    },
}

#[derive(Subcommand)]
pub enum SecretCommand {
    /// Move all that is stored from POSTERN_PREVIOUS_SECRET to POSTERN_SECRET
    Reencrypt,
}

#[derive(Subcommand)]
pub enum SettingsCommand {
    /// Show every setting with its value and meaning
    List,
    /// Change one setting
    Set {
        /// Such as mcp.enabled
        key: String,
        /// Such as true
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
}

#[derive(Subcommand)]
pub enum ToolsCommand {
    /// Connect to each integration, and show its health and tools
    List,
    /// Show each held tool, and what has changed
    Held,
    /// Let agents use the changed definitions
    Accept {
        /// As `postern tools held` prints them
        #[arg(required = true)]
        fingerprints: Vec<String>,
    },
    /// Keep the changed definitions held, and stop counting them as waiting
    Reject {
        /// As `postern tools held` prints them
        #[arg(required = true)]
        fingerprints: Vec<String>,
    },
}
