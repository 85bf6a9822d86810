//! A bare clone in which no step's code ever runs, with the run's change in its index.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use postern_application::{Result, ports::Job};
use postern_domain::{
    network::Network,
    runs::{Change, Diff, DiffStat, PATCH_BYTES, StepFailure, check_paths, git_username},
    text::clip,
};
use tokio::process::Command;
use url::Url;

use crate::process::{self, clean_command};

/// How much of git's error output is quoted in a step's failure.
pub(crate) const MAX_ERROR_CHARS: usize = 2000;

/// A list of paths, or a patch as it is written again, may be longer than a step's patch.
pub(crate) const MAX_OUTPUT_BYTES: usize = 4 * PATCH_BYTES;
pub(crate) const PATCH_OPTIONS: [&str; 4] =
    ["--patch", "--binary", "--full-index", "--find-renames"];

/// Some history helps an agent; all of it would make each step slow.
const FETCH_DEPTH: &str = "--depth=50";

/// Git's global configuration. Every directory is safe, since a local repository may belong to
/// another user. Redirects are not followed, since they would take the token with them.
const GLOBAL_CONFIG: &str = "[safe]\ndirectory = *\n\
    [http]\nfollowRedirects = false\n\
    [gc]\nauto = 0\n\
    [maintenance]\nauto = false\n";

/// Makes git look at a file's bytes to tell text from binary, whatever the repository says.
pub(crate) const NO_DIFF_ATTRIBUTES: &str = "* !diff\n";

/// Answers git's question for a credential from the environment.
const CREDENTIAL_HELPER: &str =
    r#"!f() { echo "username=$POSTERN_GIT_USER"; echo "password=$POSTERN_GIT_TOKEN"; }; f"#;

/// The bare clone of one attempt.
pub(crate) struct Git<'a> {
    /// The attempt's folder. The clone is its subfolder `git`.
    pub folder: &'a Path,
    pub job: &'a Job,
    pub network: &'a Arc<Network>,
    /// The id of the commit that the run's change applies to.
    pub base_commit: String,
}

impl<'a> Git<'a> {
    /// Makes the clone, with the job's base commit or else the head of its base branch.
    pub async fn fetch(
        folder: &'a Path,
        job: &'a Job,
        network: &'a Arc<Network>,
    ) -> Result<Self, String> {
        let mut git = Self { folder, job, network, base_commit: String::new() };
        fs::write(git.folder.join("config"), GLOBAL_CONFIG).map_err(|error| error.to_string())?;
        let branch = format!("refs/heads/{}", job.base_branch);
        git.run(&["init", "--quiet", "--bare"]).await?;
        write_attributes(&folder.join("git"), NO_DIFF_ATTRIBUTES)?;
        git.run(&["symbolic-ref", "HEAD", &branch]).await?;

        let source = job.base_commit.as_ref().unwrap_or(&branch);
        let refspec = format!("{source}:{branch}");
        git.run_remote(&["fetch", "--quiet", "--no-tags", FETCH_DEPTH, "--", &job.url, &refspec])
            .await?;
        git.base_commit = git.run(&["rev-parse", "HEAD"]).await?;
        Ok(git)
    }

