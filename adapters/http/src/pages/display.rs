//! How values read on a page.

use postern_domain::{Timestamp, runs::Status, text::is_invisible};
use serde_json::Value;

/// A diff beyond this is for a forge or a terminal.
const MAX_DIFF_LINES: usize = 5000;

pub(super) fn moment(at: &Timestamp) -> String {
    at.format("%Y-%m-%d %H:%M UTC").to_string()
}

pub(super) fn moment_or_never(at: &Option<Timestamp>) -> String {
    at.as_ref().map_or("Never".into(), moment)
}

/// A setting's value, as one would type it.
pub(super) fn setting(value: &Value) -> String {
    match value.as_array() {
        Some(words) if !words.is_empty() => {
            words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
        }
        _ => value.to_string(),
    }
}

/// Cuts `rows` to one page, and tells whether more follow.
pub(super) fn cut<T>(rows: &mut Vec<T>, page: usize) -> bool {
    rows.drain(page.min(rows.len())..).len() > 0
}

pub(super) fn dollars(micros: &i64) -> String {
    format!("${:.2}", *micros as f64 / 1e6)
}

/// The class and the word of a status's tag.
pub(super) fn tag(status: &Status) -> (&'static str, &'static str) {
    match status {
        Status::Pending => ("", "Pending"),
        Status::Running => ("warn", "Running"),
        Status::Success => ("good", "Succeeded"),
        Status::Failed => ("bad", "Failed"),
        Status::TimedOut => ("bad", "Timed out"),
        Status::Cancelled => ("", "Cancelled"),
        Status::Skipped => ("", "Skipped"),
    }
}

/// Each line with its class. What is invisible is spelled out, since a person approves what they see.
pub(super) fn diff(patch: &str) -> Vec<(&'static str, String)> {
    let mut in_header = false;
    let line = |line: &str| {
        in_header = line.starts_with("diff --git ") || (in_header && !line.starts_with("@@"));
        let class = match line.as_bytes().first() {
            _ if in_header => "file",
            Some(b'@') => "hunk",
            Some(b'+') => "good",
            Some(b'-') => "bad",
            _ => "",
        };
        let spell = |c: char| {
            if is_invisible(c) && c != '\t' { c.escape_unicode().to_string() } else { c.into() }
        };
        (class, line.chars().map(spell).collect())
    };
    let mut lines: Vec<_> = patch.lines().take(MAX_DIFF_LINES).map(line).collect();
    if patch.lines().nth(MAX_DIFF_LINES).is_some() {
        lines.push(("warn", "The change goes on. Download the patch to read all of it.".into()));
    }
    lines
}
