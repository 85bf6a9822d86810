//! Running a program with bounded output, so that it and its children end with the future.

use std::{
    collections::VecDeque,
    ffi::OsStr,
    io,
    process::{ExitStatus, Stdio},
    sync::{Mutex, PoisonError},
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStdin, Command},
};

/// The script of the watchdog, a shell that leads a program's process group and kills that group
/// once its own input closes. The kernel closes that pipe however Postern ends.
const WATCHDOG_SCRIPT: &str = "read -r _; kill -KILL 0";
const MAX_LOG_BYTES: usize = 256 * 1024;
const INITIAL_BUFFER_BYTES: usize = 8 * 1024;

/// The end of what a step printed, on both streams.
#[derive(Default)]
pub(crate) struct Log(Mutex<VecDeque<u8>>);

impl Log {
    /// Appends `bytes`, and drops the oldest bytes that are over the limit.
    pub fn push(&self, bytes: impl AsRef<[u8]>) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend(bytes.as_ref());
        let excess = kept.len().saturating_sub(MAX_LOG_BYTES);
        kept.drain(..excess);
    }

    /// Returns the log as text, which begins with a notice if the log was cut.
    pub fn into_text(self) -> String {
        let kept = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let bytes = Vec::from(kept);
        let text = String::from_utf8_lossy(&bytes);
        if bytes.len() < MAX_LOG_BYTES {
            return text.into();
        }
        // The first word is dropped: the cut may have split a secret, which could then not be
        // recognized and redacted.
        let (_first_word, rest) = text.split_once(['\n', ' ']).unwrap_or_default();
        format!("[Only the last 256 KiB are kept.]\n{rest}")
    }
}

/// How a program ended, and what it printed.
pub(crate) struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Prepares a program that sees nothing of the server's environment but `PATH`.
pub(crate) fn clean_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear();
    if let Some(path) = std::env::var_os("PATH") {
        command.env("PATH", path);
    }
    command.env("LANG", "C.UTF-8");
    command
}

/// Runs `command` to its end with `input`, and copies what it prints to `log` as it comes.
///
/// Fails with [`io::ErrorKind::FileTooLarge`] when either stream passes `max_bytes`.
pub(crate) async fn run(
    command: &mut Command,
    input: &[u8],
    max_bytes: usize,
    log: Option<&Log>,
) -> io::Result<Output> {
    let watchdog = spawn_watchdog()?;
    let process_group = process_group_of(&watchdog)?;
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(process_group)
        .kill_on_drop(true)
        .spawn()?;

    let write_stdin = write_input(child.stdin.take(), input);
    let read_stdout = read_output(child.stdout.take(), max_bytes, log);
    let read_stderr = read_output(child.stderr.take(), max_bytes, log);
    let wait_for_exit = async {
        let status = child.wait().await;
        // Dropping the watchdog kills whatever the program left running in the background, which
        // would hold the pipes open.
        drop(watchdog);
        status
    };
    let ((), status, stdout, stderr) =
        tokio::try_join!(write_stdin, wait_for_exit, read_stdout, read_stderr)?;
    Ok(Output { status, stdout, stderr })
}

/// Starts a watchdog in a new process group. Dropping it closes its input, which kills the group.
fn spawn_watchdog() -> io::Result<Child> {
    clean_command("/bin/sh")
        .args(["-c", WATCHDOG_SCRIPT])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
}

/// Returns the id of the group that `leader` leads, which is the leader's process id.
fn process_group_of(leader: &Child) -> io::Result<i32> {
    let process_id = leader.id().ok_or(io::ErrorKind::Other)?;
    i32::try_from(process_id).map_err(|_| io::ErrorKind::Other.into())
}

/// Writes `input` and closes the pipe.
async fn write_input(stdin: Option<ChildStdin>, input: &[u8]) -> io::Result<()> {
    if let Some(mut stdin) = stdin {
        // A failed write is no error, since a program need not read its input.
        let _ = stdin.write_all(input).await;
    }
    Ok(())
}

async fn read_output(
    stream: Option<impl AsyncRead + Unpin>,
    max_bytes: usize,
    log: Option<&Log>,
) -> io::Result<Vec<u8>> {
    let mut stream = stream.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut output = Vec::with_capacity(INITIAL_BUFFER_BYTES);
    loop {
        let chunk_start = output.len();
        let bytes_read = stream.read_buf(&mut output).await?;
        if bytes_read == 0 {
            return Ok(output);
        }
        if let Some(log) = log {
            log.push(&output[chunk_start..]);
        }
        if output.len() > max_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
    }
}
