//! Writing a catalog as TOML, as a person would: each entry's keys in their usual order, and few of them.

use postern_domain::catalog::Exported;
use serde_json::{Value, json};

/// The keys for which an empty list or `false` is not the default.
const MEANT_WHEN_EMPTY: [&str; 16] = [
    "active",
    "api_key",
    "approvers",
    "except_teams",
    "input_schema",
    "members",
    "network",
    "only",
    "parallel_writes",
    "per_user",
    "pin",
    "questions",
    "resources",
    "scopes",
    "teams",
    "tools",
];

pub(crate) fn catalog(export: &Exported) -> String {
    let mut text = String::from("# Postern's catalog, without its secrets.\n");
    for (heading, lines) in [
        ("Before you apply it, give the server these variables:", &export.variables),
        ("Applying it takes these entries over from the portal:", &export.from_portal),
    ] {
        if !lines.is_empty() {
            text += &format!("# {heading}\n");
            text.extend(lines.iter().map(|line| format!("#   {line}\n")));
        }
    }
    let tables = json!(export.catalog);
    for (table, entries) in tables.as_object().into_iter().flatten() {
        for entry in entries.as_array().into_iter().flatten() {
            text += &format!("\n[[{table}]]\n");
            for (key, value) in entry.as_object().into_iter().flatten() {
                if let Some(value) = to_toml(value).filter(|value| !is_default(key, value)) {
                    text += &format!("{key} = {value}\n");
                }
            }
        }
    }
    text
}

fn is_default(key: &str, value: &toml::Value) -> bool {
    match value {
        toml::Value::Table(table) if key == "oauth" => {
            table.iter().all(|(key, value)| is_default(key, value))
        }
        // A rule's `tools` is a list, and an integration's a table.
        toml::Value::Table(table) if key == "tools" => table.is_empty(),
        _ if MEANT_WHEN_EMPTY.contains(&key) => false,
        toml::Value::Table(table) => table.is_empty(),
        toml::Value::Array(items) => items.is_empty(),
        toml::Value::Boolean(is_on) => !is_on,
        _ => false,
    }
}

/// TOML has no null, so a key that has no value is left out.
fn to_toml(value: &Value) -> Option<toml::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(is_on) => (*is_on).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64()?.into(),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => toml::Value::Array(items.iter().filter_map(to_toml).collect()),
        Value::Object(members) => {
            let members =
                members.iter().filter_map(|(key, value)| Some((key.clone(), to_toml(value)?)));
            toml::Value::Table(members.collect())
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::{PRESETS, toml_catalog::parse};

    const EMPTY_BUT_MEANT: &str = r#"
        team = [{ slug = "a", name = "A \"team\"\n", members = [], groups = ["/ops"] }]
        organization = [{ name = "acme", monthly_budget_usd = 12.5 }]
        repository = [{ name = "acme/a", url = "/srv/a", team = "a", active = false }]
        rule = [{ name = "r", tools = [], effect = "approve", approvers = [], when = "args.n > 1" }]
        template = [{ name = "t", input_schema = {}, steps = [{ id = "a", shell = "a\nb", edits = false, network = [] }] }]
        agent = [{ key = "a", command = ["a"], network = [] }]
        [[integration]]
        name = "a"
        command = ["serve"]
        teams = []
        only = []
        network = []
        per_user = false
        pin = false
        resources = false
        oauth.scopes = []
        tools."get *" = { output = [] }
    "#;

    #[test]
    fn what_is_printed_reads_back_the_same() {
        for text in [
            EMPTY_BUT_MEANT,
            PRESETS,
            include_str!("../../../tests/fixtures/format-1/catalog.toml"),
        ] {
            let export = parse(text).unwrap().export();
            assert_eq!(parse(&super::catalog(&export)).unwrap(), export.catalog);
        }
    }
}
