//! Reading the change that a step has made in its clone, without what its setup or its tests left.
//!
//! All of this runs in the step's sandbox, and its result is only a patch, which the bare clone then
//! reads for itself.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
};

use postern_domain::{
    runs::{CHANGED_FILES_BYTES, Change, Edits, FailureKind, PATCH_BYTES, StepFailure, visible},
    text::clip,
};

use crate::{
    git::{Git, MAX_ERROR_CHARS, MAX_OUTPUT_BYTES, PATCH_OPTIONS, records},
    index::{Difference, Entry, GitPath, LIST_DIFFERENCES},
    workspace::{Invocation, Workspace},
};

/// How deep clones may lie within clones.
const MAX_NESTING: usize = 10;
const MAX_NAMED_PATHS: usize = 10;

/// Runs git as if the step had configured nothing that hides a change.
const GIT: &str = r#"exec git -c core.fileMode=true -c core.symlinks=true -c core.ignoreCase=false \
    -c core.fsmonitor=false -c core.ignoreStat=false "$@""#;
/// A git that was killed leaves its lock behind.
const UNLOCK: &str = "[ ! -e .git/index.lock ] || rm -f .git/index.lock";
const LIST_SUBMODULES: &str = r"git config -z --file .gitmodules --get-regexp '\.path$' || true";
/// Prints what each of these submodules holds that its own remote does not.
const UNPUBLISHED_IN_SUBMODULES: &str = r#"for path; do
    if [ -e "$path/.git" ]; then
        git -C "$path" status --porcelain; git -C "$path" rev-list HEAD --not --remotes --tags
    elif [ -d "$path" ]; then ls -A "$path"; fi
done"#;
const FORGET_CLONES: &str = r#"for path; do rm -rf "$path.git"; done"#;

/// How a clone was when the step's own command began.
pub(crate) struct Baseline {
    /// The tree with the run's earlier change.
    start_tree: String,
    /// The files that the setup made, and its clones, each of which ends in `/`.
    made: HashSet<GitPath>,
    /// The tracked files that the setup or LFS changed, and what each became.
    prepared: HashMap<GitPath, Entry>,
    in_submodules: Vec<u8>,
}

impl Baseline {
    /// `is_prepared` says whether anything has touched the clone since it was checked out.
    pub async fn take(
        workspace: &Workspace<'_>,
        start_tree: String,
        is_prepared: bool,
    ) -> Result<Self, StepFailure> {
        let clone = StepClone(workspace);
        let in_submodules = clone.unpublished_in(&clone.submodules().await?).await?;
        let mut baseline =
            Self { start_tree, made: HashSet::new(), prepared: HashMap::new(), in_submodules };
        if is_prepared {
            let list = ["ls-files", "-z", "--others", "--exclude-standard"];
            baseline.made = records(&clone.git(&list, b"").await?).map(Vec::from).collect();
            clone.git(&["add", "--update"], b"").await?;
            let differences = clone.differences_from(&baseline.start_tree).await?;
            baseline.prepared =
                differences.into_iter().map(|each| (each.path, each.after)).collect();
        }
        Ok(baseline)
    }

    /// The run's whole change as the step has left it, or `None` if the step added nothing to one.
    pub async fn change_since(
        &self,
        git: &Git<'_>,
        workspace: &Workspace<'_>,
        edits: Edits,
    ) -> Result<Option<Change>, StepFailure> {
        let clone = StepClone(workspace);
        clone.script(UNLOCK, &[]).await?;
        let submodules = clone.submodules().await?;
        if edits == Edits::All {
            self.check_submodules(&clone, &submodules).await?;
        }
        let mut left_out = BTreeSet::new();
        let mut keeps = |path: &[u8]| {
            let is_made = self.has_made(path);
            let is_kept = !is_made && edits.keeps_new_file(&String::from_utf8_lossy(path));
            if !is_kept && !self.made.contains(path) {
                left_out.insert(visible(path));
            }
            is_kept
        };
        self.stage_tracked(&clone, &submodules, &mut keeps).await?;
        clone.stage_untracked(&submodules, &mut keeps).await?;
        note_left_out(git, &left_out);

        clone.check_size_since(&git.base_commit).await?;
        let patch = clone.patch_since(&git.base_commit).await?;
        read_again(git, &patch, &self.start_tree).await.map_err(|reason| unreadable_change(&reason))
    }

