//! Settings, the catalog and signing keys.

use async_trait::async_trait;
use postern_application::{
    Result,
    ports::{ConfigStore, StoredCatalog},
};
use postern_domain::oauth::{KeyOrder, SigningKey};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder};

use crate::{
    Database,
    column::{from_millis, from_text, to_text},
    entities::{catalog, settings, signing_keys},
    fault::OrFault,
    rows::{insert, upsert},
};

#[async_trait]
impl ConfigStore for Database {
    async fn settings(&self) -> Result<Vec<(String, String)>> {
        let rows = settings::Entity::find().all(&self.reader).await.or_fault()?;
        Ok(rows.into_iter().map(|row| (row.key, row.value)).collect())
    }

    async fn put_setting(&self, key: &str, value: &str) -> Result<()> {
        upsert(&self.writer, settings::Model { key: key.into(), value: value.into() }).await
    }

    async fn catalog_after(&self, known: i64) -> Result<Option<StoredCatalog>> {
        let newer = catalog::Entity::find().filter(catalog::Column::Revision.gt(known));
        let row = newer.one(&self.reader).await.or_fault()?;
        Ok(row.map(|row| StoredCatalog { revision: row.revision, sealed: row.sealed }))
    }

    async fn put_catalog(&self, next: &StoredCatalog) -> Result<bool> {
        let transaction = self.begin_locked("catalog").await?;
        let current = catalog::Entity::find()
            .one(&transaction)
            .await
            .or_fault()?
            .map_or(0, |row| row.revision);
        if next.revision != current + 1 {
            return Ok(false);
        }
        catalog::Entity::delete_many().exec(&transaction).await.or_fault()?;
        insert(
            &transaction,
            catalog::Model { revision: next.revision, sealed: next.sealed.clone() },
        )
        .await?;
        transaction.commit().await.or_fault()?;
        Ok(true)
    }

    async fn signing_keys(&self) -> Result<Vec<SigningKey>> {
        keys(&self.reader).await
    }

    async fn order_keys(&self, order: &KeyOrder, fresh: &SigningKey) -> Result<()> {
        let transaction = self.begin_locked("signing-keys").await?;
        let stored = keys(&transaction).await?;
        let kept = order.carry_out(&stored, fresh);
        for key in stored.iter().filter(|key| !kept.contains(key)) {
            signing_keys::Entity::delete_by_id(&key.id).exec(&transaction).await.or_fault()?;
        }
        for SigningKey { id, purpose, sealed, signs_from } in
            kept.into_iter().filter(|key| !stored.contains(key))
        {
            insert(
                &transaction,
                signing_keys::Model {
                    id,
                    purpose: to_text(purpose),
                    sealed,
                    signs_from: signs_from.timestamp_millis(),
                },
            )
            .await?;
        }
        transaction.commit().await.or_fault()
    }
}

async fn keys(db: &impl ConnectionTrait) -> Result<Vec<SigningKey>> {
    let key = |row: signing_keys::Model| {
        Ok(SigningKey {
            id: row.id,
            purpose: from_text(row.purpose)?,
            sealed: row.sealed,
            signs_from: from_millis(row.signs_from),
        })
    };
    signing_keys::Entity::find()
        .order_by_asc(signing_keys::Column::SignsFrom)
        .all(db)
        .await
        .or_fault()?
        .into_iter()
        .map(key)
        .collect()
}
