//! The audit log. An entry is kept as JSON, beside the columns that it is found by.

use async_trait::async_trait;
use postern_application::{Result, ports::AuditLog};
use postern_domain::audit::{AuditDay, AuditEntry, AuditFilter};
use sea_orm::{
    ActiveValue::{NotSet, Set},
    ColumnTrait, EntityTrait, ExprTrait, FromQueryResult, QueryFilter, QueryOrder, QuerySelect,
    Select, Value,
    sea_query::{Asterisk, Expr},
};

use crate::{
    Database,
    column::{from_json, from_millis, searchable, to_json},
    entities::audit::{self, Column},
    fault::OrFault,
};

const MILLIS_PER_DAY: i64 = 24 * 60 * 60 * 1000;

#[derive(FromQueryResult)]
struct DayRow {
    start: i64,
    entries: i64,
    refusals: i64,
}

#[async_trait]
impl AuditLog for Database {
    async fn append(&self, entry: &AuditEntry) -> Result<()> {
        let row = audit::ActiveModel {
            id: NotSet,
            at: Set(entry.at.timestamp_millis()),
            actor: Set(entry.actor.clone()),
            action: Set(entry.action.clone()),
            refused: Set(entry.code.is_some()),
            entry: Set(to_json(entry)?),
        };
        audit::Entity::insert(row).exec_without_returning(&self.writer).await.or_fault()?;
        Ok(())
    }

    async fn entries(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<(i64, AuditEntry)>> {
        let newest_first = matching(filter).order_by_desc(Column::Id).limit(limit as u64);
        let rows = newest_first.all(&self.reader).await.or_fault()?;
        rows.into_iter().map(|row| Ok((row.id, from_json(&row.entry)?))).collect()
    }

    async fn days(&self, filter: &AuditFilter) -> Result<Vec<AuditDay>> {
        let by_day = matching(filter)
            .select_only()
            .expr_as(start_of_day(), "start")
            .expr_as(Expr::col(Asterisk).count(), "entries")
            .expr_as(Expr::cust("COUNT(*) FILTER (WHERE refused)"), "refusals")
            .group_by(start_of_day())
            .order_by_asc(start_of_day());
        let rows = by_day.into_model::<DayRow>().all(&self.reader).await.or_fault()?;
        Ok(rows.into_iter().map(day_from_row).collect())
    }
}

fn matching(filter: &AuditFilter) -> Select<audit::Entity> {
    let mut select = audit::Entity::find();
    if let Some(actor) = &filter.actor {
        select = select.filter(Column::Actor.eq(searchable(actor)));
    }
    if let Some(action) = &filter.action {
        select = select.filter(Column::Action.eq(searchable(action)));
    }
    if let Some(refused) = filter.refused {
        select = select.filter(Column::Refused.eq(refused));
    }
    if let Some(since) = filter.since {
        select = select.filter(Column::At.gte(since.timestamp_millis()));
    }
    if let Some(before) = filter.before {
        select = select.filter(Column::Id.lt(before));
    }
    select
}

/// An entry's time, rounded down to midnight UTC by integer division.
fn start_of_day() -> Expr {
    // The length is a literal: with placeholders, PostgreSQL would not see that the query selects
    // the same expression that it groups by.
    let day = Expr::Constant(Value::from(MILLIS_PER_DAY));
    Column::At.into_expr().div(day.clone()).mul(day)
}

fn day_from_row(row: DayRow) -> AuditDay {
    AuditDay {
        start: from_millis(row.start),
        entries: row.entries.unsigned_abs(),
        refused: row.refusals.unsigned_abs(),
    }
}