    fn has_made(&self, path: &[u8]) -> bool {
        let mut folders = (0..path.len()).filter(|end| path[*end] == b'/').map(|end| &path[..=end]);
        self.made.contains(path) || folders.any(|folder| self.made.contains(folder))
    }

    async fn check_submodules(
        &self,
        clone: &StepClone<'_>,
        submodules: &[GitPath],
    ) -> Result<(), StepFailure> {
        let unpublished = clone.unpublished_in(submodules).await?;
        if unpublished.is_empty() || unpublished == self.in_submodules {
            return Ok(());
        }
        let what = String::from_utf8_lossy(&unpublished);
        Err(FailureKind::CommandFailed.because(format!(
            "It has edited or committed inside a submodule, which is another repository and cannot \
             be delivered:\n{}",
            clip(what.trim_end(), MAX_ERROR_CHARS)
        )))
    }

    /// Stages every edit to what git tracks, and then takes back out what is not the step's own.
    async fn stage_tracked(
        &self,
        clone: &StepClone<'_>,
        submodules: &[GitPath],
        keeps: &mut impl FnMut(&[u8]) -> bool,
    ) -> Result<(), StepFailure> {
        clone.git(&["add", "--update"], b"").await?;
        let mut restored = Vec::new();
        for Difference { path, before, after, is_new } in
            clone.differences_from(&self.start_tree).await?
        {
            // A clone that was added as it is would be a link to a commit that nobody else has.
            let is_dangling =
                after.is_submodule() && !before.is_submodule() && !submodules.contains(&path);
            if is_dangling || self.prepared.get(&path) == Some(&after) || (is_new && !keeps(&path))
            {
                restored.extend(format!("{} {}\t", before.mode, before.object).bytes());
                restored.extend(path.into_iter().chain([0]));
            }
        }
        if !restored.is_empty() {
            clone.git(&["update-index", "-z", "--index-info"], &restored).await?;
        }
        Ok(())
    }
}

/// The step's clone, as git sees it from inside the sandbox.
struct StepClone<'a>(&'a Workspace<'a>);

