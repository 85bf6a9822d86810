//! What the audit log keeps of a call.

use serde::Deserialize;
use serde_json::Value;

use super::{
    answer::Answer,
    call::Call,
    error::CallError,
    operation::{IntegrationTool, Operation},
    ruling::Ruling,
};
use crate::{
    JsonObject, Timestamp,
    access::{Actor, Caller},
    audit::{AuditEntry, ErrorStatus},
    catalog::Name,
    id::{ApprovalId, RunId, WorkRequestId},
    rules::RuleEffect,
    runs::RunTarget,
    secret::Digest,
    settings::Settings,
    text::{clean_json, clean_name, clip},
    tools::{Effect, UpstreamReply},
};

/// A name that leads to no tool, like a resource's URI, is the caller's own text.
const MAX_UNKNOWN_NAME_CHARACTERS: usize = 200;
const MAX_ARGUMENT_CHARACTERS: usize = 1000;
const MAX_ARGUMENTS_CHARACTERS: usize = 4000;

/// How the row of a call that has ended reaches the audit log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recording {
    /// Before the caller is answered.
    AtOnce,
    /// With other reads, a moment after the caller is answered.
    Batched,
    /// The write limit does not bound this kind of refusal, so a flood of it is counted in one row.
    Counted,
    Never,
}

/// What the guards found out about a call, for its row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallNotes {
    pub approval: Option<ApprovalId>,
    rule: Option<String>,
    observed: Vec<String>,
    arguments: Option<Value>,
}

impl CallNotes {
    pub fn would_exceed(&mut self, rules: &[Name]) {
        self.observed.extend(rules.iter().map(|rule| format!("{rule}: limit")));
    }
}

/// The run that a call started or acted on, which only its source can know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TouchedRun {
    pub work_request: WorkRequestId,
    /// A launch that started nothing names no run.
    pub run: Option<RunId>,
}

impl Call {
    /// `checked` are the arguments as the source would get them, unless they are invalid.
    pub fn notes(&self, ruling: &Ruling<'_>, checked: Option<&JsonObject>) -> CallNotes {
        let mut observed = Vec::new();
        for found in ruling.findings.iter().filter(|found| found.rule.observe && found.applies()) {
            match found.rule.effect {
                Some(RuleEffect::Deny) => observed.push(format!("{}: deny", found.rule.name)),
                Some(RuleEffect::Approve) => observed.push(format!("{}: approve", found.rule.name)),
                None => {}
            }
        }
        let arguments = match &self.operation {
            Operation::Tool(IntegrationTool { integration, tool, .. }) => {
                integration.audited_arguments(tool, checked.unwrap_or(&self.arguments))
            }
            _ => None,
        };
        CallNotes {
            approval: None,
            rule: ruling.deciding_rules(),
            observed,
            arguments: arguments.map(bounded),
        }
    }

    /// Whether it must have its row before it is sent, so that no crash can hide it.
    pub fn is_recorded_first(&self, notes: &CallNotes) -> bool {
        self.may_change_things() || notes.approval.is_some()
    }

    /// The row of this call while it is under way.
    pub fn audit_entry(&self, notes: &CallNotes, began: Timestamp) -> AuditEntry {
        let mut entry = AuditEntry::new(Some(&self.actor), &self.action, began);
        entry.fail(AuditEntry::UNFINISHED);
        entry.integration = self.operation.integration().map(str::to_owned);
        entry.rule = notes.rule.clone();
        entry.observed = (!notes.observed.is_empty()).then(|| notes.observed.join(", "));
        entry.approval = notes.approval;
        entry.arguments = notes.arguments.clone();
        match &self.operation {
            Operation::Tool(_) | Operation::RunTool(_) | Operation::Own(_) => {
                entry.input_digest = Some(Digest::of_json(Value::Object(self.arguments.clone())));
            }
            Operation::Content(request) => {
                entry.input_digest = Some(Digest::of_json(Value::Object(self.arguments.clone())));
                let subject = request.subject(&self.arguments);
                entry.target = subject.map(|text| clean_name(text, MAX_UNKNOWN_NAME_CHARACTERS));
            }
            Operation::ProxyPass { integrations } => entry.target = Some(integrations.join(",")),
            Operation::ProxyRequest { integration, request } => {
                entry.input_digest = Some(request.digest());
                entry.target = Some(integration.clone());
            }
        }
        match self.run_to_cancel() {
            Some(RunTarget::Run(run)) => entry.target = Some(run.to_string()),
            Some(RunTarget::Request(request)) => entry.work_request = Some(request),
            None => {}
        }
        entry
    }