    /// Prepares a git command on the bare clone.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = clean_command("git");
        command
            .args(args)
            .current_dir(self.folder)
            .env("GIT_DIR", self.folder.join("git"))
            .env("GIT_CONFIG_GLOBAL", self.folder.join("config"))
            .env("GIT_TERMINAL_PROMPT", "0")
            // Otherwise a submodule's `.lfsconfig` could have the server fetch from anywhere.
            .env("GIT_LFS_SKIP_SMUDGE", "1");
        command
    }

    /// Prepares a git command on the working tree `tree`, in place of the bare clone.
    pub fn command_in(&self, tree: &Path, args: &[&str]) -> Command {
        let mut command = self.command(args);
        command.env_remove("GIT_DIR").current_dir(tree);
        command
    }

    /// Runs git on the bare clone, and returns what it printed.
    pub async fn run(&self, args: &[&str]) -> Result<String, String> {
        run_git(&mut self.command(args), b"").await
    }

    /// Runs a git command that talks to the remote, and returns what it printed.
    ///
    /// The token is in the environment of this one process, and never in a file or an argument.
    pub async fn run_remote(&self, args: &[&str]) -> Result<String, String> {
        let mut command = self.command(args);
        self.share_network(&mut command);
        if let Some(token) = &self.job.token {
            let username = git_username(&self.job.url, token);
            let credentials = BASE64_STANDARD.encode(format!("{username}:{}", token.expose()));
            let header = format!("Authorization: Basic {credentials}");
            configure(&mut command, &[("http.extraHeader".into(), header)]);
        }
        run_git(&mut command, b"").await
    }

    /// Lets a command reach other hosts than the repository's, as submodules and LFS do. It gives the
    /// token only to the repository's own origin.
    pub fn allow_other_remotes(&self, command: &mut Command, mut settings: Vec<(String, String)>) {
        self.share_network(command);
        let web_url = self.web_url();
        command.env(
            "GIT_ALLOW_PROTOCOL",
            if web_url.is_some() { "http:https" } else { "http:https:file" },
        );
        settings.push(("http.followRedirects".into(), "initial".into()));
        if let Some(url) = web_url {
            let origin = url.origin().ascii_serialization();
            let host = url.host_str().unwrap_or_default();
            for by_ssh in [format!("git@{host}:"), format!("ssh://git@{host}/")] {
                settings.push((format!("url.{origin}/.insteadOf"), by_ssh));
            }
            if let Some(token) = &self.job.token {
                settings.push((format!("credential.{origin}.helper"), CREDENTIAL_HELPER.into()));
                command.env("POSTERN_GIT_USER", git_username(&self.job.url, token));
                command.env("POSTERN_GIT_TOKEN", token.expose());
            }
        }
        configure(command, &settings);
    }

    /// It is `None` for a repository on this machine.
    pub fn web_url(&self) -> Option<Url> {
        self.job.url.parse().ok()
    }

    fn share_network(&self, command: &mut Command) {
        for (name, value) in self.network.variables() {
            command.env(name, value.expose());
        }
    }

    /// Puts the base commit with `patch` applied into the index, and returns the id of that tree.
    pub async fn stage(&self, patch: &[u8]) -> Result<String, String> {
        self.run(&["read-tree", "HEAD"]).await?;
        if !patch.is_empty() {
            let mut apply = self.command(&["apply", "--cached", "--whitespace=nowarn"]);
            run_git(&mut apply, patch).await?;
        }
        self.run(&["write-tree"]).await
    }

    /// The paths at which the index differs from the base commit.
    pub async fn staged_paths(&self) -> Result<Vec<Vec<u8>>, String> {
        let mut list = self.command(&["diff-index", "--cached", "--name-only", "-z", "HEAD"]);
        Ok(records(&git_output(&mut list, b"").await?).map(Vec::from).collect())
    }

    /// What the index changes. It is git's own reading of the index, and not what a step's patch
    /// claimed about itself.
    pub async fn staged_change(&self) -> Result<Change, String> {
        let mut diff = self.command(&["diff-index", "--cached", "HEAD"]);
        let patch = git_output(diff.args(PATCH_OPTIONS), b"").await?;
        let diff = Diff::parse(&patch, &BTreeMap::new());
        let stat = DiffStat {
            files_changed: diff.files.len() as u64,
            insertions: diff.files.iter().map(|file| file.insertions).sum(),
            deletions: diff.files.iter().map(|file| file.deletions).sum(),
        };
        let blob_sizes = self.sizes_of(diff.blobs_without_size().collect()).await?;
        Ok(Change { patch, stat, objection: self.check_staged_paths().await?.err(), blob_sizes })
    }

    /// The outer error is git's, and the inner one says why the change may not be delivered.
    pub async fn check_staged_paths(&self) -> Result<Result<(), StepFailure>, String> {
        let paths = self.staged_paths().await?;
        let paths = Vec::from_iter(paths.iter().map(|path| String::from_utf8_lossy(path)));
        Ok(check_paths(paths.iter().map(AsRef::as_ref)))
    }

    async fn sizes_of(&self, blobs: Vec<String>) -> Result<BTreeMap<String, u64>, String> {
        let mut command = self.command(&["cat-file", "--batch-check=%(objectsize)"]);
        let sizes = run_git(&mut command, blobs.join("\n").as_bytes()).await?;
        let sizes = blobs.into_iter().zip(sizes.lines());
        Ok(sizes.filter_map(|(blob, size)| Some((blob, size.parse().ok()?))).collect())
    }
}

/// Settings for this one command, which are thus in no file and no argument.
fn configure(command: &mut Command, settings: &[(String, String)]) {
    command.env("GIT_CONFIG_COUNT", settings.len().to_string());
    for (index, (key, value)) in settings.iter().enumerate() {
        command.env(format!("GIT_CONFIG_KEY_{index}"), key);
        command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
}

/// Writes the attributes that overrule every `.gitattributes` of a clone.
pub(crate) fn write_attributes(git_dir: &Path, attributes: &str) -> Result<(), String> {
    let info = git_dir.join("info");
    let written =
        fs::create_dir_all(&info).and_then(|()| fs::write(info.join("attributes"), attributes));
    written.map_err(|error| error.to_string())
}

/// The parts of what git prints with `-z`.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Runs a prepared git command with `input`, and returns what it printed, less the final newlines.
pub(crate) async fn run_git(command: &mut Command, input: &[u8]) -> Result<String, String> {
    let stdout = git_output(command, input).await?;
    Ok(String::from_utf8_lossy(&stdout).trim_end_matches('\n').to_owned())
}

/// Like [`run_git`], and returns the very bytes.
pub(crate) async fn git_output(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let output = process::run(command, input, MAX_OUTPUT_BYTES, None)
        .await
        .map_err(|error| format!("git did not run: {error}."))?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!("git: {}", clip(stderr.trim(), MAX_ERROR_CHARS)));
    }
    Ok(output.stdout)
}
