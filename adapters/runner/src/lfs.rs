//! Git LFS, which runs only beside the bare clone.
//!
//! A step sees each file's content. What it changes is in the run's patch as content too, where a
//! reviewer can read it, and becomes a pointer only when it is delivered.

use std::{collections::HashSet, ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use serde_json::Value;
use tokio::process::Command;

use crate::git::{Git, git_output, records, run_git};

/// Puts their content in place of the base commit's pointers, but for those that the run has changed.
pub(crate) async fn check_out(git: &Git<'_>, tree: &Path) -> Result<(), String> {
    run_git(
        &mut command(git, &["fetch", "--include=", "--exclude=", "origin", &git.base_commit]),
        b"",
    )
    .await?;
    let listed =
        git_output(&mut command(git, &["ls-files", "--json", &git.base_commit]), b"").await?;
    let listed: Value =
        serde_json::from_slice(&listed).map_err(|_| "git-lfs 3.2 or later is needed.")?;

    // An unchanged path has no link of a step's making in it, so no copy can leave the clone.
    let changed: HashSet<_> = git.staged_paths().await?.into_iter().collect();
    for file in listed["files"].as_array().into_iter().flatten() {
        let name = file["name"].as_str().unwrap_or_default();
        let is_file = tree.join(name).symlink_metadata().is_ok_and(|file| file.is_file());
        if is_file && !changed.contains(name.as_bytes()) {
            let id = file["oid"].as_str().unwrap_or_default();
            copy_object(git, id, &tree.join(name))
                .await
                .map_err(|error| format!("{name}: {error}."))?;
        }
    }
    Ok(())
}

/// The file keeps its mode.
async fn copy_object(git: &Git<'_>, id: &str, to: &Path) -> std::io::Result<u64> {
    let folders = [id.get(..2), id.get(2..4)].map(Option::unwrap_or_default).join("/");
    let mut object =
        tokio::fs::File::open(git.folder.join("git/lfs/objects").join(folders).join(id)).await?;
    tokio::io::copy(&mut object, &mut tokio::fs::File::create(to).await?).await
}

/// Uploads each staged file that the repository keeps in LFS, and stages its pointer instead.
pub(crate) async fn upload_staged(git: &Git<'_>) -> Result<(), String> {
    let paths = git.staged_paths().await?.join(&0);
    let mut check = git.command(&["check-attr", "--cached", "-z", "--stdin", "filter"]);
    let attributes = git_output(&mut check, &paths).await?;
    let attributes = Vec::from_iter(attributes.split(|byte| *byte == 0));
    for [path, _, filter] in attributes.as_chunks().0 {
        if *filter == b"lfs" {
            upload(git, OsStr::from_bytes(path)).await?;
        }
    }
    Ok(())
}

async fn upload(git: &Git<'_>, path: &OsStr) -> Result<(), String> {
    let mut list = git.command(&["--literal-pathspecs", "ls-files", "-z", "--stage", "--"]);
    let listed = git_output(list.arg(path), b"").await?;
    let is_at_path =
        |entry: &&[u8]| entry.splitn(2, |byte| *byte == b'\t').nth(1) == Some(path.as_bytes());
    let entry = String::from_utf8_lossy(records(&listed).find(is_at_path).unwrap_or_default());
    // A file that is deleted, or is a link, has no content to upload.
    let [mode @ ("100644" | "100755"), blob, ..] = Vec::from_iter(entry.split(' '))[..] else {
        return Ok(());
    };

    let content = git_output(&mut git.command(&["cat-file", "blob", blob]), b"").await?;
    let pointer = git_output(&mut command(git, &["clean"]), &content).await?;
    // An empty file stays empty, and a pointer stays as it is.
    if pointer == content {
        return Ok(());
    }
    let text = String::from_utf8_lossy(&pointer);
    let id = text.lines().find_map(|line| line.strip_prefix("oid sha256:")).unwrap_or_default();
    run_git(&mut command(git, &["push", "--object-id", "origin", id]), b"").await?;

    let blob = run_git(&mut git.command(&["hash-object", "-w", "--stdin"]), &pointer).await?;
    let record = [format!("{mode} {blob}\t").as_bytes(), path.as_bytes(), b"\0"].concat();
    run_git(&mut git.command(&["update-index", "-z", "--index-info"]), &record).await.map(drop)
}

/// The server is always the repository's own, since a step could have written `.lfsconfig`.
fn command(git: &Git<'_>, args: &[&str]) -> Command {
    let url = git.job.url.trim_end_matches('/');
    let server = match git.web_url() {
        Some(_) => format!("{}.git/info/lfs", url.trim_end_matches(".git")),
        None => format!("file://{url}"),
    };
    let settings = [
        ("remote.origin.url", url),
        ("lfs.url", &server),
        ("lfs.pushurl", &server),
        ("lfs.locksverify", "false"),
    ];
    let mut command = git.command(&["lfs"]);
    git.allow_other_remotes(
        command.args(args),
        settings.map(|(key, value)| (key.into(), value.into())).into(),
    );
    command
}
