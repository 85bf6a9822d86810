//! The JSON events of Claude Code and Codex, as the messages and tool calls that people read.

use serde_json::Value;

use crate::{json::elements, text::clip};

/// A tool's arguments or result can be a whole file, which would push everything else out of the log.
const MAX_TOOL_CHARS: usize = 2000;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Entry {
    Message(String),
    /// How the agent itself is doing.
    Status(String),
    ToolCall(String),
    ToolResult(String),
}

impl Entry {
    pub fn is_message(&self) -> bool {
        matches!(self, Self::Message(_))
    }

    /// Its lines. They are cleaned before they are cut, so that no cut splits a secret.
    pub fn show(&self, clean: impl Fn(&str) -> String) -> String {
        let (mark, text) = match self {
            Self::Message(text) | Self::Status(text) => {
                return format!("{}\n", clean(text).trim_end());
            }
            Self::ToolCall(text) => ("→", clean(text)),
            Self::ToolResult(text) => ("←", clean(text)),
        };
        let start = clip(&text, MAX_TOOL_CHARS);
        let more = if start.len() < text.len() { " […]" } else { "" };
        format!("{mark} {}{more}\n", start.trim_end().replace('\n', "\n  "))
    }
}

/// What one line of an agent's output says. It is `None` if the line is no event of either agent.
pub(super) fn read(line: &str, has_message: bool) -> Option<Vec<Entry>> {
    let event: Value = serde_json::from_str(line).ok()?;
    let kind = event["type"].as_str()?;
    of_claude_code(kind, &event, has_message).or_else(|| of_codex(kind, &event))
}

fn of_claude_code(kind: &str, event: &Value, has_message: bool) -> Option<Vec<Entry>> {
    Some(match kind {
        "system" if event["subtype"] == "init" => {
            let mut entries =
                vec![Entry::Status(format!("Started, with {}.", text(&event["model"])))];
            let servers = elements(&event["mcp_servers"]).iter();
            entries.extend(servers.map(|server| {
                Entry::Status(format!(
                    "Tools of {}: {}.",
                    text(&server["name"]),
                    text(&server["status"])
                ))
            }));
            entries
        }
        "system" if event["subtype"] == "api_retry" => {
            vec![Entry::Status(format!("Error: {}. It will try again.", text(&event["error"])))]
        }
        "system" if event["subtype"] == "model_fallback" => {
            vec![Entry::Status(text(&event["content"]))]
        }
        "assistant" | "user" => {
            elements(&event["message"]["content"]).iter().filter_map(of_block).collect()
        }
        "result" => {
            // With `--output-format json` this is the only event.
            let message = event["result"].as_str().filter(|_| !has_message);
            let errors = elements(&event["errors"]).iter().map(|error| Entry::Status(text(error)));
            let end = if event["is_error"] == true { "Ended with an error." } else { "Finished." };
            let messages = message.map(|message| Entry::Message(message.into())).into_iter();
            messages.chain(errors).chain([Entry::Status(end.into())]).collect()
        }
        "system" | "stream_event" | "rate_limit_event" | "tool_progress" => Vec::new(),
        _ => return None,
    })
}

fn of_block(block: &Value) -> Option<Entry> {
    Some(match block["type"].as_str()? {
        "text" => Entry::Message(text(&block["text"])),
        "tool_use" => Entry::ToolCall(format!("{} {}", text(&block["name"]), block["input"])),
        "tool_result" => Entry::ToolResult(content(&block["content"])),
        _ => return None,
    })
}

fn of_codex(kind: &str, event: &Value) -> Option<Vec<Entry>> {
    let item = &event["item"];
    let entry = match kind {
        "item.started" => of_started_item(item),
        "item.completed" => of_completed_item(item),
        "turn.completed" => Some(Entry::Status("Finished.".into())),
        // An `error` has said why.
        "turn.failed" => Some(Entry::Status("Ended with an error.".into())),
        "error" => Some(error(event)),
        "thread.started" | "turn.started" | "item.updated" => None,
        _ => return None,
    };
    Some(Vec::from_iter(entry))
}

