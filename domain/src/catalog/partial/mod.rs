//! Entries that state only a part of an integration, and take the rest from the stored one.
//!
//! There are two kinds: an addition, which is an entry of a catalog that gives no source, and a
//! server in a client's file. Neither lifts a limit of the catalog's by leaving it out.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Catalog, ClientLimits, Fault, Integration, Name, OAuthSetup, Owner, Pattern, Problem, Team,
    ToolAccess, ToolRule, differences::differences, validation::Entry,
};

/// Whose format a file is in, which decides what its entries can state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Catalog,
    /// A catalog that was sent to the admin API, and so may declare less.
    Remote,
    /// The list of servers that an MCP client keeps.
    Client,
}

/// The keys that an integration keeps although the file does not give them.
#[derive(Debug, PartialEq, Eq)]
pub struct Kept {
    pub integration: Name,
    /// Each as `unset` takes it.
    pub keys: Vec<String>,
}

/// A file in which every entry is whole, and at its position in the file that was given.
pub(super) struct Completed {
    pub file: Catalog,
    pub kept: Vec<Kept>,
}

impl Catalog {
    /// Fills in what the entries of `file` leave to this catalog.
    pub(super) fn complete(&self, file: &Self, kind: FileKind) -> Result<Completed, Problem> {
        let mut completed = Self { integrations: Vec::new(), ..file.clone() };
        let mut kept = Vec::new();
        for (index, given) in file.integrations.iter().enumerate() {
            let stored = self.integration(given.name.as_str()).cloned();
            let at_entry = |fault| given.problem(index, fault);
            let stated = given.stated_in(kind).map_err(at_entry)?;
            let whole = stated.clone().completed_by(stored, kind).map_err(at_entry)?;

            if stated.teams.is_none() {
                completed.declare_teams(whole.teams.iter().flatten(), self);
            }
            let keys = kept_keys(&stated, &whole);
            if !keys.is_empty() {
                kept.push(Kept { integration: given.name.clone(), keys });
            }
            completed.integrations.push(whole);
        }
        // A client's file can state none of these, so it must not prune them.
        if kind == FileKind::Client {
            completed.rules = self.rules.clone();
            completed.webhooks = self.webhooks.clone();
            completed.toolsets = self.toolsets.clone();
            let slugs = self.teams.iter().map(|team| &team.slug);
            let is_named = |slug: &&Name| {
                self.rules.iter().any(|rule| rule.names_team(slug))
                    || self.toolsets.iter().any(|toolset| toolset.names_team(slug))
            };
            completed.declare_teams(slugs.filter(is_named), self);
        }
        Ok(Completed { file: completed, kept })
    }

    /// Declares these teams as they are stored, so that pruning spares them.
    pub(super) fn declare_teams<'a>(
        &mut self,
        slugs: impl Iterator<Item = &'a Name>,
        stored: &Self,
    ) {
        for slug in slugs {
            if self.team(slug).is_none() {
                let team = stored.team(slug).cloned();
                self.teams.extend(team.map(|team| Team { members: None, ..team }));
            }
        }
    }
}

impl Integration {
    /// This entry, with the limits of a client's file set apart from the catalog's.
    fn stated_in(&self, kind: FileKind) -> Result<Self, Fault> {
        if !self.from_client.is_empty() {
            return Err(Fault::at("from_client", "Postern sets this key. Give `only` or `tools`"));
        }
        let mut stated = self.clone();
        if kind == FileKind::Client {
            let denials =
                stated.tools.extract_if(.., |_, rule| rule.access == Some(ToolAccess::Deny));
            let denied = denials.map(|(pattern, _)| pattern).collect();
            stated.from_client = ClientLimits { only: stated.only.take(), denied };
        }
        Ok(stated)
    }

