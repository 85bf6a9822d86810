//! Where the programs that the catalog names may run: sandboxes, and folders to work in.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use async_trait::async_trait;
use postern_domain::{
    access::Departure,
    catalog::Name,
    id::UserId,
    sandbox::{Breach, Confinement, RefusedHost, SandboxCause},
    secret::Secret,
};

/// Where a sandbox shows its home.
pub const SANDBOX_HOME: &str = "/home/agent";

#[async_trait]
pub trait Sandboxes: Send + Sync {
    /// Checks that a sandbox can be made on this machine.
    async fn check(&self) -> Result<(), NoSandbox>;

    fn scratch(&self) -> io::Result<Box<dyn Scratch>>;

    /// The lasting home of a stdio server: one user's, or else the one that all share.
    fn home(&self, integration: &Name, user: Option<UserId>) -> io::Result<PathBuf>;

    /// Whether the user has homes that were made before they left.
    fn has_homes_from_before(&self, departure: Departure) -> bool;

    async fn erase_homes(&self, user: UserId) -> io::Result<()>;

    fn enclose(&self, enclosure: Enclosure<'_>) -> Result<Enclosed, NotEnclosed>;
}

/// A new folder, which is removed when this is dropped.
pub trait Scratch: Send + Sync {
    fn path(&self) -> &Path;
}

/// A program, and the sandbox that it is to run in.
pub struct Enclosure<'a> {
    /// The program's name, and then its arguments.
    pub words: &'a [OsString],
    pub env: &'a [(String, Secret)],
    pub confinement: &'a Confinement,
    pub home: &'a Path,
    pub start_in: StartIn<'a>,
    /// The URL of an agent's tools, which a sandbox with a `network` gets a relay for.
    pub tools_url: Option<&'a str>,
    pub on_refusal: OnRefusal,
}

/// Is told of each host that the sandbox is refused, once.
pub type OnRefusal = Arc<dyn Fn(RefusedHost) + Send + Sync>;

#[derive(Clone, Copy)]
pub enum StartIn<'a> {
    /// A step's own clone, which it may write.
    Clone(&'a Path),
    /// A folder that is shown read-only, at its own path.
    Folder(&'a Path),
    Home,
}

pub struct Enclosed {
    pub command: Command,
    /// It must live for as long as the command runs.
    pub warden: Box<dyn Warden>,
}

/// Serves a sandbox's network, and ends a sandbox that passes a limit.
#[async_trait]
pub trait Warden: Send + Sync {
    /// The limit that was passed, if any. This is asked once the command has ended.
    async fn breach(&self) -> Option<Breach>;
}

#[derive(Debug, thiserror::Error)]
pub enum NotEnclosed {
    #[error("the program `{0}` was not found on the server")]
    NoProgram(String),
    #[error("`writable` names {0}, which is missing, or is in or around the data folder")]
    NotWritable(String),
    #[error("its sandbox could not be prepared: {0}")]
    Io(#[from] io::Error),
}

/// Why no sandbox can be made. It is displayed as what was seen, without the cause's advice.
#[derive(Debug, thiserror::Error)]
#[error("{seen}")]
pub struct NoSandbox {
    pub cause: SandboxCause,
    pub seen: String,
}
