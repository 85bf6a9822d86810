//! Reads that may go through a whole table. They take turns on connections of their own, so that they
//! hold up no call.

use std::time::Duration;

use postern_application::Result;
use postern_domain::capacity::Overload;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::{fault::OrFault, pool::Pool};

pub(crate) const REPORT_CONNECTIONS: u32 = 2;
pub(crate) const REPORT_DEADLINE: Duration = Duration::from_secs(120);
const TURN_WITHIN: Duration = Duration::from_secs(10);

pub(crate) struct Reports {
    pub pool: Pool,
    turns: Semaphore,
}

/// The right to run statements on [`Self::pool`], one at a time.
pub(crate) struct Turn<'a> {
    pub pool: &'a Pool,
    _permit: SemaphorePermit<'a>,
}

impl Reports {
    pub fn new(pool: Pool) -> Self {
        Self { pool, turns: Semaphore::new(REPORT_CONNECTIONS as usize) }
    }

    pub async fn turn(&self) -> Result<Turn<'_>> {
        let waited = timeout(TURN_WITHIN, self.turns.acquire()).await;
        let permit = waited.map_err(|_| Overload::Reports)?.or_fault()?;
        Ok(Turn { pool: &self.pool, _permit: permit })
    }
}
