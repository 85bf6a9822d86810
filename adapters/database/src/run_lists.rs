//! Pages of runs. They read no run's steps or text, and count without reading runs at all.

use postern_application::Result;
use postern_domain::{
    id::{RunId, UserId, WorkRequestId},
    runs::{Paging, Run, RunFilter, RunHead},
};
use sea_orm::{ConnectionTrait, Value};

use crate::{
    Database,
    column::{from_json, from_millis, from_text, get, pattern_containing, to_text},
    fault::OrFault,
};

const HEAD: &str = "id, request_id, ticket, repository, user_id, template, status, started_at, ended_at, cost_micros";

impl Database {
    pub(crate) async fn page(
        &self,
        filter: &RunFilter,
        paging: Paging,
    ) -> Result<(Vec<RunHead>, u64)> {
        let (condition, values) = condition(filter);
        let count = match (filter.request, &filter.ticket) {
            (None, None) => "CAST(COALESCE(SUM(amount), 0) AS BIGINT) AS total FROM run_counts",
            _ => "COUNT(*) AS total FROM runs",
        };
        let count = format!("SELECT {count} WHERE {condition}");

        // With the bounds as literals, PostgreSQL keeps one plan and does not make a new one for each call.
        let page = format!(
            "SELECT {HEAD}, ({count}) AS total FROM runs WHERE {condition} ORDER BY started_at DESC, id DESC LIMIT {} OFFSET {}",
            paging.limit, paging.offset
        );
        let rows = self.reader.query_all_raw(self.sql(&page, values.clone())).await.or_fault()?;
        let total: i64 = match rows.first() {
            Some(row) => get(row, "total")?,
            None => {
                let count = self.sql(&count, values);
                self.reader
                    .query_one_raw(count)
                    .await
                    .or_fault()?
                    .map_or(Ok(0), |row| get(&row, "total"))?
            }
        };
        Ok((rows.iter().map(head).collect::<Result<_>>()?, total.unsigned_abs()))
    }

    pub(crate) async fn questions(&self, filter: &RunFilter, limit: usize) -> Result<Vec<Run>> {
        let (condition, values) = condition(filter);
        let query = format!(
            "WITH waiting AS MATERIALIZED (SELECT * FROM runs WHERE due_at > 0 AND waiting_since IS NOT NULL) \
             SELECT * FROM waiting WHERE {condition} ORDER BY waiting_since DESC LIMIT {limit}"
        );
        self.reader
            .query_all_raw(self.sql(&query, values))
            .await
            .or_fault()?
            .iter()
            .map(run)
            .collect()
    }
}

fn bind(values: &mut Vec<Value>, value: impl Into<Value>) -> String {
    values.push(value.into());
    format!("${}", values.len())
}

fn condition(filter: &RunFilter) -> (String, Vec<Value>) {
    let (mut terms, mut values) = (vec!["true".to_owned()], Vec::new());
    if let Some(names) = &filter.repositories {
        let marks: Vec<_> = names.iter().map(|name| bind(&mut values, name)).collect();
        terms.push(if marks.is_empty() {
            "false".into()
        } else {
            format!("repository IN ({})", marks.join(", "))
        });
    }
    terms.extend(
        filter.status.map(|status| format!("status = {}", bind(&mut values, to_text(status)))),
    );
    terms.extend(filter.request.map(|id| format!("request_id = {}", bind(&mut values, id.0))));
    if let Some(part) = &filter.ticket {
        terms.push(format!(
            "LOWER(ticket) LIKE {} ESCAPE '!'",
            bind(&mut values, pattern_containing(&part.to_lowercase()))
        ));
    }
    (terms.join(" AND "), values)
}

/// The columns of [`HEAD`], which also open the table. Reading them by place spares a lookup for each.
fn head(row: &sea_orm::QueryResult) -> Result<RunHead> {
    Ok(RunHead {
        id: RunId(get(row, 0)?),
        request: WorkRequestId(get(row, 1)?),
        ticket: get(row, 2)?,
        repository: get(row, 3)?,
        user: UserId(get(row, 4)?),
        template: get(row, 5)?,
        status: from_text(get(row, 6)?)?,
        started_at: from_millis(get(row, 7)?),
        ended_at: get::<Option<i64>>(row, 8)?.map(from_millis),
        cost_micros: get(row, 9)?,
    })
}

pub(crate) fn run(row: &sea_orm::QueryResult) -> Result<Run> {
    let progress = from_json(&get::<String>(row, "progress")?)?;
    Ok(Run {
        head: head(row)?,
        due_at: get::<Option<i64>>(row, "due_at")?.map(from_millis),
        progress,
    })
}
