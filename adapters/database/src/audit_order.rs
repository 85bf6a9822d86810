//! Reading the audit log on from a number, so that a reader misses no row.
//!
//! PostgreSQL numbers a row before it commits it, so row 8 can appear while row 7 is still to come.
//! Every append therefore holds a shared lock. A reader notes the highest number that it sees and then
//! waits for the exclusive lock, by when all rows up to that number have come. SQLite has one writer.

use postern_application::Result;
use postern_domain::audit::AuditRow;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, EntityTrait, QueryFilter, QueryOrder, QuerySelect,
};

use crate::{
    Database,
    audit::from_row,
    entities::audit::{self, Column},
    fault::OrFault,
};

pub(crate) const APPEND_LOCK: &str = "audit";

impl Database {
    pub(crate) async fn read_in_order(
        &self,
        after: i64,
        actions: &[&str],
        limit: usize,
    ) -> Result<Vec<AuditRow>> {
        let mut next = audit::Entity::find().filter(Column::Id.gt(after));
        if !actions.is_empty() {
            next = next.filter(Column::Action.is_in(actions.iter().copied()));
        }
        if self.reader.get_database_backend() == DbBackend::Postgres {
            let highest = next.clone().select_only().expr(Column::Id.max()).into_tuple();
            let highest: Option<Option<i64>> = highest.one(&self.reader).await.or_fault()?;
            let Some(highest) = highest.flatten() else { return Ok(Vec::new()) };
            // One statement takes the lock and frees it, so a replica that hangs cannot keep it.
            let wait =
                format!("SELECT pg_advisory_xact_lock(hashtextextended('{APPEND_LOCK}', 0))");
            self.reader.execute_unprepared(&wait).await.or_fault()?;
            next = next.filter(Column::Id.lte(highest));
        }
        let page = next.order_by_asc(Column::Id).limit(limit as u64);
        page.all(&self.reader).await.or_fault()?.into_iter().map(from_row).collect()
    }
}
