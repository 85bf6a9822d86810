//! Starting a server's program, so that it and its children end with the gateway.

use std::{ffi::OsString, io, path::Path, process::Stdio, sync::Arc};

use postern_application::ports::{Enclosure, SANDBOX_HOME, StartIn, Warden};
use postern_domain::{
    catalog::{Name, Program},
    network::overruled_by,
    sandbox::Confinement,
    secret::Secret,
    upstream::Failure,
};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::web::Http;

/// A shell script that leads the child's process group, and ends the group once its own input
/// closes. The kernel closes that pipe however the gateway ends, `kill -9` included.
const WATCHDOG: &str = "trap '' TERM; read -r _; kill -TERM 0; sleep 1; kill -KILL 0";
const INHERITED_VARIABLES: [&str; 2] = ["PATH", "HOME"];
/// In the command and the `env` of a server that has a home of its own, this stands for that.
const HOME_PLACEHOLDER: &str = "{home}";

pub(super) struct Process {
    /// Dropping it ends the server, and every process that the server started.
    pub watchdog: Child,
    pub server: Child,
    pub warden: Option<Box<dyn Warden>>,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Process {
    pub fn spawn(name: &Name, program: &Program, http: &Http) -> Result<Self, Failure> {
        if let Some(cwd) = named_folder(program).filter(|cwd| !cwd.is_dir()) {
            return Err(Failure::MissingFolder(cwd.into()));
        }
        match &program.confinement {
            Some(confinement) => Self::spawn_enclosed(name, program, confinement, http),
            None => Self::spawn_unconfined(name, program, http).map_err(not_started),
        }
    }

    fn spawn_enclosed(
        name: &Name,
        program: &Program,
        confinement: &Confinement,
        http: &Http,
    ) -> Result<Self, Failure> {
        let home = http.sandboxes.home(name, program.user).map_err(not_started)?;
        let program = at_home(program, SANDBOX_HOME);
        let words =
            Vec::from_iter(program.command.iter().map(|word| OsString::from(word.expose())));
        let integration = name.clone();
        let enclosed = http.sandboxes.enclose(Enclosure {
            words: &words,
            env: &program.env,
            confinement,
            home: &home,
            // The folder of a catalog's file is not shown unasked, since secrets are often beside it.
            start_in: named_folder(&program).map_or(StartIn::Home, StartIn::Folder),
            tools_url: None,
            on_refusal: Arc::new(move |refused| tracing::warn!(%integration, "{refused}")),
        });
        let enclosed = enclosed.map_err(|why| Failure::NotStarted(why.to_string()))?;
        Self::spawn_watched(enclosed.command.into(), Some(enclosed.warden))
            .map_err(|error| Failure::NotStarted(format!("bubblewrap: {}", error.kind())))
    }

    fn spawn_unconfined(name: &Name, program: &Program, http: &Http) -> io::Result<Self> {
        let mut program = program.clone();
        if program.user.is_some() {
            let home = http.sandboxes.home(name, program.user)?;
            program = at_home(&program, &home.to_string_lossy());
            program.env.insert(0, ("HOME".into(), Secret::new(home.to_string_lossy())));
        }
        let mut words = program.command.iter().map(Secret::expose);
        let mut server = isolated_command(words.next().unwrap_or_default());
        server.args(words);
        for (name, value) in overruled_by(http.network.variables(), &program.env) {
            server.env(name, value.expose());
        }
        if let Some(cwd) = program.cwd.as_ref().filter(|cwd| cwd.is_dir()) {
            server.current_dir(cwd);
        }
        Self::spawn_watched(server, None)
    }

    fn spawn_watched(mut command: Command, warden: Option<Box<dyn Warden>>) -> io::Result<Self> {
        let watchdog = watchdog_command().spawn()?;
        let group = watchdog.id().and_then(|id| i32::try_from(id).ok());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut server = command.process_group(group.ok_or(io::ErrorKind::Other)?).spawn()?;
        let stdin = server.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stdout = server.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr = server.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { watchdog, server, warden, stdin, stdout, stderr })
    }
}

fn not_started(error: io::Error) -> Failure {
    Failure::NotStarted(error.kind().to_string())
}

fn named_folder(program: &Program) -> Option<&Path> {
    program.cwd.as_deref().filter(|_| program.cwd_required)
}

fn at_home(program: &Program, home: &str) -> Program {
    let mut program = program.clone();
    let values = program.env.iter_mut().map(|(_, value)| value);
    for text in program.command.iter_mut().chain(values) {
        *text = text.filled(HOME_PLACEHOLDER, home);
    }
    program
}

fn watchdog_command() -> Command {
    let mut watchdog = isolated_command("/bin/sh");
    watchdog.args(["-c", WATCHDOG]).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    watchdog
}

/// A command with a pipe for its input, and none of the secrets in the gateway's environment.
fn isolated_command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().stdin(Stdio::piped());
    for name in INHERITED_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    command
}
