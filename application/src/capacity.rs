//! Counting what this process has taken on, against its bounds.

use std::sync::{Arc, Mutex};

use async_lock::{Semaphore, SemaphoreGuard};
use futures::channel::oneshot;
use postern_domain::capacity::{Bounds, MAX_QUEUED_SIGN_INS, Overload, SIGN_INS_AT_ONCE, Shares};

use crate::snapshot::locked;

/// Who holds the replies that have been read, and are on their way to a client or to the stash.
const OUTGOING: &str = "";

/// One for the whole process. The use cases and the adapters draw on it alike.
pub struct Capacity {
    pub bounds: Bounds,
    /// By integration.
    pub calls: Budget,
    /// By integration.
    pub sessions: Budget,
    /// By the client's address.
    pub request_bytes: Budget,
    /// By the upstream's host.
    pub reply_bytes: Budget,
    sign_in_queue: Semaphore,
    sign_in_turns: Semaphore,
}

impl Capacity {
    pub fn new(bounds: Bounds) -> Self {
        Self {
            bounds,
            calls: Budget::new(bounds.calls),
            sessions: Budget::new(bounds.sessions),
            request_bytes: Budget::new(bounds.request_bytes),
            reply_bytes: Budget::new(bounds.reply_bytes),
            sign_in_queue: Semaphore::new(MAX_QUEUED_SIGN_INS),
            sign_in_turns: Semaphore::new(SIGN_INS_AT_ONCE),
        }
    }

    /// Waits for a turn, unless too many others do.
    pub async fn turn_to_sign_in(&self) -> Result<SemaphoreGuard<'_>, Overload> {
        let _place = self.sign_in_queue.try_acquire().ok_or(Overload::Passwords)?;
        Ok(self.sign_in_turns.acquire().await)
    }

    /// Counts a reply that is in memory already, so that no more are read than can be passed on.
    pub fn hold_reply(&self, bytes: usize) -> Lease {
        self.reply_bytes.take_anyway(OUTGOING, bytes)
    }
}

/// An amount that is lent out by the rule of [`Shares`].
#[derive(Clone)]
pub struct Budget(Arc<Mutex<Ledger>>);

struct Ledger {
    shares: Shares,
    /// Dropping one wakes a task that waits for room.
    waiting: Vec<oneshot::Sender<()>>,
}

/// A part of a budget. Dropping it gives that back.
pub struct Lease {
    budget: Budget,
    holder: String,
    amount: usize,
}

impl Budget {
    fn new(total: usize) -> Self {
        Self(Arc::new(Mutex::new(Ledger { shares: Shares::new(total), waiting: Vec::new() })))
    }

    pub fn used(&self) -> usize {
        locked(&self.0).shares.used()
    }

    pub fn is_overdrawn(&self) -> bool {
        locked(&self.0).shares.is_overdrawn()
    }

    pub fn try_take(&self, holder: &str, amount: usize) -> Option<Lease> {
        self.take_or_enlist(holder, amount, None)
    }

    /// Waits for room. Whoever calls this must hold no other lease, or two could wait for each other.
    pub async fn take(&self, holder: &str, amount: usize) -> Lease {
        loop {
            let (waiter, change) = oneshot::channel();
            if let Some(lease) = self.take_or_enlist(holder, amount, Some(waiter)) {
                return lease;
            }
            let _ = change.await;
        }
    }

    pub fn take_anyway(&self, holder: &str, amount: usize) -> Lease {
        locked(&self.0).shares.add(holder, amount);
        self.lease(holder, amount)
    }

    fn take_or_enlist(
        &self,
        holder: &str,
        amount: usize,
        waiter: Option<oneshot::Sender<()>>,
    ) -> Option<Lease> {
        let mut ledger = locked(&self.0);
        if !ledger.shares.has_room(holder, amount) {
            ledger.waiting.extend(waiter);
            return None;
        }
        ledger.shares.add(holder, amount);
        Some(self.lease(holder, amount))
    }

    fn lease(&self, holder: &str, amount: usize) -> Lease {
        Lease { budget: self.clone(), holder: holder.into(), amount }
    }
}

impl Lease {
    /// Adds to the lease if there is room, and tells whether there was.
    pub fn try_grow(&mut self, amount: usize) -> bool {
        let shares = &mut locked(&self.budget.0).shares;
        let has_room = shares.has_room(&self.holder, amount);
        if has_room {
            shares.add(&self.holder, amount);
            self.amount += amount;
        }
        has_room
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut ledger = locked(&self.budget.0);
        ledger.shares.remove(&self.holder, self.amount);
        ledger.waiting.clear();
    }
}
