//! The audit log. An entry is kept as JSON, beside the columns that it is found by.

use async_trait::async_trait;
use postern_application::{Result, ports::AuditLog};
use postern_domain::audit::{AuditDay, AuditEntry, AuditFilter, AuditRow};
use sea_orm::{
    ActiveValue::{NotSet, Set},
    ColumnTrait, EntityTrait, ExprTrait, FromQueryResult, QueryFilter, QueryOrder, QuerySelect,
    Select, Value,
    sea_query::{Asterisk, Expr, OnConflict},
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
    async fn append(&self, entries: &[AuditEntry]) -> Result<Vec<i64>> {
        let rows: Vec<_> = entries.iter().map(to_row).collect::<Result<_>>()?;
        let insert = audit::Entity::insert_many(rows);
        let mut numbers = insert.exec_with_returning_keys(&self.writer).await.or_fault()?;
        // Both databases number the rows in the order given, but may return the numbers in any.
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// An upsert can give each row values of its own in one statement, which an update cannot.
    async fn complete(&self, rows: &[AuditRow]) -> Result<()> {
        let mut replacements = Vec::new();
        for AuditRow { number, entry } in rows {
            replacements.push(audit::ActiveModel { id: Set(*number), ..to_row(entry)? });
        }
        let replace = OnConflict::column(Column::Id)
            .update_columns([Column::Refused, Column::Entry])
            .to_owned();
        let upsert = audit::Entity::insert_many(replacements).on_conflict(replace);
        upsert.exec_without_returning(&self.writer).await.or_fault()?;
        Ok(())
    }

    async fn entries(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<AuditRow>> {
        let newest_first = matching(filter).order_by_desc(Column::Id).limit(limit as u64);
        let rows = newest_first.all(&self.reader).await.or_fault()?;
        rows.into_iter().map(from_row).collect()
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

/// A row that the database has yet to number.
fn to_row(entry: &AuditEntry) -> Result<audit::ActiveModel> {
    Ok(audit::ActiveModel {
        id: NotSet,
        at: Set(entry.at.timestamp_millis()),
        actor: Set(entry.actor.clone()),
        action: Set(entry.action.clone()),
        refused: Set(entry.code.is_some()),
        entry: Set(to_json(entry)?),
    })
}

fn from_row(row: audit::Model) -> Result<AuditRow> {
    Ok(AuditRow { number: row.id, entry: from_json(&row.entry)? })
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
