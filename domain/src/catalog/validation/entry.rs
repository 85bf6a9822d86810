//! What the checks of all tables share, and how they report a mistake.

use crate::catalog::{Catalog, Name, Team};

/// A mistake in the file, placed so that its line can be found.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{table} `{name}`: {}", fault.message)]
pub struct Problem {
    pub table: &'static str,
    pub index: usize,
    pub name: String,
    pub fault: Fault,
}

/// What is wrong with one key of an entry.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub key: &'static str,
    /// Which item, if the key holds a list.
    pub item: Option<usize>,
    pub message: String,
}

impl Fault {
    pub(crate) fn at(key: &'static str, message: impl Into<String>) -> Self {
        Self { key, item: None, message: message.into() }
    }
}

pub(crate) type Checked = Result<(), Fault>;

pub(crate) fn require(holds: bool, key: &'static str, message: &str) -> Checked {
    holds.then_some(()).ok_or_else(|| Fault::at(key, message))
}

pub(super) fn check_env<'a>(mut names: impl Iterator<Item = &'a String>) -> Checked {
    let sound = names.all(|name| !name.is_empty() && !name.contains(['=', '\0']));
    require(sound, "env", "a variable's name may not be empty or hold `=`")
}

/// One table of the catalog.
pub(crate) trait Entry: Clone + PartialEq {
    const TABLE: &str;
    /// The key that names an entry.
    const KEY: &str = "name";
    fn identity(&self) -> String;
    fn check(&self, _within: &Catalog) -> Checked {
        Ok(())
    }
}

impl Entry for Team {
    const TABLE: &str = "team";
    const KEY: &str = "slug";

    fn identity(&self) -> String {
        self.slug.to_string()
    }
}

pub(super) fn check_timeout(seconds: Option<u32>) -> Result<(), &'static str> {
    let timely = seconds.is_none_or(|seconds| (1..=2_592_000).contains(&seconds));
    timely.then_some(()).ok_or("`timeout_seconds` must be 1 to 2592000 (30 days)")
}

impl Catalog {
    pub(super) fn check_teams<'a>(
        &self,
        key: &'static str,
        slugs: impl IntoIterator<Item = &'a Name>,
    ) -> Checked {
        let unknown = slugs.into_iter().find(|slug| self.team(slug).is_none());
        unknown.map_or(Ok(()), |slug| {
            Err(Fault::at(key, format!("no [[team]] has the slug `{slug}`")))
        })
    }
}
