//! The audit log. An entry is kept as JSON, beside the columns that it is found by.

use std::collections::BTreeMap;

use async_trait::async_trait;
use postern_application::{Result, ports::AuditLog};
use postern_domain::{
    audit::{AuditEntry, AuditFilter, AuditRow, AuditSpan, AuditTally, Outcome},
    usage::{Usage, UsageGroup},
};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbBackend, EntityTrait, ExprTrait, FromQueryResult,
    PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select, Value,
    sea_query::{Expr, Func, Query},
};

use crate::{
    Database, audit_batch,
    column::{contains, from_json, from_millis, pattern_containing, searchable, to_json},
    entities::audit::{self, Column},
    fault::OrFault,
};

#[derive(FromQueryResult)]
struct TallyRow {
    start: i64,
    done: i64,
    refusals: i64,
    failures: i64,
}

#[derive(FromQueryResult)]
struct SpanRow {
    lowest: Option<i64>,
    highest: Option<i64>,
    oldest_at: Option<i64>,
    total: i64,
}

#[async_trait]
impl AuditLog for Database {
    async fn append(&self, entries: &[&AuditEntry]) -> Result<Vec<i64>> {
        self.appender.append(entries).await
    }

    async fn complete(&self, rows: &[AuditRow]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut replacements = Vec::new();
        for AuditRow { number, entry } in rows {
            replacements.push(to_row(*number, entry)?);
        }
        let upsert = audit_batch::complete(self.writer.get_database_backend(), replacements)?;
        self.writer.execute_raw(upsert).await.or_fault()?;
        Ok(())
    }

    async fn entries(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<AuditRow>> {
        let newest_first = self.audit_rows(filter).order_by_desc(Column::Id);
        let page = newest_first.offset(filter.skip).limit(limit as u64);
        let rows = page.all(self.reports.turn_for(filter).await?.pool).await.or_fault()?;
        rows.into_iter().map(from_row).collect()
    }

    async fn count(&self, filter: &AuditFilter) -> Result<u64> {
        self.audit_rows(filter).count(self.reports.turn_for(filter).await?.pool).await.or_fault()
    }

    async fn span(&self, filter: &AuditFilter, limit: u64) -> Result<Option<AuditSpan>> {
        // Each order is that of the index which finds the rows.
        let order = if filter.actor.is_some() { Column::Id } else { Column::At };
        let newest = self.audit_rows(filter).order_by_desc(order).limit(limit);
        let newest = newest.select_only().columns([Column::Id, Column::At]).into_query();
        let span = Query::select()
            .expr_as(Expr::col("id").min(), "lowest")
            .expr_as(Expr::col("id").max(), "highest")
            .expr_as(Expr::col("at").min(), "oldest_at")
            .expr_as(Expr::col("id").count(), "total")
            .from_subquery(newest, "newest")
            .to_owned();
        let span = SpanRow::find_by_statement(self.reader.get_database_backend().build(&span));
        let row = span.one(self.reports.turn().await?.pool).await.or_fault()?;
        Ok(row.and_then(span_from_row))
    }

    async fn tallies(&self, filter: &AuditFilter) -> Result<Vec<AuditTally>> {
        let cover = self.cover(filter).await?;
        let mut parts = cover.kept_tallies()?;
        for rest in &cover.rest {
            parts.extend(self.tallies_of_rows(rest).await?);
        }
        let mut by_start: BTreeMap<_, AuditTally> = BTreeMap::new();
        for part in parts {
            by_start.entry(part.start).and_modify(|sum| sum.add(&part)).or_insert(part);
        }
        Ok(by_start.into_values().collect())
    }

    async fn usage(&self, filter: &AuditFilter, group: UsageGroup) -> Result<Vec<Usage>> {
        let cover = self.cover(filter).await?;
        let mut parts = self.kept_usage(&cover, group).await?;
        for rest in &cover.rest {
            parts.extend(self.usage_of_rows(rest, group).await?);
        }
        Ok(Usage::merge(parts))
    }

    async fn rows_after(
        &self,
        number: i64,
        actions: &[&str],
        limit: usize,
    ) -> Result<Vec<AuditRow>> {
        self.read_in_order(number, actions, limit).await
    }

    async fn numbered(&self, numbers: &[i64]) -> Result<Vec<AuditRow>> {
        if numbers.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = audit::Entity::find().filter(Column::Id.is_in(numbers.iter().copied()));
        let rows = wanted.order_by_asc(Column::Id).all(&self.reader).await.or_fault()?;
        rows.into_iter().map(from_row).collect()
    }
}

/// No column holds a NUL, since one row that PostgreSQL refuses would keep its whole batch out.
pub(crate) fn to_row(number: i64, entry: &AuditEntry) -> Result<audit::Model> {
    Ok(audit::Model {
        id: number,
        at: entry.at.timestamp_millis(),
        actor: searchable(&entry.actor),
        action: searchable(&entry.action),
        refused: entry.code.is_some(),
        entry: to_json(entry)?,
        is_read: entry.read,
        integration: entry.integration.as_deref().map(searchable),
        app: entry.app().map(searchable),
        duration_ms: entry.duration_ms.map(i64::from),
        times: entry.count.map(i64::from),
    })
}

pub(crate) fn from_row(row: audit::Model) -> Result<AuditRow> {
    Ok(AuditRow { number: row.id, entry: from_json(&row.entry)? })
}

impl Database {
    pub(crate) async fn tallies_of_rows(&self, filter: &AuditFilter) -> Result<Vec<AuditTally>> {
        let backend = self.reader.get_database_backend();
        let count =
            |outcome| Func::count(Expr::case(has_outcome(backend, outcome), Expr::cust("1")));
        let by_period = self
            .audit_rows(filter)
            .select_only()
            .expr_as(start_of_period(), "start")
            .expr_as(count(Outcome::Done), "done")
            .expr_as(count(Outcome::Refused), "refusals")
            .expr_as(count(Outcome::Failed), "failures")
            .group_by(start_of_period())
            .into_model::<TallyRow>();
        let rows = by_period.all(self.reports.turn_for(filter).await?.pool).await.or_fault()?;
        Ok(rows.into_iter().map(tally_from_row).collect())
    }

