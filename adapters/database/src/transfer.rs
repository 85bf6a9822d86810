//! Backing up SQLite, and filling a new database from a backup.

use std::path::Path;

use postern_application::{Fault, Result};
use sea_orm::{
    ConnectionTrait, DbBackend, EntityTrait, ExprTrait, IntoActiveModel, Value,
    sea_query::{Asterisk, Expr, Query, UnionType},
};

use crate::{
    Database,
    column::get,
    database::{NO_DEADLINE, begin_locked},
    entities,
    fault::OrFault,
    pool::{Pool, Transaction},
    rows::page_after,
};

/// How many rows are copied at a time.
const PAGE: u64 = 500;
/// An artifact can be a patch of 10 MiB, and a kept result as large.
const PAGE_OF_LARGE_ROWS: u64 = 20;

impl Database {
    /// Writes a consistent copy of a SQLite database, which may be in use.
    ///
    /// `file` must be absent or empty.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        if self.reader.get_database_backend() != DbBackend::Sqlite {
            return Err(Fault::message("this is PostgreSQL: back it up with pg_dump"));
        }
        let file_name = Value::from(file.to_string_lossy().into_owned());
        let reader = self.reader.with_deadline(NO_DEADLINE);
        reader.execute_raw(self.sql("VACUUM INTO $1", [file_name])).await.or_fault()?;
        Ok(())
    }

    /// Copies every row of `source`, all or nothing, and counts them.
    ///
    /// It refuses to replace anyone's data.
    pub async fn restore(&self, source: &Self) -> Result<u64> {
        let transaction = begin_locked(&self.writer.with_deadline(NO_DEADLINE), "restore").await?;
        if has_users_or_catalog(&transaction).await? {
            return Err(Fault::message(
                "the database already holds users or a catalog. Restore into a new one",
            ));
        }
        let copied = copy_all(&source.reader, &transaction).await?;
        if copied != source.count_all_rows().await? {
            return Err(Fault::message(
                "the backup holds rows that this Postern does not know. Nothing was restored",
            ));
        }
        if transaction.get_database_backend() == DbBackend::Postgres {
            // The copied entries brought their own ids, so the sequence must be moved past them.
            let sql = "SELECT setval(pg_get_serial_sequence('audit', 'id'), MAX(id)) FROM audit";
            transaction.execute_unprepared(sql).await.or_fault()?;
        }
        transaction.commit().await.or_fault()?;
        Ok(copied)
    }

    /// Counts the rows of a SQLite database by its own list of tables, which may name some that
    /// have no entity here.
    async fn count_all_rows(&self) -> Result<u64> {
        let sql = "SELECT name FROM sqlite_master \
            WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name != 'seaql_migrations'";
        let tables = self.reader.query_all_raw(self.sql(sql, [])).await.or_fault()?;

        let mut count: u64 = 0;
        for table in tables {
            let name: String = get(&table, "name")?;
            count += count_rows(&self.reader.with_deadline(NO_DEADLINE), name).await?;
        }
        Ok(count)
    }
}

async fn count_rows(db: &Pool, table: String) -> Result<u64> {
    let count =
        Query::select().expr_as(Expr::col(Asterisk).count(), "total").from(table).to_owned();
    let Some(row) = db.query_one(&count).await.or_fault()? else {
        return Ok(0);
    };
    let total: i64 = get(&row, "total")?;
    Ok(total.unsigned_abs())
}

async fn has_users_or_catalog(transaction: &Transaction) -> Result<bool> {
    let any_catalog = Query::select().expr(Expr::val(1)).from(entities::catalog::Entity).to_owned();
    let any_user_or_catalog = Query::select()
        .expr(Expr::val(1))
        .from(entities::users::Entity)
        .union(UnionType::All, any_catalog)
        .to_owned();
    let row = transaction.query_one(&any_user_or_catalog).await.or_fault()?;
    Ok(row.is_some())
}

/// Copies every table, and counts the rows. A table comes after those that its foreign keys name.
async fn copy_all(from: &Pool, to: &Transaction) -> Result<u64> {
    let mut count: u64 = 0;
    count += copy::<entities::users::Entity>(from, to).await?;
    count += copy::<entities::identities::Entity>(from, to).await?;
    count += copy::<entities::sessions::Entity>(from, to).await?;
    count += copy::<entities::password_links::Entity>(from, to).await?;
    count += copy::<entities::api_keys::Entity>(from, to).await?;
    count += copy::<entities::departures::Entity>(from, to).await?;
    count += copy::<entities::revocations::Entity>(from, to).await?;
    count += copy::<entities::api_tokens::Entity>(from, to).await?;
    count += copy::<entities::scim_users::Entity>(from, to).await?;
    count += copy::<entities::scim_groups::Entity>(from, to).await?;
    count += copy::<entities::scim_members::Entity>(from, to).await?;
    count += copy::<entities::services::Entity>(from, to).await?;
    count += copy::<entities::spent_assertions::Entity>(from, to).await?;
    count += copy::<entities::clients::Entity>(from, to).await?;
    count += copy::<entities::consents::Entity>(from, to).await?;
    count += copy::<entities::devices::Entity>(from, to).await?;
    count += copy::<entities::grants::Entity>(from, to).await?;
    count += copy::<entities::codes::Entity>(from, to).await?;
    count += copy::<entities::refresh_tokens::Entity>(from, to).await?;
    count += copy::<entities::runs::Entity>(from, to).await?;
    count += copy::<entities::run_artifacts::Entity>(from, to).await?;
    count += copy::<entities::run_counts::Entity>(from, to).await?;
    count += copy::<entities::spending::Entity>(from, to).await?;
    count += copy::<entities::audit::Entity>(from, to).await?;
    count += copy::<entities::audit_blocks::Entity>(from, to).await?;
    count += copy::<entities::audit_sums::Entity>(from, to).await?;
    count += copy::<entities::webhooks::Entity>(from, to).await?;
    count += copy::<entities::approvals::Entity>(from, to).await?;
    count += copy::<entities::quotas::Entity>(from, to).await?;
    count += copy::<entities::connections::Entity>(from, to).await?;
    count += copy::<entities::attempts::Entity>(from, to).await?;
    count += copy::<entities::registrations::Entity>(from, to).await?;
    count += copy::<entities::keyed_calls::Entity>(from, to).await?;
    count += copy::<entities::stash::Entity>(from, to).await?;
    count += copy::<entities::pins::Entity>(from, to).await?;
    count += copy::<entities::embeddings::Entity>(from, to).await?;
    count += copy::<entities::settings::Entity>(from, to).await?;
    count += copy::<entities::catalog::Entity>(from, to).await?;
    count += copy::<entities::signing_keys::Entity>(from, to).await?;
    Ok(count)
}

/// Replaces the rows of one table, and counts the new ones.
async fn copy<E>(from: &Pool, to: &Transaction) -> Result<u64>
where
    E: EntityTrait<Model: IntoActiveModel<E::ActiveModel> + Sync>,
{
    E::delete_many().exec(to).await.or_fault()?;

    let has_large_rows = ["run_artifacts", "stash"].contains(&E::default().table_name());
    let page_size = if has_large_rows { PAGE_OF_LARGE_ROWS } else { PAGE };
    let mut count: u64 = 0;
    let mut last_row = None;
    loop {
        let rows = page_after::<E>(from, last_row.as_ref(), page_size).await?;
        if rows.is_empty() {
            return Ok(count);
        }
        last_row = rows.last().cloned();
        let insert = E::insert_many(rows.into_iter().map(IntoActiveModel::into_active_model));
        count += insert.exec_without_returning(to).await.or_fault()?;
    }
}