    /// How the row of this call is kept, if it was not stored before the call was sent.
    pub fn recording(
        &self,
        error: Option<&CallError>,
        notes: &CallNotes,
        settings: &Settings,
    ) -> Recording {
        let is_run_tool = matches!(self.operation, Operation::RunTool(_));
        match error {
            // The caller is no longer anyone.
            Some(CallError::Withdrawn) => Recording::Never,
            // The runs endpoint answers this with a challenge, which is a step of signing in.
            Some(CallError::InsufficientScope) if is_run_tool => Recording::Never,
            Some(
                CallError::ToolNotFound
                | CallError::ToolHeld
                | CallError::ResourcesOff
                | CallError::NoProxy
                | CallError::InsufficientScope
                | CallError::NotARead
                | CallError::WritesOff
                | CallError::Denied { .. }
                | CallError::ApprovalRequired(_)
                | CallError::TooManyApprovals(_)
                | CallError::QuotaExceeded(_)
                | CallError::RateLimited(_)
                | CallError::RunRateLimited(_),
            ) => Recording::Counted,
            _ if self.is_recorded_first(notes) => Recording::AtOnce,
            Some(CallError::TooManyInFlight | CallError::Overloaded(_)) => Recording::Counted,
            _ if settings.records_reads || !notes.observed.is_empty() => Recording::Batched,
            _ => Recording::Never,
        }
    }

    /// A cancellation's row names its run even if it is refused before the run is looked up.
    fn run_to_cancel(&self) -> Option<RunTarget> {
        match self.operation {
            Operation::RunTool(spec) if spec.effect == Effect::Stops => {
                RunTarget::read(self.check_arguments().ok()?).ok()
            }
            _ => None,
        }
    }
}

/// Cuts long text, and turns arguments that are still too large into the start of their JSON.
fn bounded(arguments: Value) -> Value {
    let shorten = |text: &str, max| match clip(text, max) {
        start if start.len() < text.len() => format!("{start}…"),
        whole => whole.to_owned(),
    };
    let arguments = clean_json(arguments, |text| shorten(text, MAX_ARGUMENT_CHARACTERS));
    let json = arguments.to_string();
    let shortened = shorten(&json, MAX_ARGUMENTS_CHARACTERS);
    if shortened == json { arguments } else { shortened.into() }
}

impl AuditEntry {
    /// The client left a read, or cancelled a call. The status is the one that nginx logs for that.
    pub const CANCELLED: ErrorStatus = ErrorStatus::new(499, "CANCELLED");

    /// The row of a call whose name led to no operation.
    pub fn of_unresolved(caller: &Caller, name: &str, error: &CallError, at: Timestamp) -> Self {
        let action = clean_name(name, MAX_UNKNOWN_NAME_CHARACTERS);
        let mut entry = Self::new(Some(&Actor::Agent(caller.clone())), &action, at);
        entry.fail(error.status());
        if let CallError::Upstream { integration, .. }
        | CallError::NotConnected { integration, .. } = error
        {
            entry.integration = Some(integration.to_string());
        }
        entry
    }

    /// Fills in how a call of `operation` ended.
    pub fn conclude(&mut self, operation: &Operation, outcome: &Result<Answer, CallError>) {
        match outcome {
            Err(error) => {
                self.fail(error.status());
                match error {
                    CallError::ApprovalRequired(link) => self.approval = Some(link.id),
                    CallError::QuotaExceeded(quota) => self.rule = Some(quota.rule.to_string()),
                    _ => {}
                }
            }
            Ok(Answer::Upstream(reply)) if reply.is_error => {
                self.fail(ErrorStatus::upstream_failed(502));
            }
            Ok(Answer::Web(reply)) if reply.status >= 400 => {
                self.fail(ErrorStatus::upstream_failed(reply.status));
            }
            Ok(Answer::Web(reply)) => self.succeed(reply.status),
            Ok(Answer::View { created: true, .. }) => self.succeed(201),
            Ok(Answer::View { created: false, .. }) => self.succeed(200),
            Ok(Answer::Upstream(reply)) => {
                self.succeed(200);
                if matches!(operation, Operation::RunTool(_)) {
                    self.work_request = replayed_work_request(reply).or(self.work_request);
                }
            }
        }
    }

    pub fn note_run(&mut self, touched: TouchedRun) {
        self.work_request = Some(touched.work_request);
        if let Some(run) = touched.run {
            self.target = Some(run.to_string());
        }
    }
}

/// A replayed launch never reaches its source, so its work request is read from the kept answer.
fn replayed_work_request(kept: &UpstreamReply) -> Option<WorkRequestId> {
    WorkRequestId::deserialize(&kept.structured.as_ref()?["workRequestId"]).ok()
}

#[cfg(test)]
mod tests;
