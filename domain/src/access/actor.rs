//! Who a call is made by.

use super::{Caller, Person, User};

/// An agent, or a person in the portal. A person is bound by teams and budgets, but by none of the
/// guards on agents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    Agent(Caller),
    Person(Person),
}

impl Actor {
    pub fn is_agent(&self) -> bool {
        matches!(self, Self::Agent(_))
    }

    pub fn user(&self) -> &User {
        match self {
            Self::Agent(caller) => caller.user(),
            Self::Person(person) => person.user(),
        }
    }
}
