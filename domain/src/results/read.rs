//! The tool with which an agent reads a result that was kept.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::page::{at_path, keep_matching, page_of, path_of_bulk};
use crate::{
    JsonObject,
    access::Principal,
    catalog::Catalog,
    id::ResultId,
    runs::RUNS_INTEGRATION,
    tools::{Effect, FieldPath, InputSchema, InvalidArguments, ToolOutput, ToolSpec, select},
};

pub const READ_RESULT: &str = "postern_read_result";

pub fn read_result_tool() -> &'static ToolSpec {
    static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| ToolSpec {
        name: "read_result",
        title: "Read a large result",
        description: "Reads a result that was too large for one reply, a page at a time, for 15 \
            minutes. Go on from nextOffset. To get one record, give find.",
        effect: Effect::Reads,
        input: InputSchema::strict(
            json!({
                "resultId": {"type": "string", "description": "From the entry that was truncated."},
                "offset": {
                    "type": "integer",
                    "minimum": 0,
                    "maximum": u32::MAX,
                    "description": "Where the page begins: an item of a list, or a character of a text.",
                },
                "select": FieldPath::list_schema(),
                "find": {
                    "type": "string",
                    "minLength": 1,
                    "maxLength": 1000,
                    "description": "Only the items that hold this text. In a text, its next place.",
                },
            }),
            &["resultId"],
        ),
        output: None,
    });
    &SPEC
}

/// A result as it is kept: after its allowlist and its cleaning.
#[derive(Debug, Serialize, Deserialize)]
pub struct KeptResult<Json = Box<RawValue>> {
    /// The integration that it came from. It is `None` for a page of another kept result.
    pub integration: Option<String>,
    pub json: Json,
}

impl KeptResult {
    pub fn key(id: ResultId) -> String {
        format!("result:{id}")
    }

    /// Whoever has lost the integration since has lost what was kept of it too.
    pub fn is_open_to(&self, principal: Principal<'_>, catalog: &Catalog) -> bool {
        let Some(name) = self.integration.as_deref() else { return true };
        match catalog.integration(name) {
            Some(entry) if !catalog.admits(principal.user, entry.teams.as_deref()) => false,
            Some(_) => principal.integrations.includes(name),
            None => name == RUNS_INTEGRATION && principal.integrations.includes(name),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadResult {
    result_id: String,
    #[serde(default)]
    offset: usize,
    select: Option<Vec<FieldPath>>,
    find: Option<String>,
}

impl ReadResult {
    pub fn parse(checked: JsonObject) -> Result<Self, InvalidArguments> {
        ToolSpec::read_arguments(checked)
    }

    pub fn id(&self) -> Result<ResultId, InvalidArguments> {
        self.result_id.parse().map(ResultId).map_err(|_| Self::not_kept())
    }

    pub fn not_kept() -> InvalidArguments {
        InvalidArguments(
            "resultId: no such result is kept for you. One is kept for 15 minutes, or until newer \
             ones need its room. Call its tool again."
                .into(),
        )
    }

    /// Records are found by all of their fields, and only then narrowed to those that are selected.
    pub fn page(&self, kept: &KeptResult) -> ToolOutput {
        let mut value: Value = kept.json.get().parse().unwrap_or_default();
        let mut path = path_of_bulk(&value);
        if let Some(wanted) = &self.find
            && let Some(bulk) = at_path(&mut value, &path)
        {
            keep_matching(bulk, wanted);
        }
        if let Some(paths) = &self.select {
            value = select(value, paths);
        }
        if at_path(&mut value, &path).is_none() {
            path = path_of_bulk(&value);
        }
        let bulk = at_path(&mut value, &path).map(Value::take).unwrap_or_default();
        ToolOutput::of_view(&page_of(bulk, &path, self.offset, self.find.as_deref()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::to_raw_value;

    use super::*;

    fn page(value: &Value, mut arguments: Value) -> Value {
        arguments["resultId"] = "".into();
        let read = ReadResult::parse(serde_json::from_value(arguments).unwrap()).unwrap();
        let page = read.page(&KeptResult { integration: None, json: to_raw_value(value).unwrap() });
        assert!(page.json().get().chars().count() < 51_000);
        page.value()
    }

    #[test]
    fn records_are_found_and_narrowed() {
        let rows = json!([{"id": 1, "name": "Ada \"A\""}, {"id": 2, "name": "Grace"}]);
        let value = json!({"count": 2, "data": {"rows": rows}});
        for (arguments, key, expected) in [
            (json!({}), "items", rows.clone()),
            (json!({}), "path", json!("data.rows")),
            (json!({"offset": 1.0}), "items", json!([rows[1]])),
            (json!({"offset": 9}), "items", json!([])),
            (json!({"find": "grace", "select": ["data.rows[].id"]}), "items", json!([{"id": 2}])),
            (json!({"find": "\"id\":2"}), "items", json!([rows[1]])),
            (json!({"find": "\"A\""}), "items", json!([rows[0]])),
            (json!({"find": "nobody"}), "total", json!(0)),
            (json!({"select": ["count"]}), "members", json!({"count": 2})),
        ] {
            assert_eq!(page(&value, arguments.clone())[key], expected, "{arguments}");
        }
    }

    #[test]
    fn the_pages_of_any_value_add_up_to_it() {
        let long = "é\"\n".repeat(40_000);
        let list = Value::from_iter((0..20_000).map(|id| json!({"id": id})));
        let map = Value::from_iter((0..20_000).map(|id| (format!("k{id}"), id)));
        for value in [json!(long), list, map, json!([long, 1])] {
            let mut text = String::new();
            let mut items = Vec::new();
            let mut members = JsonObject::new();
            let mut offset = json!(0);
            while !offset.is_null() {
                let page = page(&value, json!({"offset": offset}));
                text += page["text"].as_str().unwrap_or_default();
                items.extend(page["items"].as_array().cloned().unwrap_or_default());
                members.extend(page["members"].as_object().cloned().unwrap_or_default());
                offset = page["nextOffset"].clone();
            }
            let as_json = text.parse().unwrap_or_default();
            assert!([text.into(), items.into(), members.into(), as_json].contains(&value));
        }
    }

    #[test]
    fn a_page_of_text_begins_just_before_what_is_found() {
        let text = json!(format!("{}Needle", "é".repeat(100_000)));
        assert_eq!(page(&text, json!({"find": "needle"}))["offset"], 99_800);
        assert_eq!(page(&text, json!({"find": "needle", "offset": 100_001}))["text"], "");
    }
}
