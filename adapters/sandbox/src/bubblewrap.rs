//! The command line of bubblewrap, and whether it works here.

use std::process::Command;

use postern_application::ports::NoSandbox;
use postern_domain::sandbox::SandboxCause;

use crate::{kernel, view::SYSTEM_PATHS};

/// Prepares bubblewrap with a sandbox that shows only the system's paths, and has no network.
///
/// The sandbox has its own process namespace, which is what lets a cancellation end every
/// descendant. Bubblewrap hands its own environment on to the program, so no secret is on a command
/// line.
pub(crate) fn bubblewrap() -> Command {
    let program = which::which("bwrap").unwrap_or_else(|_| "bwrap".into());
    let mut command = Command::new(program);
    command.env_clear().env("LANG", "C.UTF-8");
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    for path in SYSTEM_PATHS {
        command.args(["--ro-bind-try", path, path]);
    }
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    command
}

/// Checks that bubblewrap works on this machine.
pub async fn check_sandbox() -> Result<(), NoSandbox> {
    let mut do_nothing = bubblewrap();
    do_nothing.args(["--share-net", "--", "/bin/sh", "-c", ":"]);
    let Ok(output) = tokio::process::Command::from(do_nothing).output().await else {
        let seen = "bubblewrap (`bwrap`) is not installed".to_owned();
        return Err(NoSandbox { cause: SandboxCause::NotInstalled, seen });
    };
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let seen = format!("bubblewrap does not work here: {}", stderr.trim());
        return Err(NoSandbox { cause: SandboxCause::of(&stderr, kernel::settings()), seen });
    }
    Ok(())
}
