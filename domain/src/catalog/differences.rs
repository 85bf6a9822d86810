//! Which keys differ between two versions of an entry, told without any value that may be a secret.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::Serialize;
use serde_json::{Value, json};

use super::short_list::{one_line, short_list};

/// The keys whose values are shown. Any other may hold a secret, so a new key is hidden until it is
/// listed here.
const SHOWN_KEYS: &[&str] = &[
    "access",
    "active",
    "allow_private",
    "approvers",
    "auth",
    "auth_env",
    "batch_size",
    "default",
    "default_branch",
    "disk_mb",
    "effect",
    "events",
    "except_teams",
    "forge",
    "format",
    "from_client",
    "groups",
    "idle_seconds",
    "lfs",
    "limit",
    "max_browsers",
    "max_concurrency",
    "max_processes",
    "max_users",
    "members",
    "memory_mb",
    "message",
    "monthly_budget_usd",
    "mounts",
    "network",
    "observe",
    "only",
    "owner",
    "parallel_writes",
    "per_user",
    "pin",
    "preset",
    "proxy",
    "questions",
    "repository",
    "resources",
    "sandbox",
    "setup_inputs",
    "shared_with",
    "status",
    "submodules",
    "team",
    "teams",
    "timeout_seconds",
    "tools",
    "when",
    "writable",
];

/// An entry's values, each under its path: `tools.save.access` has three parts.
type Leaves = BTreeMap<Vec<String>, Value>;

/// One key that was set, changed or removed.
#[derive(Debug, PartialEq, Eq)]
pub struct KeyChange {
    pub(super) path: Vec<String>,
    description: String,
}

impl fmt::Display for KeyChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", one_line(self.path.join(".")), self.description)
    }
}

/// The keys that differ, in the order of the alphabet.
pub(super) fn differences<E: Serialize>(old: &E, new: &E) -> Vec<KeyChange> {
    let old_leaves = leaves_of(old);
    let new_leaves = leaves_of(new);
    let paths: BTreeSet<_> = old_leaves.keys().chain(new_leaves.keys()).collect();

    let mut changes = Vec::new();
    for path in paths {
        let old_value = old_leaves.get(path);
        let new_value = new_leaves.get(path);
        if old_value == new_value {
            continue;
        }
        let is_shown = path.first().is_some_and(|key| SHOWN_KEYS.contains(&key.as_str()));
        let description = describe(old_value, new_value, is_shown);
        changes.push(KeyChange { path: path.clone(), description });
    }
    changes
}

fn leaves_of(entry: &impl Serialize) -> Leaves {
    // Only a path that is not UTF-8 has no JSON, and an entry with one cannot be stored either.
    let mut keys = serde_json::to_value(entry).unwrap_or_default();
    // To an operator, `cwd_required` is a part of `cwd`.
    if let Value::Object(fields) = &mut keys
        && let Some(is_required) = fields.remove("cwd_required")
        && let Some(cwd) = fields.get_mut("cwd")
    {
        *cwd = json!([cwd.take(), is_required]);
    }
    let mut leaves = Leaves::new();
    collect_leaves(Vec::new(), keys, &mut leaves);
    leaves
}

fn collect_leaves(path: Vec<String>, value: Value, leaves: &mut Leaves) {
    // A schema's members are not keys of the catalog.
    let is_schema = path == ["input_schema"];
    match value {
        Value::Null => {}
        Value::Object(fields) if !is_schema => {
            for (key, field) in fields {
                let mut below = path.clone();
                below.push(key);
                collect_leaves(below, field, leaves);
            }
        }
        leaf => {
            leaves.insert(path, leaf);
        }
    }
}

fn describe(old: Option<&Value>, new: Option<&Value>, is_shown: bool) -> String {
    match (old, new) {
        (None, Some(new)) if is_shown => format!("set to {}", show(new)),
        (None, _) => "set".into(),
        (Some(old), None) if is_shown => format!("removed (was {})", show(old)),
        (_, None) => "removed".into(),
        (Some(Value::Array(old)), Some(Value::Array(new))) if is_shown => describe_items(old, new),
        (Some(old), Some(new)) if is_shown => format!("from {} to {}", show(old), show(new)),
        (Some(_), Some(_)) => "changed".into(),
    }
}

fn describe_items(old: &[Value], new: &[Value]) -> String {
    let old_items: BTreeSet<_> = old.iter().map(show).collect();
    let new_items: BTreeSet<_> = new.iter().map(show).collect();
    let added: Vec<_> = new_items.difference(&old_items).collect();
    let removed: Vec<_> = old_items.difference(&new_items).collect();
    match (added.is_empty(), removed.is_empty()) {
        (true, true) => "the same items, written differently".into(),
        (false, true) => format!("added {}", short_list(&added)),
        (true, false) => format!("removed {}", short_list(&removed)),
        (false, false) => format!("added {}; removed {}", short_list(&added), short_list(&removed)),
    }
}

fn show(value: &Value) -> String {
    match value {
        Value::String(text) => one_line(text),
        Value::Array(items) => {
            let shown: Vec<_> = items.iter().map(show).collect();
            format!("[{}]", short_list(&shown))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(old: &Value, new: &Value) -> Vec<String> {
        differences(old, new).iter().map(KeyChange::to_string).collect()
    }

    #[test]
    fn a_limit_is_shown_with_its_value() {
        for (old, new, expected) in [
            (json!({"teams": null}), json!({"teams": []}), "teams: set to []"),
            (json!({"teams": ["a", "b"]}), json!({}), "teams: removed (was [a, b])"),
            (json!({"only": ["a", "b"]}), json!({"only": ["b", "c"]}), "only: added c; removed a"),
            (json!({"pin": true}), json!({"pin": false}), "pin: from true to false"),
            (
                json!({"tools": {}}),
                json!({"tools": {"a\nb": {"access": "deny", "output": null}}}),
                "tools.a b.access: set to deny",
            ),
            (json!({"cwd": "/a"}), json!({"cwd": "/a", "cwd_required": true}), "cwd: changed"),
        ] {
            assert_eq!(lines(&old, &new), [expected]);
        }
    }

    #[test]
    fn what_may_be_a_secret_is_only_named() {
        for (old, new, key) in [
            (json!({"url": "a"}), json!({"url": "b"}), "url"),
            (json!({"command": ["x", "a"]}), json!({"command": ["x", "b"]}), "command"),
            (json!({"env": {"teams": "a"}}), json!({"env": {"teams": "b"}}), "env.teams"),
            (json!({"headers": {"K": "a"}}), json!({"headers": {"K": "b"}}), "headers.K"),
            (json!({"input_schema": {"a": 1}}), json!({"input_schema": {"b": 1}}), "input_schema"),
            (json!({"unheard_of": "a"}), json!({"unheard_of": "b"}), "unheard_of"),
        ] {
            assert_eq!(lines(&old, &new), [format!("{key}: changed")]);
            assert_eq!(lines(&json!({}), &new), [format!("{key}: set")]);
            assert_eq!(lines(&old, &json!({})), [format!("{key}: removed")]);
        }
    }
}
