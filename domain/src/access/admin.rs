//! Who may administer, and what may be done to a user.

use serde::Deserialize;

use super::{AccountRefusal, Person, Role, User, UserStatus};

/// Proof that an admin asks: a signed-in person with that role, or whoever can run the server's
/// commands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admin(Option<Person>);

impl Admin {
    /// Whoever runs a command on the server.
    pub const CONSOLE: Self = Self(None);

    /// `person` as an admin, or `None` if they do not have that role.
    pub fn of(person: &Person) -> Option<Self> {
        if !person.user().is_admin() {
            return None;
        }
        Some(Self(Some(person.clone())))
    }

    /// The person who is signed in, or `None` for [`Self::CONSOLE`].
    pub fn person(&self) -> Option<&Person> {
        self.0.as_ref()
    }
}

/// What an admin can do to a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserChange {
    Approve,
    Deactivate,
    Promote,
    Demote,
}

impl UserChange {
    /// The name of this change in the audit log.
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
    /// This user after `change`, unless that would leave no active admin. `active_admins` counts
    /// this user too. [`super::Holding::ended_between`] says what the change ends.
    pub fn changed(&self, change: UserChange, active_admins: u64) -> Result<Self, AccountRefusal> {
        let mut next = self.clone();
        match change {
            UserChange::Approve => next.status = UserStatus::Active,
            UserChange::Deactivate => next.status = UserStatus::Deactivated,
            UserChange::Promote => next.role = Role::Admin,
            UserChange::Demote => next.role = Role::Member,
        }
        let is_last_admin = self.administers() && active_admins <= 1;
        if is_last_admin && !next.administers() {
            return Err(AccountRefusal::LastAdmin(next.email));
        }
        Ok(next)
    }

    /// Whether this user is an active admin.
    pub fn administers(&self) -> bool {
        self.is_admin() && self.is_active()
    }
}

#[cfg(test)]
mod tests {
    use super::{UserChange::*, UserStatus::*, *};
    use crate::testing::{person, user};

    #[test]
    fn the_last_admin_stays() {
        struct Case {
            role: Role,
            status: UserStatus,
            change: UserChange,
            admins: u64,
            ok: bool,
        }
        for Case { role, status, change, admins, ok } in [
            Case { role: Role::Admin, status: Active, change: Deactivate, admins: 1, ok: false },
            Case { role: Role::Admin, status: Active, change: Demote, admins: 1, ok: false },
            Case { role: Role::Admin, status: Active, change: Approve, admins: 1, ok: true },
            Case { role: Role::Admin, status: Active, change: Deactivate, admins: 2, ok: true },
            Case { role: Role::Admin, status: Active, change: Demote, admins: 2, ok: true },
            Case { role: Role::Admin, status: Deactivated, change: Demote, admins: 1, ok: true },
            Case { role: Role::Member, status: Active, change: Deactivate, admins: 0, ok: true },
        ] {
            let changed = User { role, status, ..user() }.changed(change, admins);
            assert_eq!(changed.is_ok(), ok, "{role:?} {status:?} {change:?} {admins}");
        }
        assert_eq!(Admin::of(&person()), None);
    }
}
