//! Who a call is made by.

use super::{Access, Caller, IntegrationChoice, Person, Proof, User};
use crate::runs::StepPass;

/// An agent, or a person in the portal. A person is bound by teams, rules and budgets, but by none of
/// the guards on agents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    Agent(Caller),
    Person(Person),
}

/// What a decision needs to know of who calls. Unlike an [`Actor`] it proves nothing, so one can also
/// be made up, to ask what would happen.
#[derive(Clone, Copy, Debug)]
pub struct Principal<'a> {
    pub user: &'a User,
    pub is_agent: bool,
    pub access: Access,
    /// Whether it has promised, for this one call, to do nothing but read.
    pub only_reads: bool,
    /// Empty unless an OAuth client calls, or has launched the run that does.
    pub client_id: &'a str,
    pub integrations: &'a IntegrationChoice,
    /// Present if an agent step of a run calls.
    pub step: Option<&'a StepPass>,
}

impl<'a> Principal<'a> {
    /// An agent to which its user has allowed everything.
    pub fn agent_of(user: &'a User) -> Self {
        static ALL: IntegrationChoice = IntegrationChoice::ALL;
        Self {
            user,
            is_agent: true,
            access: Access::Write,
            only_reads: false,
            client_id: "",
            integrations: &ALL,
            step: None,
        }
    }
}

impl Caller {
    pub fn principal(&self) -> Principal<'_> {
        let client_id = match self.proof() {
            Proof::AccessToken { claims, .. } => claims.client_id.as_str(),
            Proof::Step { client_id, .. } => client_id,
            Proof::ApiKey { .. } | Proof::Session(_) => "",
        };
        let step = match self.proof() {
            Proof::Step { pass, .. } => Some(pass),
            Proof::AccessToken { .. } | Proof::ApiKey { .. } | Proof::Session(_) => None,
        };
        Principal {
            user: self.user(),
            is_agent: true,
            access: if self.may(Access::Write) { Access::Write } else { Access::Read },
            only_reads: false,
            client_id,
            integrations: self.integrations(),
            step,
        }
    }
}

impl Actor {
    pub fn principal(&self) -> Principal<'_> {
        match self {
            Self::Agent(caller) => caller.principal(),
            Self::Person(person) => {
                Principal { is_agent: false, ..Principal::agent_of(person.user()) }
            }
        }
    }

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
