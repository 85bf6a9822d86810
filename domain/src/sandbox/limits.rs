//! How much of the machine a sandbox may use.

use serde::{Deserialize, Serialize};

const BYTES_PER_MB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub memory_mb: Option<u32>,
    /// Each thread counts.
    pub max_processes: Option<u32>,
    pub disk_mb: Option<u32>,
}

/// Why a sandbox was ended, or never began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Breach {
    #[error("it used more than its {0} MB of memory")]
    Memory(u32),
    #[error("it had more than its {0} processes and threads")]
    Processes(u32),
    #[error("it used more than its {0} MB of disk")]
    Disk(u32),
    #[error("its `network` or its limits cannot be enforced here, so it was not started")]
    Unenforced,
}

impl Limits {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn check_memory(&self, bytes: u64) -> Result<(), Breach> {
        check(self.memory_mb, bytes.div_ceil(BYTES_PER_MB), Breach::Memory)
    }

    pub fn check_processes(&self, threads: u64) -> Result<(), Breach> {
        check(self.max_processes, threads, Breach::Processes)
    }

    pub fn check_disk(&self, bytes: u64) -> Result<(), Breach> {
        check(self.disk_mb, bytes.div_ceil(BYTES_PER_MB), Breach::Disk)
    }
}

fn check(limit: Option<u32>, used: u64, breach: fn(u32) -> Breach) -> Result<(), Breach> {
    match limit {
        Some(limit) if used > limit.into() => Err(breach(limit)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_may_be_reached_but_not_passed() {
        let limits = Limits { memory_mb: Some(2), max_processes: Some(3), disk_mb: Some(1) };
        for (verdict, expected) in [
            (limits.check_memory(2 << 20), Ok(())),
            (limits.check_memory((2 << 20) + 1), Err(Breach::Memory(2))),
            (limits.check_processes(3), Ok(())),
            (limits.check_processes(4), Err(Breach::Processes(3))),
            (limits.check_disk(1 << 20), Ok(())),
            (limits.check_disk(u64::MAX), Err(Breach::Disk(1))),
            (Limits::default().check_memory(u64::MAX), Ok(())),
        ] {
            assert_eq!(verdict, expected);
        }
    }
}
