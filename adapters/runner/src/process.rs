//! Running a program with bounded output, so that it and its children end with the future.

use std::{
    ffi::OsStr,
    io,
    process::{ExitStatus, Stdio},
};

use postern_application::ports::LiveStep;
use postern_domain::runs::Stream;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStdin, Command},
};

/// The script of the watchdog, a shell that leads a program's process group and kills that group
/// once its own input closes. The kernel closes that pipe however Postern ends.
const WATCHDOG_SCRIPT: &str = "read -r _; kill -KILL 0";
const CHUNK_BYTES: usize = 64 * 1024;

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

/// Runs `command` to its end with `input`, and returns what it prints. With `live`, that goes to
/// the step's log instead, as it comes.
///
/// Fails with [`io::ErrorKind::FileTooLarge`] when either stream passes `max_bytes`.
pub(crate) async fn run(
    command: &mut Command,
    input: &[u8],
    max_bytes: usize,
    live: Option<&LiveStep>,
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
    let read_stdout = read_output(child.stdout.take(), Stream::Stdout, max_bytes, live);
    let read_stderr = read_output(child.stderr.take(), Stream::Stderr, max_bytes, live);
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

/// Runs `command` to its end, reading and writing files.
pub(crate) async fn run_on_files(
    command: &mut Command,
    input: Stdio,
    output: Stdio,
) -> io::Result<ExitStatus> {
    let watchdog = spawn_watchdog()?;
    command.stdin(input).stdout(output).stderr(Stdio::null());
    command.process_group(process_group_of(&watchdog)?).kill_on_drop(true).spawn()?.wait().await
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
    pipe: Option<impl AsyncRead + Unpin>,
    stream: Stream,
    max_bytes: usize,
    live: Option<&LiveStep>,
) -> io::Result<Vec<u8>> {
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut output = Vec::new();
    let mut chunk = vec![0; CHUNK_BYTES];
    let mut total = 0;
    while total <= max_bytes {
        let length = pipe.read(&mut chunk).await?;
        if length == 0 {
            return Ok(output);
        }
        total += length;
        match live {
            Some(live) => live.log().push(stream, &chunk[..length]),
            None => output.extend_from_slice(&chunk[..length]),
        }
    }
    Err(io::ErrorKind::FileTooLarge.into())
}
