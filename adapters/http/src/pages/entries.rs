//! What the audit log and a person's activity share: the filters, and how a row reads.

use chrono::NaiveDate;
use postern_application::{Result, audit::Window};
use postern_domain::{
    audit::{AuditEntry, AuditFilter, Outcome},
    id::RunId,
};
use serde::Deserialize;

use super::{
    display::Tag,
    kit::{PageError, Screen, grouped},
};

#[derive(Deserialize)]
struct Query {
    q: Option<String>,
    actor: Option<String>,
    action: Option<String>,
    integration: Option<String>,
    app: Option<String>,
    read: Option<bool>,
    outcome: Option<Outcome>,
    since: Option<NaiveDate>,
    until: Option<NaiveDate>,
    before: Option<i64>,
}

/// The filter in the page's URL. Its days are the reader's, and both ends count.
pub(super) fn filter_of(screen: &Screen) -> Result<AuditFilter, PageError> {
    let query: Query = screen.here.parse()?;
    let day_after_until = query.until.and_then(|day| day.succ_opt());
    Ok(AuditFilter {
        actor: query.actor.map(|actor| actor.to_ascii_lowercase()),
        part_of_action: query.action,
        integration: query.integration,
        app: query.app,
        read: query.read,
        text: query.q,
        outcomes: Vec::from_iter(query.outcome),
        since: query.since.map(|day| screen.zone.start_of(day)),
        until: day_after_until.map(|day| screen.zone.start_of(day)),
        before: query.before,
        ..AuditFilter::default()
    })
}

/// The filter as `narrow` leaves it, unless the URL asks for the whole log.
pub(super) async fn window_of(
    screen: &Screen,
    filter: AuditFilter,
    narrow: impl AsyncFnOnce(AuditFilter) -> Result<Window>,
) -> Result<Window> {
    if screen.here.get("all") == "true" {
        return Ok(Window { filter, ends_at: None });
    }
    narrow(filter).await
}

pub(super) fn window_size() -> String {
    grouped(AuditFilter::WINDOW)
}

pub(super) fn outcome(entry: &AuditEntry) -> Tag {
    match entry.outcome() {
        Outcome::Done => Tag { class: "good", label: "Done" },
        Outcome::Refused if entry.code.as_deref() == Some("APPROVAL_REQUIRED") => {
            Tag { class: "warn", label: "Held" }
        }
        Outcome::Refused => Tag { class: "warn", label: "Refused" },
        Outcome::Failed if entry.is_unfinished() => Tag { class: "bad", label: "Unfinished" },
        Outcome::Failed => Tag { class: "bad", label: "Failed" },
    }
}

/// Through what it was done. A row of release 0.1.0 may not say.
pub(super) fn through(entry: &AuditEntry) -> &str {
    match (&entry.client_id, &entry.credential_name) {
        (Some(_), _) => super::display::app_name(&entry.client_name),
        (None, Some(name)) => name,
        (None, None) if entry.user.is_none() => "Command line",
        (None, None) => "",
    }
}

/// The id of the run that it was done to.
pub(super) fn run(entry: &AuditEntry) -> Option<RunId> {
    entry.work_request?;
    entry.target.as_deref()?.parse().map(RunId).ok()
}

/// What else the row has to say, a line each.
pub(super) fn remarks(entry: &AuditEntry) -> Vec<String> {
    let remarks = [
        entry.detail.clone(),
        entry.arguments.as_ref().map(ToString::to_string),
        entry.rule.as_ref().map(|rule| format!("Rule: {rule}")),
        entry.observed.as_ref().map(|observed| format!("Observed: {observed}")),
        entry.count.map(|count| format!("{} more times", grouped(count.into()))),
    ];
    remarks.into_iter().flatten().collect()
}

pub(super) fn target(entry: &AuditEntry) -> &str {
    entry.target_name.as_ref().or(entry.target.as_ref()).map_or("", String::as_str)
}
