//! Making a call that has an idempotency key once, and keeping how it went.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::future::{Either, select};
use postern_domain::{
    id::UserId,
    limits::SILENT_SECONDS,
    tools::{
        Failure, UpstreamReply,
        idempotency::{CLAIM, ClaimOutcome, KeyedCall},
        meta::Execution,
    },
};

use super::not_run;
use crate::ports::{Clock, Entropy, KeyedCallStore, Vault};

const RENEW_EVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// The reply as it came, so that a replay passes the allowlist of its own day. `None` if it never came.
type Kept = Option<UpstreamReply>;

pub struct Idempotency {
    pub keyed_calls: Arc<dyn KeyedCallStore>,
    pub vault: Arc<dyn Vault>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}

impl Idempotency {
    /// A retry that arrives while the first call is under way waits for it.
    pub(super) async fn run(
        &self,
        user: UserId,
        execution: &Execution,
        work: impl Future<Output = Result<UpstreamReply, Failure>>,
    ) -> Result<UpstreamReply, Failure> {
        let deadline = self.clock.now() + Duration::from_secs(SILENT_SECONDS.into());
        while let Some(call) =
            KeyedCall::of(user, execution, || self.entropy.id(), self.clock.now())
        {
            match self.keyed_calls.claim(&call).await.map_err(not_run)? {
                ClaimOutcome::Call => return self.make(call, work).await,
                ClaimOutcome::Refuse(failure) => return Err(failure),
                ClaimOutcome::Replay(sealed) => {
                    let kept = self.vault.open_json::<Kept>(&context(&call), &sealed).flatten();
                    return kept.ok_or_else(|| {
                        Failure::outcome_unknown("The first call with this key got no answer")
                    });
                }
                ClaimOutcome::Wait if call.began_at < deadline => {
                    self.clock.sleep(LOOK_EVERY).await
                }
                ClaimOutcome::Wait => {
                    return Err(Failure::Coded(
                        "IN_PROGRESS",
                        "The first call with this key is still under way. Retry with the same key."
                            .into(),
                    ));
                }
            }
        }
        work.await
    }

    async fn make(
        &self,
        call: KeyedCall,
        work: impl Future<Output = Result<UpstreamReply, Failure>>,
    ) -> Result<UpstreamReply, Failure> {
        let hold = async {
            loop {
                self.clock.sleep(RENEW_EVERY).await;
                // If it fails, a retry is told that the outcome is unknown, which is then true.
                let _ = self
                    .keyed_calls
                    .update(&KeyedCall { claimed_until: self.clock.now() + CLAIM, ..call.clone() })
                    .await;
            }
        };
        let (Either::Left((outcome, _)) | Either::Right((outcome, _))) =
            select(pin!(work), pin!(hold)).await;
        let keep = async {
            if !matches!(outcome, Ok(_) | Err(Failure::Interrupted(_))) {
                return self.keyed_calls.release(&call).await;
            }
            let sealed = Some(self.vault.seal_json(&context(&call), &outcome.as_ref().ok())?);
            self.keyed_calls.update(&KeyedCall { sealed, ..call.clone() }).await
        };
        if let Err(fault) = keep.await {
            tracing::error!(%fault, "a call's result could not be kept");
        }
        outcome
    }
}

fn context(call: &KeyedCall) -> String {
    format!("call:{}", call.key.0)
}
