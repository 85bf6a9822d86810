//! Calls that have an idempotency key.

use async_trait::async_trait;
use postern_application::{Result, ports::KeyedCallStore};
use postern_domain::{
    secret::Digest,
    tools::idempotency::{ClaimOutcome, KeyedCall},
};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, Condition, EntityTrait, IntoActiveModel, QueryFilter,
};

use crate::{
    Database,
    column::from_millis,
    entities::keyed_calls::{Column, Entity, Model},
    fault::OrFault,
    rows::upsert,
};

#[async_trait]
impl KeyedCallStore for Database {
    async fn claim(&self, call: &KeyedCall) -> Result<ClaimOutcome> {
        // Retries that wait for the first call poll, and must not fill the pool by queueing for its lock.
        let turn = call.meet(stored(&self.reader, &call.key).await?);
        if matches!(turn, ClaimOutcome::Wait | ClaimOutcome::Replay(_)) {
            return Ok(turn);
        }
        let transaction = self.begin_locked(&call.key.0).await?;
        let turn = call.meet(stored(&transaction, &call.key).await?);
        if turn == ClaimOutcome::Call {
            upsert(&transaction, row(call)).await?;
        }
        transaction.commit().await.or_fault()?;
        Ok(turn)
    }

    async fn update(&self, call: &KeyedCall) -> Result<()> {
        let update = Entity::update_many().set(row(call).into_active_model().reset_all());
        update.filter(unfinished(call)).exec(&self.writer).await.or_fault().map(drop)
    }

    async fn release(&self, call: &KeyedCall) -> Result<()> {
        Entity::delete_many().filter(unfinished(call)).exec(&self.writer).await.or_fault().map(drop)
    }
}

fn unfinished(call: &KeyedCall) -> Condition {
    Condition::all()
        .add(Column::Key.eq(&call.key.0))
        .add(Column::Holder.eq(call.holder))
        .add(Column::Sealed.is_null())
}

async fn stored(db: &impl sea_orm::ConnectionTrait, key: &Digest) -> Result<Option<KeyedCall>> {
    Ok(Entity::find_by_id(&key.0).one(db).await.or_fault()?.map(|row| KeyedCall {
        key: Digest(row.key),
        fingerprint: Digest(row.fingerprint),
        holder: row.holder,
        began_at: from_millis(row.began_at),
        claimed_until: from_millis(row.claimed_until),
        sealed: row.sealed,
    }))
}

fn row(call: &KeyedCall) -> Model {
    let KeyedCall { key, fingerprint, holder, began_at, claimed_until, sealed } = call.clone();
    Model {
        key: key.0,
        fingerprint: fingerprint.0,
        holder,
        began_at: began_at.timestamp_millis(),
        claimed_until: claimed_until.timestamp_millis(),
        sealed,
    }
}
