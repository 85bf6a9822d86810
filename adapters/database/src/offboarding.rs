//! Carrying out an offboarding, and what it leaves for the servers to do.

use async_trait::async_trait;
use postern_application::{Result, ports::OffboardingStore};
use postern_domain::{
    Timestamp,
    access::{Departure, Offboarding, Revocation},
};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, sea_query::Expr};

use crate::{
    Database, approvals,
    column::from_millis,
    entities::{connections, departures, revocations},
    fault::OrFault,
    pool::Transaction,
    rows::upsert,
    runs,
};

/// This comes before the user's holdings end, since it copies their connections.
pub(crate) async fn carry_out(transaction: &Transaction, offboarding: &Offboarding) -> Result<()> {
    runs::offboard(transaction, offboarding).await?;
    approvals::offboard(transaction, offboarding).await?;

    let user_id = offboarding.departure.user.0;
    let at = offboarding.departure.at.timestamp_millis();
    upsert(transaction, departures::Model { user_id, at }).await?;
    let own = connections::Entity::find().filter(connections::Column::UserId.eq(user_id));
    for connection in own.all(transaction).await.or_fault()? {
        let revocation = revocations::Model {
            id: connection.revision,
            user_id,
            integration: connection.integration,
            sealed: connection.sealed,
            created_at: at,
            due_at: at,
        };
        upsert(transaction, revocation).await?;
    }
    Ok(())
}

#[async_trait]
impl OffboardingStore for Database {
    async fn departures_since(&self, since: Timestamp) -> Result<Vec<Departure>> {
        let is_recent = departures::Column::At.gte(since.timestamp_millis());
        let rows =
            departures::Entity::find().filter(is_recent).all(&self.reader).await.or_fault()?;
        let departure = |row: departures::Model| Departure {
            user: row.user_id.into(),
            at: from_millis(row.at),
        };
        Ok(rows.into_iter().map(departure).collect())
    }

    async fn claim_revocation(&self, now: Timestamp) -> Result<Option<Revocation>> {
        let is_due = revocations::Column::DueAt.lte(now.timestamp_millis());
        let due = revocations::Entity::find().filter(is_due.clone());
        let first = due.order_by_asc(revocations::Column::DueAt).one(&self.reader).await;
        let Some(row) = first.or_fault()? else { return Ok(None) };

        let retry_at = (now + Revocation::RETRY_AFTER).timestamp_millis();
        let claim = revocations::Entity::update_many()
            .col_expr(revocations::Column::DueAt, Expr::value(retry_at))
            .filter(revocations::Column::Id.eq(row.id))
            .filter(is_due);
        let is_claimed = claim.exec(&self.writer).await.or_fault()?.rows_affected == 1;
        Ok(is_claimed.then(|| Revocation {
            id: row.id,
            user: row.user_id.into(),
            integration: row.integration,
            sealed: row.sealed,
        }))
    }

    async fn finish_revocation(&self, revocation: &Revocation) -> Result<()> {
        revocations::Entity::delete_by_id(revocation.id).exec(&self.writer).await.or_fault()?;
        Ok(())
    }
}
