//! Making a step's own clone, before any of its code runs.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use crate::{
    git::{Git, NO_DIFF_ATTRIBUTES, git_output, run_git, write_attributes},
    index::{Difference, LIST_DIFFERENCES},
    lfs,
};

/// Git converts nothing on the way in or out, so a file arrives with the bytes that a step left.
const NO_CONVERSIONS: &str = "* -text -ident -filter -working-tree-encoding\n";

/// Makes the clone in `tree`, with no remote, and with the run's change so far applied. That
/// must be staged in the bare clone.
pub(crate) async fn check_out(git: &Git<'_>, tree: &Path) -> Result<(), String> {
    let run = async |args: &[&str]| run_git(&mut git.command_in(tree, args), b"").await;
    let mut clone = git.command(&["clone", "--quiet", "--no-hardlinks", "--no-checkout", "git"]);
    run_git(clone.arg(tree).env_remove("GIT_DIR"), b"").await?;
    write_attributes(&tree.join(".git"), &format!("{NO_CONVERSIONS}{NO_DIFF_ATTRIBUTES}"))?;
    run(&["reset", "--quiet", "--hard"]).await?;

    // Only the base commit says where submodules come from. A step's change could name any URL.
    if git.job.has_submodules {
        run(&["remote", "set-url", "origin", &git.job.url]).await?;
        update_submodules(git, tree, &["--init", "--recursive"]).await?;
        empty_removed_submodules(git, tree).await?;
    }
    if !git.job.patch.is_empty() {
        let mut apply = git.command_in(tree, &["apply", "--index", "--whitespace=nowarn"]);
        run_git(&mut apply, &git.job.patch).await?;
        if git.job.has_submodules {
            update_submodules(git, tree, &[]).await?;
        }
    }
    run(&["remote", "remove", "origin"]).await?;
    if git.job.has_lfs {
        lfs::check_out(git, tree).await?;
    }
    // A step's change is later compared with this tree, so the clone must have it.
    run(&["write-tree"]).await.map(drop)
}

async fn update_submodules(git: &Git<'_>, tree: &Path, options: &[&str]) -> Result<(), String> {
    let mut update = git.command_in(tree, &["submodule", "--quiet", "update", "--checkout"]);
    git.allow_other_remotes(update.args(options), Vec::new());
    run_git(&mut update, b"").await.map(drop)
}

/// A patch that removes a submodule leaves its files behind, which would then pass for a step's own.
async fn empty_removed_submodules(git: &Git<'_>, tree: &Path) -> Result<(), String> {
    let raw = git_output(git.command(&LIST_DIFFERENCES).arg("HEAD"), b"").await?;
    for Difference { path, before, after, .. } in Difference::all_in(&raw) {
        if before.is_submodule() && !after.is_submodule() {
            let mut deinit = git
                .command_in(tree, &["--literal-pathspecs", "submodule", "deinit", "--force", "--"]);
            run_git(deinit.arg(OsStr::from_bytes(&path)), b"").await?;
        }
    }
    Ok(())
}
