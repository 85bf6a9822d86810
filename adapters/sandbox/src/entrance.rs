//! What runs first inside a sandbox that has a warden.

use std::{
    convert::Infallible,
    ffi::OsString,
    fs::{self, File},
    io,
    net::{SocketAddr, TcpListener},
    os::{fd::OwnedFd, unix::process::CommandExt},
    process::Command,
};

use rustix::process::{Resource, Rlimit, getrlimit, setpriority_process, setrlimit};

use crate::handover::hand_over;

/// The kernel refuses forks this far above the limit. The warden has then seen the limit passed, and
/// can say why the sandbox ended.
const PROCESS_MARGIN: u64 = 1000;
const LOWEST_PRIORITY: i32 = 19;
/// A machine that runs out of memory kills these processes first.
const FIRST_TO_KILL: &str = "1000";

/// The hidden command `postern enter-sandbox`.
pub struct Entrance {
    /// Where to listen, in the sandbox's own network, on the warden's behalf.
    pub listen: Vec<SocketAddr>,
    pub max_processes: Option<u32>,
}

impl Entrance {
    pub(crate) fn arguments(&self) -> Vec<String> {
        let mut arguments = vec!["enter-sandbox".to_owned()];
        arguments.extend(self.listen.iter().map(|address| format!("--listen={address}")));
        arguments.extend(self.max_processes.map(|limit| format!("--max-processes={limit}")));
        arguments
    }

    /// Becomes the program that `words` name, and so returns only if that fails.
    pub fn enter(&self, words: &[OsString]) -> io::Result<Infallible> {
        let mut files = vec![OwnedFd::from(File::open("/proc")?)];
        for address in &self.listen {
            files.push(TcpListener::bind(address)?.into());
        }
        self.give_way()?;
        hand_over(&files)?;
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        Err(Command::new(program).args(arguments).exec())
    }

    /// Lets the gateway and the warden go first, whatever the program does.
    fn give_way(&self) -> io::Result<()> {
        setpriority_process(None, LOWEST_PRIORITY)?;
        fs::write("/proc/self/oom_score_adj", FIRST_TO_KILL)?;
        if let Some(limit) = self.max_processes {
            let inherited = getrlimit(Resource::Nproc).maximum.unwrap_or(u64::MAX);
            let most = Some(inherited.min(u64::from(limit) + PROCESS_MARGIN));
            setrlimit(Resource::Nproc, Rlimit { current: most, maximum: most })?;
        }
        Ok(())
    }
}