    pub(crate) fn audit_rows(&self, filter: &AuditFilter) -> Select<audit::Entity> {
        let backend = self.reader.get_database_backend();
        let AuditFilter { actor, action, part_of_action, text, integration, app, .. } = filter;
        let mut all = Condition::all()
            .add_option(actor.as_ref().map(|actor| Column::Actor.eq(searchable(actor))))
            .add_option(action.as_ref().map(|action| Column::Action.eq(searchable(action))))
            .add_option(
                part_of_action.as_ref().map(|part| contains(Column::Action.into_expr(), part)),
            )
            .add_option(text.as_ref().map(|text| mentions(backend, text)))
            .add_option(integration.as_ref().map(|name| Column::Integration.eq(searchable(name))))
            .add_option(
                app.as_ref().map(|app| app_or_members_contain(backend, &AuditFilter::APP, app)),
            )
            .add_option(filter.read.map(|read| Column::IsRead.eq(read)))
            .add_option(filter.since.map(|since| Column::At.gte(since.timestamp_millis())))
            .add_option(filter.until.map(|until| Column::At.lt(until.timestamp_millis())))
            .add_option(filter.before.map(|before| Column::Id.lt(before)));
        if let Some(numbers) = &filter.numbers {
            all = all.add(Column::Id.between(*numbers.start(), *numbers.end()));
        }
        if !filter.outcomes.is_empty() {
            let each = filter.outcomes.iter().map(|outcome| has_outcome(backend, *outcome));
            all = all.add(each.fold(Condition::any(), Condition::add));
        }
        audit::Entity::find().filter(all)
    }
}

fn mentions(backend: DbBackend, text: &str) -> Condition {
    Condition::any()
        .add(contains(Column::Actor.into_expr(), text))
        .add(contains(Column::Action.into_expr(), text))
        .add(app_or_members_contain(backend, &AuditFilter::SEARCHED, text))
}

/// The column `app` repeats one of the members, and is much quicker to read.
fn app_or_members_contain(backend: DbBackend, names: &[&'static str], part: &str) -> Expr {
    contains(Column::App.into_expr(), part).or(members_contain(backend, names, part))
}

/// Reading an entry's JSON takes many times as long as searching its text, so that is done only if the
/// text has a piece of `part` that JSON never escapes.
fn members_contain(backend: DbBackend, names: &[&'static str], part: &str) -> Expr {
    let is_plain = |c: char| c.is_ascii_graphic() && c != '"' && c != '\\';
    let piece = part.split(|c| !is_plain(c)).max_by_key(|piece| piece.len()).unwrap_or_default();
    let pattern = pattern_containing(&piece.to_ascii_lowercase());
    let has_piece = match backend {
        DbBackend::Postgres => r#"LOWER(entry COLLATE "C") LIKE $1 ESCAPE '!'"#,
        _ => "entry LIKE ? ESCAPE '!'",
    };
    let each = names.iter().map(|name| contains(member(backend, name), part));
    let in_any = each.fold(Condition::any(), Condition::add);
    Expr::case(Expr::cust_with_values(has_piece, [pattern]), in_any).finally(false).into()
}

/// [`AuditEntry::outcome`] in SQL. The column `refused` says only that the entry has a code.
fn has_outcome(backend: DbBackend, outcome: Outcome) -> Expr {
    let has_failure_code = member(backend, "code").is_in(Outcome::FAILURE_CODES);
    let status = member(backend, "status").cast_as("INTEGER");
    let is_failure = has_failure_code.or(status.gte(i32::from(Outcome::FIRST_FAILURE_STATUS)));
    match outcome {
        Outcome::Done => Column::Refused.eq(false),
        Outcome::Refused => Column::Refused.eq(true).and(is_failure.not()),
        Outcome::Failed => Column::Refused.eq(true).and(is_failure),
    }
}

/// A member of the entry's JSON. PostgreSQL reads no JSON that holds a NUL, so that becomes a space.
fn member(backend: DbBackend, name: &'static str) -> Expr {
    Expr::cust(match backend {
        DbBackend::Postgres => format!(r"replace(entry, '\u0000', '\u0020')::json ->> '{name}'"),
        _ => format!("entry ->> '{name}'"),
    })
}

/// An entry's time, rounded down by integer division.
pub(crate) fn start_of_period() -> Expr {
    // The length is a literal: with placeholders, PostgreSQL would not see that the query selects
    // the same expression that it groups by.
    let period = Expr::Constant(Value::from(AuditTally::PERIOD.num_milliseconds()));
    Column::At.into_expr().div(period.clone()).mul(period)
}

fn tally_from_row(row: TallyRow) -> AuditTally {
    AuditTally {
        start: from_millis(row.start),
        done: row.done.unsigned_abs(),
        refused: row.refusals.unsigned_abs(),
        failed: row.failures.unsigned_abs(),
    }
}

fn span_from_row(row: SpanRow) -> Option<AuditSpan> {
    Some(AuditSpan {
        numbers: row.lowest?..=row.highest?,
        oldest_at: from_millis(row.oldest_at?),
        count: row.total.unsigned_abs(),
    })
}
