//! Work on many tables at once: deleting old rows, re-encrypting, and noting last uses.

use async_trait::async_trait;
use postern_application::{
    Result,
    ports::{Reseal, UpkeepStore},
};
use postern_domain::{Timestamp, upkeep::Sweep};
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, ModelTrait, QueryFilter, QuerySelect, QueryTrait, Value,
    sea_query::{Expr, Func},
};
use uuid::Uuid;

use crate::{
    Database,
    accounts::USERS_LOCK,
    entities::{
        api_keys, api_tokens, approvals, attempts, catalog, clients, codes, connections, consents,
        devices, grants, keyed_calls, password_links, quotas, refresh_tokens, registrations,
        revocations, sessions, signing_keys, spent_assertions, stash,
    },
    fault::OrFault,
    pool::Transaction,
    reports::REPORT_DEADLINE,
    rows::{page_after, primary_key},
};

/// The most rows that one statement of a sweep deletes. SQLite has one writer, so every other
/// write waits for that statement.
const SWEEP_BATCH: u64 = 2000;
/// How many rows are read at a time to be re-encrypted.
const RESEAL_PAGE: u64 = 200;
/// The most ids whose last use one transaction writes.
const NOTE_USE_BATCH: usize = 500;

#[async_trait]
impl UpkeepStore for Database {
    async fn sweep(&self, sweep: &Sweep) -> Result<()> {
        let cutoff = sweep.tokens.timestamp_millis();
        self.purge(sessions::Entity, sessions::Column::ExpiresAt.lt(cutoff)).await?;
        self.purge(password_links::Entity, password_links::Column::ExpiresAt.lt(cutoff)).await?;
        self.purge(refresh_tokens::Entity, refresh_tokens::Column::ExpiresAt.lt(cutoff)).await?;
        self.purge(quotas::Entity, quotas::Column::ResetsAt.lt(cutoff)).await?;
        self.purge(stash::Entity, stash::Column::ExpiresAt.lt(cutoff)).await?;
        self.drop_arguments_of_approvals(cutoff).await?;

        let cutoff = sweep.codes.timestamp_millis();
        self.purge(approvals::Entity, approvals::Column::ExpiresAt.lt(cutoff)).await?;
        self.purge(codes::Entity, codes::Column::ExpiresAt.lt(cutoff)).await?;
        self.purge(devices::Entity, devices::Column::ExpiresAt.lt(cutoff)).await?;
        self.purge(attempts::Entity, attempts::Column::ExpiresAt.lt(cutoff)).await?;
        self.purge(revocations::Entity, revocations::Column::CreatedAt.lt(cutoff)).await?;
        self.purge(spent_assertions::Entity, spent_assertions::Column::SpentAt.lt(cutoff)).await?;
        self.purge(grants::Entity, grant_is_abandoned(cutoff)).await?;

        let cutoff = sweep.keyed_calls.timestamp_millis();
        self.purge(keyed_calls::Entity, keyed_calls::Column::BeganAt.lt(cutoff)).await?;

        let cutoff = sweep.api_keys.timestamp_millis();
        self.purge(api_keys::Entity, api_keys::Column::ExpiresAt.lt(cutoff)).await?;
        self.purge(api_tokens::Entity, api_tokens::Column::ExpiresAt.lt(cutoff)).await?;

        let cutoff = sweep.clients.timestamp_millis();
        self.purge(clients::Entity, client_is_abandoned(cutoff)).await?;

        self.prune_audit(sweep).await
    }

    async fn reseal(&self, reseal: Reseal<'_>) -> Result<u64> {
        let mut count: u64 = 0;
        count += self.reseal_column(catalog::Entity, catalog::Column::Sealed, reseal).await?;
        count +=
            self.reseal_column(connections::Entity, connections::Column::Sealed, reseal).await?;
        count += self.reseal_column(attempts::Entity, attempts::Column::Sealed, reseal).await?;
        count += self
            .reseal_column(registrations::Entity, registrations::Column::Sealed, reseal)
            .await?;
        count +=
            self.reseal_column(keyed_calls::Entity, keyed_calls::Column::Sealed, reseal).await?;
        count += self.reseal_column(approvals::Entity, approvals::Column::Sealed, reseal).await?;
        count += self.reseal_column(stash::Entity, stash::Column::Sealed, reseal).await?;
        count +=
            self.reseal_column(revocations::Entity, revocations::Column::Sealed, reseal).await?;
        // The signing keys come last, because a starting server checks its secret against them.
        // One that starts with the new secret before all the rest is done is thus refused.
        count +=
            self.reseal_column(signing_keys::Entity, signing_keys::Column::Sealed, reseal).await?;
        Ok(count)
    }

