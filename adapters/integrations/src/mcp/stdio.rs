//! The transport to a child process: one message a line, on its standard input and output.

use std::{io, pin::pin, sync::Arc, time::Duration};

use postern_application::ports::Warden;
use postern_domain::{
    limits::UPSTREAM_REPLY_BYTES,
    upstream::{Failure, Incoming, Response},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout},
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{Outcome, process::Process, router::Router, signals::Signals, stderr::StderrTail};

/// How long each of a dying process's output, exit status and last words may take to arrive.
const EXIT_WITHIN: Duration = Duration::from_millis(200);
const QUEUED_LINES: usize = 256;
/// Many servers log to standard output. After so many such lines in a row comes a short pause, so
/// that a torrent of them does not cost a core.
const STRAY_LINES_AT_ONCE: usize = 1000;
const PAUSE_FOR_STRAY_LINES: Duration = Duration::from_millis(10);
/// How much of the end of a line is kept that is over the limit.
const KEPT_END_BYTES: usize = 256;

/// Dropping it ends the process.
pub(super) struct Stdio {
    router: Arc<Router>,
    outgoing: mpsc::Sender<Line>,
    _watchdog: Child,
    _tasks: [AbortOnDropHandle<()>; 2],
}

struct Line {
    /// The id of the request that this is, if an answer is awaited.
    request: Option<u64>,
    json: String,
}

impl Stdio {
    pub fn new(process: Process, signals: Arc<Signals>, stderr_tail: StderrTail) -> Self {
        let Process { watchdog, server, warden, stdin, stdout, stderr } = process;
        let router = Router::new(signals.clone());
        let (outgoing, queue) = mpsc::channel(QUEUED_LINES);
        let stderr_reader = AbortOnDropHandle::new(tokio::spawn(stderr_tail.fill(stderr)));
        let reader = Reader { router: router.clone(), outgoing: outgoing.clone(), warden };
        let tasks = [
            tokio::spawn(write_lines(stdin, queue, router.clone(), signals)),
            tokio::spawn(reader.run(server, stdout, stderr_reader)),
        ];
        Self { router, outgoing, _watchdog: watchdog, _tasks: tasks.map(AbortOnDropHandle::new) }
    }

    pub async fn request(&self, id: u64, json: String) -> Outcome {
        let mut expected = self.router.expect(id)?;
        self.queue(Line { request: Some(id), json }).await?;
        expected.outcome().await
    }

    pub async fn send(&self, json: String) -> Result<(), Failure> {
        self.router.note_notification();
        self.queue(Line { request: None, json }).await
    }

    async fn queue(&self, line: Line) -> Result<(), Failure> {
        self.outgoing.send(line).await.map_err(|_| Failure::Unwritable)
    }
}

/// One task writes every line, so that a call which is given up never leaves half of one behind.
async fn write_lines(
    mut stdin: ChildStdin,
    mut queue: mpsc::Receiver<Line>,
    router: Arc<Router>,
    signals: Arc<Signals>,
) {
    while let Some(Line { request, mut json }) = queue.recv().await {
        if request.is_some_and(|id| !router.mark_sent(id)) {
            continue;
        }
        json.push('\n');
        // A message ends with its newline, so after a failed write the server has none.
        if stdin.write_all(json.as_bytes()).await.is_err() {
            if request.is_some() {
                router.deliver(Response { id: request, outcome: Err(Failure::Unwritable) });
            }
            // If the process has died, the reader is about to give a better reason.
            let _ = timeout(3 * EXIT_WITHIN, signals.ended()).await;
            signals.end(Failure::Unwritable);
        }
    }
}

struct Reader {
    router: Arc<Router>,
    outgoing: mpsc::Sender<Line>,
    warden: Option<Box<dyn Warden>>,
}

impl Reader {
    /// Reads until the output ends or the process does. A child of it may keep the output open.
    async fn run(self, mut server: Child, stdout: ChildStdout, stderr: AbortOnDropHandle<()>) {
        let mut reading = pin!(self.read_lines(BufReader::new(stdout)));
        tokio::select! {
            _ = &mut reading => {}
            _ = server.wait() => drop(timeout(EXIT_WITHIN, reading).await),
        }
        let Ok(Ok(status)) = timeout(EXIT_WITHIN, server.wait()).await else {
            return self.router.close(Failure::Closed);
        };
        let _ = timeout(EXIT_WITHIN, stderr).await;
        let breach = match &self.warden {
            Some(warden) => warden.breach().await,
            None => None,
        };
        let how = breach.map_or_else(|| status.to_string(), |breach| breach.to_string());
        self.router.close(Failure::Exited(how));
    }

    async fn read_lines(&self, mut stdout: BufReader<ChildStdout>) -> io::Result<()> {
        let mut stray_lines = 0;
        loop {
            let mut line = read_line(&mut stdout, UPSTREAM_REPLY_BYTES).await?;
            if line.is_empty() {
                return Ok(());
            }
            if line.len() == UPSTREAM_REPLY_BYTES && !line.ends_with(b"\n") {
                let end = skip_to_end_of_line(&mut stdout, &line).await?;
                line.truncate(KEPT_END_BYTES);
                self.fail_oversized(&line, &end);
                continue;
            }
            let messages = Incoming::read(&String::from_utf8_lossy(&line));
            stray_lines = if messages.is_empty() { stray_lines + 1 } else { 0 };
            if stray_lines == STRAY_LINES_AT_ONCE {
                stray_lines = 0;
                sleep(PAUSE_FOR_STRAY_LINES).await;
            }
            for request in self.router.receive(messages) {
                // The reader never waits for the writer, or two full pipes could block each other.
                let _ = self.outgoing.try_send(Line { request: None, json: request.answer() });
            }
        }
    }

    fn fail_oversized(&self, start: &[u8], end: &[u8]) {
        let start = String::from_utf8_lossy(start);
        let end = String::from_utf8_lossy(end);
        if let Some(response) = Response::broken(&start, &end, Failure::TooLarge) {
            self.router.deliver(response);
        }
    }
}

/// Reads up to and with the next newline, but no more than `limit` bytes.
async fn read_line(stdout: &mut BufReader<ChildStdout>, limit: usize) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    stdout.take(limit as u64).read_until(b'\n', &mut line).await?;
    Ok(line)
}

/// Passes over the rest of the line that began with `start`, and returns its last few bytes.
async fn skip_to_end_of_line(
    stdout: &mut BufReader<ChildStdout>,
    start: &[u8],
) -> io::Result<Vec<u8>> {
    let last_bytes = |bytes: &[u8]| bytes[bytes.len().saturating_sub(KEPT_END_BYTES)..].to_vec();
    let mut end = last_bytes(start);
    while !end.ends_with(b"\n") {
        let more = read_line(stdout, UPSTREAM_REPLY_BYTES).await?;
        if more.is_empty() {
            break;
        }
        end.extend(last_bytes(&more));
        end = last_bytes(&end);
    }
    Ok(end)
}
