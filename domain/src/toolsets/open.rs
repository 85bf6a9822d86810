//! Which toolsets a caller has, and which names lead to which tools in one.

use super::CONNECT_TOOL;
use crate::{
    access::Principal,
    calls::{Route, ToolNames},
    catalog::{Catalog, Integration, Toolset},
    runs::RUNS_INTEGRATION,
};

/// A toolset that is open to someone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenToolset<'a> {
    /// The integration of this name, as if it were the server itself.
    Integration(&'a str),
    Chosen(&'a Toolset),
}

impl Catalog {
    pub fn toolsets_of<'a>(
        &'a self,
        principal: Principal<'a>,
    ) -> impl Iterator<Item = OpenToolset<'a>> {
        let Principal { user, integrations, step, .. } = principal;
        let chosen = self.toolsets.iter().filter(|entry| self.admits(user, entry.teams.as_deref()));
        let declared = self.integrations_of(user).map(|entry| entry.name.as_str());
        let own = declared.chain([RUNS_INTEGRATION]).filter(|name| integrations.includes(name));
        let all = chosen.map(OpenToolset::Chosen).chain(own.map(OpenToolset::Integration));
        // An agent step has its own toolset, and no other.
        let of_step = step.map(|step| OpenToolset::Chosen(&step.toolset));
        of_step.into_iter().chain(all.filter(move |_| step.is_none()))
    }

    /// One that is closed to the principal is exactly one that does not exist.
    pub fn toolset_of<'a>(
        &'a self,
        principal: Principal<'a>,
        name: &str,
    ) -> Option<OpenToolset<'a>> {
        self.toolsets_of(principal).find(|toolset| toolset.name() == name)
    }
}

impl<'a> OpenToolset<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Integration(name) => name,
            Self::Chosen(toolset) => toolset.name.as_str(),
        }
    }

    pub fn may_draw_on(self, integration: &str) -> bool {
        match self {
            Self::Integration(name) => name == integration,
            Self::Chosen(toolset) => toolset.may_draw_on(integration),
        }
    }

    /// The name under which it lists the tool that has this full name, if it holds that tool.
    pub fn listed_name(self, names: &ToolNames<'_>, full_name: &str) -> Option<String> {
        let route = names.route(full_name)?;
        match self {
            // The catalog's `postern` does not bring the built-in tools of that name with it.
            Self::Integration(_) if matches!(route, Route::Own(_)) => None,
            Self::Integration(name) => (route.integration() == name).then(|| route.tool().into()),
            Self::Chosen(toolset) => {
                // Rules know a tool by this name even where it is served with a dot.
                let usual_name = format!("{}_{}", route.integration(), route.tool());
                let mut patterns = toolset.tools.iter();
                let holds_it =
                    patterns.any(|each| each.matches(&usual_name) || each.matches(full_name));
                holds_it.then(|| full_name.into())
            }
        }
    }

    /// The integration for whose tools a [`super::connect_tool`] of this name would stand.
    pub fn connected_by<'c>(
        self,
        catalog: &'c Catalog,
        names: &ToolNames<'_>,
        listed_name: &str,
    ) -> Option<&'c Integration> {
        let integration = match self {
            Self::Integration(name) => Some(name).filter(|_| listed_name == CONNECT_TOOL)?,
            Self::Chosen(_) => {
                names.route(listed_name).filter(|route| route.tool() == CONNECT_TOOL)?.integration()
            }
        };
        let entry = catalog.integration(integration)?;
        (entry.is_personal() && entry.lists_for_each_user() && self.may_draw_on(integration))
            .then_some(entry)
    }

    /// The full name of the tool that it lists under this name.
    pub fn full_name(self, names: &ToolNames<'_>, listed_name: &str) -> Option<String> {
        let full_name = match self {
            Self::Integration(name) => names.full_name(name, listed_name),
            Self::Chosen(_) => listed_name.to_owned(),
        };
        (self.listed_name(names, &full_name)? == listed_name).then_some(full_name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{access::IntegrationChoice, testing::user};

    fn catalog() -> Catalog {
        serde_json::from_value(json!({
            "integration": [
                {"name": "a"}, {"name": "a_b"}, {"name": "runs_x"}, {"name": "postern"},
                {"name": "theirs", "teams": []},
            ],
            "toolset": [
                {"name": "desk", "tools": ["a_get_*", "a_b_x", "runs_get_run", "theirs_*"]},
                {"name": "closed", "tools": ["*"], "teams": []},
            ],
        }))
        .unwrap()
    }

    #[test]
    fn a_caller_has_the_toolsets_of_their_teams_and_of_their_choice() {
        let catalog = catalog();
        let user = user();
        let integrations = IntegrationChoice::only(["a".into(), "theirs".into()]);
        let principal = Principal { integrations: &integrations, ..Principal::agent_of(&user) };
        let names = Vec::from_iter(catalog.toolsets_of(principal).map(OpenToolset::name));
        assert_eq!(names, ["desk", "a"]);
    }

    #[test]
    fn no_name_leads_out_of_a_toolset() {
        let catalog = catalog();
        let user = user();
        let names = ToolNames::of(&user, &catalog);
        for (toolset, listed_name, expected) in [
            ("a", "save", Some("a_save")),
            ("a", "b_x", Some("a.b_x")),
            ("a_b", "x", Some("a_b_x")),
            ("runs", "get_run", Some("runs_get_run")),
            ("runs", "x_save", None),
            ("postern", "read_result", Some("postern.read_result")),
            ("desk", "a_get_note", Some("a_get_note")),
            ("desk", "a.b_x", Some("a.b_x")),
            ("desk", "runs_get_run", Some("runs_get_run")),
            ("desk", "a_save", None),
            ("desk", "get_note", None),
            ("desk", "theirs_look", None),
        ] {
            let toolset = catalog.toolset_of(Principal::agent_of(&user), toolset).unwrap();
            assert_eq!(
                toolset.full_name(&names, listed_name).as_deref(),
                expected,
                "{listed_name}"
            );
        }
    }
}
