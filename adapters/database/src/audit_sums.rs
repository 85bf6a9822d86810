//! Sums of the audit log, kept for each block of rows, so that a chart need not read millions.
//!
//! Blocks go by the rows' numbers and not by days, so they suit every time zone, and a row that is
//! stored late falls into a new block. A block that a report covers only in part is read row by row.

use std::collections::HashSet;

use postern_application::Result;
use postern_domain::{
    audit::{AuditFilter, AuditTally},
    upkeep::Sweep,
    usage::{Usage, UsageGroup},
};
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, FromQueryResult, IntoActiveModel, QueryFilter, QueryOrder,
    QuerySelect, Value, sea_query::Expr,
};

use crate::{
    Database,
    audit_usage::{UsageRow, sum, usage_from_row},
    column::{from_json, to_json},
    entities::{audit, audit_blocks, audit_sums},
    fault::OrFault,
    rows::insert,
};

/// Stored blocks depend on it, so a change needs a migration that deletes them.
const BLOCK_NUMBERS: i64 = 100_000;
const SUMS_AT_ONCE: usize = 500;
const GROUPS: [UsageGroup; 4] =
    [UsageGroup::Period, UsageGroup::Tool, UsageGroup::Person, UsageGroup::App];

/// How the rows of a filter are summed: some by their blocks, and the rest one by one.
pub(crate) struct Cover {
    blocks: Vec<audit_blocks::Model>,
    pub rest: Vec<AuditFilter>,
}

#[derive(FromQueryResult)]
struct Times {
    oldest_at: Option<i64>,
    newest_at: Option<i64>,
    oldest_read_at: Option<i64>,
}

impl Database {
    pub(crate) async fn cover(&self, filter: &AuditFilter) -> Result<Cover> {
        let mut cover = Cover { blocks: Vec::new(), rest: Vec::new() };
        if !filter.is_only_times() {
            cover.rest.push(filter.clone());
            return Ok(cover);
        }
        let since = filter.since.map_or(i64::MIN, |since| since.timestamp_millis());
        let until = filter.until.map_or(i64::MAX, |until| until.timestamp_millis());
        let among = |numbers| AuditFilter { numbers: Some(numbers), ..filter.clone() };

        let mut next_number = 0;
        for block in self.blocks().await? {
            let is_within = since <= block.oldest_at && block.newest_at < until;
            let is_outside = block.newest_at < since || until <= block.oldest_at;
            if !is_within && !is_outside {
                continue;
            }
            let first_number = block.id * BLOCK_NUMBERS;
            if next_number < first_number {
                cover.rest.push(among(next_number..=first_number - 1));
            }
            next_number = first_number + BLOCK_NUMBERS;
            if is_within {
                cover.blocks.push(block);
            }
        }
        cover.rest.push(among(next_number..=i64::MAX));
        Ok(cover)
    }

    pub(crate) async fn kept_usage(&self, cover: &Cover, group: UsageGroup) -> Result<Vec<Usage>> {
        use audit_sums::Column;

        if cover.blocks.is_empty() {
            return Ok(Vec::new());
        }
        // As literals, since there may be more of them than a statement can have values.
        let blocks = cover.blocks.iter().map(|block| Expr::Constant(Value::from(block.id)));
        let groups = audit_sums::Entity::find()
            .filter(Column::BlockId.into_expr().is_in(blocks))
            .filter(Column::Kind.eq(kind_of(group)))
            .select_only()
            .column(Column::Name)
            .expr_as(sum(Column::Calls.into_expr()), "calls")
            .expr_as(sum(Column::Errors.into_expr()), "errors")
            .expr_as(sum(Column::Timed.into_expr()), "timed")
            .expr_as(sum(Column::TotalMs.into_expr()), "total_ms")
            .expr_as(Column::SlowestMs.max(), "slowest_ms")
            .group_by(Column::Name)
            .into_model::<UsageRow>();
        let rows = groups.all(self.reports.turn().await?.pool).await.or_fault()?;
        Ok(rows.into_iter().map(usage_from_row).collect())
    }

    /// Deletes the sums of blocks from which the sweep has taken rows, and makes those that are missing.
    pub(crate) async fn renew_sums(&self, sweep: &Sweep) -> Result<()> {
        let mut summed = HashSet::new();
        for block in self.blocks().await? {
            if is_pruned(&block, sweep) {
                audit_blocks::Entity::delete_by_id(block.id).exec(&self.writer).await.or_fault()?;
            } else {
                summed.insert(block.id);
            }
        }

        let mut next = self.first_block_from(0).await?;
        while let Some(block) = next {
            next = self.first_block_from(block + 1).await?;
            // The last block is still being filled.
            if next.is_some() && !summed.contains(&block) && !self.sum_block(block, sweep).await? {
                break;
            }
        }
        Ok(())
    }

