//! Appending to the audit log, so that no row is stored twice.
//!
//! A database that hangs may carry out an insert long after its deadline, and the caller sends the
//! same entries again. So an insert is never dropped, and the next one first learns how it ended.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use postern_application::Result;
use postern_domain::{audit::AuditEntry, capacity::Overload};
use sea_orm::{ConnectionTrait, DbErr, Statement};
use tokio::{task::JoinHandle, time::timeout};

use crate::{
    audit::to_row, audit_batch, deadline::NO_ANSWER, entities::audit, fault::OrFault, pool::Pool,
};

/// After this long the connection counts as lost, or the log would be stuck after a failover.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);

pub(crate) struct Appender {
    pool: Pool,
    overdue: Mutex<Option<Insert>>,
    /// What an overdue insert has stored, until the caller sends it again.
    stored_late: Mutex<Vec<Stored>>,
}

/// An insert that has been sent.
struct Insert {
    /// The JSON of each entry.
    entries: Vec<String>,
    numbers: JoinHandle<Result<Vec<i64>, DbErr>>,
}

struct Stored {
    entry: String,
    number: i64,
}

impl Appender {
    pub fn new(pool: Pool) -> Self {
        Self { pool, overdue: Mutex::default(), stored_late: Mutex::default() }
    }

    pub async fn append(&self, entries: &[&AuditEntry]) -> Result<Vec<i64>> {
        if self.pool.deadline.is_hung() {
            return Err(Overload::Database.into());
        }
        self.settle_overdue().await?;

        let mut known_numbers = Vec::new();
        let mut new_rows = Vec::new();
        for entry in entries {
            let row = to_row(0, entry)?;
            let known = self.take_stored_late(&row.entry);
            known_numbers.push(known);
            if known.is_none() {
                new_rows.push(row);
            }
        }
        let mut new_numbers = self.insert(new_rows).await?.into_iter();
        Ok(known_numbers
            .into_iter()
            .filter_map(|known| known.or_else(|| new_numbers.next()))
            .collect())
    }

    async fn insert(&self, rows: Vec<audit::Model>) -> Result<Vec<i64>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let entries = rows.iter().map(|row| row.entry.clone()).collect();
        let statement = audit_batch::insert(self.pool.get_database_backend(), rows)?;
        let numbers = tokio::spawn(execute(self.pool.clone(), statement));
        let mut insert = Insert { entries, numbers };
        match self.outcome(&mut insert).await {
            Some(outcome) => outcome.or_fault(),
            None => self.leave_overdue(insert),
        }
    }

    async fn settle_overdue(&self) -> Result<()> {
        let Some(mut insert) = locked(&self.overdue).take() else { return Ok(()) };
        let Some(outcome) = self.outcome(&mut insert).await else {
            return self.leave_overdue(insert);
        };
        let stored = insert.entries.into_iter().zip(outcome.unwrap_or_default());
        *locked(&self.stored_late) =
            stored.map(|(entry, number)| Stored { entry, number }).collect();
        Ok(())
    }

    /// How the insert ended, or `None` if it has not within the deadline.
    async fn outcome(&self, insert: &mut Insert) -> Option<Result<Vec<i64>, DbErr>> {
        let ended = async { Ok((&mut insert.numbers).await.unwrap_or(Err(NO_ANSWER))) };
        self.pool.deadline.keep(ended).await.ok()
    }

    fn leave_overdue<T>(&self, insert: Insert) -> Result<T> {
        *locked(&self.overdue) = Some(insert);
        Err(Overload::Database.into())
    }

    fn take_stored_late(&self, entry: &str) -> Option<i64> {
        let mut stored_late = locked(&self.stored_late);
        let position = stored_late.iter().position(|stored| stored.entry == entry)?;
        Some(stored_late.remove(position).number)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn execute(pool: Pool, insert: Statement) -> Result<Vec<i64>, DbErr> {
    let returned = timeout(GIVE_UP_AFTER, pool.query_all_patiently(insert)).await;
    let rows = returned.unwrap_or(Err(NO_ANSWER))?;
    let mut numbers: Vec<i64> =
        rows.iter().map(|row| row.try_get_by("id")).collect::<Result<_, _>>()?;
    // Both databases number the rows in the order given, but may return the numbers in any.
    numbers.sort_unstable();
    Ok(numbers)
}
