//! The audit log. An entry is kept as JSON, beside the columns that it is found by.

use async_trait::async_trait;
use postern_application::{Result, ports::AuditLog};
use postern_domain::audit::{AuditDay, AuditEntry, AuditFilter};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    sea_query::Expr,
};

use crate::{
    Database,
    column::{from_json, from_millis, searchable, to_json},
    entities::audit::{self, Column},
    fault::OrFault,
};

#[async_trait]
impl AuditLog for Database {
    async fn append(&self, entry: &AuditEntry) -> Result<()> {
        let insert =
            "INSERT INTO audit (at, actor, action, refused, entry) VALUES ($1, $2, $3, $4, $5)";
        let (at, refused) = (entry.at.timestamp_millis(), entry.code.is_some());
        let values = [
            at.into(),
            (&entry.actor).into(),
            (&entry.action).into(),
            refused.into(),
            to_json(entry)?.into(),
        ];
        self.writer.execute_raw(self.sql(insert, values)).await.or_fault().map(drop)
    }

    async fn entries(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<(i64, AuditEntry)>> {
        let rows = matching(filter)
            .order_by_desc(Column::Id)
            .limit(limit as u64)
            .all(&self.reader)
            .await
            .or_fault()?;
        rows.into_iter().map(|row| Ok((row.id, from_json(&row.entry)?))).collect()
    }

    async fn days(&self, filter: &AuditFilter) -> Result<Vec<AuditDay>> {
        let day = || Expr::cust("at / 86400000 * 86400000");
        let counts = matching(filter)
            .select_only()
            .expr(day())
            .expr(Expr::cust("COUNT(*)"))
            .expr(Expr::cust("COUNT(*) FILTER (WHERE refused)"));
        let rows: Vec<(i64, i64, i64)> = counts
            .group_by(day())
            .order_by_asc(day())
            .into_tuple()
            .all(&self.reader)
            .await
            .or_fault()?;
        Ok(rows
            .into_iter()
            .map(|(start, entries, refused)| AuditDay {
                start: from_millis(start),
                entries: entries.unsigned_abs(),
                refused: refused.unsigned_abs(),
            })
            .collect())
    }
}

fn matching(filter: &AuditFilter) -> sea_orm::Select<audit::Entity> {
    audit::Entity::find()
        .apply_if(filter.actor.as_deref().map(searchable), |all, actor| {
            all.filter(Column::Actor.eq(actor))
        })
        .apply_if(filter.action.as_deref().map(searchable), |all, action| {
            all.filter(Column::Action.eq(action))
        })
        .apply_if(filter.refused, |all, refused| all.filter(Column::Refused.eq(refused)))
        .apply_if(filter.since, |all, since| all.filter(Column::At.gte(since.timestamp_millis())))
        .apply_if(filter.before, |all, before| all.filter(Column::Id.lt(before)))
}
