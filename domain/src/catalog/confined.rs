//! The entries that take a sandbox's keys. Each lists them itself, since serde cannot both flatten a
//! struct and refuse unknown keys.

use std::path::Path;

use super::{Agent, Integration, Step};
use crate::sandbox::{Confinement, Limits};

macro_rules! confined {
    ($($entry:ty),+) => {$(
        impl $entry {
            pub fn confinement(&self) -> Confinement {
                let Self { memory_mb, max_processes, disk_mb, .. } = *self;
                Confinement {
                    mounts: self.mounts.clone(),
                    writable: self.writable.clone(),
                    network: self.network.clone(),
                    limits: Limits { memory_mb, max_processes, disk_mb },
                }
            }

            pub(super) fn anchor_mounts(&mut self, folder: &Path) {
                for mount in self.mounts.iter_mut().chain(&mut self.writable) {
                    *mount = folder.join(mount.as_path());
                }
            }
        }
    )+};
}

confined!(Agent, Integration, Step);
