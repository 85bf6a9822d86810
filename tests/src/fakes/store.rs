//! Every store behind one lock, which makes each call atomic.

use std::sync::{
    Mutex, MutexGuard,
    atomic::{AtomicBool, Ordering},
};

use postern_application::{Fault, Result};

use super::{accounts::Accounts, config::Config, grants::Grants};

#[derive(Default)]
pub struct MemoryStore {
    state: Mutex<State>,
    down: AtomicBool,
    audit_down: AtomicBool,
}

#[derive(Default)]
pub(super) struct State {
    pub accounts: Accounts,
    pub oauth: Grants,
    pub config: Config,
    pub integrations: super::integrations::Integrations,
    pub runs: super::runs::Runs,
    pub audit: Vec<postern_domain::audit::AuditRow>,
}

impl MemoryStore {
    /// While it is down, every call fails.
    pub fn set_down(&self, down: bool) {
        self.down.store(down, Ordering::SeqCst);
    }

    /// While the audit log alone is down, no row can be written.
    pub fn set_audit_down(&self, down: bool) {
        self.audit_down.store(down, Ordering::SeqCst);
    }

    pub(super) fn audit_state(&self) -> Result<MutexGuard<'_, State>> {
        if self.audit_down.load(Ordering::SeqCst) {
            return Err(Fault("the audit log is down".into()));
        }
        self.state()
    }

    pub(super) fn state(&self) -> Result<MutexGuard<'_, State>> {
        if self.down.load(Ordering::SeqCst) {
            return Err(Fault("the store is down".into()));
        }
        Ok(self.state.lock().unwrap())
    }
}
