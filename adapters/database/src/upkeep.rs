//! Sweeping and re-encrypting.

use async_trait::async_trait;
use postern_application::{
    Result,
    ports::{Reseal, UpkeepStore},
};
use postern_domain::{Timestamp, upkeep::Sweep};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, ModelTrait, QueryFilter,
    Value,
    sea_query::{Expr, Query},
};
use uuid::Uuid;

use crate::{
    Database,
    accounts::USERS_LOCK,
    column::optional_millis,
    entities::{attempts, catalog, connections, keyed_calls, registrations, signing_keys},
    fault::OrFault,
    rows::{page_after, primary_key},
};

const PAGE: u64 = 200;

#[async_trait]
impl UpkeepStore for Database {
    async fn sweep(&self, sweep: &Sweep) -> Result<()> {
        let tokenless =
            "NOT EXISTS (SELECT 1 FROM refresh_tokens WHERE grant_id = grants.id) AND created_at";
        for (table, key, older, than) in [
            ("sessions", "id", "expires_at", Some(sweep.tokens)),
            ("refresh_tokens", "digest", "expires_at", Some(sweep.tokens)),
            ("codes", "digest", "expires_at", Some(sweep.codes)),
            ("devices", "digest", "expires_at", Some(sweep.codes)),
            ("attempts", "id", "expires_at", Some(sweep.codes)),
            ("grants", "id", tokenless, Some(sweep.codes)),
            ("keyed_calls", "key", "began_at", Some(sweep.keyed_calls)),
            ("api_keys", "id", "expires_at", Some(sweep.api_keys)),
            (
                "clients",
                "id",
                "NOT signed_in AND NOT disabled AND COALESCE(fresh_until, created_at)",
                Some(sweep.clients),
            ),
            ("audit", "id", "at", sweep.audit),
        ] {
            let Some(than) = optional_millis(than) else { continue };
            // In small steps, since SQLite has one writer. The outer test spares a row that changed meanwhile.
            let delete = format!(
                "DELETE FROM {table} WHERE {older} < $1 AND {key} IN (SELECT {key} FROM {table} WHERE {older} < $1 LIMIT 2000)"
            );
            while self
                .writer
                .execute_raw(self.sql(&delete, [than.into()]))
                .await
                .or_fault()?
                .rows_affected()
                > 0
            {}
        }
        Ok(())
    }

    async fn reseal(&self, reseal: Reseal<'_>) -> Result<u64> {
        Ok(self.reseal_column(catalog::Entity, catalog::Column::Sealed, reseal).await?
            + self.reseal_column(connections::Entity, connections::Column::Sealed, reseal).await?
            + self.reseal_column(attempts::Entity, attempts::Column::Sealed, reseal).await?
            + self.reseal_column(registrations::Entity, registrations::Column::Sealed, reseal).await?
            + self.reseal_column(keyed_calls::Entity, keyed_calls::Column::Sealed, reseal).await?
            // Last, because a start checks its secret against these: one that is too early is refused.
            + self.reseal_column(signing_keys::Entity, signing_keys::Column::Sealed, reseal).await?)
    }

    async fn note_use(&self, ids: &[Uuid], now: Timestamp) -> Result<()> {
        for ids in ids.chunks(500) {
            // Under a lock, or two replicas that update the same rows could deadlock.
            let transaction = self.begin_locked(USERS_LOCK).await?;
            for table in ["consents", "api_keys"] {
                let mut update = Query::update();
                update
                    .table(table)
                    .value("used_at", now.timestamp_millis())
                    .and_where(Expr::col("id").is_in(ids.iter().copied()));
                transaction.execute(&update).await.or_fault()?;
            }
            transaction.commit().await.or_fault()?;
        }
        Ok(())
    }
}

impl Database {
    async fn reseal_column<E: EntityTrait<Model: Sync>>(
        &self,
        _: E,
        column: E::Column,
        reseal: Reseal<'_>,
    ) -> Result<u64> {
        let (mut count, mut last) = (0, None);
        loop {
            let rows = page_after::<E>(&self.reader, last.as_ref(), PAGE).await?;
            for row in &rows {
                let Value::String(Some(old)) = row.get(column) else { continue };
                let Some(new) = reseal(&old) else { continue };
                let unchanged = primary_key::<E>()
                    .fold(Condition::all().add(column.eq(old)), |all, key| {
                        all.add(key.eq(row.get(key)))
                    });
                count += E::update_many()
                    .col_expr(column, Expr::value(new))
                    .filter(unchanged)
                    .exec(&self.writer)
                    .await
                    .or_fault()?
                    .rows_affected;
            }
            last = rows.into_iter().next_back();
            if last.is_none() {
                return Ok(count);
            }
        }
    }
}
