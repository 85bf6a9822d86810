//! Running commands in a step's own clone, within the step's sandbox.

use std::{
    ffi::{OsStr, OsString},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
};

use postern_application::ports::{
    Enclosure, LiveStep, NotEnclosed, OnRefusal, SANDBOX_HOME, StartIn, Warden,
};
use postern_domain::{
    catalog::Sandbox,
    network::overruled_by,
    runs::{FailureKind, StepFailure},
    sandbox::Confinement,
    secret::Secret,
};
use tokio::process::Command;

use crate::{
    Runner,
    process::{self, Output, clean_command},
};

/// The most that a step may print on each of its two streams.
const MAX_OUTPUT_BYTES: usize = 32 * 1024 * 1024;

/// The `.gitconfig` of the step's home, which lets the step commit.
const STEP_GIT_CONFIG: &str = "[user]\nname = Postern\nemail = postern@localhost\n";

pub(crate) struct Workspace<'a> {
    runner: &'a Runner,
    pub sandbox: Sandbox,
    pub confinement: &'a Confinement,
    pub tree: PathBuf,
    home: PathBuf,
    on_refusal: OnRefusal,
}

/// A program, with its arguments and its variables.
#[derive(Default)]
pub(crate) struct Invocation {
    pub words: Vec<OsString>,
    pub env: Vec<(String, Secret)>,
    pub tools_url: Option<String>,
}

impl Invocation {
    pub fn of_script<'a>(script: &str, arguments: impl IntoIterator<Item = &'a OsStr>) -> Self {
        let shell = ["/bin/sh", "-c", "--", script, "sh"].map(OsString::from);
        let words = shell.into_iter().chain(arguments.into_iter().map(OsString::from)).collect();
        Self { words, ..Self::default() }
    }
}

struct Prepared {
    command: Command,
    warden: Option<Box<dyn Warden>>,
}

impl Prepared {
    async fn check_limits(&self) -> Result<(), StepFailure> {
        let Some(warden) = &self.warden else { return Ok(()) };
        warden.breach().await.map_or(Ok(()), |breach| Err(breach.into()))
    }
}

impl<'a> Workspace<'a> {
    /// Makes the home in `folder`. The clone is to be made beside it.
    pub fn new(
        runner: &'a Runner,
        folder: &Path,
        sandbox: Sandbox,
        confinement: &'a Confinement,
        on_refusal: OnRefusal,
    ) -> io::Result<Self> {
        let home = folder.join("home");
        std::fs::create_dir(&home)?;
        std::fs::write(home.join(".gitconfig"), STEP_GIT_CONFIG)?;
        Ok(Self { runner, sandbox, confinement, tree: folder.join("tree"), home, on_refusal })
    }

    /// The path at which the step's commands find its home.
    pub fn home_as_seen(&self) -> &Path {
        if self.sandbox == Sandbox::None { &self.home } else { Path::new(SANDBOX_HOME) }
    }

    /// Runs a command whose output is the step's log.
    pub async fn run_logged(
        &self,
        invocation: &Invocation,
        input: &str,
        live: &LiveStep,
    ) -> Result<ExitStatus, StepFailure> {
        let mut prepared = self.prepare(invocation)?;
        let ran =
            process::run(&mut prepared.command, input.as_bytes(), MAX_OUTPUT_BYTES, Some(live))
                .await;
        live.log().end_lines();
        let output = ran.map_err(|error| match error.kind() {
            ErrorKind::FileTooLarge => {
                FailureKind::OutputLimit.because("It printed more than 32 MiB.")
            }
            _ => did_not_start(&error),
        })?;
        prepared.check_limits().await?;
        Ok(output.status)
    }

    /// Runs a command of Postern's own, and returns what it printed. That is `None` if it is more than
    /// `max_bytes`. The step may have planted hooks or filters, so this too has the step's sandbox.
    pub async fn output(
        &self,
        invocation: &Invocation,
        input: &[u8],
        max_bytes: usize,
    ) -> Result<Option<Output>, StepFailure> {
        let mut prepared = self.prepare(invocation)?;
        let output = match process::run(&mut prepared.command, input, max_bytes, None).await {
            Ok(output) => output,
            Err(error) if error.kind() == ErrorKind::FileTooLarge => return Ok(None),
            Err(error) => return Err(did_not_start(&error)),
        };
        if !output.status.success() {
            prepared.check_limits().await?;
        }
        Ok(Some(output))
    }

    /// Likewise for a script that reads and writes files. It returns whether that succeeded.
    pub async fn run_on_files(&self, script: &str, input: Stdio, output: Stdio) -> bool {
        let Ok(mut prepared) = self.prepare(&Invocation::of_script(script, [])) else {
            return false;
        };
        process::run_on_files(&mut prepared.command, input, output)
            .await
            .is_ok_and(|status| status.success())
    }

    fn prepare(&self, invocation: &Invocation) -> Result<Prepared, StepFailure> {
        let prepared = match self.sandbox {
            Sandbox::Bubblewrap => self.enclosed(invocation),
            Sandbox::None => self.unconfined(invocation),
        };
        prepared.map_err(|reason| {
            FailureKind::Misconfigured.because(format!("It cannot start: {reason}."))
        })
    }

    fn enclosed(
        &self,
        Invocation { words, env, tools_url }: &Invocation,
    ) -> Result<Prepared, NotEnclosed> {
        let enclosed = self.runner.sandboxes.enclose(Enclosure {
            words,
            env,
            confinement: self.confinement,
            home: &self.home,
            start_in: StartIn::Clone(&self.tree),
            tools_url: tools_url.as_deref(),
            on_refusal: self.on_refusal.clone(),
        })?;
        Ok(Prepared { command: enclosed.command.into(), warden: Some(enclosed.warden) })
    }

    /// The program is found on the `PATH` that the step declares, or else on the server's.
    fn unconfined(
        &self,
        Invocation { words, env, .. }: &Invocation,
    ) -> Result<Prepared, NotEnclosed> {
        let name = words.first().cloned().unwrap_or_default();
        let search_path = match env.iter().find(|(variable, _)| variable == "PATH") {
            Some((_, declared)) => Some(declared.expose().into()),
            None => std::env::var_os("PATH"),
        };
        let program = which::which_in(&name, search_path, &self.tree)
            .map_err(|_| NotEnclosed::NoProgram(name.display().to_string()))?;
        let mut command = clean_command(program);
        command.args(words.iter().skip(1)).current_dir(&self.tree).env("HOME", &self.home);
        for (name, value) in overruled_by(self.runner.network.variables(), env) {
            command.env(name, value.expose());
        }
        Ok(Prepared { command, warden: None })
    }
}

fn did_not_start(error: &io::Error) -> StepFailure {
    FailureKind::CommandFailed.because(format!("It did not start: {error}."))
}
