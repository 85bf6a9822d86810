//! An execution that has a key is made once. A retry is told how the first one went.

use chrono::TimeDelta;
use serde_json::json;
use uuid::Uuid;

use super::{Failure, meta::Execution};
use crate::{Timestamp, id::UserId, secret::Digest};

/// A process that has not renewed its claim for this long is taken for dead.
pub const CLAIM: TimeDelta = TimeDelta::seconds(10);
pub const KEPT_FOR: TimeDelta = TimeDelta::hours(24);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyedCall {
    /// Scoped to the user.
    pub key: Digest,
    pub fingerprint: Digest,
    pub holder: Uuid,
    pub began_at: Timestamp,
    pub claimed_until: Timestamp,
    /// How it went, encrypted.
    pub sealed: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ClaimOutcome {
    Call,
    Wait,
    Replay(String),
    Refuse(Failure),
}

impl KeyedCall {
    /// `None` for an execution without a key.
    pub fn of(
        user: UserId,
        execution: &Execution,
        holder: impl FnOnce() -> Uuid,
        now: Timestamp,
    ) -> Option<Self> {
        Some(Self {
            key: Digest::of(format!("{user}:{}", execution.idempotency_key.as_ref()?)),
            fingerprint: Digest::of_json(json!([execution.tool, execution.args])),
            holder: holder(),
            began_at: now,
            claimed_until: now + CLAIM,
            sealed: None,
        })
    }

    /// On `Call`, this is to be stored in place of `earlier`.
    pub fn meet(&self, earlier: Option<Self>) -> ClaimOutcome {
        match earlier.filter(|earlier| self.began_at - earlier.began_at < KEPT_FOR) {
            None => ClaimOutcome::Call,
            Some(earlier) if earlier.fingerprint != self.fingerprint => ClaimOutcome::Refuse(Failure::Coded(
                "IDEMPOTENCY_KEY_MISMATCH",
                "This idempotency key was used with another tool or other arguments. Use a new key.".into(),
            )),
            Some(Self { sealed: Some(sealed), .. }) => ClaimOutcome::Replay(sealed),
            Some(earlier) if self.began_at < earlier.claimed_until => ClaimOutcome::Wait,
            Some(_) => ClaimOutcome::Refuse(Failure::outcome_unknown("The first call with this key was cut off")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{at, id};

    fn call(user: u128, args: serde_json::Value, seconds: i64) -> KeyedCall {
        let execution =
            serde_json::from_value(json!({"tool": "t", "args": args, "idempotencyKey": "k"}))
                .unwrap();
        KeyedCall::of(id(user), &execution, Uuid::nil, at(seconds)).unwrap()
    }

    #[test]
    fn a_key_is_never_called_twice_within_a_day() {
        let (same, other) = (json!({"b": 2, "a": 1}), json!({"a": 1}));
        for (finished, args, seconds, expected) in [
            (false, &same, 9, "wait"),
            (false, &same, 10, "OUTCOME_UNKNOWN"),
            (true, &same, 86_399, "replay"),
            (true, &other, 0, "IDEMPOTENCY_KEY_MISMATCH"),
            (true, &other, 86_400, "call"),
        ] {
            let earlier = KeyedCall {
                sealed: finished.then(String::new),
                ..call(1, json!({"a": 1, "b": 2}), 0)
            };
            let word = match call(1, args.clone(), seconds).meet(Some(earlier)) {
                ClaimOutcome::Call => "call",
                ClaimOutcome::Wait => "wait",
                ClaimOutcome::Replay(_) => "replay",
                ClaimOutcome::Refuse(failure) => failure.code().1,
            };
            assert_eq!(word, expected);
        }
        assert_ne!(call(1, other.clone(), 0).key, call(2, other, 0).key);
    }
}
