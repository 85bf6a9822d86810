//! One call's row in the audit log, from before it is sent until it has ended.

use std::sync::{Arc, OnceLock};

use postern_domain::{
    audit::AuditEntry,
    calls::{Answer, Call, CallError, Recording, TouchedRun},
    settings::Settings,
};

use crate::{audit::Audit, ports::RateLimiter};

pub(super) struct CallRecord<'a> {
    call: &'a Call,
    audit: &'a Audit,
    limiter: &'a Arc<dyn RateLimiter>,
    /// `None` for a call that is not audited. It is boxed so that an open wait holds no room for it.
    entry: Option<Box<AuditEntry>>,
    /// The row's number, once it is stored.
    number: Option<i64>,
    touched_run: OnceLock<TouchedRun>,
}

impl<'a> CallRecord<'a> {
    pub fn open(call: &'a Call, audit: &'a Audit, limiter: &'a Arc<dyn RateLimiter>) -> Self {
        let entry = call.audit_entry(audit.now()).map(Box::new);
        Self { call, audit, limiter, entry, number: None, touched_run: OnceLock::new() }
    }

    pub fn touched_run(&self) -> &OnceLock<TouchedRun> {
        &self.touched_run
    }

    /// Stores the row as unfinished, so that a crash does not hide a call that was sent. If the row
    /// cannot be stored, that is logged and the call goes on.
    pub async fn store_before_sending(&mut self) {
        if let Some(entry) = &self.entry {
            self.number = self.audit.record(AuditEntry::clone(entry)).await;
        }
    }

    /// Completes the row, or stores it if the call was never sent.
    pub async fn close(self, outcome: &Result<Answer, CallError>, settings: &Settings) {
        if self.entry.is_some() {
            Box::pin(self.conclude(outcome, settings)).await;
        }
    }

    async fn conclude(mut self, outcome: &Result<Answer, CallError>, settings: &Settings) {
        let Some(mut entry) = self.entry.take() else { return };
        entry.conclude(&self.call.operation, outcome);
        if let Some(touched) = self.touched_run.get() {
            entry.note_run(*touched);
        }
        if let Some(number) = self.number {
            self.audit.complete(number, *entry).await;
        } else if self.is_kept(outcome, settings).await {
            self.audit.record(*entry).await;
        }
    }

    async fn is_kept(&self, outcome: &Result<Answer, CallError>, settings: &Settings) -> bool {
        let Err(error) = outcome else { return true };
        match self.call.recording_of(error, settings) {
            Recording::Always => true,
            Recording::Never => false,
            Recording::Within(limit) => self.limiter.admit(Some(&limit)).await.is_ok(),
        }
    }
}
