//! A replica's copy of something that changes rarely.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use postern_domain::Timestamp;

/// How long settings and the catalog may be used without being read again.
pub(crate) const MAX_STALENESS_SECONDS: i64 = 30;

pub(crate) struct Snapshot<T>(RwLock<Option<Reading<T>>>);

struct Reading<T> {
    value: Arc<T>,
    at: Timestamp,
}

impl<T> Snapshot<T> {
    pub fn empty() -> Self {
        Self(RwLock::new(None))
    }

    /// The copy, unless it was read `max_age_seconds` ago or more.
    pub fn within(&self, max_age_seconds: i64, now: Timestamp) -> Option<Arc<T>> {
        let held = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let reading = held.as_ref()?;
        // A clock that was set back must not make a copy last longer.
        let age_seconds = (now - reading.at).num_seconds().abs();
        (age_seconds < max_age_seconds).then(|| reading.value.clone())
    }

    /// The copy, however old.
    pub fn last(&self) -> Option<Arc<T>> {
        let held = self.0.read().unwrap_or_else(PoisonError::into_inner);
        held.as_ref().map(|reading| reading.value.clone())
    }

    pub fn clear(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub fn put(&self, value: Arc<T>, read_at: Timestamp) -> Arc<T> {
        let reading = Reading { value: value.clone(), at: read_at };
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some(reading);
        value
    }
}

/// No holder of these locks can leave its value half changed, so a panic poisons nothing.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