    async fn note_use(&self, ids: &[Uuid], now: Timestamp) -> Result<()> {
        for batch in ids.chunks(NOTE_USE_BATCH) {
            // Without the lock, two replicas that update the same rows could deadlock.
            let transaction = self.begin_locked(USERS_LOCK).await?;
            set_used_at(&transaction, batch, now.timestamp_millis()).await?;
            transaction.commit().await.or_fault()?;
        }
        Ok(())
    }
}

impl Database {
    /// Deletes the rows of a table that match `is_old`, a batch at a time.
    async fn purge<E: EntityTrait>(&self, _table: E, is_old: Expr) -> Result<()> {
        let batch_of_keys = E::find()
            .select_only()
            .columns(primary_key::<E>())
            .filter(is_old.clone())
            .limit(SWEEP_BATCH)
            .into_query();
        let key = Expr::tuple(primary_key::<E>().map(Expr::col));
        // Testing `is_old` a second time spares a row that changed after the batch was chosen.
        let delete = E::delete_many().filter(is_old).filter(key.in_subquery(batch_of_keys));
        let writer = self.writer.with_deadline(REPORT_DEADLINE);
        loop {
            let deleted = delete.clone().exec(&writer).await.or_fault()?;
            if deleted.rows_affected == 0 {
                return Ok(());
            }
        }
    }

    async fn drop_arguments_of_approvals(&self, expired_before: i64) -> Result<()> {
        let update = approvals::Entity::update_many()
            .col_expr(approvals::Column::Sealed, Expr::value(None::<String>))
            .filter(approvals::Column::ExpiresAt.lt(expired_before))
            .filter(approvals::Column::Sealed.is_not_null());
        update.exec(&self.writer).await.or_fault()?;
        Ok(())
    }

    /// Offers every value of `column` to `reseal`, and counts those that were replaced.
    async fn reseal_column<E: EntityTrait<Model: Sync>>(
        &self,
        _table: E,
        column: E::Column,
        reseal: Reseal<'_>,
    ) -> Result<u64> {
        let mut count: u64 = 0;
        let mut last_row = None;
        loop {
            let mut rows = page_after::<E>(&self.reader, last_row.as_ref(), RESEAL_PAGE).await?;
            if rows.is_empty() {
                return Ok(count);
            }
            for row in &rows {
                let Value::String(Some(old)) = row.get(column) else { continue };
                let Some(new) = reseal(&old) else { continue };
                // Matching on the old value leaves alone a row that changed after it was read.
                let mut update =
                    E::update_many().col_expr(column, Expr::value(new)).filter(column.eq(old));
                for key in primary_key::<E>() {
                    update = update.filter(key.eq(row.get(key)));
                }
                let updated = update.exec(&self.writer).await.or_fault()?;
                count += updated.rows_affected;
            }
            last_row = rows.pop();
        }
    }
}

/// Matches a grant that began before `cutoff` and has no refresh token.
fn grant_is_abandoned(cutoff: i64) -> Expr {
    let its_refresh_tokens = refresh_tokens::Entity::find()
        .select_only()
        .column(refresh_tokens::Column::GrantId)
        .filter(refresh_tokens::Column::GrantId.into_expr().eq(grants::Column::Id.into_expr()))
        .into_query();
    Expr::not_exists(its_refresh_tokens).and(grants::Column::CreatedAt.lt(cutoff))
}

/// Matches a client that nobody has approved or disabled, and that went stale before `cutoff`.
fn client_is_abandoned(cutoff: i64) -> Expr {
    let stale_since = Func::coalesce([
        clients::Column::FreshUntil.into_expr(),
        clients::Column::CreatedAt.into_expr(),
    ]);
    let never_approved = clients::Column::SignedIn.eq(false);
    let not_disabled = clients::Column::Disabled.eq(false);
    never_approved.and(not_disabled).and(Expr::from(stale_since).lt(cutoff))
}

/// Writes the last use of the consents and the API keys that have these `ids`.
async fn set_used_at(transaction: &Transaction, ids: &[Uuid], used_at: i64) -> Result<()> {
    let update = consents::Entity::update_many()
        .col_expr(consents::Column::UsedAt, Expr::value(used_at))
        .filter(consents::Column::Id.is_in(ids.iter().copied()));
    update.exec(transaction).await.or_fault()?;

    let update = api_keys::Entity::update_many()
        .col_expr(api_keys::Column::UsedAt, Expr::value(used_at))
        .filter(api_keys::Column::Id.is_in(ids.iter().copied()));
    update.exec(transaction).await.or_fault()?;
    Ok(())
}
