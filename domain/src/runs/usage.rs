//! What an agent says that it cost, in the JSON output of Claude Code or Codex.

use std::collections::HashMap;

use chrono::Datelike;
use heck::ToLowerCamelCase;
use serde_json::{Value, json};

use crate::{Timestamp, catalog::Prices};

/// An agent's output is not trusted, so its figures are capped where they cannot overflow a sum.
const MAX_TOKENS: u64 = 1 << 40;
const MAX_USD: f64 = 1e9;
pub(super) const MICROS_PER_USD: f64 = 1e6;
/// The catalog's prices are for this many tokens.
const TOKENS_PER_PRICE: f64 = 1e6;
const INPUT_FIELDS: [&str; 3] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

/// What one attempt of an agent cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// In millionths of a US dollar.
    pub cost_micros: i64,
    /// Cached input included.
    pub tokens_in: u64,
    pub tokens_out: u64,
}

pub(super) fn usd_to_micros(usd: f64) -> i64 {
    (usd.clamp(0.0, MAX_USD) * MICROS_PER_USD).round() as i64
}

impl Usage {
    /// Reads an agent's standard output. `prices` apply only where the agent names no cost itself.
    pub fn read(stdout: &str, prices: Option<Prices>) -> Self {
        let events = parse_events(stdout);
        let totals = events.iter().rfind(|event| has_totals(event)).cloned();
        let totals = &totals.unwrap_or_else(|| totals_so_far(&events));
        let tokens_in = INPUT_FIELDS.iter().map(|field| count_tokens(totals, field)).sum();
        let tokens_out = count_tokens(totals, "output_tokens");

        let reported_usd = totals["total_cost_usd"].as_f64();
        let computed_usd = prices.map(|prices| {
            let input = tokens_in as f64 * prices.input;
            let output = tokens_out as f64 * prices.output;
            (input + output) / TOKENS_PER_PRICE
        });
        let usd = reported_usd.or(computed_usd).unwrap_or(0.0);
        Self { cost_micros: usd_to_micros(usd), tokens_in, tokens_out }
    }

    /// The month, in UTC, whose budget pays for what is spent at `now`.
    pub fn month(now: Timestamp) -> String {
        format!("{}-{:02}", now.year(), now.month())
    }
}

/// An agent prints one event, a list of events, or an event on each line among other text.
pub(super) fn parse_events(stdout: &str) -> Vec<Value> {
    match serde_json::from_str(stdout) {
        Ok(Value::Array(events)) => events,
        Ok(event) => vec![event],
        Err(_) => stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
    }
}

/// Claude Code ends with one `result`. Codex ends each turn with `turn.completed`, which has the
/// thread's totals and no price.
pub(super) fn has_totals(event: &Value) -> bool {
    event["type"] == "result" || event["type"] == "turn.completed"
}

/// The totals of an agent that was stopped. Claude Code says what a reply has used with each of its
/// blocks, so the last counts. Codex keeps a running total.
fn totals_so_far(events: &[Value]) -> Value {
    let counts = events.iter().map(|event| &event["payload"]["info"]["total_token_usage"]);
    if let Some(usage) = counts.rev().find(|usage| usage.is_object()) {
        return json!({"usage": usage});
    }
    let replies = events.iter().filter(|event| event["type"] == "assistant");
    let by_id: HashMap<_, _> = replies
        .map(|event| (event["message"]["id"].as_str(), &event["message"]["usage"]))
        .collect();
    let mut totals = json!({});
    for field in INPUT_FIELDS.into_iter().chain(["output_tokens"]) {
        let counts = by_id.values().map(|usage| capped(&usage[field]));
        totals["usage"][field] = counts.fold(0, u64::saturating_add).into();
    }
    totals
}

/// The larger of the count in `usage` and the sum over `modelUsage`, since Claude Code's `usage`
/// leaves out the agents that it started itself.
fn count_tokens(totals: &Value, field: &str) -> u64 {
    let overall = capped(&totals["usage"][field]);
    let Some(models) = totals["modelUsage"].as_object() else { return overall };
    let model_field = field.to_lower_camel_case();
    let by_model: u64 = models.values().map(|usage| capped(&usage[&model_field])).sum();
    by_model.min(MAX_TOKENS).max(overall)
}

fn capped(count: &Value) -> u64 {
    count.as_u64().unwrap_or(0).min(MAX_TOKENS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usage(cost_micros: i64, tokens_in: u64, tokens_out: u64) -> Usage {
        Usage { cost_micros, tokens_in, tokens_out }
    }

    #[test]
    fn both_agents_are_read_in_each_of_their_formats() {
        let claude = json!({
            "type": "result",
            "total_cost_usd": 0.25,
            "usage": {
                "input_tokens": 3,
                "cache_creation_input_tokens": 20,
                "cache_read_input_tokens": 100,
                "output_tokens": 7,
            },
        });
        let codex = json!({
            "type": "turn.completed",
            "usage": {"input_tokens": 50, "cached_input_tokens": 40, "output_tokens": 5},
        });
        let negative = r#"{"type":"result","total_cost_usd":-9,"usage":{"output_tokens":-1}}"#;
        let two_models = json!({
            "type": "result",
            "usage": {"input_tokens": 1},
            "modelUsage": {"a": {"inputTokens": 1}, "b": {"inputTokens": 4, "outputTokens": 2}},
        });
        let reply = |id: &str| {
            let usage = json!({"input_tokens": 10, "output_tokens": 1});
            json!({"type": "assistant", "message": {"id": id, "usage": usage}})
        };
        let session = json!({"payload": {"info": {"total_token_usage": codex["usage"]}}});
        let claude_usage = usage(250_000, 123, 7);
        for (stdout, expected) in [
            (format!("{claude:#}"), claude_usage),
            (format!("[{{}}, {claude}]"), claude_usage),
            (format!("warning\r\n{{\"type\":\"system\"}}\r\n{claude}\r\n"), claude_usage),
            (format!("{{\"type\":\"turn.started\"}}\n{codex}\n"), usage(150, 50, 5)),
            (negative.into(), usage(0, 0, 0)),
            (two_models.to_string(), usage(30, 5, 2)),
            (format!("{}\n{}\n{}\n", reply("a"), reply("a"), reply("b")), usage(60, 20, 2)),
            (format!("{session}\n{{\"payload\":{{\"info\":null}}}}\n"), usage(150, 50, 5)),
            ("Done.".into(), usage(0, 0, 0)),
        ] {
            let prices = Prices { input: 2.0, output: 10.0 };
            assert_eq!(Usage::read(&stdout, Some(prices)), expected, "{stdout}");
        }
    }
}
