//! A repository's `setup`, and what of it a run's later steps on this machine reuse.
//!
//! A snapshot is taken when the setup ends, before the step's own command can touch it, and serves
//! only its own run. Its home, with the package managers' caches, is always reused. What it left in
//! the clone is reused, in place of running it, only if nothing that it reads has changed.

use std::{
    collections::VecDeque,
    fs::File,
    process::Stdio,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use postern_application::ports::{Scratch, Setup, StepCommand};
use postern_domain::{
    catalog::Sandbox,
    id::RunId,
    runs::{FailureKind, StepFailure},
    secret::Digest,
};

use crate::{
    Runner,
    git::Git,
    workspace::{Invocation, Workspace},
};

const MAX_SNAPSHOTS: usize = 8;
const KEPT_FOR: Duration = Duration::from_secs(6 * 60 * 60);

const HOME_ARCHIVE: &str = "home.tar";
const TREE_ARCHIVE: &str = "tree.tar";

// `tar` runs in the sandbox, where a link that a step has made leads nowhere.
const PACK_HOME: &str = "cd && tar -cf - .";
const UNPACK_HOME: &str = "cd && tar -xf - --no-same-owner";
const UNPACK_TREE: &str = "tar -xf - --no-same-owner --skip-old-files";
const PACK_TREE: &str = "git ls-files -z --others --directory | tar -cf - --null -T -";
/// What differs from the index in tracked files and in submodules.
const TRACKED_STATE: &str = "git status --porcelain --untracked-files=no --ignore-submodules=none; \
    git submodule --quiet foreach --recursive git ls-files --others --directory";
const MAX_STATE_BYTES: usize = 1 << 20;

/// The latest snapshot of each run, oldest first.
#[derive(Default)]
pub(crate) struct Snapshots(Mutex<VecDeque<Arc<Snapshot>>>);

struct Snapshot {
    run: RunId,
    taken: Instant,
    folder: Box<dyn Scratch>,
    /// A digest of all that the setup depended on, or `None` if it must run each time.
    inputs: Option<Digest>,
}

impl Snapshots {
    pub fn forget(&self, run: RunId) {
        self.fresh().retain(|snapshot| snapshot.run != run);
    }

    fn of(&self, run: RunId) -> Option<Arc<Snapshot>> {
        self.fresh().iter().find(|snapshot| snapshot.run == run).cloned()
    }

    fn keep(&self, snapshot: Snapshot) {
        self.forget(snapshot.run);
        let mut all = self.fresh();
        all.push_back(Arc::new(snapshot));
        if all.len() > MAX_SNAPSHOTS {
            all.pop_front();
        }
    }

    fn fresh(&self) -> MutexGuard<'_, VecDeque<Arc<Snapshot>>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|snapshot| snapshot.taken.elapsed() < KEPT_FOR);
        all
    }
}

impl Snapshot {
    async fn pack(&self, workspace: &Workspace<'_>, script: &str, archive: &str) -> bool {
        let Ok(file) = File::create(self.folder.path().join(archive)) else { return false };
        workspace.run_on_files(script, Stdio::null(), file.into()).await
    }

    async fn unpack(&self, workspace: &Workspace<'_>, script: &str, archive: &str) -> bool {
        let Ok(file) = File::open(self.folder.path().join(archive)) else { return false };
        workspace.run_on_files(script, file.into(), Stdio::null()).await
    }
}

impl Runner {
    /// Runs the repository's setup, if it has one, or reuses what it left for an earlier step.
    pub(crate) async fn set_up(
        &self,
        git: &Git<'_>,
        step: &StepCommand,
        workspace: &Workspace<'_>,
        start_tree: &str,
    ) -> Result<(), StepFailure> {
        let Some(setup) = &step.setup else { return Ok(()) };
        let live = &git.job.live;
        let mut invocation = Invocation::of_script(&setup.script, []);
        // It finds the step's programs, but is not given the step's keys.
        invocation.env =
            step.env.iter().filter(|(name, _)| name == "PATH").chain(&setup.env).cloned().collect();
        // Without a sandbox each step has other paths, which what a setup leaves may hold.
        if workspace.sandbox == Sandbox::None {
            return run(git, &invocation, workspace).await;
        }

        let inputs = inputs_of(git, setup, &invocation, workspace, start_tree).await?;
        if let Some(earlier) = self.snapshots.of(git.job.run)
            && earlier.unpack(workspace, UNPACK_HOME, HOME_ARCHIVE).await
            && earlier.inputs.as_ref() == Some(&inputs)
            && earlier.unpack(workspace, UNPACK_TREE, TREE_ARCHIVE).await
        {
            live.log().note("Nothing that the setup reads has changed, so what it left is reused.");
            return Ok(());
        }
        let before = tracked_state(workspace).await;
        run(git, &invocation, workspace).await?;
        // An archive cannot carry an edit to a tracked file over to a later change.
        let is_reusable = before.is_some() && before == tracked_state(workspace).await;
        self.take_snapshot(git.job.run, workspace, is_reusable.then_some(inputs)).await;
        Ok(())
    }

    /// A failure only means that the next step runs the setup again.
    async fn take_snapshot(&self, run: RunId, workspace: &Workspace<'_>, inputs: Option<Digest>) {
        let Ok(folder) = self.sandboxes.scratch() else { return };
        let snapshot = Snapshot { run, taken: Instant::now(), folder, inputs };
        if snapshot.pack(workspace, PACK_HOME, HOME_ARCHIVE).await
            && (snapshot.inputs.is_none()
                || snapshot.pack(workspace, PACK_TREE, TREE_ARCHIVE).await)
        {
            self.snapshots.keep(snapshot);
        }
    }
}

async fn run(
    git: &Git<'_>,
    setup: &Invocation,
    workspace: &Workspace<'_>,
) -> Result<(), StepFailure> {
    let live = &git.job.live;
    live.log().note("The repository's setup begins.");
    let status = workspace.run_logged(setup, "", live).await?;
    if !status.success() {
        let message = format!("The repository's setup ended with {status}.");
        return Err(FailureKind::SetupFailed.because(message));
    }
    live.log().note("The setup is done.");
    Ok(())
}

async fn tracked_state(workspace: &Workspace<'_>) -> Option<Vec<u8>> {
    let read = Invocation::of_script(TRACKED_STATE, []);
    Some(workspace.output(&read, b"", MAX_STATE_BYTES).await.ok()??.stdout)
}

/// The script, its variables, the toolchains, and the files that it reads.
async fn inputs_of(
    git: &Git<'_>,
    setup: &Setup,
    invocation: &Invocation,
    workspace: &Workspace<'_>,
    start_tree: &str,
) -> Result<Digest, StepFailure> {
    let mut files = start_tree.to_owned();
    if !setup.inputs.is_empty() {
        let mut list = vec!["ls-files", "--stage", "--"];
        list.extend(setup.inputs.iter().map(String::as_str));
        files = git.run(&list).await.map_err(|reason| FailureKind::SetupFailed.because(reason))?;
    }
    let env = Vec::from_iter(invocation.env.iter().map(|(name, value)| (name, value.expose())));
    let mounts = &workspace.confinement.mounts;
    Ok(Digest::of(format!("{:?} {env:?} {mounts:?} {files}", setup.script)))
}
