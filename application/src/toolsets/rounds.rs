//! A call from a client of the modern era, which is asked a question by being told to call again.
//!
//! The call itself is made once, in the background, and waits there for each answer. So it passes the
//! guards once, whichever era its upstream speaks, and the client's next request may reach any replica.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use futures::{
    FutureExt,
    channel::oneshot,
    future::{Shared, pending},
};
use postern_domain::{
    access::Caller,
    calls::{CallError, LostAnswer, NativeReply, Progress, native::INVALID_PARAMS},
    catalog::Name,
    elicitation::{
        ANSWERED_WITHIN, ElicitationModes, ElicitationResult, ElicitationResults, Elicitations,
    },
    limits::SILENT_SECONDS,
    toolsets::{RequestState, ToolsetCall, Turn},
};

use super::{Mailbox, ToolsetCalls};
use crate::{
    Ports, Result,
    ports::{Background, ClientChannel, Clock, Vault},
    snapshot::locked,
};

pub struct Rounds {
    calls: Arc<ToolsetCalls>,
    mailbox: Arc<Mailbox>,
    background: Arc<dyn Background>,
    vault: Arc<dyn Vault>,
    clock: Arc<dyn Clock>,
}

/// One request of a call.
pub struct RoundRequest {
    pub caller: Caller,
    pub toolset: Name,
    pub call: ToolsetCall,
    pub modes: ElicitationModes,
    /// What an earlier round gave the client. The first has none.
    pub state: Option<String>,
    pub answers: ElicitationResults,
}

/// What one request is answered with.
pub enum Round {
    Complete(NativeReply),
    /// With no question, the call is still at work.
    InputRequired {
        elicitations: Elicitations,
        state: String,
    },
}

impl Rounds {
    pub(crate) fn new(ports: &Ports, calls: Arc<ToolsetCalls>, mailbox: Arc<Mailbox>) -> Self {
        Self {
            calls,
            mailbox,
            background: ports.background.clone(),
            vault: ports.vault.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// To drop the future of a call's first round cancels the call. `progress` hears of that round only.
    pub async fn answer(
        &self,
        mut request: RoundRequest,
        progress: Arc<dyn ClientChannel>,
    ) -> Result<Round> {
        // Most calls have one round, and never need this.
        let context = |request: &RoundRequest| {
            request.call.sealing_context(&request.caller, &request.toolset)
        };
        let Some(sealed) = request.state.take() else {
            let state = RequestState::first(self.mailbox.new_id(), self.clock.now());
            let request = Arc::new(request);
            let turn = self.begin(request.clone(), state, progress).await;
            return self.round(turn, state, || context(&request));
        };

        let context = context(&request);
        let state: Option<RequestState> = self.vault.open_json(&context, &sealed);
        let Some(state) = state.filter(|state| state.is_live(self.clock.now())) else {
            let why = "requestState is not that of this call, or has expired. The call may have \
                       taken effect.";
            return Ok(Round::Complete(NativeReply::error(INVALID_PARAMS, why)));
        };
        self.mailbox.post(&request.caller, &state.answers_key(), &request.answers).await?;
        let next = state.next(self.clock.now());
        let patience = Duration::from_secs(SILENT_SECONDS.into());
        match self.mailbox.receive(&request.caller, &next.turn_key(), patience).await {
            Some(turn) => self.round(turn, next, || context),
            None => Ok(Round::InputRequired { elicitations: Elicitations::new(), state: sealed }),
        }
    }

    /// Starts the call, and awaits its first turn.
    async fn begin(
        &self,
        request: Arc<RoundRequest>,
        state: RequestState,
        progress: Arc<dyn ClientChannel>,
    ) -> Turn {
        let may_have_more_rounds = request.modes != ElicitationModes::NONE;
        let (first_turn, turn) = oneshot::channel();
        let (has_turn, first_round) = oneshot::channel();
        let conversation = Arc::new(Conversation {
            unused_answers: Mutex::new(request.answers.clone()),
            request,
            progress,
            first_turn: Mutex::new(Some(first_turn)),
            first_round: first_round.shared(),
            next_state: Mutex::new(state),
            mailbox: self.mailbox.clone(),
            clock: self.clock.clone(),
        });
        let calls = self.calls.clone();
        let work = Box::pin(async move {
            let RoundRequest { caller, toolset, call, .. } = &*conversation.request;
            let reply = calls.call(caller, toolset, call, conversation.clone()).await;
            conversation.say(Turn::Reply(reply)).await;
        });
        if may_have_more_rounds {
            self.background.spawn(work);
        } else {
            self.background.spawn_here(work);
        }

        let turn = turn.await;
        let _ = has_turn.send(());
        let cut_off = CallError::OutcomeUnknown(LostAnswer::CutOff);
        turn.unwrap_or_else(|_| Turn::Reply(NativeReply::of_failed_request(&cut_off)))
    }

    fn round(
        &self,
        turn: Turn,
        state: RequestState,
        context: impl FnOnce() -> String,
    ) -> Result<Round> {
        Ok(match turn {
            Turn::Reply(reply) => Round::Complete(reply),
            Turn::Ask(elicitations) => Round::InputRequired {
                elicitations,
                state: self.vault.seal_json(&context(), &state)?,
            },
        })
    }
}

/// The call's end of the rounds.
struct Conversation {
    request: Arc<RoundRequest>,
    progress: Arc<dyn ClientChannel>,
    /// A client may send answers with its first request, before it has been asked.
    unused_answers: Mutex<ElicitationResults>,
    /// The first turn goes to the request that began the call, and so costs no write.
    first_turn: Mutex<Option<oneshot::Sender<Turn>>>,
    /// It fails if that request is dropped before it has its turn.
    first_round: Shared<oneshot::Receiver<()>>,
    next_state: Mutex<RequestState>,
    mailbox: Arc<Mailbox>,
    clock: Arc<dyn Clock>,
}

impl Conversation {
    /// Gives the state with which the client will answer this turn.
    async fn say(&self, turn: Turn) -> RequestState {
        let state = *locked(&self.next_state);
        *locked(&self.next_state) = state.next(self.clock.now());
        let first_turn = locked(&self.first_turn).take();
        if let Some(first_turn) = first_turn {
            let _ = first_turn.send(turn);
        } else if let Err(fault) =
            self.mailbox.post(&self.request.caller, &state.turn_key(), &turn).await
        {
            tracing::error!(%fault, "a call's next turn could not be left for its client");
        }
        state
    }
}

#[async_trait]
impl ClientChannel for Conversation {
    fn wants_progress(&self) -> bool {
        self.progress.wants_progress()
    }

    async fn report(&self, progress: Progress) {
        self.progress.report(progress).await;
    }

    fn elicitation_modes(&self) -> ElicitationModes {
        self.request.modes
    }

    async fn elicit(&self, elicitations: Elicitations) -> ElicitationResults {
        let keys = Vec::from_iter(elicitations.keys().cloned());
        let mut answers = std::mem::take(&mut *locked(&self.unused_answers));
        if !keys.iter().all(|key| answers.contains_key(key)) {
            let state = self.say(Turn::Ask(elicitations)).await;
            let given = self
                .mailbox
                .receive(&self.request.caller, &state.answers_key(), ANSWERED_WITHIN)
                .await;
            let none =
                || keys.iter().map(|key| (key.clone(), ElicitationResult::CANCELLED)).collect();
            answers = given.unwrap_or_else(none);
        }
        answers.retain(|key, _| keys.contains(key));
        answers
    }

    async fn cancelled(&self) {
        if self.first_round.clone().await.is_ok() {
            pending().await
        }
    }
}
