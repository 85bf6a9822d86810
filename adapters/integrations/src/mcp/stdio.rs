//! An MCP server as a child process.

use std::{
    collections::VecDeque,
    path::Path,
    process::Stdio,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Duration,
};

use futures::{Sink, SinkExt, Stream, StreamExt, future::ready};
use postern_domain::{limits::UPSTREAM_REPLY_BYTES, secret::Secret};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use tokio::{
    io::AsyncRead,
    process::{self, Command},
    time::timeout,
};
use tokio_util::{
    codec::{AnyDelimiterCodec, FramedRead, FramedWrite, LinesCodec, LinesCodecError},
    task::AbortOnDropHandle,
};

use super::error::{NOT_MCP, SessionError};
use crate::reasons::TOO_LARGE;

/// Leads the child's process group, and ends it once its own input closes. The kernel closes that
/// pipe however the gateway ends, `kill -9` included.
const WATCHDOG: &str = "trap '' TERM; read -r _; kill -TERM 0; sleep 1; kill -KILL 0";
/// Many servers print a banner, or log to standard output. Only a torrent of it ends the session.
const MAX_STRAY_LINES_IN_A_ROW: usize = 1000;
const LAST_WORDS: usize = 5;

pub(super) struct Child {
    _watchdog: process::Child,
    process: process::Child,
    /// Why Postern stopped reading, if it did.
    cut_off: Arc<OnceLock<&'static str>>,
    last_words: Arc<Mutex<VecDeque<String>>>,
    listening: AbortOnDropHandle<()>,
}

impl Child {
    /// Adds what the process can tell about why its session ended.
    pub async fn explain(mut self, mut failure: SessionError) -> SessionError {
        let moment = Duration::from_millis(200);
        if let Some(why) = self.cut_off.get() {
            failure.summary = (*why).into();
        } else if let Ok(Ok(status)) = timeout(moment, self.process.wait()).await {
            failure.summary = format!("its process ended ({status})");
            let _ = timeout(moment, &mut self.listening).await;
        }
        let last_words = self.last_words.lock().unwrap_or_else(PoisonError::into_inner);
        failure.detail.extend(last_words.iter().flat_map(|line| [" ", line]));
        failure
    }
}

pub(super) trait Pipe:
    Sink<ClientJsonRpcMessage, Error = LinesCodecError> + Send + Unpin + 'static
{
}
impl<T: Sink<ClientJsonRpcMessage, Error = LinesCodecError> + Send + Unpin + 'static> Pipe for T {}

type Messages = futures::stream::BoxStream<'static, ServerJsonRpcMessage>;

pub(super) fn spawn(
    command: &[Secret],
    env: &[(String, Secret)],
    cwd: Option<&Path>,
) -> Result<(Child, (impl Pipe, Messages)), SessionError> {
    let unstarted = |error: std::io::Error| {
        SessionError::new(&format!("its command did not start ({})", error.kind()), error)
    };
    let cleared = |program: &str| {
        let mut command = Command::new(program);
        let inherited =
            ["PATH", "HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.env_clear().envs(inherited).stdin(Stdio::piped());
        command
    };
    let mut watchdog = cleared("/bin/sh");
    watchdog.args(["-c", WATCHDOG]).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let watchdog = watchdog.spawn().map_err(unstarted)?;
    let group = watchdog.id().and_then(|id| id.try_into().ok());

    let mut words = command.iter().map(Secret::expose);
    let mut server = cleared(words.next().unwrap_or_default());
    server.args(words).envs(env.iter().map(|(name, value)| (name, value.expose())));
    // A catalog may have been applied from another machine, whose folders are not here.
    if let Some(cwd) = cwd.filter(|cwd| cwd.is_dir()) {
        server.current_dir(cwd);
    }
    server.stdout(Stdio::piped()).stderr(Stdio::piped());
    server.process_group(group.ok_or_else(|| SessionError::plain("its command did not start"))?);
    let mut process = server.spawn().map_err(unstarted)?;
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (process.stdin.take(), process.stdout.take(), process.stderr.take())
    else {
        return Err(SessionError::plain("its command did not start"));
    };

    let (cut_off, last_words) = (Arc::default(), Arc::default());
    let listening =
        AbortOnDropHandle::new(tokio::spawn(keep_last_words(stderr, Arc::clone(&last_words))));
    let encode = |message: ClientJsonRpcMessage| ready(Ok(serde_json::json!(message).to_string()));
    let transport = (
        FramedWrite::new(stdin, LinesCodec::new()).with(encode),
        messages(stdout, Arc::clone(&cut_off)).boxed(),
    );
    Ok((Child { _watchdog: watchdog, process, cut_off, last_words, listening }, transport))
}

fn lines<R: AsyncRead>(output: R) -> FramedRead<R, AnyDelimiterCodec> {
    FramedRead::new(
        output,
        AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], UPSTREAM_REPLY_BYTES),
    )
}

fn messages(
    stdout: impl AsyncRead,
    cut_off: Arc<OnceLock<&'static str>>,
) -> impl Stream<Item = ServerJsonRpcMessage> {
    let read = lines(stdout).scan(0, move |stray, line| {
        let message = line.map(|line| serde_json::from_slice(&line).ok());
        *stray = if matches!(message, Ok(None)) { *stray + 1 } else { 0 };
        let message = message.map_err(|_| TOO_LARGE).and_then(|message| {
            if *stray > MAX_STRAY_LINES_IN_A_ROW { Err(NOT_MCP) } else { Ok(message) }
        });
        ready(message.map_err(|why| cut_off.set(why)).ok())
    });
    read.filter_map(ready)
}

async fn keep_last_words(stderr: impl AsyncRead + Unpin, kept: Arc<Mutex<VecDeque<String>>>) {
    let mut lines = lines(stderr);
    while let Some(Ok(line)) = lines.next().await {
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() == LAST_WORDS {
            kept.pop_front();
        }
        kept.push_back(String::from_utf8_lossy(&line).into());
    }
}
