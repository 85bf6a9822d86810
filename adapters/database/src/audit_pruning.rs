//! Deleting old audit rows, which may be millions, without holding up a call.

use postern_application::Result;
use postern_domain::{audit::AuditFilter, upkeep::Sweep};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, EntityTrait, FromQueryResult, QueryFilter, QueryOrder,
    QuerySelect,
};
use tokio::time::{Instant, sleep};

use crate::{
    Database,
    column::from_millis,
    entities::audit::{self, Column},
    fault::OrFault,
};

const ROWS_AT_ONCE: u64 = 250;
/// SQLite has one writer, so every other write waits while this many are deleted.
const SQLITE_ROWS_AT_ONCE: u64 = 25;
/// After each batch the database is left alone for this many times as long as the batch took.
const REST_FACTOR: u32 = 2;

#[derive(FromQueryResult)]
struct OldRow {
    id: i64,
    at: i64,
}

impl Database {
    pub(crate) async fn prune_audit(&self, sweep: &Sweep) -> Result<()> {
        if sweep.audit.is_some() {
            self.prune(AuditFilter { until: sweep.audit, ..AuditFilter::default() }).await?;
        }
        if sweep.reads.is_some() {
            let reads = AuditFilter { read: Some(true), ..AuditFilter::default() };
            self.prune(AuditFilter { until: sweep.reads, ..reads }).await?;
        }
        self.renew_sums(sweep).await
    }

    /// Each search goes on where the last one ended, and so passes the rows that stay only once.
    async fn prune(&self, mut old: AuditFilter) -> Result<()> {
        let is_sqlite = self.writer.get_database_backend() == DbBackend::Sqlite;
        let at_once = if is_sqlite { SQLITE_ROWS_AT_ONCE } else { ROWS_AT_ONCE };
        loop {
            let began = Instant::now();
            let oldest = self.audit_rows(&old).order_by_asc(Column::At).limit(at_once);
            let oldest = oldest.select_only().columns([Column::Id, Column::At]).into_model();
            let rows: Vec<OldRow> = oldest.all(self.reports.turn().await?.pool).await.or_fault()?;
            let Some(last) = rows.last() else { return Ok(()) };
            old.since = Some(from_millis(last.at));

            let is_chosen = Column::Id.is_in(rows.iter().map(|row| row.id));
            audit::Entity::delete_many().filter(is_chosen).exec(&self.writer).await.or_fault()?;
            sleep(began.elapsed() * REST_FACTOR).await;
        }
    }
}
