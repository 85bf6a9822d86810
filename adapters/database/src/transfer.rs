//! Backing up SQLite, and filling a new database from a backup.

use std::path::Path;

use postern_application::{Fault, Result};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, EntityTrait,
    IntoActiveModel,
};

use crate::{Database, column::get, entities, fault::OrFault, rows::page_after};

impl Database {
    /// A consistent copy of a SQLite database that may be in use. `file` must be absent or empty.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        if self.reader.get_database_backend() != DbBackend::Sqlite {
            return Err(Fault("this is PostgreSQL: back it up with pg_dump".into()));
        }
        self.reader
            .execute_raw(self.sql("VACUUM INTO $1", [file.to_string_lossy().as_ref().into()]))
            .await
            .or_fault()
            .map(drop)
    }

    /// Copies every row of `source`, all or nothing, and counts them. It refuses to replace anyone's data.
    pub async fn restore(&self, source: &Self) -> Result<u64> {
        let transaction = self.begin_locked("restore").await?;
        let used = "SELECT 1 FROM users UNION ALL SELECT 1 FROM catalog";
        if transaction.query_one_raw(self.sql(used, [])).await.or_fault()?.is_some() {
            return Err(Fault(
                "the database already holds users or a catalog. Restore into a new one".into(),
            ));
        }
        let count = copy_all(&source.reader, &transaction).await?;
        if count != source.count_rows().await? {
            return Err(Fault(
                "the backup holds rows that this Postern does not know. Nothing was restored"
                    .into(),
            ));
        }
        if transaction.get_database_backend() == DbBackend::Postgres {
            transaction
                .execute_unprepared(
                    "SELECT setval(pg_get_serial_sequence('audit', 'id'), MAX(id)) FROM audit",
                )
                .await
                .or_fault()?;
        }
        transaction.commit().await.or_fault()?;
        Ok(count)
    }

    /// Of a SQLite database, by its own list of tables.
    async fn count_rows(&self) -> Result<u64> {
        let tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name != 'seaql_migrations'";
        let mut count = 0;
        for table in self.reader.query_all_raw(self.sql(tables, [])).await.or_fault()? {
            let all = self.sql(
                &format!(
                    r#"SELECT COUNT(*) FROM "{}""#,
                    get::<String>(&table, 0)?.replace('"', r#""""#)
                ),
                [],
            );
            count += self
                .reader
                .query_one_raw(all)
                .await
                .or_fault()?
                .map_or(Ok(0), |row| get::<i64>(&row, 0))?
                .unsigned_abs();
        }
        Ok(count)
    }
}

/// Copies every table, and counts the rows. A table comes after those that its foreign keys name.
async fn copy_all(from: &DatabaseConnection, to: &DatabaseTransaction) -> Result<u64> {
    let mut count = 0;
    count += copy::<entities::users::Entity>(from, to).await?;
    count += copy::<entities::identities::Entity>(from, to).await?;
    count += copy::<entities::sessions::Entity>(from, to).await?;
    count += copy::<entities::api_keys::Entity>(from, to).await?;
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
    count += copy::<entities::connections::Entity>(from, to).await?;
    count += copy::<entities::attempts::Entity>(from, to).await?;
    count += copy::<entities::registrations::Entity>(from, to).await?;
    count += copy::<entities::keyed_calls::Entity>(from, to).await?;
    count += copy::<entities::pins::Entity>(from, to).await?;
    count += copy::<entities::settings::Entity>(from, to).await?;
    count += copy::<entities::catalog::Entity>(from, to).await?;
    count += copy::<entities::signing_keys::Entity>(from, to).await?;
    Ok(count)
}

/// Replaces the rows of one table.
async fn copy<E>(from: &DatabaseConnection, to: &DatabaseTransaction) -> Result<u64>
where
    E: EntityTrait<Model: IntoActiveModel<E::ActiveModel> + Sync>,
{
    E::delete_many().exec(to).await.or_fault()?;
    // An artifact can be a patch of 10 MiB.
    let page = if E::default().table_name() == "run_artifacts" { 20 } else { 500 };
    let (mut count, mut last) = (0, None);
    loop {
        let rows = page_after::<E>(from, last.as_ref(), page).await?;
        last = rows.last().cloned();
        if last.is_none() {
            return Ok(count);
        }
        count += E::insert_many(rows.into_iter().map(IntoActiveModel::into_active_model))
            .exec_without_returning(to)
            .await
            .or_fault()?;
    }
}
