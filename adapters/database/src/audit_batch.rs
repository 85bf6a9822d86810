//! The statements that store a batch of audit rows.
//!
//! They are raw SQL for the sake of the lock that `audit_order.rs` explains, and because every call
//! pays for them.

use std::fmt::Write;

use postern_application::Result;
use sea_orm::{
    ActiveModelTrait, DbBackend, IdenStatic, IntoActiveModel, Iterable, Statement, Value,
};

use crate::{
    audit_order::APPEND_LOCK,
    column::to_json,
    entities::audit::{self, Column},
};

/// A query that gives some rows, with the values of its placeholders.
struct GivenRows {
    sql: String,
    values: Vec<Value>,
}

/// Adds the rows, and returns the numbers that the database gives them.
pub(crate) fn insert(backend: DbBackend, rows: Vec<audit::Model>) -> Result<Statement> {
    let columns = Vec::from_iter(Column::iter().filter(|column| !matches!(column, Column::Id)));
    let names = names_of(&columns);
    let GivenRows { sql: given, values } = given_rows(backend, &columns, rows)?;
    let sql = match backend {
        DbBackend::Postgres => format!(
            "WITH turn AS MATERIALIZED \
                (SELECT pg_advisory_xact_lock_shared(hashtextextended('{APPEND_LOCK}', 0))) \
            INSERT INTO audit ({names}) SELECT given.* FROM turn, ({given}) given RETURNING id"
        ),
        _ => format!("INSERT INTO audit ({names}) {given} RETURNING id"),
    };
    Ok(Statement::from_sql_and_values(backend, sql, values))
}

/// Stores how the rows' calls ended. An upsert can give each row values of its own, which an update
/// cannot.
pub(crate) fn complete(backend: DbBackend, rows: Vec<audit::Model>) -> Result<Statement> {
    let columns = Vec::from_iter(Column::iter());
    let names = names_of(&columns);
    let GivenRows { sql: given, values } = given_rows(backend, &columns, rows)?;
    let sql = format!(
        "INSERT INTO audit ({names}) {given} ON CONFLICT (id) DO UPDATE SET \
            refused = excluded.refused, entry = excluded.entry, duration_ms = excluded.duration_ms"
    );
    Ok(Statement::from_sql_and_values(backend, sql, values))
}

/// PostgreSQL gets all rows as one value. With a placeholder for each field, every size of batch would
/// be a statement of its own, which both ends of each connection keep prepared.
fn given_rows(
    backend: DbBackend,
    columns: &[Column],
    rows: Vec<audit::Model>,
) -> Result<GivenRows> {
    if backend == DbBackend::Postgres {
        let names = names_of(columns);
        let sql = format!("SELECT {names} FROM json_populate_recordset(NULL::audit, $1::json)");
        return Ok(GivenRows { sql, values: vec![to_json(&rows)?.into()] });
    }
    let sql = format!("VALUES {}", placeholders(rows.len(), columns.len()));
    let mut values = Vec::with_capacity(rows.len() * columns.len());
    for row in rows {
        let mut row = row.into_active_model();
        values.extend(columns.iter().filter_map(|column| row.take(*column).into_value()));
    }
    Ok(GivenRows { sql, values })
}

fn names_of(columns: &[Column]) -> String {
    Vec::from_iter(columns.iter().map(Column::as_str)).join(", ")
}

/// Such as `($1,$2),($3,$4)`.
fn placeholders(rows: usize, columns: usize) -> String {
    let mut text = String::new();
    for index in 0..rows * columns {
        let before = match index % columns {
            0 if index == 0 => "(",
            0 => "),(",
            _ => ",",
        };
        // Writing to a string cannot fail.
        let _ = write!(text, "{before}${}", index + 1);
    }
    text + ")"
}
