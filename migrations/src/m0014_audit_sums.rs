//! Sums of the audit log, by blocks of rows. A server fills them in the background.

use sea_orm_migration::{prelude::*, schema::*};

use crate::{key, owned_by, table};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let blocks = table(
            "audit_blocks",
            [
                key(big_integer("id")),
                big_integer("oldest_at"),
                big_integer("newest_at"),
                big_integer_null("oldest_read_at"),
                text("tallies"),
            ],
        );
        manager.create_table(blocks).await?;

        let mut sums = table(
            "audit_sums",
            [
                big_integer("block_id"),
                text("kind"),
                text("name"),
                big_integer("calls"),
                big_integer("errors"),
                big_integer("timed"),
                big_integer("total_ms"),
                big_integer("slowest_ms"),
            ],
        );
        sums.primary_key(Index::create().col("block_id").col("kind").col("name"));
        sums.foreign_key(&mut owned_by("audit_blocks", "block_id"));
        manager.create_table(sums).await
    }
}
