//! What stays outside a sandbox, to serve its network and to hold it to its limits.

use std::{
    io,
    path::PathBuf,
    sync::{Arc, OnceLock, Weak},
    thread,
    time::Duration,
};

use async_trait::async_trait;
use postern_application::ports::Warden;
use postern_domain::sandbox::{Breach, Limits};
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    handover::{Received, Reception},
    meter::{DiskMeter, Processes},
    proxy::Proxy,
    scratch::ScratchFolder,
};

/// What a program does in this time is how far it can pass a limit.
const LOOK_EVERY: Duration = Duration::from_millis(50);

pub(crate) struct Duties {
    pub proxy: Option<Proxy>,
    pub limits: Limits,
    /// The folders that the sandbox can write.
    pub written: Vec<PathBuf>,
}

pub(crate) struct SandboxWarden {
    /// It is `None` for a sandbox that needs only its folder kept.
    duty: Option<Duty>,
    _scratch: ScratchFolder,
}

struct Duty {
    /// It is set before the program starts.
    watch: Arc<OnceLock<Arc<Watch>>>,
    _serving: AbortOnDropHandle<()>,
}

struct Watch {
    limits: Limits,
    written: Vec<PathBuf>,
    processes: Processes,
    breach: OnceLock<Breach>,
}

impl SandboxWarden {
    pub fn new(scratch: ScratchFolder) -> Self {
        Self { duty: None, _scratch: scratch }
    }

    pub fn take_up(&mut self, duties: Duties, reception: Reception) {
        let watch = Arc::new(OnceLock::new());
        let slot = watch.clone();
        let serving = tokio::spawn(async move {
            if let Err(error) = serve(duties, reception, &slot).await {
                tracing::error!(%error, "a sandbox's network or limits cannot be enforced");
            }
        });
        self.duty = Some(Duty { watch, _serving: AbortOnDropHandle::new(serving) });
    }
}

#[async_trait]
impl Warden for SandboxWarden {
    async fn breach(&self) -> Option<Breach> {
        let Some(watch) = self.duty.as_ref()?.watch.get().cloned() else {
            return Some(Breach::Unenforced);
        };
        if watch.breach.get().is_some() || watch.limits.disk_mb.is_none() {
            return watch.breach.get().copied();
        }
        // A program may fill its disk and end between two looks.
        let last_look = move || watch.check_disk(&mut DiskMeter::default()).err();
        spawn_blocking(last_look).await.ok()?
    }
}

async fn serve(
    duties: Duties,
    reception: Reception,
    slot: &OnceLock<Arc<Watch>>,
) -> io::Result<()> {
    let Duties { proxy, limits, written } = duties;
    let Received { files, entrance } = reception.receive().await?;
    let mut files = files.into_iter();
    let processes = Processes::new(files.next().ok_or(io::ErrorKind::UnexpectedEof)?);
    let watch = Arc::new(Watch { limits, written, processes, breach: OnceLock::new() });
    watch.begin()?;
    let serving = proxy.map(|proxy| proxy.serve(files.collect())).transpose()?;

    slot.get_or_init(|| watch);
    entrance.let_through().await?;
    if let Some(serving) = serving {
        serving.join_all().await;
    }
    Ok(())
}

impl Watch {
    /// The disk has a thread to itself, since to measure it can take long.
    fn begin(self: &Arc<Self>) -> io::Result<()> {
        let Limits { memory_mb, max_processes, disk_mb } = self.limits;
        if !self.limits.is_empty() {
            self.processes.check_control()?;
        }
        if memory_mb.is_some() || max_processes.is_some() {
            keep_looking(Arc::downgrade(self), |watch| watch.processes.check(&watch.limits))?;
        }
        if disk_mb.is_some() {
            let mut meter = DiskMeter::default();
            keep_looking(Arc::downgrade(self), move |watch| watch.check_disk(&mut meter))?;
        }
        Ok(())
    }

    fn check_disk(&self, meter: &mut DiskMeter) -> Result<(), Breach> {
        meter.check(&self.limits, &self.written, &self.processes)
    }
}

/// Looks until the warden is dropped, or a look finds a breach and the sandbox is ended.
fn keep_looking(
    watch: Weak<Watch>,
    mut look: impl FnMut(&Watch) -> Result<(), Breach> + Send + 'static,
) -> io::Result<()> {
    thread::Builder::new().name("warden".into()).spawn(move || {
        while let Some(watch) = watch.upgrade() {
            if let Err(breach) = look(&watch) {
                watch.breach.get_or_init(|| breach);
                return watch.processes.kill();
            }
            drop(watch);
            thread::sleep(LOOK_EVERY);
        }
    })?;
    Ok(())
}
