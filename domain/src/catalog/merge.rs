//! Applying a file to the stored catalog.

use super::{
    Catalog, Problem,
    validation::{Entry, require},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Changed,
    Removed,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    pub kind: ChangeKind,
    pub table: &'static str,
    pub name: String,
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = match self.kind {
            ChangeKind::Added => "added",
            ChangeKind::Changed => "changed",
            ChangeKind::Removed => "removed",
        };
        write!(f, "{verb} {} {}", self.table, self.name)
    }
}

impl Catalog {
    /// Entries of `file` replace those of the same name. The rest stay, unless `prune` is set.
    pub fn apply(&self, file: &Self, prune: bool) -> Result<(Self, Vec<Change>), Problem> {
        let (mut changes, mut teams) = (Vec::new(), file.teams.clone());
        for team in teams.iter_mut().filter(|team| team.members.is_none()) {
            team.members = self.team(&team.slug).and_then(|stored| stored.members.clone());
        }
        let merged = Self {
            organizations: merge(&self.organizations, &file.organizations, prune, &mut changes),
            teams: merge(&self.teams, &teams, prune, &mut changes),
            integrations: merge(&self.integrations, &file.integrations, prune, &mut changes),
            repositories: merge(&self.repositories, &file.repositories, prune, &mut changes),
            agents: merge(&self.agents, &file.agents, prune, &mut changes),
            templates: merge(&self.templates, &file.templates, prune, &mut changes),
        };
        check(&file.organizations, &merged)?;
        check(&file.teams, &merged)?;
        check(&file.integrations, &merged)?;
        check(&file.repositories, &merged)?;
        check(&file.agents, &merged)?;
        check(&file.templates, &merged)?;
        Ok((merged, changes))
    }
}

fn merge<E: Entry>(stored: &[E], file: &[E], prune: bool, changes: &mut Vec<Change>) -> Vec<E> {
    let mut note = |kind, name| changes.push(Change { kind, table: E::TABLE, name });
    let mut merged: std::collections::BTreeMap<_, _> =
        stored.iter().map(|entry| (entry.identity(), entry.clone())).collect();
    for entry in file {
        match merged.insert(entry.identity(), entry.clone()) {
            None => note(ChangeKind::Added, entry.identity()),
            Some(old) if old != *entry => note(ChangeKind::Changed, entry.identity()),
            Some(_) => {}
        }
    }
    if prune {
        let named: std::collections::HashSet<_> = file.iter().map(E::identity).collect();
        for (name, _) in merged.extract_if(.., |name, _| !named.contains(name)) {
            note(ChangeKind::Removed, name);
        }
    }
    merged.into_values().collect()
}

fn check<E: Entry>(file: &[E], merged: &Catalog) -> Result<(), Problem> {
    let mut seen = std::collections::HashSet::new();
    file.iter().enumerate().try_for_each(|(index, entry)| {
        require(seen.insert(entry.identity()), E::KEY, "it is declared twice")
            .and_then(|()| entry.check(merged))
            .map_err(|fault| Problem { table: E::TABLE, index, name: entry.identity(), fault })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{ChangeKind::*, *};

    fn catalog(value: Value) -> Catalog {
        serde_json::from_value(value).unwrap()
    }

    fn stored() -> Catalog {
        catalog(json!({"organization": [{"name": "acme"}], "team": [{"slug": "a"}]}))
    }

    #[test]
    fn a_file_merges_by_name_and_changes_nothing_the_second_time() {
        let file = catalog(json!({"team": [{"slug": "a", "name": "A"}, {"slug": "b"}]}));
        for (prune, expected) in
            [(false, vec![Changed, Added]), (true, vec![Removed, Changed, Added])]
        {
            let (merged, changes) = stored().apply(&file, prune).unwrap();
            assert_eq!(changes.iter().map(|change| change.kind).collect::<Vec<_>>(), expected);
            assert_eq!(merged.organizations.is_empty(), prune);
            assert_eq!(merged.apply(&file, prune), Ok((merged, vec![])));
        }
    }

    #[test]
    fn a_mistake_names_its_key() {
        let repository = |name, url| json!({"name": name, "url": url, "team": "a"});
        for (table, entry, key) in [
            ("integration", json!({"name": "x"}), "name"),
            ("integration", json!({"name": "runs", "command": ["x"]}), "name"),
            ("integration", json!({"name": "x", "command": []}), "command"),
            ("integration", json!({"name": "x", "url": "tracker.test"}), "url"),
            (
                "integration",
                json!({"name": "x", "url": "${U}", "headers": {"A": "b\nc"}}),
                "headers",
            ),
            ("integration", json!({"name": "x", "command": ["x"], "teams": ["b"]}), "teams"),
            (
                "integration",
                json!({"name": "x", "url": "${U}", "timeout_seconds": 0}),
                "timeout_seconds",
            ),
            ("integration", json!({"name": "browser", "url": "${U}"}), "name"),
            ("integration", json!({"name": "x", "url": "${U}", "max_browsers": 1}), "max_browsers"),
            ("integration", json!({"name": "x", "command": ["x"], "auth": "api_key"}), "auth"),
            ("integration", json!({"name": "x", "openapi": "/a", "auth": "oauth2"}), "auth"),
            ("integration", json!({"name": "x", "url": "${U}", "proxy": true}), "proxy"),
            (
                "integration",
                json!({"name": "x", "url": "${U}", "base_url": "${U}", "proxy": true, "tools": {"t": {"output": []}}}),
                "proxy",
            ),
            ("repository", repository("widgets", "/srv/w"), "name"),
            ("repository", repository("other/widgets", "/srv/w"), "name"),
            ("repository", repository("acme/widgets", "ext::sh -c x"), "url"),
            ("repository", repository("acme/widgets", "https://u:p@git.test/a/b"), "url"),
            ("template", json!({"name": "t", "steps": [{"id": "a", "agent": "nobody"}]}), "steps"),
            (
                "template",
                json!({"name": "t", "steps": [{"id": "a", "shell": "x", "human": "y"}]}),
                "steps",
            ),
        ] {
            let problem = stored().apply(&catalog(json!({table: [entry]})), false).unwrap_err();
            assert_eq!((problem.table, problem.fault.key), (table, key), "{problem}");
        }
        let twice = catalog(json!({"team": [{"slug": "b"}, {"slug": "b"}]}));
        assert_eq!(stored().apply(&twice, false).unwrap_err().index, 1);
    }

    #[test]
    fn members_that_an_admin_chose_outlast_a_file_that_names_none() {
        let file: Catalog =
            serde_json::from_str(r#"{"team": [{"slug": "a"}, {"slug": "b"}]}"#).unwrap();
        let (ada, mut stored) = (crate::testing::user(), file.clone());
        for (slugs, member) in
            [(&["a", "b"][..], [true, true]), (&["b"], [false, true]), (&[], [false, false])]
        {
            let slugs: Vec<_> = slugs.iter().map(|slug| slug.to_string()).collect();
            stored = stored.apply(&stored.placing(&ada.email, &slugs).unwrap(), false).unwrap().0;
            assert_eq!(stored.apply(&file, true).unwrap().1, []);
            assert!(file.teams.iter().map(|team| stored.is_member(&ada, &team.slug)).eq(member));
        }
        assert_eq!(stored.placing(&ada.email, &["c".into()]), Err("c".into()));
    }
}