fn of_started_item(item: &Value) -> Option<Entry> {
    Some(Entry::ToolCall(match item["type"].as_str()? {
        "command_execution" => text(&item["command"]),
        "mcp_tool_call" => {
            format!("{}.{} {}", text(&item["server"]), text(&item["tool"]), item["arguments"])
        }
        _ => return None,
    }))
}

fn of_completed_item(item: &Value) -> Option<Entry> {
    Some(match item["type"].as_str()? {
        "agent_message" => Entry::Message(text(&item["text"])),
        "command_execution" => {
            let output = text(&item["aggregated_output"]);
            Entry::ToolResult(format!("exit code {}\n{output}", item["exit_code"]))
        }
        "mcp_tool_call" if item["error"].is_object() => {
            Entry::ToolResult(text(&item["error"]["message"]))
        }
        "mcp_tool_call" => Entry::ToolResult(content(&item["result"]["content"])),
        "file_change" => {
            let changes = elements(&item["changes"]).iter();
            let lines = changes
                .map(|change| format!("{} {}", text(&change["kind"]), text(&change["path"])));
            Entry::ToolCall(Vec::from_iter(lines).join("\n"))
        }
        "web_search" => Entry::ToolCall(format!("web search {}", item["query"])),
        "error" => error(item),
        _ => return None,
    })
}

fn error(holder: &Value) -> Entry {
    Entry::Status(format!("Error: {}", text(&holder["message"])))
}

/// A result is a text, or a list of blocks. A block that is no text is shown by its type.
fn content(content: &Value) -> String {
    let Some(blocks) = content.as_array() else { return text(content) };
    let of_block = |block: &Value| match block["text"].as_str() {
        Some(text) => text.to_owned(),
        None => format!("[{}]", text(&block["type"])),
    };
    Vec::from_iter(blocks.iter().map(of_block)).join("\n")
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_agents_events_read_as_messages_and_tool_calls() {
        let said = |block: Value| json!({"type": "assistant", "message": {"content": [block]}});
        let done = |item: Value| json!({"type": "item.completed", "item": item});
        let call = json!({"type": "mcp_tool_call", "server": "s", "tool": "t", "arguments": {}});
        let blocks = json!([{"type": "text", "text": "a\nb"}, {"type": "image"}]);
        for (event, shown) in [
            (said(json!({"type": "text", "text": "On it."})), Some("On it.\n")),
            (said(json!({"type": "thinking", "thinking": "Hm."})), Some("")),
            (
                said(json!({"type": "tool_use", "name": "Read", "input": {"path": "a"}})),
                Some("→ Read {\"path\":\"a\"}\n"),
            ),
            (
                said(json!({"type": "tool_result", "content": blocks})),
                Some("← a\n  b\n  [image]\n"),
            ),
            (json!({"type": "result", "result": "Done."}), Some("Done.\nFinished.\n")),
            (json!({"type": "item.started", "item": call}), Some("→ s.t {}\n")),
            (
                done(
                    json!({"type": "command_execution", "aggregated_output": "ok\n", "exit_code": 0}),
                ),
                Some("← exit code 0\n  ok\n"),
            ),
            (json!({"type": "error", "message": "429"}), Some("Error: 429\n")),
            (
                json!({"type": "system", "subtype": "api_retry", "error": "overloaded"}),
                Some("Error: overloaded. It will try again.\n"),
            ),
            (json!({"type": "assistant", "message": 7}), Some("")),
            (json!({"type": "module"}), None),
            (json!([1]), None),
        ] {
            let entries = read(&event.to_string(), false);
            let lines =
                entries.map(|all| String::from_iter(all.iter().map(|one| one.show(str::to_owned))));
            assert_eq!(lines.as_deref(), shown, "{event}");
        }
    }
}
