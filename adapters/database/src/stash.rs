//! What is kept for a user for a few minutes.

use async_trait::async_trait;
use postern_application::{Result, ports::StashStore};
use postern_domain::{
    Timestamp,
    id::UserId,
    stash::{Shelved, StashItem},
};
use sea_orm::{
    ColumnTrait, EntityTrait, FromQueryResult, IntoActiveModel, QueryFilter, QuerySelect,
};

use crate::{
    Database,
    column::{from_millis, to_text},
    entities::stash::{self, Column},
    fault::OrFault,
    pool::Transaction,
};

#[derive(FromQueryResult)]
struct ShelvedRow {
    key: String,
    bytes: i64,
    expires_at: i64,
}

#[async_trait]
impl StashStore for Database {
    async fn put_item(&self, item: StashItem, quota: u64) -> Result<bool> {
        let transaction = self.begin_locked(&format!("stash:{}", item.user)).await?;
        let Some(evicted) = item.make_room(shelf_of(&transaction, &item).await?, quota) else {
            transaction.commit().await.or_fault()?;
            return Ok(false);
        };
        if !evicted.is_empty() {
            let delete = stash::Entity::delete_many()
                .filter(Column::UserId.eq(item.user.0))
                .filter(Column::Key.is_in(evicted));
            delete.exec(&transaction).await.or_fault()?;
        }
        let row = stash::Model {
            user_id: item.user.0,
            key: item.key,
            shelf: to_text(item.shelf),
            bytes: item.sealed.len() as i64,
            expires_at: item.expires_at.timestamp_millis(),
            sealed: item.sealed,
        };
        let insert = stash::Entity::insert(row.into_active_model());
        insert.exec_without_returning(&transaction).await.or_fault()?;
        transaction.commit().await.or_fault()?;
        Ok(true)
    }

    async fn item(&self, user: UserId, key: &str, now: Timestamp) -> Result<Option<String>> {
        let select = stash::Entity::find_by_id((user.0, key.to_owned()))
            .filter(Column::ExpiresAt.gt(now.timestamp_millis()));
        Ok(select.one(&self.reader).await.or_fault()?.map(|row| row.sealed))
    }
}

async fn shelf_of(transaction: &Transaction, item: &StashItem) -> Result<Vec<Shelved>> {
    let select = stash::Entity::find()
        .select_only()
        .columns([Column::Key, Column::Bytes, Column::ExpiresAt])
        .filter(Column::UserId.eq(item.user.0))
        .filter(Column::Shelf.eq(to_text(item.shelf)));
    let rows = select.into_model::<ShelvedRow>().all(transaction).await.or_fault()?;
    let shelved = rows.into_iter().map(|row| Shelved {
        key: row.key,
        bytes: row.bytes.unsigned_abs(),
        expires_at: from_millis(row.expires_at),
    });
    Ok(shelved.collect())
}
