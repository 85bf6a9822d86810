//! How values read on a page. The templates call these functions, and pass them references.

use postern_domain::{
    runs::{Run, RunStep, Status, Work},
    text::{clean_name, is_invisible},
};

use super::kit::grouped;

const WAITING: &str = "Waiting for approval";
const MAX_SUMMARY_CHARS: usize = 80;
const MICROS_PER_DOLLAR: f64 = 1e6;

/// Such as "1 app" or "1,200 apps".
pub(super) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}

pub(super) fn number(count: &u64) -> String {
    grouped(*count)
}

pub(super) fn app_name(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or("An unnamed app")
}

pub(super) fn dollars(micros: &i64) -> String {
    format!("${:.2}", *micros as f64 / MICROS_PER_DOLLAR)
}

/// A small coloured label.
pub(super) struct Tag {
    /// The CSS class that gives the colour.
    pub class: &'static str,
    pub label: &'static str,
}

/// The tag that shows the status of a run or a step.
pub(super) fn tag(status: &Status) -> Tag {
    match status {
        Status::Pending => Tag { class: "", label: "Pending" },
        Status::Running => Tag { class: "warn", label: "Running" },
        Status::Success => Tag { class: "good", label: "Succeeded" },
        Status::Failed => Tag { class: "bad", label: "Failed" },
        Status::TimedOut => Tag { class: "bad", label: "Timed out" },
        Status::Cancelled => Tag { class: "", label: "Cancelled" },
        Status::Skipped => Tag { class: "", label: "Skipped" },
    }
}

/// Likewise for a run, which may be waiting.
pub(super) fn run_tag(run: &Run) -> Tag {
    if run.waiting().is_some() {
        return Tag { class: "warn", label: WAITING };
    }
    tag(&run.head.status)
}

pub(super) fn step_tag(step: &RunStep) -> Tag {
    match (&step.work, step.status) {
        (Work::Human { .. }, Status::Running) => Tag { class: "warn", label: WAITING },
        (Work::Deliver(_), Status::Pending) if step.attempt > step.earlier_attempts => {
            Tag { class: "warn", label: "Will try again" }
        }
        _ => tag(&step.status),
    }
}

/// A run's ticket, or else its label, or else the start of its id.
pub(super) fn run_name(run: &Run) -> String {
    let name = run.head.ticket.as_ref().or(run.progress.label.as_ref());
    name.cloned().unwrap_or_else(|| format!("Run {:.8}", run.head.id.to_string()))
}

/// What the run is to do, in a line, unless its name says that already.
pub(super) fn run_summary(run: &Run) -> String {
    if run.progress.label.is_some() {
        String::new()
    } else {
        clean_name(run.summary(), MAX_SUMMARY_CHARS)
    }
}

/// Spells out invisible characters, since a person approves what they see.
pub(super) fn escape_invisible(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for character in line.chars() {
        if is_invisible(character) && character != '\t' {
            text.extend(character.escape_unicode());
        } else {
            text.push(character);
        }
    }
    text
}
