//! Who may use each entry of a catalog.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    access::{Email, User, UserStatus},
    catalog::{Catalog, Name, TemplateStatus, validation::Entry},
    id::derived,
    rules::Rule,
};

/// What tells an entry from all others of the catalog.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryName {
    pub table: &'static str,
    pub name: String,
}

impl EntryName {
    fn of<E: Entry>(entry: &E) -> Self {
        Self { table: E::TABLE, name: entry.identity() }
    }
}

/// Some of the people whom a report is about.
#[derive(Clone, Debug, Default)]
pub(super) struct Audience {
    pub emails: BTreeSet<Email>,
    /// Whether it also holds whoever gets an account later, and is in no team.
    pub has_newcomers: bool,
}

impl Audience {
    pub fn without(&self, other: &Self) -> Self {
        Self {
            emails: &self.emails - &other.emails,
            has_newcomers: self.has_newcomers && !other.has_newcomers,
        }
    }

    pub fn within(&self, other: &Self) -> Self {
        Self {
            emails: &self.emails & &other.emails,
            has_newcomers: self.has_newcomers && other.has_newcomers,
        }
    }
}

/// The audience of each integration, toolset, repository and template, and whom each rule binds.
pub(super) struct Audiences(BTreeMap<EntryName, Audience>);

impl Audiences {
    /// Asks the rules that calls ask, so that a report cannot disagree with them.
    pub fn new(catalog: &Catalog, people: &[User]) -> Self {
        let mut audiences: BTreeMap<EntryName, Audience> = BTreeMap::new();
        for user in people {
            let integrations = catalog.integrations_of(user).map(EntryName::of);
            let repositories = catalog.repositories_of(user).map(EntryName::of);
            let templates = catalog.templates_of(user).map(EntryName::of);
            let rules = enforced_rules(catalog).filter(|rule| rule.binds(user, catalog));
            let rules = rules.map(EntryName::of);
            let toolsets = catalog
                .toolsets
                .iter()
                .filter(|entry| catalog.admits(user, entry.teams.as_deref()));
            let toolsets = toolsets.map(EntryName::of);
            for entry in
                integrations.chain(toolsets).chain(repositories).chain(templates).chain(rules)
            {
                audiences.entry(entry).or_default().emails.insert(user.email.clone());
            }
        }
        for entry in open_to_everyone(catalog) {
            audiences.entry(entry).or_default().has_newcomers = true;
        }
        Self(audiences)
    }

    /// An entry that the catalog lacks has nobody.
    pub fn of(&self, entry: &EntryName) -> Audience {
        self.0.get(entry).cloned().unwrap_or_default()
    }
}

/// The active users, and the members of teams who cannot sign in yet but will have access once they
/// can. A deactivated user has none, whatever the catalog says.
pub(crate) fn people(users: &[User], catalogs: &[&Catalog]) -> Vec<User> {
    let teams = catalogs.iter().flat_map(|catalog| &catalog.teams);
    let mut members: BTreeSet<&Email> =
        teams.flat_map(|team| team.members.iter().flatten()).collect();

    let mut people = Vec::new();
    for user in users {
        members.remove(&user.email);
        let is_member = catalogs.iter().any(|catalog| !catalog.teams_of(user).is_empty());
        if user.is_active() || (user.status == UserStatus::Pending && is_member) {
            people.push(user.clone());
        }
    }
    people.extend(members.into_iter().map(future_user));
    people
}

fn future_user(email: &Email) -> User {
    User::new(derived("user", email.as_str()), email.clone())
}

fn open_to_everyone(catalog: &Catalog) -> Vec<EntryName> {
    let integrations = catalog.integrations.iter().filter(|entry| entry.teams.is_none());
    let templates = catalog
        .templates
        .iter()
        .filter(|entry| entry.teams.is_none() && entry.status == TemplateStatus::Active);
    let rules = enforced_rules(catalog).filter(|rule| rule.teams.is_none());

    let mut entries: Vec<_> = integrations.map(EntryName::of).collect();
    entries.extend(templates.map(EntryName::of));
    entries.extend(rules.map(EntryName::of));
    entries
        .extend(catalog.toolsets.iter().filter(|entry| entry.teams.is_none()).map(EntryName::of));
    entries
}

fn enforced_rules(catalog: &Catalog) -> impl Iterator<Item = &Rule> {
    catalog.rules.iter().filter(|rule| !rule.observe)
}

/// The entries that name this team.
pub(crate) fn open_to_team(catalog: &Catalog, slug: &Name) -> Vec<EntryName> {
    let names_team = |teams: Option<&[Name]>| teams.is_some_and(|teams| teams.contains(slug));
    let integrations =
        catalog.integrations.iter().filter(|entry| names_team(entry.teams.as_deref()));
    let repositories = catalog
        .repositories
        .iter()
        .filter(|entry| entry.team == *slug || entry.shared_with.contains(slug));
    let templates = catalog.templates.iter().filter(|entry| {
        names_team(entry.teams.as_deref())
            || entry.steps.iter().any(|step| step.approvers.contains(slug))
    });

    let mut entries: Vec<_> = integrations.map(EntryName::of).collect();
    entries.extend(catalog.rules.iter().filter(|rule| rule.names_team(slug)).map(EntryName::of));
    entries
        .extend(catalog.toolsets.iter().filter(|entry| entry.names_team(slug)).map(EntryName::of));
    entries.extend(repositories.map(EntryName::of));
    entries.extend(templates.map(EntryName::of));
    entries
}
