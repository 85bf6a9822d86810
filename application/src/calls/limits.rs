//! Counting a user's writes, and their calls under way.

use std::sync::{Arc, Mutex};

use postern_domain::{
    calls::{Call, CallError, CallsInFlight},
    id::UserId,
    settings::Settings,
};

use crate::{ports::RateLimiter, snapshot::locked};

pub(super) struct CallLimits {
    limiter: Arc<dyn RateLimiter>,
    in_flight: Mutex<CallsInFlight>,
}

/// One of a user's places in flight. Dropping it gives it back, also when a call is cancelled.
pub(super) struct Place<'a> {
    in_flight: &'a Mutex<CallsInFlight>,
    user: UserId,
}

impl CallLimits {
    pub fn new(limiter: Arc<dyn RateLimiter>) -> Self {
        Self { limiter, in_flight: Mutex::default() }
    }

    pub async fn count_write(&self, call: &Call, settings: &Settings) -> Result<(), CallError> {
        let limit = call.write_limit(settings);
        self.limiter.admit(limit.as_ref()).await.map_err(|throttled| call.throttled(throttled))
    }

    /// Gives `None` for a call that takes no place.
    pub fn enter(&self, call: &Call, settings: &Settings) -> Result<Option<Place<'_>>, CallError> {
        if !call.takes_place_in_flight(settings) {
            return Ok(None);
        }
        let user = call.actor.user().id;
        locked(&self.in_flight).enter(user, settings)?;
        Ok(Some(Place { in_flight: &self.in_flight, user }))
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        locked(self.in_flight).leave(self.user);
    }
}