    fn completed_by(self, stored: Option<Self>, kind: FileKind) -> Result<Self, Fault> {
        let Some(stored) = stored else { return Ok(self) };
        // Format 1 does not say whether `cwd` was named, and to apply its file again changes nothing.
        if (Self { cwd_required: false, ..self.clone() }) == stored && stored.cwd.is_some() {
            return Ok(stored);
        }
        match kind {
            FileKind::Client => Ok(self.imported_over(stored)),
            FileKind::Catalog | FileKind::Remote if self.is_addition() => self.added_to(stored),
            FileKind::Catalog | FileKind::Remote => Ok(self),
        }
    }

    /// The file has the last word on how the server is reached, and on the client's own limits.
    fn imported_over(self, stored: Self) -> Self {
        let mut base = stored.without_source();
        if self.command.is_some() {
            // These go only with a server on the web, or with a process for each user.
            if !base.is_per_user() {
                base.clear_auth();
            }
            base.base_url = None;
            base.proxy = false;
        } else {
            base.clear_sandbox();
            base.clear_per_user();
        }
        self.over(base)
    }

    fn added_to(self, mut stored: Self) -> Result<Self, Fault> {
        // The client's file would remove these when it is next applied.
        for (key, is_given) in [
            ("env", !self.env.is_empty()),
            ("cwd", self.cwd.is_some()),
            ("headers", !self.headers.is_empty()),
        ] {
            if is_given {
                let message = format!("`{key}` goes in the entry that gives the source");
                return Err(Fault::at(key, message));
            }
        }
        for (index, key) in self.unset.iter().enumerate() {
            let at_item = |fault| Fault { item: Some(index), ..fault };
            stored.clear(key).map_err(at_item)?;
        }
        Ok(self.over(stored))
    }

    /// Each key as this entry gives it, or else as it is stored. Every field is named, so that the
    /// compiler asks about a new one. If a client's file can state it, it is also a part of
    /// [`Self::without_source`].
    fn over(self, mut stored: Self) -> Self {
        if self.auth.is_some() && self.auth != stored.auth {
            stored.clear_auth_setup();
        }
        Self {
            name: self.name,
            preset: self.preset.or(stored.preset),
            command: self.command.or(stored.command),
            env: given_or(self.env, stored.env),
            cwd: self.cwd.or(stored.cwd),
            cwd_required: self.cwd_required || stored.cwd_required,
            sandbox: self.sandbox.or(stored.sandbox),
            mounts: given_or(self.mounts, stored.mounts),
            writable: given_or(self.writable, stored.writable),
            network: self.network.or(stored.network),
            memory_mb: self.memory_mb.or(stored.memory_mb),
            max_processes: self.max_processes.or(stored.max_processes),
            disk_mb: self.disk_mb.or(stored.disk_mb),
            per_user: self.per_user.or(stored.per_user),
            max_users: self.max_users.or(stored.max_users),
            auth_env: self.auth_env.or(stored.auth_env),
            url: self.url.or(stored.url),
            openapi: self.openapi.or(stored.openapi),
            base_url: self.base_url.or(stored.base_url),
            headers: given_or(self.headers, stored.headers),
            auth: self.auth.or(stored.auth),
            client_id: self.client_id.or(stored.client_id),
            client_secret: self.client_secret.or(stored.client_secret),
            oauth: given_or(self.oauth, stored.oauth),
            api_key: self.api_key.or(stored.api_key),
            teams: self.teams.or(stored.teams),
            timeout_seconds: self.timeout_seconds.or(stored.timeout_seconds),
            max_concurrency: self.max_concurrency.or(stored.max_concurrency),
            parallel_writes: self.parallel_writes.or(stored.parallel_writes),
            resources: self.resources.or(stored.resources),
            questions: self.questions.or(stored.questions),
            proxy: self.proxy || stored.proxy,
            pin: self.pin.or(stored.pin),
            allow_private: given_or(self.allow_private, stored.allow_private),
            max_browsers: self.max_browsers.or(stored.max_browsers),
            idle_seconds: self.idle_seconds.or(stored.idle_seconds),
            tools: rules_over(self.tools, stored.tools),
            only: self.only.or(stored.only),
            from_client: given_or(self.from_client, stored.from_client),
            owner: stored.owner,
            unset: Vec::new(),
        }
    }