    async fn blocks(&self) -> Result<Vec<audit_blocks::Model>> {
        let all = audit_blocks::Entity::find().order_by_id_asc();
        all.all(self.reports.turn().await?.pool).await.or_fault()
    }

    /// The first block from this one on that has any row.
    async fn first_block_from(&self, block: i64) -> Result<Option<i64>> {
        let later = audit::Entity::find().filter(audit::Column::Id.gte(block * BLOCK_NUMBERS));
        let first = later.order_by_asc(audit::Column::Id).select_only().column(audit::Column::Id);
        let number: Option<i64> =
            first.into_tuple().one(self.reports.turn().await?.pool).await.or_fault()?;
        Ok(number.map(|number| number / BLOCK_NUMBERS))
    }

    /// Tells whether its rows were old enough to be summed.
    async fn sum_block(&self, id: i64, sweep: &Sweep) -> Result<bool> {
        let numbers = id * BLOCK_NUMBERS..=(id + 1) * BLOCK_NUMBERS - 1;
        let rows = AuditFilter { numbers: Some(numbers), ..AuditFilter::default() };
        // The times are read first. If another replica prunes meanwhile, they are then too old, and
        // the next sweep sums the block again.
        let Some(Times { oldest_at: Some(oldest_at), newest_at: Some(newest_at), oldest_read_at }) =
            self.times_of(&rows).await?
        else {
            return Ok(true);
        };
        if newest_at >= sweep.settled.timestamp_millis() {
            return Ok(false);
        }
        let tallies = to_json(&self.tallies_of_rows(&rows).await?)?;
        let mut sums = Vec::new();
        for group in GROUPS {
            let usage = Usage::merge(self.usage_of_rows(&rows, group).await?);
            sums.extend(usage.into_iter().map(|usage| to_row(id, group, usage)));
        }
        let block = audit_blocks::Model { id, oldest_at, newest_at, oldest_read_at, tallies };
        self.store_block(block, &sums).await?;
        Ok(true)
    }

    async fn times_of(&self, rows: &AuditFilter) -> Result<Option<Times>> {
        let at = || audit::Column::At.into_expr();
        let read_at: Expr = Expr::case(audit::Column::IsRead.eq(true), at()).into();
        let times = self
            .audit_rows(rows)
            .select_only()
            .expr_as(at().min(), "oldest_at")
            .expr_as(at().max(), "newest_at")
            .expr_as(read_at.min(), "oldest_read_at");
        times.into_model().one(self.reports.turn().await?.pool).await.or_fault()
    }

    async fn store_block(
        &self,
        block: audit_blocks::Model,
        sums: &[audit_sums::Model],
    ) -> Result<()> {
        let transaction = self.begin_locked("audit sums").await?;
        audit_blocks::Entity::delete_by_id(block.id).exec(&transaction).await.or_fault()?;
        insert(&transaction, block).await?;
        for some in sums.chunks(SUMS_AT_ONCE) {
            let rows = some.iter().cloned().map(IntoActiveModel::into_active_model);
            let insert = audit_sums::Entity::insert_many(rows);
            insert.exec_without_returning(&transaction).await.or_fault()?;
        }
        transaction.commit().await.or_fault()
    }
}

impl Cover {
    pub fn kept_tallies(&self) -> Result<Vec<AuditTally>> {
        let mut tallies = Vec::new();
        for block in &self.blocks {
            tallies.extend(from_json::<Vec<AuditTally>>(&block.tallies)?);
        }
        Ok(tallies)
    }
}

fn is_pruned(block: &audit_blocks::Model, sweep: &Sweep) -> bool {
    let is_past_cutoff = |at: i64, is_read: bool| {
        sweep.audit_cutoff(is_read).is_some_and(|cutoff| at < cutoff.timestamp_millis())
    };
    is_past_cutoff(block.oldest_at, false)
        || block.oldest_read_at.is_some_and(|at| is_past_cutoff(at, true))
}

fn kind_of(group: UsageGroup) -> &'static str {
    match group {
        UsageGroup::Period => "period",
        UsageGroup::Tool => "tool",
        UsageGroup::Person => "person",
        UsageGroup::App => "app",
    }
}

fn to_row(block_id: i64, group: UsageGroup, usage: Usage) -> audit_sums::Model {
    audit_sums::Model {
        block_id,
        kind: kind_of(group).into(),
        name: usage.key,
        calls: usage.calls.cast_signed(),
        errors: usage.errors.cast_signed(),
        timed: usage.timed.cast_signed(),
        total_ms: usage.total_ms.cast_signed(),
        slowest_ms: usage.slowest_ms.cast_signed(),
    }
}
