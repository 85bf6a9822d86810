//! What the catalog says of an integration and of its tools. `calls::decide` builds on this.

use super::{FieldPath, Tool};
use crate::{
    access::{Access, User},
    catalog::{Catalog, Integration, ToolAccess},
};

/// What the catalog and its pin make of a tool, whoever asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolStanding {
    Denied,
    Held,
    Needs(Access),
}

impl std::fmt::Display for ToolStanding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Denied => "denied",
            Self::Held => "held",
            Self::Needs(Access::Read) => "read",
            Self::Needs(Access::Write) => "write",
        })
    }
}

impl Catalog {
    pub fn integration(&self, name: &str) -> Option<&Integration> {
        self.integrations.iter().find(|entry| entry.name.as_str() == name)
    }

    /// The integrations that are open to this user's teams.
    pub fn integrations_of<'a>(&'a self, user: &'a User) -> impl Iterator<Item = &'a Integration> {
        self.integrations.iter().filter(|entry| self.admits(user, entry.teams.as_deref()))
    }
}

impl Integration {
    /// `None` for a denied tool, which does not exist as far as any caller can tell.
    pub fn needs(&self, tool: &Tool) -> Option<Access> {
        match self.tools.get(&tool.name).and_then(|rule| rule.access) {
            Some(ToolAccess::Deny) => None,
            Some(ToolAccess::Read) => Some(Access::Read),
            None if tool.read_only => Some(Access::Read),
            Some(ToolAccess::Write) | None => Some(Access::Write),
        }
    }

    pub fn standing(&self, tool: &Tool, is_held: bool) -> ToolStanding {
        match self.needs(tool) {
            None => ToolStanding::Denied,
            Some(_) if is_held => ToolStanding::Held,
            Some(access) => ToolStanding::Needs(access),
        }
    }

    /// The only fields of the tool's result that may reach a model, if the catalog names any.
    pub fn allowlist(&self, tool: &Tool) -> Option<&[FieldPath]> {
        self.tools.get(&tool.name)?.output.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Access::*, *};
    use crate::tools::{Definition, Listing};

    fn integration() -> Integration {
        let rules = json!({
            "read": {"access": "read"},
            "write": {"access": "write"},
            "deny": {"access": "deny"},
        });
        serde_json::from_value(json!({"name": "a", "tools": rules})).unwrap()
    }

    #[test]
    fn the_catalog_overrules_the_hint() {
        for (name, read_only, expected) in [
            ("plain", true, Some(Read)),
            ("plain", false, Some(Write)),
            ("read", false, Some(Read)),
            ("write", true, Some(Write)),
            ("deny", true, None),
            ("de\u{200B}ny", true, None),
        ] {
            let tool = Definition { name: name.into(), read_only, ..Definition::default() };
            let listing = Listing::new("a", "1", vec![tool]);
            let tool = listing.tools().next().unwrap();
            assert_eq!(integration().needs(tool), expected, "{name}");
        }
    }
}
