//! People.

use serde::{Deserialize, Serialize};

use crate::{id::UserId, text::is_invisible};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub id: UserId,
    pub email: Email,
    pub role: Role,
    pub status: UserStatus,
}

impl User {
    pub fn is_admin(&self) -> bool {
        self.role == Role::Admin
    }

    pub fn is_active(&self) -> bool {
        self.status == UserStatus::Active
    }

    /// Adding someone a second time approves them, and never demotes them.
    pub fn enrolled_over(self, earlier: Option<Self>) -> Self {
        match earlier {
            Some(earlier) => Self { id: earlier.id, role: self.role.max(earlier.role), ..self },
            None => self,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Member,
    Admin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserStatus {
    /// Signed in through a provider, and waits for an admin.
    Pending,
    Active,
    Deactivated,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AccountRefusal {
    #[error("There is no user {0}. Add one with `postern user add {0}`.")]
    Unknown(Email),
    #[error("{0} is not active. `postern user approve {0}` changes that.")]
    Inactive(Email),
    #[error("{0} is the last admin. Make someone else an admin first.")]
    LastAdmin(Email),
    #[error("The catalog has no team `{0}`.")]
    NoTeam(String),
    #[error("{0}")]
    Invalid(&'static str),
}

/// An address in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Email(String);

impl Email {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn domain(&self) -> &str {
        self.0.split_once('@').map_or("", |(_, domain)| domain)
    }
}

impl std::str::FromStr for Email {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Full case folding would turn look-alikes, such as the Kelvin sign, into someone else.
        let text = text.trim().to_ascii_lowercase();
        let shaped = text.split_once('@').is_some_and(|(local, domain)| {
            !local.is_empty() && !domain.is_empty() && !domain.contains('@')
        });
        let odd = |c: char| c.is_whitespace() || is_invisible(c) || "<>,;".contains(c);
        if shaped && text.len() <= 254 && !text.contains(odd) {
            Ok(Self(text))
        } else {
            Err("expected one email address, such as ada@example.com")
        }
    }
}

impl TryFrom<String> for Email {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl std::fmt::Display for Email {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_spelling() {
        for (typed, expected) in [
            (" Ada@Example.Test ", Some("ada@example.test")),
            ("\u{212A}im@example.test", Some("\u{212A}im@example.test")),
            ("ada", None),
            ("@example.test", None),
            ("a@b@example.test", None),
            ("a\0@example.test", None),
            ("Ada <ada@example.test>", None),
        ] {
            assert_eq!(typed.parse::<Email>().ok().as_ref().map(Email::as_str), expected);
        }
    }
}
