//! How git's index differs from a tree.

use crate::git::records;

/// A path as git has it, which need not be text.
pub(crate) type GitPath = Vec<u8>;

/// The arguments before the tree's name.
pub(crate) const LIST_DIFFERENCES: [&str; 5] =
    ["diff-index", "--cached", "--raw", "-z", "--ignore-submodules=none"];

/// A file as the index has it. One that is absent has a mode of zeros.
#[derive(PartialEq, Eq)]
pub(crate) struct Entry {
    pub mode: String,
    pub object: String,
}

impl Entry {
    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

pub(crate) struct Difference {
    pub path: GitPath,
    pub before: Entry,
    pub after: Entry,
    pub is_new: bool,
}

impl Difference {
    /// Reads what [`LIST_DIFFERENCES`] prints.
    pub fn all_in(raw: &[u8]) -> Vec<Self> {
        let records = Vec::from_iter(records(raw));
        records.as_chunks().0.iter().filter_map(|[facts, path]| Self::parse(facts, path)).collect()
    }

    /// `facts` reads `:<mode> <mode> <object> <object> <status>`.
    fn parse(facts: &[u8], path: &[u8]) -> Option<Self> {
        let words = Vec::from_iter(str::from_utf8(facts).ok()?.strip_prefix(':')?.split(' '));
        let [old_mode, mode, old_object, object, status] = words[..] else { return None };
        Some(Self {
            path: path.into(),
            before: Entry { mode: old_mode.into(), object: old_object.into() },
            after: Entry { mode: mode.into(), object: object.into() },
            is_new: status == "A",
        })
    }
}
