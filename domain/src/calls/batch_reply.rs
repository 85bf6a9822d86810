//! The reply of `execute_tools`, in which each execution has its share of the cap.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use super::{
    error::CallError,
    names::built_in_tool,
    reply::{MAX_TEXT_CHARACTERS, Reply, TRUNCATION_NOTICE},
};
use crate::{
    id::ResultId,
    results::{KeptResult, READ_RESULT, json_characters, shape_of, shares_of, start_within},
    tools::ToolOutput,
};

/// The characters of `{"results":[]}`.
const FRAME_CHARACTERS: usize = 14;
const MAX_SHAPE_CHARACTERS: usize = 2000;

/// How one execution ended.
pub struct ExecutionResult {
    /// The tool's full name, as the caller gave it.
    pub tool: String,
    /// The integration that has that tool, unless it is one of Postern's own.
    pub integration: Option<String>,
    pub outcome: Result<ToolOutput, CallError>,
}

pub struct BatchReply {
    entries: Vec<Entry>,
}

struct Entry {
    execution: ExecutionResult,
    fit: Fit,
}

enum Fit {
    Whole(Box<RawValue>),
    /// It may have only this many characters.
    Cut(usize),
}

#[derive(Serialize)]
struct Results<'a> {
    results: &'a [Box<RawValue>],
}

#[derive(Serialize)]
struct Success<'a> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: &'a BTreeMap<String, String>,
    result: &'a RawValue,
    /// How many of the image blocks after the text are this execution's.
    #[serde(skip_serializing_if = "Option::is_none")]
    images: Option<usize>,
}

impl BatchReply {
    pub fn new(executions: Vec<ExecutionResult>) -> Self {
        let wholes = Vec::from_iter(executions.iter().map(ExecutionResult::whole));
        let needs = Vec::from_iter(wholes.iter().map(|whole| whole.get().chars().count()));
        let commas = wholes.len().saturating_sub(1);
        let shares = shares_of(MAX_TEXT_CHARACTERS - FRAME_CHARACTERS - commas, &needs);

        let mut entries = Vec::new();
        for (position, (execution, whole)) in executions.into_iter().zip(wholes).enumerate() {
            let share = shares[position];
            let fit = if share < needs[position] { Fit::Cut(share) } else { Fit::Whole(whole) };
            entries.push(Entry { execution, fit });
        }
        Self { entries }
    }

    /// The results that do not fit, by their positions in the batch.
    pub fn too_large(&self) -> Vec<(usize, KeptResult<&RawValue>)> {
        let mut results = Vec::new();
        for (position, Entry { execution, fit }) in self.entries.iter().enumerate() {
            if let (Fit::Cut(_), Ok(output)) = (fit, &execution.outcome) {
                let integration = execution.integration.clone();
                results.push((position, KeptResult { integration, json: output.json() }));
            }
        }
        results
    }

    /// `kept` has the ids under which those were kept. If anything was cut, a notice follows the JSON,
    /// so that no program can take the text for the whole.
    pub fn finish(self, kept: &HashMap<usize, ResultId>) -> Reply {
        let is_cut = self.entries.iter().any(|entry| matches!(entry.fit, Fit::Cut(_)));
        let mut results = Vec::new();
        let mut outcomes = Vec::new();
        for (position, Entry { execution, fit }) in self.entries.into_iter().enumerate() {
            results.push(match fit {
                Fit::Cut(share) => raw(&execution.cut(share, kept.get(&position))),
                Fit::Whole(whole) => whole,
            });
            outcomes.push(execution.outcome);
        }

        let mut text = serde_json::to_string(&Results { results: &results }).unwrap_or_default();
        if is_cut {
            text.push_str(TRUNCATION_NOTICE);
        }
        let only_images =
            outcomes.iter().all(|outcome| outcome.as_ref().is_ok_and(ToolOutput::is_only_images));
        Reply::Blocks {
            text: (!only_images).then_some(text),
            has_failure: outcomes.iter().any(Result::is_err),
            images: outcomes.into_iter().flatten().flat_map(ToolOutput::into_images).collect(),
        }
    }
}

impl ExecutionResult {
    fn whole(&self) -> Box<RawValue> {
        match &self.outcome {
            Ok(output) => raw(&Success {
                headers: output.headers(),
                result: output.json(),
                images: Some(output.images().len()).filter(|count| *count > 0),
            }),
            Err(error) => raw(&self.failure(error)),
        }
    }

