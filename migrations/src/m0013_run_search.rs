//! Finding runs by their launcher, and by their text.

use sea_orm_migration::{prelude::*, schema::*, sea_orm::DbBackend};

use crate::index;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        // The column may be null, so that a replica of the release before can still add rows.
        let addition = Table::alter().table("runs").add_column(text_null("search_text")).take();
        manager.alter_table(addition).await?;
        manager.create_index(index("runs", &["user_id", "started_at", "id"])).await?;

        // PostgreSQL reads no JSON that has a NUL in a string.
        let progress = r"REPLACE(progress, '\u0000', '\u0020')";
        let member = |name: &str| match manager.get_database_backend() {
            DbBackend::Postgres => format!("COALESCE(CAST({progress} AS json) ->> '{name}', '')"),
            _ => format!("COALESCE(json_extract({progress}, '$.{name}'), '')"),
        };
        let [label, launcher, task] = ["label", "launcher", "task"].map(member);
        let fill = format!(
            "UPDATE runs SET search_text = LOWER(COALESCE(ticket, '') || ' ' || template \
             || ' ' || {label} || ' ' || {launcher} || ' ' || SUBSTR({task}, 1, 300))"
        );
        manager.get_connection().execute_unprepared(&fill).await?;
        Ok(())
    }
}