impl StepClone<'_> {
    /// Stages the new files that are kept. A clone among them becomes its files, unless it is one of
    /// the `submodules`.
    async fn stage_untracked(
        &self,
        submodules: &[GitPath],
        keeps: &mut impl FnMut(&[u8]) -> bool,
    ) -> Result<(), StepFailure> {
        for _ in 0..MAX_NESTING {
            let listed =
                self.git(&["ls-files", "-z", "--others", "--exclude-standard"], b"").await?;
            let mut files = Vec::new();
            let mut clones = Vec::new();
            for path in records(&listed).filter(|path| keeps(path)) {
                match path.strip_suffix(b"/") {
                    Some(folder) if submodules.iter().any(|known| known == folder) => {
                        files.push(folder)
                    }
                    Some(_) => clones.push(path.to_vec()),
                    None => files.push(path),
                }
            }
            if clones.is_empty() {
                let add = ["update-index", "--add", "--replace", "-z", "--stdin"];
                return self.git(&add, &files.join(&0)).await.map(drop);
            }
            self.script(FORGET_CLONES, &clones).await?;
        }
        Err(unreadable_change("it holds clones within clones, too deeply."))
    }

    /// The paths that `.gitmodules` declares.
    async fn submodules(&self) -> Result<Vec<GitPath>, StepFailure> {
        let listed = self.script(LIST_SUBMODULES, &[]).await?;
        let path_of = |record: &[u8]| record.splitn(2, |byte| *byte == b'\n').nth(1).map(Vec::from);
        Ok(records(&listed).filter_map(path_of).collect())
    }

    async fn unpublished_in(&self, submodules: &[GitPath]) -> Result<Vec<u8>, StepFailure> {
        if submodules.is_empty() {
            return Ok(Vec::new());
        }
        self.script(UNPUBLISHED_IN_SUBMODULES, submodules).await
    }

    async fn differences_from(&self, tree: &str) -> Result<Vec<Difference>, StepFailure> {
        let raw = self.git(&[&LIST_DIFFERENCES[..], &[tree, "--"]].concat(), b"").await?;
        Ok(Difference::all_in(&raw))
    }

    /// A small patch can hold huge files, which the server's own git would then unpack in memory.
    async fn check_size_since(&self, commit: &str) -> Result<(), StepFailure> {
        let differences = self.differences_from(commit).await?;
        let objects =
            Vec::from_iter(differences.into_iter().map(|each| each.after.object)).join("\n");
        let sizes =
            self.git(&["cat-file", "--batch-check=%(objectsize)"], objects.as_bytes()).await?;
        let sizes = String::from_utf8_lossy(&sizes);
        if sizes.lines().filter_map(|size| size.parse().ok()).fold(0, u64::saturating_add)
            > CHANGED_FILES_BYTES
        {
            let message = "The files that it changes are over the limit of 256 MiB together.";
            return Err(FailureKind::PatchTooLarge.because(message));
        }
        Ok(())
    }

    async fn patch_since(&self, commit: &str) -> Result<Vec<u8>, StepFailure> {
        let diff = ["diff-index", "--cached", "--ignore-submodules=none"].into_iter();
        let arguments = diff.chain(PATCH_OPTIONS).chain([commit, "--"]).map(OsStr::new);
        let patch = self.run(&Invocation::of_script(GIT, arguments), b"", PATCH_BYTES).await?;
        patch.ok_or_else(too_large)
    }

    async fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, StepFailure> {
        let git = Invocation::of_script(GIT, arguments.iter().map(OsStr::new));
        self.run(&git, input, MAX_OUTPUT_BYTES).await?.ok_or_else(too_large)
    }

    async fn script(&self, script: &str, paths: &[GitPath]) -> Result<Vec<u8>, StepFailure> {
        let paths = relative(paths);
        let script =
            Invocation::of_script(script, paths.iter().map(|path| OsStr::from_bytes(path)));
        self.run(&script, b"", MAX_OUTPUT_BYTES).await?.ok_or_else(too_large)
    }

    async fn run(
        &self,
        invocation: &Invocation,
        input: &[u8],
        max_bytes: usize,
    ) -> Result<Option<Vec<u8>>, StepFailure> {
        match self.0.output(invocation, input, max_bytes).await? {
            Some(output) if !output.status.success() => {
                Err(unreadable_change(&String::from_utf8_lossy(&output.stderr)))
            }
            output => Ok(output.map(|output| output.stdout)),
        }
    }
}

/// A sandbox shows each file that an argument names by an absolute path, and these are a step's words.
fn relative(paths: &[GitPath]) -> Vec<GitPath> {
    paths.iter().map(|path| [b"./", path.as_slice()].concat()).collect()
}

/// Has the bare clone write the patch afresh, so that what people read is what git would apply.
async fn read_again(
    git: &Git<'_>,
    patch: &[u8],
    start_tree: &str,
) -> Result<Option<Change>, String> {
    let tree = git.stage(patch).await?;
    if tree == start_tree && !git.job.patch.is_empty() {
        return Ok(None);
    }
    let change = git.staged_change().await?;
    if git.stage(&change.patch).await? != tree {
        return Err("git does not apply it as it wrote it.".into());
    }
    Ok(Some(change))
}

fn note_left_out(git: &Git<'_>, paths: &BTreeSet<String>) {
    if paths.is_empty() {
        return;
    }
    let named = Vec::from_iter(paths.iter().take(MAX_NAMED_PATHS).map(String::as_str)).join(", ");
    let more = match paths.len().saturating_sub(MAX_NAMED_PATHS) {
        0 => String::new(),
        others => format!(" and {others} more"),
    };
    git.job
        .live
        .log()
        .note(&format!("Not part of the change, as a test's or the setup's: {named}{more}."));
}

fn too_large() -> StepFailure {
    FailureKind::PatchTooLarge.because("Its change is over the limit of 10 MiB.")
}

pub(crate) fn unreadable_change(reason: &str) -> StepFailure {
    let reason = clip(reason, MAX_ERROR_CHARS);
    FailureKind::CommandFailed.because(format!("Its change could not be read: {reason}"))
}