    fn failure(&self, error: &CallError) -> Value {
        if built_in_tool(&self.tool).is_some() { error.to_run_tool_json() } else { error.to_json() }
    }

    fn cut(&self, share: usize, id: Option<&ResultId>) -> Value {
        match &self.outcome {
            Ok(output) => outline(output, share, id),
            Err(error) => {
                let mut entry = self.failure(error);
                let key = if entry["message"].is_string() { "message" } else { "error" };
                let words = entry[key].take();
                fill(&mut entry, key, words.as_str().unwrap_or_default(), share);
                entry
            }
        }
    }
}

/// What stands for a result that does not fit.
fn outline(output: &ToolOutput, share: usize, id: Option<&ResultId>) -> Value {
    let string: Option<String> = output.json().get().starts_with('"').then(|| output.parse());
    let text = string.as_deref().unwrap_or(output.json().get());
    let size = text.chars().count();
    let mut entry = json!({"truncated": true, "size": size});
    if let Some(id) = id {
        entry["resultId"] = json!(id);
        entry["next"] =
            format!("Execute {READ_RESULT} {{resultId, offset?, select?, find?}}.").into();
    }
    // A page's link to the next one is worth more than its beginning.
    if !output.headers().is_empty() && json_characters(output.headers()) < share / 3 {
        entry["headers"] = json!(output.headers());
    }
    if !output.images().is_empty() {
        entry["images"] = output.images().len().into();
    }
    let shape = shape_of(output.json(), MAX_SHAPE_CHARACTERS.min(share / 4));
    entry["shape"] = start_within(&shape, share / 3).into();
    if string.is_some() {
        // The size holds the place of a number that is not yet known, and cannot be longer.
        entry["nextOffset"] = size.into();
    }
    let shown = fill(&mut entry, "beginning", text, share);
    if string.is_some() {
        entry["nextOffset"] = shown.into();
    }
    entry
}

/// Sets `key` to as much of `text` as leaves the entry within its share, and counts those characters.
fn fill(entry: &mut Value, key: &str, text: &str, share: usize) -> usize {
    entry[key] = "".into();
    let start = start_within(text, share.saturating_sub(json_characters(entry)));
    entry[key] = start.into();
    start.chars().count()
}

fn raw(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        testing::{id, seeded},
        tools::{ToolFailure, UpstreamReply},
    };

    /// Every third one fails, and every other result is a list.
    fn execution(position: usize, length: usize) -> ExecutionResult {
        let text = "é\"".repeat(length / 2);
        let value = if position.is_multiple_of(2) { json!(text) } else { json!([{"text": text}]) };
        let outcome = match position % 3 {
            2 => Err(ToolFailure::Said(text)),
            _ => ToolOutput::from_upstream(UpstreamReply::of(value), None),
        };
        ExecutionResult {
            tool: "notes_look".into(),
            integration: None,
            outcome: outcome.map_err(CallError::ToolFailed),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..seeded() })]

        #[test]
        fn a_reply_is_within_the_cap_and_no_entry_is_lost(
            lengths in prop::collection::vec(prop_oneof![2..500usize, 2..70_000usize], 1..=50),
        ) {
            let executions = lengths.iter().enumerate().map(|(at, length)| execution(at, *length));
            let batch = BatchReply::new(executions.collect());
            let kept: HashMap<_, _> = batch.too_large().into_iter().map(|(position, _)| (position, id(1))).collect();
            let reply = batch.finish(&kept);

            let text = reply.text().unwrap();
            let json = text.strip_suffix(TRUNCATION_NOTICE).unwrap_or(text);
            prop_assert!(json.chars().count() <= MAX_TEXT_CHARACTERS);
            prop_assert!(kept.is_empty() || json != text);
            let results = json.parse::<Value>().unwrap()["results"].take();
            for (position, length) in lengths.iter().enumerate() {
                let entry = &results[position];
                let is_kept = entry["resultId"].is_string() && entry["beginning"] != "";
                let is_whole = !entry["result"].is_null();
                prop_assert!(is_whole || entry["error"].is_string() || (is_kept && *length > 500));
            }
        }
    }
}
