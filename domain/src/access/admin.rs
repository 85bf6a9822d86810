//! Who may administer, and what may be done to a user.

use serde::Deserialize;

use crate::access::{AccountRefusal, Person, Role, User, UserStatus};

/// Proof that an admin asks: a signed-in person with that role, or whoever can run the server's commands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admin(Option<Person>);

impl Admin {
    pub const CONSOLE: Self = Self(None);

    pub fn of(person: &Person) -> Option<Self> {
        person.user().is_admin().then(|| Self(Some(person.clone())))
    }

    pub fn person(&self) -> Option<&Person> {
        self.0.as_ref()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserChange {
    Approve,
    Deactivate,
    Promote,
    Demote,
}

impl UserChange {
    /// Its name in the audit log.
    pub fn action(self) -> &'static str {
        match self {
            Self::Approve => "user.approve",
            Self::Deactivate => "user.deactivate",
            Self::Promote => "user.promote",
            Self::Demote => "user.demote",
        }
    }
}

impl User {
    /// `admins` counts the active ones, this user included.
    pub fn changed(&self, change: UserChange, admins: u64) -> Result<Self, AccountRefusal> {
        let mut next = self.clone();
        match change {
            UserChange::Approve => next.status = UserStatus::Active,
            UserChange::Deactivate => next.status = UserStatus::Deactivated,
            UserChange::Promote => next.role = Role::Admin,
            UserChange::Demote => next.role = Role::Member,
        }
        if admins <= 1 && self.administers() && !next.administers() {
            return Err(AccountRefusal::LastAdmin(next.email));
        }
        Ok(next)
    }

    pub fn administers(&self) -> bool {
        self.is_admin() && self.is_active()
    }
}

#[cfg(test)]
mod tests {
    use super::{UserChange::*, *};
    use crate::testing::{person, user};

    #[test]
    fn the_last_admin_stays() {
        for (role, status, change, admins, allowed) in [
            (Role::Admin, UserStatus::Active, Deactivate, 1, false),
            (Role::Admin, UserStatus::Active, Demote, 1, false),
            (Role::Admin, UserStatus::Active, Approve, 1, true),
            (Role::Admin, UserStatus::Active, Deactivate, 2, true),
            (Role::Admin, UserStatus::Active, Demote, 2, true),
            (Role::Admin, UserStatus::Deactivated, Demote, 1, true),
            (Role::Member, UserStatus::Active, Deactivate, 0, true),
        ] {
            let changed = User { role, status, ..user() }.changed(change, admins);
            assert_eq!(changed.is_ok(), allowed, "{role:?} {status:?} {change:?} {admins}");
        }
        assert_eq!(Admin::of(&person()), None);
    }
}