    /// Without the keys that a client's file removes by leaving them out.
    fn without_source(self) -> Self {
        Self {
            command: None,
            env: BTreeMap::new(),
            cwd: None,
            cwd_required: false,
            url: None,
            openapi: None,
            headers: BTreeMap::new(),
            owner: Owner::File,
            from_client: ClientLimits::default(),
            ..self
        }
    }

    /// Returns a key that `unset` names to its default.
    fn clear(&mut self, key: &str) -> Result<(), Fault> {
        if let Some(rule) = key.strip_prefix("tools.") {
            self.tools.retain(|pattern, _| pattern.as_str() != rule);
            return Ok(());
        }
        match key {
            "teams" => self.teams = None,
            "tools" => self.tools.clear(),
            "only" => self.only = None,
            "pin" => self.pin = None,
            "timeout_seconds" => self.timeout_seconds = None,
            "max_concurrency" => self.max_concurrency = None,
            "parallel_writes" => self.parallel_writes = None,
            "resources" => self.resources = None,
            "questions" => self.questions = None,
            "sandbox" => self.clear_sandbox(),
            "per_user" => self.clear_per_user(),
            "auth" => self.clear_auth(),
            "base_url" => self.base_url = None,
            "proxy" => self.proxy = false,
            _ => {
                let message = "`unset` takes teams, tools, tools.<tool>, only, pin, \
                               timeout_seconds, max_concurrency, parallel_writes, resources, \
                               questions, sandbox, per_user, auth, base_url and proxy";
                return Err(Fault::at("unset", message));
            }
        }
        Ok(())
    }

    fn clear_sandbox(&mut self) {
        self.sandbox = None;
        self.mounts.clear();
        self.writable.clear();
        self.network = None;
        self.memory_mb = None;
        self.max_processes = None;
        self.disk_mb = None;
    }

    fn clear_per_user(&mut self) {
        if self.per_user.take() == Some(true) {
            self.max_users = None;
            self.idle_seconds = None;
            self.clear_auth();
        }
    }

    fn clear_auth(&mut self) {
        self.auth_env = None;
        self.auth = None;
        self.preset = None;
        self.clear_auth_setup();
    }

    /// Clears what belongs to one kind of `auth`. A preset describes every kind, so its part stays.
    fn clear_auth_setup(&mut self) {
        self.client_id = None;
        self.client_secret = None;
        if self.preset.is_none() {
            self.oauth = OAuthSetup::default();
            self.api_key = None;
        }
    }
}

/// For a key that is empty when it is left out.
fn given_or<T: Default + PartialEq>(given: T, stored: T) -> T {
    if given == T::default() { stored } else { given }
}

/// Giving a tool's `output` leaves its `access` as it is, and the other way round.
fn rules_over(
    given: BTreeMap<Pattern, ToolRule>,
    mut stored: BTreeMap<Pattern, ToolRule>,
) -> BTreeMap<Pattern, ToolRule> {
    for (pattern, given_rule) in given {
        let rule = stored.entry(pattern).or_default();
        rule.access = given_rule.access.or(rule.access);
        rule.output = given_rule.output.or(rule.output.take());
        rule.audit = given_rule.audit.or(rule.audit.take());
    }
    stored
}

fn kept_keys(stated: &Integration, whole: &Integration) -> Vec<String> {
    let stated = stated.clone().without_source();
    let whole = whole.clone().without_source();
    let mut keys = BTreeSet::new();
    for difference in differences(&stated, &whole) {
        let path: Vec<_> = difference.path.iter().map(String::as_str).collect();
        keys.insert(match path.as_slice() {
            ["tools", rule, ..] => format!("tools.{rule}"),
            ["preset" | "client_id" | "client_secret" | "oauth" | "api_key", ..] | ["auth_env"] => {
                "auth".into()
            }
            ["mounts" | "writable" | "network" | "memory_mb" | "max_processes" | "disk_mb"] => {
                "sandbox".into()
            }
            ["max_users"] => "per_user".into(),
            _ => path.join("."),
        });
    }
    keys.into_iter().collect()
}

#[cfg(test)]
mod tests;
