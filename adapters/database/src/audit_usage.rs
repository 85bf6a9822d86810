//! Summing the calls in the audit log.

use postern_application::Result;
use postern_domain::{
    audit::AuditFilter,
    usage::{Usage, UsageGroup},
};
use sea_orm::{
    ColumnTrait, ExprTrait, FromQueryResult, QueryFilter, QuerySelect,
    sea_query::{Expr, Func},
};

use crate::{Database, audit::start_of_period, entities::audit::Column, fault::OrFault};

#[derive(FromQueryResult)]
pub(crate) struct UsageRow {
    name: Option<String>,
    calls: i64,
    errors: Option<i64>,
    timed: i64,
    total_ms: Option<i64>,
    slowest_ms: Option<i64>,
}

impl Database {
    pub(crate) async fn usage_of_rows(
        &self,
        filter: &AuditFilter,
        group: UsageGroup,
    ) -> Result<Vec<Usage>> {
        let key = match group {
            UsageGroup::Period => start_of_period(),
            UsageGroup::Tool => Column::Action.into_expr(),
            UsageGroup::Person => Column::Actor.into_expr(),
            UsageGroup::App => Column::App.into_expr(),
        };
        let times = Expr::from(Func::coalesce([Column::Times.into_expr(), Expr::cust("1")]));
        let groups = self
            .audit_rows(filter)
            .filter(Column::Integration.is_not_null())
            .select_only()
            .expr_as(key.clone().cast_as("TEXT"), "name")
            .expr_as(sum(times.clone()), "calls")
            .expr_as(sum(Expr::case(Column::Refused.eq(true), times).into()), "errors")
            .expr_as(Column::DurationMs.count(), "timed")
            .expr_as(sum(Column::DurationMs.into_expr()), "total_ms")
            .expr_as(Column::DurationMs.max(), "slowest_ms")
            .group_by(key);
        let turn = self.reports.turn_for(filter).await?;
        let rows = groups.into_model::<UsageRow>().all(turn.pool).await.or_fault()?;
        Ok(rows.into_iter().map(usage_from_row).collect())
    }
}

/// PostgreSQL would give a sum as a decimal.
pub(crate) fn sum(of: Expr) -> Expr {
    of.sum().cast_as("BIGINT")
}

pub(crate) fn usage_from_row(row: UsageRow) -> Usage {
    let or_zero = |number: Option<i64>| number.unwrap_or(0).unsigned_abs();
    Usage {
        key: row.name.unwrap_or_default(),
        calls: row.calls.unsigned_abs(),
        errors: or_zero(row.errors),
        timed: row.timed.unsigned_abs(),
        total_ms: or_zero(row.total_ms),
        slowest_ms: or_zero(row.slowest_ms),
    }
}
