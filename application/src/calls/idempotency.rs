//! Making a call that has an idempotency key once, and keeping how it went.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use futures::future::{BoxFuture, Either, select};
use postern_domain::{
    calls::{
        Answer, Call, CallError, LostAnswer,
        idempotency::{ClaimOutcome, IdempotencyKey, KeyedCall, check_may_wait, frees_key},
    },
    tools::UpstreamReply,
};

use crate::{
    Ports, Result,
    ports::{Clock, Entropy, KeyedCallStore, Vault},
};

const RENEW_EVERY: Duration = Duration::from_secs(2);
const POLL_EVERY: Duration = Duration::from_millis(200);

type Outcome = Result<Answer, CallError>;

pub(super) struct Idempotency {
    store: Arc<dyn KeyedCallStore>,
    vault: Arc<dyn Vault>,
    entropy: Arc<dyn Entropy>,
    clock: Arc<dyn Clock>,
}

impl Idempotency {
    pub fn new(ports: &Ports) -> Self {
        Self {
            store: ports.keyed_calls.clone(),
            vault: ports.vault.clone(),
            entropy: ports.entropy.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// Awaits `send`, unless the call's key has been used before.
    pub async fn once(&self, call: &Call, send: BoxFuture<'_, Outcome>) -> Outcome {
        match &call.key {
            None => send.await,
            // It is boxed so that a call without a key holds no room for it.
            Some(key) => Box::pin(self.claim(call, key, send)).await,
        }
    }

    /// A retry that arrives while the first call is under way waits for it.
    async fn claim(
        &self,
        call: &Call,
        key: &IdempotencyKey,
        send: BoxFuture<'_, Outcome>,
    ) -> Outcome {
        let arrived_at = self.clock.now();
        loop {
            let claim = key.claim(self.entropy.id(), self.clock.now());
            match self.store.claim(&claim).await? {
                ClaimOutcome::Call => return self.send_and_keep(&claim, send).await,
                ClaimOutcome::Replay(sealed) => return self.replay(call, &claim, &sealed),
                ClaimOutcome::Refuse(error) => return Err(error),
                ClaimOutcome::Wait => check_may_wait(arrived_at, claim.began_at)?,
            }
            self.clock.sleep(POLL_EVERY).await;
        }
    }

    async fn send_and_keep(&self, claim: &KeyedCall, send: BoxFuture<'_, Outcome>) -> Outcome {
        let outcome = match select(send, pin!(self.keep_renewing(claim))).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right((never, _)) => match never {},
        };
        if let Err(fault) = self.keep(claim, &outcome).await {
            tracing::error!(%fault, "a call's result could not be kept");
        }
        outcome
    }

    async fn keep_renewing(&self, claim: &KeyedCall) -> Infallible {
        loop {
            self.clock.sleep(RENEW_EVERY).await;
            // If the claim lapses, a retry is told that the outcome is unknown, which is then true.
            let _ = self.store.update(&claim.renewed(self.clock.now())).await;
        }
    }

    /// What is sealed is the answer, or `null` if none came.
    async fn keep(&self, claim: &KeyedCall, outcome: &Outcome) -> Result<()> {
        if outcome.as_ref().is_err_and(frees_key) {
            return self.store.release(claim).await;
        }
        let kept = outcome.as_ref().ok().map(Answer::to_kept);
        let sealed = self.vault.seal_json(&claim.context(), &kept)?;
        self.store.update(&KeyedCall { sealed: Some(sealed), ..claim.clone() }).await
    }

    fn replay(&self, call: &Call, claim: &KeyedCall, sealed: &str) -> Outcome {
        let kept: Option<UpstreamReply> = self.vault.open_json(&claim.context(), sealed).flatten();
        let answer = kept.and_then(|kept| Answer::from_kept(kept, &call.operation));
        answer.ok_or(CallError::OutcomeUnknown(LostAnswer::FirstCallUnanswered))
    }
}
