//! Names that end up in tool names, paths and git commands.

use serde::{Deserialize, Serialize};

use crate::{id::RunId, text::clip};

const MAX_NAME_LENGTH: usize = 64;
const MAX_BRANCH_LENGTH: usize = 200;

/// How many characters of the ticket, and of the run's id, go into the name of a work branch.
const TICKET_CHARS: usize = 60;
const RUN_ID_CHARS: usize = 8;

/// Defines a string type whose text must pass `$is_valid`. Other text is refused with `$expected`.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                if $is_valid(text.as_str()) { Ok(Self(text)) } else { Err($expected) }
            }
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

checked_text!(
    /// The name of a team, integration, agent or step.
    Name,
    is_name,
    "a name is 1 to 64 letters, digits, `-` or `_`, and starts with a letter or digit"
);

checked_text!(
    /// A branch that git accepts, and that no command can take for an option.
    BranchName,
    is_branch,
    "a branch name is up to 200 letters, digits and `._+/-`, and no part starts with `-` or `.`"
);

fn is_name(text: &str) -> bool {
    text.len() <= MAX_NAME_LENGTH
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
}

fn is_branch(text: &str) -> bool {
    text.len() <= MAX_BRANCH_LENGTH
        && !text.contains("..")
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"._+/-".contains(&b))
        && text.split('/').all(is_branch_segment)
}

fn is_branch_segment(segment: &str) -> bool {
    !segment.is_empty()
        && !segment.starts_with(['-', '.', '+'])
        && !segment.ends_with('.')
        && !segment.ends_with(".lock")
}

impl Name {
    /// A name that is written in the source, and so is not checked.
    pub(crate) fn fixed(name: &'static str) -> Self {
        Self(name.into())
    }
}

impl BranchName {
    /// A work branch that no other run has.
    pub fn of_run(ticket: &str, run: RunId) -> Self {
        let ticket = ticket.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let id = run.0.simple().to_string();
        let name = format!("{}-{}", clip(&ticket, TICKET_CHARS), clip(&id, RUN_ID_CHARS));
        Self(format!("postern/{}", name.trim_start_matches('-')))
    }

    pub(super) fn main() -> Self {
        Self("main".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_branches_cannot_be_options_or_paths() {
        for (text, name, branch) in [
            ("main", true, true),
            ("My_server-2", true, true),
            ("release/1.2", false, true),
            ("", false, false),
            ("-x", false, false),
            ("--upload-pack=x", false, false),
            ("$(x)", false, false),
            ("a/../b", false, false),
            ("a.lock", false, false),
            ("a b", false, false),
        ] {
            assert_eq!(is_name(text), name, "{text}");
            assert_eq!(is_branch(text), branch, "{text}");
        }
    }
}
