//! Opening a session: finding out which era and transport a server speaks, and remembering them.

use std::{pin::pin, sync::Arc, time::Duration};

use postern_domain::{
    catalog::{self, Program, Target},
    elicitation::ElicitationModes,
    upstream::{Failure, Handshake, Protocol},
};
use tokio::{sync::Notify, time::timeout};

use super::{
    endpoint::Endpoint,
    link::{Link, Transport},
    process::Process,
    session::Session,
    signals::Signals,
    sse::Sse,
    stderr::StderrTail,
    stdio::Stdio,
    streamable::Streamable,
};
use crate::web::Http;

/// A first start may download the server, as `npx` and `uvx` do.
const HANDSHAKE_WITHIN: Duration = Duration::from_secs(120);
/// How long to wait for an answer that a server of the other era may never give.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Modern,
    Legacy,
    /// The legacy era, over the transport of 2024-11-05.
    Sse,
}

struct Greeted {
    link: Link,
    handshake: Handshake,
}

pub(crate) struct Dialer {
    target: Arc<Target>,
    http: Arc<Http>,
    recheck: Arc<Notify>,
    stderr: StderrTail,
    /// What is tried first.
    last_dialect: Option<Dialect>,
}

impl Dialer {
    pub fn new(
        target: Arc<Target>,
        http: Arc<Http>,
        recheck: Arc<Notify>,
        stderr: StderrTail,
    ) -> Self {
        Self { target, http, recheck, stderr, last_dialect: None }
    }

    pub async fn open(&mut self) -> Result<Session, Failure> {
        let target = self.target.clone();
        let Greeted { link, handshake } = match &target.transport {
            catalog::Transport::Stdio(program) => self.start(program).await?,
            _ => in_time(self.connect()).await?,
        };
        self.last_dialect = Some(match (&link.transport, &handshake.protocol) {
            (Transport::Sse(_), _) => Dialect::Sse,
            (_, Protocol::Modern) => Dialect::Modern,
            (_, Protocol::Legacy { .. }) => Dialect::Legacy,
        });
        Ok(Session::begin(link, handshake, self.http.runtime.clone()).await)
    }

    /// Starts a program. Some old servers die of the modern greeting, and get a second start.
    async fn start(&mut self, program: &Program) -> Result<Greeted, Failure> {
        if self.last_dialect == Some(Dialect::Legacy) {
            match self.start_legacy(program).await {
                // It has been upgraded, perhaps.
                Err(Failure::Rpc(_)) => {}
                outcome => return outcome,
            }
        }
        let link = self.spawn(program)?;
        if let Ok(handshake) = in_time(greet_either_era(&link, self.target.elicitation)).await {
            return Ok(Greeted { link, handshake });
        }
        drop(link);
        self.last_dialect = Some(Dialect::Legacy);
        self.start_legacy(program).await
    }

    async fn start_legacy(&self, program: &Program) -> Result<Greeted, Failure> {
        let link = self.spawn(program)?;
        match in_time(greet(&link, &Protocol::BEFORE_INITIALIZE, self.target.elicitation)).await {
            Ok(handshake) => Ok(Greeted { link, handshake }),
            // It has died before the greeting, and the session's end will say how.
            Err(Failure::Unwritable) => Err(link.signals.ended().await),
            Err(failure) => Err(failure),
        }
    }

    fn spawn(&self, program: &Program) -> Result<Link, Failure> {
        let process = Process::spawn(&self.target.name, program, &self.http)?;
        let signals = Signals::new(self.recheck.clone());
        let stdio = Stdio::new(process, signals.clone(), self.stderr.clone());
        Ok(Link::new(Transport::Stdio(stdio), signals))
    }

    /// Over HTTP, `initialize` goes first. The modern greeting brings some old servers down for all
    /// their clients, and leaves a session behind at others.
    async fn connect(&self) -> Result<Greeted, Failure> {
        let mut dialects = vec![Dialect::Legacy, Dialect::Modern, Dialect::Sse];
        dialects.sort_by_key(|dialect| Some(*dialect) != self.last_dialect);

        let mut reported: Option<Failure> = None;
        for dialect in dialects {
            match self.connect_in(dialect).await {
                Ok(greeted) => return Ok(self.prefer_modern(greeted).await),
                Err(failure) if failure.rules_out_other_dialects() => return Err(failure),
                Err(failure) => reported = Some(failure.or_more_telling(reported)),
            }
        }
        Err(reported.unwrap_or(Failure::NoCommonVersion))
    }

    /// At the first meeting, asks a server that may speak both eras for the modern one.
    async fn prefer_modern(&self, greeted: Greeted) -> Greeted {
        if self.last_dialect.is_none()
            && matches!(greeted.link.transport, Transport::Streamable(_))
            && greeted.handshake.protocol.may_have_modern_sibling()
            && let Ok(Ok(modern)) = timeout(PATIENCE, self.connect_in(Dialect::Modern)).await
        {
            return modern;
        }
        greeted
    }

    async fn connect_in(&self, dialect: Dialect) -> Result<Greeted, Failure> {
        let endpoint = Endpoint::new(&self.target, self.http.clone())?;
        let signals = Signals::new(self.recheck.clone());
        let transport = match dialect {
            Dialect::Sse => Transport::Sse(Sse::open(endpoint, signals.clone()).await?),
            _ => Transport::Streamable(Streamable::new(endpoint, signals.clone())),
        };
        let link = Link::new(transport, signals);
        let protocol =
            if dialect == Dialect::Modern { Protocol::Modern } else { Protocol::BEFORE_INITIALIZE };
        let handshake = greet(&link, &protocol, self.target.elicitation).await?;
        Ok(Greeted { link, handshake })
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    timeout(HANDSHAKE_WITHIN, work).await.unwrap_or(Err(Failure::Silent(HANDSHAKE_WITHIN)))
}

async fn greet(
    link: &Link,
    protocol: &Protocol,
    modes: ElicitationModes,
) -> Result<Handshake, Failure> {
    let id = link.next_id();
    let result = link.request(id, protocol.greeting(id, modes)).await?;
    protocol.read_handshake(&result)
}

/// Greets a process in the modern era, and else in the legacy one. Silence may come from an old
/// server that ignores the first greeting or from a slow one that has not read it yet, so then both
/// greetings stay open, and the server's answers decide.
async fn greet_either_era(link: &Link, modes: ElicitationModes) -> Result<Handshake, Failure> {
    let mut modern = pin!(greet(link, &Protocol::Modern, modes));
    let mut legacy = pin!(greet(link, &Protocol::BEFORE_INITIALIZE, modes));
    match timeout(PATIENCE, &mut modern).await {
        Ok(Ok(handshake)) => return Ok(handshake),
        Ok(Err(_)) => return legacy.await,
        Err(_) => {}
    }
    tokio::select! {
        outcome = &mut legacy => match outcome {
            Ok(handshake) => Ok(handshake),
            Err(failure) => timeout(PATIENCE, modern).await.unwrap_or(Err(failure)),
        },
        outcome = &mut modern => match outcome {
            // A server that takes both greetings is in the era of the later one.
            Ok(handshake) => Ok(timeout(PATIENCE, legacy).await.ok().and_then(Result::ok).unwrap_or(handshake)),
            Err(_) => legacy.await,
        },
    }
}
