//! The catalog's keys for a sandbox, which are the same on an agent, a shell step and a stdio server.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{AllowedHosts, Limits};
use crate::catalog::{Fault, Sandbox};

/// What a sandbox shows, reaches and may use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Confinement {
    /// Files and folders to read, beside the system's own.
    pub mounts: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Without it, the sandbox shares the server's network.
    pub network: Option<AllowedHosts>,
    pub limits: Limits,
}

impl Confinement {
    /// Whether Postern must stay beside the sandbox, to be its proxy or to watch its limits.
    pub fn needs_warden(&self) -> bool {
        self.network.is_some() || !self.limits.is_empty()
    }

    /// Whether it has any key but `mounts`, which is all that format 1 of the catalog knows.
    pub(crate) fn goes_beyond_mounts(&self) -> bool {
        self.needs_warden() || !self.writable.is_empty()
    }

    /// A key that only a sandbox can enforce is refused without one.
    pub(crate) fn check(&self, sandbox: Sandbox) -> Result<(), Fault> {
        let Limits { memory_mb, max_processes, disk_mb } = self.limits;
        let limits =
            [("memory_mb", memory_mb), ("max_processes", max_processes), ("disk_mb", disk_mb)];
        if let Some((key, _)) = limits.iter().find(|(_, limit)| *limit == Some(0)) {
            return Err(Fault::at(key, format!("`{key}` must be 1 or more")));
        }
        let others = [("writable", !self.writable.is_empty()), ("network", self.network.is_some())];
        let mut keys = others.into_iter().chain(limits.map(|(key, limit)| (key, limit.is_some())));
        if sandbox == Sandbox::None
            && let Some((key, _)) = keys.find(|(_, is_given)| *is_given)
        {
            return Err(Fault::at(
                key,
                format!("`{key}` holds only with sandbox = \"bubblewrap\""),
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_cannot_be_enforced_is_a_mistake() {
        for (keys, sandbox, fault) in [
            (json!({"network": [], "limits": {"disk_mb": 1}}), Sandbox::Bubblewrap, None),
            (json!({"limits": {"memory_mb": 0}}), Sandbox::Bubblewrap, Some("memory_mb")),
            (json!({"mounts": ["/opt"]}), Sandbox::None, None),
            (json!({"network": []}), Sandbox::None, Some("network")),
            (json!({"writable": ["/srv"]}), Sandbox::None, Some("writable")),
            (json!({"limits": {"max_processes": 9}}), Sandbox::None, Some("max_processes")),
        ] {
            let confinement: Confinement = serde_json::from_value(keys.clone()).unwrap();
            assert_eq!(confinement.check(sandbox).err().map(|fault| fault.key), fault, "{keys}");
        }
    }
}
