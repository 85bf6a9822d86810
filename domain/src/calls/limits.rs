//! The two limits on one user's agents: writes in a minute, and calls under way at once.
//!
//! Neither binds a person who acts in the portal.

use std::collections::HashMap;

use super::{call::Call, error::CallError, operation::Operation};
use crate::{
    id::UserId,
    limits::{RateLimit, Throttled},
    settings::Settings,
};

impl Call {
    /// The limit that this call counts against, even if it is refused afterwards. Runs have a limit
    /// of their own, which is far lower, since each launch costs money.
    pub fn write_limit(&self, settings: &Settings) -> Option<RateLimit> {
        if !self.operation.is_write() || !self.actor.is_agent() {
            return None;
        }
        let user = self.actor.user().id;
        match self.operation {
            Operation::RunTool(_) => Some(RateLimit::run_writes(settings, user)),
            _ => Some(RateLimit::tool_writes(settings, user)),
        }
    }

    /// The failure of a call that is over its [`Self::write_limit`].
    pub fn throttled(&self, throttled: Throttled) -> CallError {
        match self.operation {
            Operation::RunTool(_) => CallError::RunRateLimited(throttled),
            _ => CallError::RateLimited(throttled),
        }
    }

    /// Whether it takes one of its user's places in [`CallsInFlight`]. A wait takes none: it holds
    /// nothing upstream, and a user's waits must not keep them from cancelling what they wait for.
    pub fn takes_place_in_flight(&self, settings: &Settings) -> bool {
        // A cap of 0 is how an operator shuts the integrations, and runs have switches of their own.
        let is_run_tool = matches!(self.operation, Operation::RunTool(_));
        if is_run_tool && settings.max_calls_in_flight == 0 {
            return false;
        }
        self.actor.is_agent() && !self.operation.is_wait()
    }
}

/// The share of a user's cap that each integration has for them, whatever the others hold.
const RESERVED_SHARE: u32 = 8;

/// How many calls each user has under way in this process.
#[derive(Debug, Default)]
pub struct CallsInFlight {
    /// By user and then by integration. There is no entry for a count of 0.
    counts: HashMap<UserId, HashMap<String, u32>>,
}

impl CallsInFlight {
    /// Takes a place for one call, which [`Self::leave`] must give back. Calls that are stuck at one
    /// integration may fill the cap, and must not lock their user out of the others.
    pub fn enter(
        &mut self,
        user: UserId,
        integration: &str,
        settings: &Settings,
    ) -> Result<(), CallError> {
        let cap = settings.max_calls_in_flight;
        let own = self.counts.get(&user);
        let everywhere: u32 = own.map_or(0, |counts| counts.values().sum());
        let here = own.and_then(|counts| counts.get(integration)).copied().unwrap_or(0);
        if everywhere >= cap && here >= cap / RESERVED_SHARE {
            return Err(CallError::TooManyInFlight);
        }
        self.counts.entry(user).or_default().insert(integration.into(), here + 1);
        Ok(())
    }

    pub fn leave(&mut self, user: UserId, integration: &str) {
        let Some(own) = self.counts.get_mut(&user) else { return };
        match own.get_mut(integration) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(own.remove(integration)),
        }
        if own.is_empty() {
            self.counts.remove(&user);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        access::Actor,
        calls::testing::{call, pass, request, run_tool, tool},
        testing::{id, person, seeded, writes},
    };

    #[test]
    fn an_agents_writes_are_counted_and_all_but_its_waits_take_a_place() {
        let settings = writes(true);
        for (operation, writes_per_minute, takes_place) in [
            (tool("open", "look"), None, true),
            (tool("open", "save"), Some(120), true),
            (run_tool("get_run"), None, true),
            (run_tool("wait_for_run"), None, false),
            (run_tool("cancel_run"), Some(10), true),
            (pass(&["api"]), Some(120), true),
            (request("GET"), None, true),
            (request("POST"), Some(120), true),
        ] {
            let by_agent = call(operation);
            assert_eq!(by_agent.write_limit(&settings).map(|limit| limit.max), writes_per_minute);
            assert_eq!(by_agent.takes_place_in_flight(&settings), takes_place);

            let by_person = Call { actor: Actor::Person(person()), ..by_agent };
            assert_eq!(by_person.write_limit(&settings), None);
            assert!(!by_person.takes_place_in_flight(&settings));
        }
    }

    #[test]
    fn a_cap_of_zero_shuts_the_integrations_and_not_the_runs() {
        let shut = Settings { max_calls_in_flight: 0, ..writes(true) };
        assert!(call(tool("open", "look")).takes_place_in_flight(&shut));
        assert!(!call(run_tool("get_run")).takes_place_in_flight(&shut));
    }

    #[test]
    fn a_user_at_the_cap_keeps_an_eighth_of_it_at_each_other_integration() {
        for (cap, expected) in [(64, [64, 8, 8]), (8, [8, 1, 1]), (7, [7, 0, 0]), (0, [0, 0, 0])] {
            let settings = Settings { max_calls_in_flight: cap, ..writes(true) };
            let mut in_flight = CallsInFlight::default();
            let admitted = ["stuck", "a", "b"].map(|integration| {
                (0..100).filter(|_| in_flight.enter(id(1), integration, &settings).is_ok()).count()
            });
            assert_eq!(admitted, expected);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_call_is_refused_exactly_when_its_own_user_is_at_the_cap(
            cap in 0..4u32,
            steps in prop::collection::vec((0..2usize, any::<bool>()), 0..40),
        ) {
            let settings = Settings { max_calls_in_flight: cap, ..writes(true) };
            let mut in_flight = CallsInFlight::default();
            let mut under_way = [0; 2];
            for (user, enters) in steps {
                if enters {
                    let admitted = in_flight.enter(id(user as u128), "a", &settings).is_ok();
                    prop_assert_eq!(admitted, under_way[user] < cap);
                    under_way[user] += u32::from(admitted);
                } else if under_way[user] > 0 {
                    in_flight.leave(id(user as u128), "a");
                    under_way[user] -= 1;
                }
            }
            let busy_users = under_way.iter().filter(|count| **count > 0).count();
            prop_assert_eq!(in_flight.counts.len(), busy_users);
        }
    }
}
