//! The server lists of Claude and Cursor (`mcpServers`) and of VS Code (`servers`).

use std::path::Path;

use jsonc_parser::{
    ast::{Object, ObjectProp},
    common::Ranged,
};
use postern_domain::{
    JsonObject,
    catalog::{Catalog, Integration},
    text::clean_name,
};
use serde_json::{Value, json};

use crate::mistake::{Mistake, without_value};

/// Returns the catalog, and the offset of each of its integrations.
pub(crate) fn parse(text: &str, folder: &Path) -> Result<(Catalog, Vec<usize>), Mistake> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    let root = parsed
        .map_err(|error| Mistake::at(text, error.range().start, error.kind().to_string()))?
        .value;
    let servers = root.as_ref().and_then(|root| server_list(root.as_object()?));
    let servers = servers.ok_or_else(|| {
        Mistake::at(text, 0, "expected an object named `mcpServers` or `servers`")
    })?;

    // A client keeps the file in the workspace, or in a dot folder of it.
    let hidden = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let workspace = folder.parent().filter(|_| hidden).unwrap_or(folder);
    let (mut catalog, mut offsets) = (Catalog::default(), Vec::new());
    for server in &servers.properties {
        let name = clean_name(server.name.as_str(), 64);
        let mistake = |why| Mistake::at(text, server.start(), format!("server `{name}`: {why}"));
        if let Some(integration) = integration(server, &name, workspace).map_err(mistake)? {
            catalog.integrations.push(integration);
            offsets.push(server.start());
        }
    }
    Ok((catalog, offsets))
}

fn server_list<'a>(root: &'a Object<'a>) -> Option<&'a Object<'a>> {
    let in_settings = || root.get_object("mcp")?.get_object("servers");
    root.get_object("mcpServers").or_else(|| root.get_object("servers")).or_else(in_settings)
}

/// `None` for a server that is turned off. Keys that only the client cares about are passed over.
fn integration(
    server: &ObjectProp<'_>,
    name: &str,
    workspace: &Path,
) -> Result<Option<Integration>, String> {
    let Value::Object(given) = Value::from(server.value.clone()) else {
        return Err("expected an object".into());
    };
    let get = |key: &str| given.get(key).filter(|value| !value.is_null());
    if get("disabled") == Some(&json!(true)) {
        return Ok(None);
    }
    if get("type").is_some_and(|kind| kind == "sse") {
        return Err("the `sse` transport is retired. Give the server's Streamable HTTP URL, with type `http`".into());
    }
    if get("envFile").is_some() {
        return Err("`envFile` is not read. List the variables under `env`".into());
    }

    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let mut entry = JsonObject::from_iter([("name".into(), plain.trim_matches(['-', '_']).into())]);
    if let Some(program) = get("command") {
        let arguments =
            get("args").map_or(Some(&[][..]), |args| args.as_array().map(Vec::as_slice));
        let words = [program].into_iter().chain(arguments.ok_or("`args` must be a list")?);
        entry.insert("command".into(), words.cloned().collect());
        entry.insert("cwd".into(), json!(workspace));
    }
    for (theirs, ours) in [
        ("env", "env"),
        ("cwd", "cwd"),
        ("url", "url"),
        ("serverUrl", "url"),
        ("httpUrl", "url"),
        ("headers", "headers"),
    ] {
        entry.extend(get(theirs).map(|value| (ours.into(), value.clone())));
    }
    if !entry.contains_key("command") && !entry.contains_key("url") {
        return Err("give `command` or `url`".into());
    }
    let entry = translate(Value::Object(entry), &workspace.to_string_lossy())?;
    serde_json::from_value(entry).map_err(|error| without_value(&error.to_string()))
}

/// Rewrites the clients' variables as ours. Numbers and booleans become the text that they stand for.
fn translate(value: Value, workspace: &str) -> Result<Value, String> {
    Ok(match value {
        Value::String(text) if text.contains("${input:") => {
            return Err("`${input:…}` asks a person, and a server cannot. Write `${NAME}` and set that variable".into());
        }
        Value::String(text) => {
            let spellings = [
                ("${env:", "${"),
                ("${userHome}", "${HOME}"),
                ("${workspaceFolder}", workspace),
                ("${pathSeparator}", "/"),
                ("${/}", "/"),
            ];
            spellings.iter().fold(text, |text, (theirs, ours)| text.replace(theirs, ours)).into()
        }
        Value::Array(items) => {
            items.into_iter().map(|item| translate(item, workspace)).collect::<Result<_, _>>()?
        }
        Value::Object(map) => {
            let set = map.into_iter().filter(|(_, item)| !item.is_null());
            set.map(|(key, item)| Ok((key, translate(item, workspace)?)))
                .collect::<Result<_, String>>()?
        }
        scalar => scalar.to_string().into(),
    })
}
