//! Measuring what a sandbox uses: its processes by its own `/proc`, and its disk by its folders.

use std::{
    collections::HashSet,
    fs::{self, File, Metadata},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::MetadataExt,
    },
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use postern_domain::sandbox::{Breach, Limits};
use rustix::{fs::statvfs, process::Signal};

/// Bubblewrap's own process. When it dies, the kernel ends every other in the sandbox.
const FIRST_PROCESS: &str = "1";
const BYTES_PER_BLOCK: u64 = 512;
/// Free space is only a hint, since others free some too.
const WALK_AT_LEAST_EVERY: Duration = Duration::from_secs(10);

/// A sandbox's processes.
pub(crate) struct Processes {
    proc: OwnedFd,
}

impl Processes {
    pub fn new(proc: OwnedFd) -> Self {
        Self { proc }
    }

    /// Fails unless the sandbox can be both measured and ended.
    pub fn check_control(&self) -> io::Result<()> {
        fs::read(self.root().join(FIRST_PROCESS).join("status"))?;
        self.signal(Signal::CONT)
    }

    pub fn kill(&self) {
        // This fails if the sandbox has ended by itself.
        let _ = self.signal(Signal::KILL);
    }

    pub fn check(&self, limits: &Limits) -> Result<(), Breach> {
        let processes = self.list();
        limits.check_processes(processes.len() as u64)?;
        let mut threads = 0;
        let mut resident = 0;
        for process in &processes {
            let status = fs::read_to_string(process.join("status")).unwrap_or_default();
            threads += sum_of(&status, &["Threads:"]);
            resident += resident_bytes(&status);
        }
        limits.check_processes(threads)?;
        // That sum counts a page once for each process that shares it. The exact one costs more.
        limits.check_memory(resident).or_else(|_| {
            limits.check_memory(processes.iter().map(|process| share_of_memory(process)).sum())
        })
    }

    /// Files that are still open take up room although they are in no folder.
    fn deleted_files(&self) -> impl Iterator<Item = Metadata> {
        let open = self.list().into_iter().flat_map(|process| entries(&process.join("fd")));
        open.filter_map(|link| link.metadata().ok()).filter(|file| file.nlink() == 0)
    }

    fn root(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.proc.as_raw_fd()).into()
    }

    fn list(&self) -> Vec<PathBuf> {
        let is_program = |path: &PathBuf| {
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            name != FIRST_PROCESS && name.parse::<u32>().is_ok()
        };
        entries(&self.root()).filter(is_program).collect()
    }

    fn signal(&self, signal: Signal) -> io::Result<()> {
        send_signal(File::open(self.root().join(FIRST_PROCESS))?, signal)
    }
}

#[cfg(target_os = "linux")]
fn send_signal(process: File, signal: Signal) -> io::Result<()> {
    Ok(rustix::process::pidfd_send_signal(process, signal)?)
}

#[cfg(not(target_os = "linux"))]
fn send_signal(_: File, _: Signal) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Files that are only mapped do not count, since the kernel can drop their pages.
fn resident_bytes(status: &str) -> u64 {
    sum_of(status, &["RssAnon:", "RssShmem:", "VmSwap:"]) * 1024
}

fn share_of_memory(process: &Path) -> u64 {
    let read = |file| fs::read_to_string(process.join(file)).unwrap_or_default();
    match sum_of(&read("smaps_rollup"), &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]) {
        // A process can hide that file.
        0 => resident_bytes(&read("status")),
        kilobytes => kilobytes * 1024,
    }
}

/// Adds up lines such as `RssAnon:  120 kB`.
fn sum_of(text: &str, fields: &[&str]) -> u64 {
    let value_of = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().filter(|field| fields.contains(field))?;
        words.next()?.parse::<u64>().ok()
    };
    text.lines().filter_map(value_of).sum()
}

/// What vanishes while it is read is left out.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// To walk a large clone takes long, so it is walked again only when the file system has lost enough
/// room for the limit to be passed.
#[derive(Default)]
pub(crate) struct DiskMeter {
    last_walk: Option<Walk>,
}

struct Walk {
    at: Instant,
    used: u64,
    /// For each folder, its file system's free bytes just before.
    free: Vec<u64>,
}

impl DiskMeter {
    pub fn check(
        &mut self,
        limits: &Limits,
        folders: &[PathBuf],
        processes: &Processes,
    ) -> Result<(), Breach> {
        let free_bytes = |folder| statvfs(folder).map_or(0, |fs| fs.f_bfree * fs.f_frsize);
        let free = Vec::from_iter(folders.iter().map(free_bytes));
        if let Some(last) =
            self.last_walk.as_ref().filter(|last| last.at.elapsed() < WALK_AT_LEAST_EVERY)
        {
            let losses = last.free.iter().zip(&free).map(|(then, now)| then.saturating_sub(*now));
            if limits.check_disk(last.used + losses.max().unwrap_or(0)).is_ok() {
                return Ok(());
            }
        }
        let used = used_bytes(folders, processes);
        self.last_walk = Some(Walk { at: Instant::now(), used, free });
        limits.check_disk(used)
    }
}

fn used_bytes(folders: &[PathBuf], processes: &Processes) -> u64 {
    let mut counted = HashSet::new();
    let mut size_of = |file: Metadata| {
        let is_new = counted.insert((file.dev(), file.ino()));
        // Even an empty file takes an inode.
        if is_new { file.blocks().max(1) * BYTES_PER_BLOCK } else { 0 }
    };
    let mut used = processes.deleted_files().map(&mut size_of).sum();
    let mut unvisited = Vec::from_iter(folders.iter().filter_map(|root| root.canonicalize().ok()));
    while let Some(path) = unvisited.pop() {
        let Ok(file) = path.symlink_metadata() else { continue };
        if file.is_dir() {
            unvisited.extend(entries(&path));
        }
        used += size_of(file);
    }
    used
}
