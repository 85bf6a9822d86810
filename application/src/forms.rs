//! Carrying out a form of the portal once, however often it is sent.

use std::sync::Arc;

use postern_domain::{
    calls::{CallError, idempotency::KeyedCall},
    forms::Submission,
    secret::Secret,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Fault, Ports, Result,
    claims::{Claim, Claims},
    ports::{Clock, Entropy, KeyedCallStore, Vault},
};

pub struct Forms {
    claims: Claims,
    store: Arc<dyn KeyedCallStore>,
    vault: Arc<dyn Vault>,
    entropy: Arc<dyn Entropy>,
    clock: Arc<dyn Clock>,
}

/// What became of one sending of a form.
#[derive(Debug, PartialEq, Eq)]
pub enum Sent<T, E> {
    First(Result<T, E>),
    /// An earlier sending was carried out, with this outcome.
    Repeat(T),
    /// An earlier sending broke off, and may have been carried out.
    InDoubt,
}

/// Why a form was not carried out.
pub trait FormFailure {
    /// Whether it may have had its effect all the same. If not, the form can be sent again.
    fn is_in_doubt(&self) -> bool;
}

impl Forms {
    pub(crate) fn new(ports: &Ports) -> Self {
        Self {
            claims: Claims::new(ports),
            store: ports.keyed_calls.clone(),
            vault: ports.vault.clone(),
            entropy: ports.entropy.clone(),
            clock: ports.clock.clone(),
        }
    }

    /// The value that sets one page's forms apart from those of any other.
    pub fn new_ticket(&self) -> Secret {
        self.entropy.secret("")
    }

    /// Awaits `action`, unless this submission has come before.
    pub async fn once<T: Serialize + DeserializeOwned, E: FormFailure>(
        &self,
        submission: &Submission,
        action: impl Future<Output = Result<T, E>>,
    ) -> Result<Sent<T, E>> {
        let claim = match self.claims.claim(&submission.key()).await {
            Ok(Claim::First(claim)) => claim,
            Ok(Claim::Repeat { claim, sealed }) => {
                return Ok(self
                    .open(submission, &claim, &sealed)
                    .map_or(Sent::InDoubt, Sent::Repeat));
            }
            Err(CallError::Unavailable) => return Err(Fault::message("a form was not claimed")),
            Err(CallError::Overloaded(overload)) => return Err(overload.into()),
            Err(_) => return Ok(Sent::InDoubt),
        };
        let outcome = self.claims.hold(&claim, action).await;
        if let Err(fault) = self.keep(submission, &claim, &outcome).await {
            tracing::error!(%fault, "a form's outcome could not be kept");
        }
        Ok(Sent::First(outcome))
    }

    /// Whether this submission has been carried out, or is being.
    pub async fn has_come(&self, submission: &Submission) -> Result<bool> {
        Ok(self.store.find(submission.key().digest()).await?.is_some())
    }

    /// Whether it was carried out so long ago that things may have changed since.
    pub async fn is_dated(&self, submission: &Submission) -> Result<bool> {
        let kept = self.store.find(submission.key().digest()).await?;
        Ok(kept.is_some_and(|kept| Submission::is_dated(&kept, self.clock.now())))
    }

    /// The outcome of a submission of the last few minutes.
    pub async fn recent<T: DeserializeOwned>(&self, submission: &Submission) -> Result<Option<T>> {
        let kept = self.store.find(submission.key().digest()).await?;
        let recent = kept.filter(|kept| Submission::is_recent(kept, self.clock.now()));
        Ok(recent.and_then(|kept| self.open(submission, &kept, kept.sealed.as_ref()?)))
    }

    /// What is sealed is the outcome, or `null` if that is in doubt.
    async fn keep<T: Serialize>(
        &self,
        submission: &Submission,
        claim: &KeyedCall,
        outcome: &Result<T, impl FormFailure>,
    ) -> Result<()> {
        if outcome.as_ref().is_err_and(|failure| !failure.is_in_doubt()) {
            return self.claims.release(claim).await;
        }
        let vault = self.vault.with_secret(&submission.secret());
        self.claims.finish(claim, vault.seal_json(&claim.context(), &outcome.as_ref().ok())?).await
    }

    fn open<T: DeserializeOwned>(
        &self,
        submission: &Submission,
        claim: &KeyedCall,
        sealed: &str,
    ) -> Option<T> {
        self.vault.with_secret(&submission.secret()).open_json(&claim.context(), sealed)?
    }
}
