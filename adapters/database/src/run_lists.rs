//! Lists of runs.
//!
//! These queries are raw SQL because their plans depend on their exact form, which a test and
//! a benchmark hold against a full table.

use postern_application::Result;
use postern_domain::runs::{Paging, Run, RunFilter, RunPage};
use sea_orm::{ConnectionTrait, FromQueryResult, Statement, Value};

use crate::{
    Database,
    column::{get, pattern_containing, to_text},
    fault::OrFault,
    pool::Pool,
    run_rows::{HEAD_COLUMNS, HeadRow, RunRow},
};

impl Database {
    /// Reads one page of runs, without their steps or text, and counts all that match `filter`.
    pub(crate) async fn page_of_runs(&self, filter: &RunFilter, paging: Paging) -> Result<RunPage> {
        let WhereClause { condition, values } = WhereClause::of(filter);
        let count_sql = count_sql(filter, &condition);
        // With the bounds as literals, PostgreSQL keeps one plan and does not plan each call anew.
        let Paging { limit, offset } = paging;
        let page_sql = format!(
            "SELECT {HEAD_COLUMNS}, ({count_sql}) AS total FROM runs WHERE {condition} \
             ORDER BY started_at DESC, id DESC LIMIT {limit} OFFSET {offset}"
        );
        let page = self.sql(&page_sql, values.clone());
        // No index finds a part of a text.
        let is_search = filter.text.is_some() || filter.ticket.is_some();
        let turn = if is_search { Some(self.reports.turn().await?) } else { None };
        let pool = turn.as_ref().map_or(&self.reader, |turn| turn.pool);
        let rows = pool.query_all_raw(page).await.or_fault()?;

        // An empty page has no row to carry the total, so it takes a second query.
        let total: i64 = match rows.first() {
            Some(row) => get(row, "total")?,
            None => query_total(pool, self.sql(&count_sql, values)).await?,
        };
        let mut heads = Vec::with_capacity(rows.len());
        for row in &rows {
            heads.push(HeadRow::from_query_result(row, "").or_fault()?.into_head()?);
        }
        Ok(RunPage { runs: heads, total: total.unsigned_abs() })
    }

    /// Reads the runs that wait for a person, the newest question first.
    pub(crate) async fn waiting_runs(&self, filter: &RunFilter, limit: usize) -> Result<Vec<Run>> {
        let WhereClause { condition, values } = WhereClause::of(filter);
        // The materialized part is read by the small index of runs in flight, whatever the filter.
        let sql = format!(
            "WITH waiting AS MATERIALIZED (\
                SELECT {HEAD_COLUMNS}, due_at, progress, search_text, waiting_since FROM runs \
                WHERE due_at > 0 AND waiting_since IS NOT NULL\
             ) \
             SELECT {HEAD_COLUMNS}, due_at, progress FROM waiting WHERE {condition} \
             ORDER BY waiting_since DESC LIMIT {limit}"
        );
        let select = RunRow::find_by_statement(self.sql(&sql, values));
        let rows = select.all(&self.reader).await.or_fault()?;
        rows.into_iter().map(RunRow::into_run).collect()
    }
}

async fn query_total(pool: &Pool, count: Statement) -> Result<i64> {
    match pool.query_one_raw(count).await.or_fault()? {
        Some(row) => get(&row, "total"),
        None => Ok(0),
    }
}

/// The query that counts the runs which match `filter`, in a column named `total`.
fn count_sql(filter: &RunFilter, condition: &str) -> String {
    // `run_counts` spares reading any run, but it knows only repositories and statuses.
    let needs_runs = filter.request.is_some()
        || filter.ticket.is_some()
        || filter.launcher.is_some()
        || filter.text.is_some();
    if needs_runs {
        return format!("SELECT COUNT(*) AS total FROM runs WHERE {condition}");
    }
    format!(
        "SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) AS total FROM run_counts \
         WHERE {condition}"
    )
}

/// A filter as an SQL condition, with the values of its placeholders.
struct WhereClause {
    condition: String,
    values: Vec<Value>,
}

impl WhereClause {
    fn of(filter: &RunFilter) -> Self {
        let mut terms = vec!["true".to_owned()];
        let mut values = Vec::new();
        if let Some(names) = &filter.repositories {
            terms.push(in_repositories(&mut values, names));
        }
        if let Some(status) = filter.status {
            let status = bind(&mut values, to_text(status));
            terms.push(format!("status = {status}"));
        }
        if let Some(request) = filter.request {
            let request = bind(&mut values, request.0);
            terms.push(format!("request_id = {request}"));
        }
        if let Some(part) = &filter.ticket {
            let pattern = bind(&mut values, pattern_containing(&part.to_lowercase()));
            terms.push(format!("LOWER(ticket) LIKE {pattern} ESCAPE '!'"));
        }
        if let Some(launcher) = filter.launcher {
            let launcher = bind(&mut values, launcher.0);
            terms.push(format!("user_id = {launcher}"));
        }
        if let Some(part) = &filter.text {
            let pattern = bind(&mut values, pattern_containing(&part.to_lowercase()));
            terms.push(format!("COALESCE(search_text, LOWER(ticket)) LIKE {pattern} ESCAPE '!'"));
        }
        Self { condition: terms.join(" AND "), values }
    }
}

fn in_repositories(values: &mut Vec<Value>, names: &[String]) -> String {
    // PostgreSQL refuses an empty list after `IN`.
    if names.is_empty() {
        return "false".into();
    }
    let mut placeholders = Vec::with_capacity(names.len());
    for name in names {
        placeholders.push(bind(values, name));
    }
    format!("repository IN ({})", placeholders.join(", "))
}

/// Adds `value` to `values`, and returns the placeholder that stands for it.
fn bind(values: &mut Vec<Value>, value: impl Into<Value>) -> String {
    values.push(value.into());
    format!("${}", values.len())
}
