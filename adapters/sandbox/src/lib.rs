//! The sandbox around agents, shell steps and stdio servers, on bubblewrap.
//!
//! This crate imports `application`, `domain` and its drivers.
//!
//! A sandbox with a `network` or a limit starts Postern's own binary first, as [`Entrance`]. That
//! hands the sandbox's `/proc` and its listening sockets to a warden outside, and only then becomes
//! the program. So nothing of Postern's runs inside, where the program could stop it.

mod bubblewrap;
mod dial;
mod enclose;
mod entrance;
mod handover;
mod homes;
mod kernel;
mod meter;
mod program;
mod proxy;
mod scratch;
mod tools_relay;
mod view;
mod warden;

use std::{io, path::PathBuf, sync::Arc};

use async_trait::async_trait;
pub use bubblewrap::check_sandbox;
pub use entrance::Entrance;
use postern_application::ports::{Enclosed, Enclosure, NoSandbox, NotEnclosed, Sandboxes, Scratch};
use postern_domain::{access::Departure, catalog::Name, id::UserId, network::Network};
pub use proxy::destination_of;
use scratch::ScratchFolder;

/// Begins an HTTP client that takes the network's proxy and CAs.
pub type ClientFor = fn(&Arc<Network>) -> reqwest::ClientBuilder;

pub struct Bubblewrap {
    /// Programs work below this folder, and no sandbox may see the rest of it.
    data_dir: PathBuf,
    network: Arc<Network>,
    client: ClientFor,
    /// It is read at the start, since an upgrade may replace the file while this process runs.
    own_binary: PathBuf,
}

impl Bubblewrap {
    pub fn new(data_dir: PathBuf, network: Arc<Network>, client: ClientFor) -> io::Result<Self> {
        Ok(Self { data_dir, network, client, own_binary: std::env::current_exe()? })
    }
}

#[async_trait]
impl Sandboxes for Bubblewrap {
    async fn check(&self) -> Result<(), NoSandbox> {
        check_sandbox().await
    }

    fn scratch(&self) -> io::Result<Box<dyn Scratch>> {
        Ok(Box::new(ScratchFolder::new(&self.data_dir)?))
    }

    fn home(&self, integration: &Name, user: Option<UserId>) -> io::Result<PathBuf> {
        homes::open(&self.data_dir, integration, user)
    }

    fn has_homes_from_before(&self, departure: Departure) -> bool {
        homes::are_from_before(&self.data_dir, departure)
    }

    async fn erase_homes(&self, user: UserId) -> io::Result<()> {
        let folder = homes::folder_of(&self.data_dir, Some(user));
        tokio::task::spawn_blocking(move || scratch::remove(&folder)).await?
    }

    fn enclose(&self, enclosure: Enclosure<'_>) -> Result<Enclosed, NotEnclosed> {
        self.build(&enclosure)
    }
}
