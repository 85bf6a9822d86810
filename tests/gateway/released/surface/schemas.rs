//! Tools and REST operations, with all that their schemas say.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::recording;
use crate::support::{ADA, Client, Gateway, names};

#[tokio::test]
async fn every_meta_tool_keeps_its_schema() {
    let gateway = Gateway::start();
    let listed = gateway.agent().result("tools/list", json!({})).await;
    assert_nothing_lost("tools-workbench.json", &listed["tools"]);
}

#[tokio::test]
async fn every_run_tool_keeps_its_schemas() {
    let gateway = Gateway::start();
    let browser = gateway.signed_in(ADA).await;
    let resource = gateway.url("/api/v1/mcp");
    let asked = [("resource", resource.as_str()), ("scope", "mcp:write")];
    let tokens = Client::register(&gateway).await.write_tokens(&browser, &asked).await;
    let listed = gateway.runs().bearer(tokens.access()).result("tools/list", json!({})).await;
    assert_nothing_lost("tools-runs.json", &listed["tools"]);
}

#[tokio::test]
async fn every_built_in_tool_keeps_its_schema() {
    let gateway = Gateway::with_catalog(r#"integration = [{ name = "browser" }]"#);
    let agent = gateway.agent();
    let found = agent.call("search_tools", json!({"query": "", "limit": 200})).await;
    let mut tools = Vec::new();
    for name in names(&found["tools"]) {
        let described = agent.call("get_tool_schema", json!({"tool": name})).await;
        tools.push(json!({"name": name, "inputSchema": described["schema"]}));
    }
    assert_nothing_lost("tools-built-in.json", &Value::Array(tools));
}

#[tokio::test]
async fn every_rest_operation_keeps_its_schemas() {
    let gateway = Gateway::start();
    let described = gateway.get("/api/v1/openapi.json").await.assert_status(200).json();
    assert_nothing_lost("rest-operations.json", &described["paths"]);
}

#[test]
fn a_loss_is_told_from_an_addition() {
    let tool = |input: Value| json!({"name": "save", "inputSchema": input});
    let note = json!({"note": {"enum": ["a", "b"]}});
    let recorded = json!([tool(json!({"properties": note}))]);

    for added in [
        json!([{"name": "load", "inputSchema": {"required": ["id"]}}, recorded[0]]),
        json!([tool(json!({"properties": {"note": {"enum": ["c", "b", "a"]}}}))]),
        json!([tool(json!({"properties": {"note": note["note"], "tag": {"required": ["id"]}}}))]),
    ] {
        assert_eq!(losses(&recorded, &added), Vec::<String>::new());
    }
    for lost in [
        json!([]),
        json!([tool(json!({"properties": {}}))]),
        json!([tool(json!({"properties": {"note": {"enum": ["a"]}}}))]),
        json!([tool(json!({"properties": note, "required": ["note"]}))]),
    ] {
        assert!(!losses(&recorded, &lost).is_empty(), "{lost}");
    }
}

#[track_caller]
fn assert_nothing_lost(name: &str, now: &Value) {
    let recorded: Value = serde_json::from_str(&recording(name)).unwrap();
    let lost = losses(&recorded, now);
    assert!(lost.is_empty(), "compared with {name}:\n{}", lost.join("\n"));
}

fn losses(recorded: &Value, now: &Value) -> Vec<String> {
    let earlier = facts_of(recorded, "");
    let present = facts_of(now, "");
    let mut lost: Vec<String> =
        earlier.difference(&present).map(|fact| format!("lost: {fact}")).collect();

    // A caller that leaves an argument out would break if that argument became required.
    for fact in present.difference(&earlier) {
        let is_input = fact.contains(" > inputSchema") || fact.contains(" > requestBody");
        if let Some((schema, _)) = fact.split_once(" > required > ")
            && is_input
            && earlier.contains(schema)
        {
            lost.push(format!("newly demanded: {fact}"));
        }
    }
    lost
}

/// The way to each part of a value, such as `> connect > inputSchema > type > "object"`.
/// The order of a list does not count, and an item that has a name goes by it.
fn facts_of(value: &Value, place: &str) -> BTreeSet<String> {
    let mut facts = BTreeSet::from([place.to_owned()]);
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                facts.extend(facts_of(member, &format!("{place} > {key}")));
            }
        }
        Value::Array(items) => {
            for item in items {
                let item_place = match item["name"].as_str() {
                    Some(name) => format!("{place} > {name}"),
                    None => place.to_owned(),
                };
                facts.extend(facts_of(item, &item_place));
            }
        }
        // The recording does not tell 0 from 0.0.
        Value::Number(number) => {
            facts.insert(format!("{place} > {}", number.as_f64().unwrap()));
        }
        scalar => {
            facts.insert(format!("{place} > {scalar}"));
        }
    }
    facts
}
