//! Counting a user's writes, and the calls under way of each user and to each integration.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{Arc, Mutex},
};

use async_lock::{Semaphore, SemaphoreGuardArc};
use futures::future::{Either, select};
use postern_domain::{
    calls::{Call, CallError, CallsInFlight, UpstreamError},
    capacity::Overload,
    catalog::{Name, Target},
    id::UserId,
    settings::Settings,
};

use crate::{
    Ports,
    capacity::{Capacity, Lease},
    ports::{Clock, RateLimiter},
    snapshot::locked,
};

pub(super) struct CallLimits {
    limiter: Arc<dyn RateLimiter>,
    clock: Arc<dyn Clock>,
    capacity: Arc<Capacity>,
    in_flight: Mutex<CallsInFlight>,
    /// They outlast a revision of the catalog, as the calls that hold them do.
    turns: Mutex<HashMap<Name, Turns>>,
}

/// The places of an integration that has `max_concurrency`.
struct Turns {
    count: u32,
    free: Arc<Semaphore>,
}

/// One of a user's places in flight. Dropping it gives it back, also when a call is cancelled.
pub(super) struct Place<'a> {
    in_flight: &'a Mutex<CallsInFlight>,
    user: UserId,
    integration: &'a str,
}

impl CallLimits {
    pub fn new(ports: &Ports) -> Self {
        Self {
            limiter: ports.limiter.clone(),
            clock: ports.clock.clone(),
            capacity: ports.capacity.clone(),
            in_flight: Mutex::default(),
            turns: Mutex::default(),
        }
    }

    pub async fn count_write(&self, call: &Call, settings: &Settings) -> Result<(), CallError> {
        let limit = call.write_limit(settings);
        self.limiter.admit(limit.as_ref()).await.map_err(|throttled| call.throttled(throttled))
    }

    /// Gives `None` for a call that takes no place.
    pub fn enter<'a>(
        &'a self,
        call: &'a Call,
        settings: &Settings,
    ) -> Result<Option<Place<'a>>, CallError> {
        if !call.takes_place_in_flight(settings) {
            return Ok(None);
        }
        let user = call.actor.user().id;
        let integration = call.operation.integration().unwrap_or_default();
        locked(&self.in_flight).enter(user, integration, settings)?;
        Ok(Some(Place { in_flight: &self.in_flight, user, integration }))
    }

    /// Takes a place among all users' calls to the integration. Postern's own tools need none.
    pub fn take_room(&self, target: Option<&Arc<Target>>) -> Result<Option<Lease>, Overload> {
        let Some(target) = target else { return Ok(None) };
        // A process's replies cannot be held back, so they can outrun clients that read slowly.
        if self.capacity.reply_bytes.is_overdrawn() {
            return Err(Overload::Bytes);
        }
        let lease = self.capacity.calls.try_take(target.name.as_str(), 1);
        lease.map(Some).ok_or(Overload::Calls)
    }

    /// Waits until the integration has room for one more call, for as long as its timeout. Gives
    /// `None` if it has no `max_concurrency`.
    pub async fn wait_for_turn(
        &self,
        target: Option<&Arc<Target>>,
    ) -> Result<Option<SemaphoreGuardArc>, CallError> {
        let Some(target) = target else { return Ok(None) };
        let Some(count) = target.max_concurrency else { return Ok(None) };
        let free = self.turns_of(&target.name, count);
        match select(pin!(free.acquire_arc()), self.clock.sleep(target.timeout)).await {
            Either::Left((turn, _)) => Ok(Some(turn)),
            Either::Right(_) => {
                Err(UpstreamError::NoRoom(target.timeout.as_secs()).at(&target.name))
            }
        }
    }

    fn turns_of(&self, integration: &Name, count: u32) -> Arc<Semaphore> {
        let mut turns = locked(&self.turns);
        if let Some(known) = turns.get(integration).filter(|known| known.count == count) {
            return known.free.clone();
        }
        let free = Arc::new(Semaphore::new(count as usize));
        turns.insert(integration.clone(), Turns { count, free: free.clone() });
        free
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        locked(self.in_flight).leave(self.user, self.integration);
    }
}
