//! The definitions that tools were first seen with, and those that wait for an admin.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use postern_application::{Result, ports::PinStore};
use postern_domain::{
    secret::Digest,
    tools::{Held, Listing, Pin, PinChange, PinReview, Pinned},
};
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, FromQueryResult, IntoActiveModel, QueryFilter, QueryOrder,
    QuerySelect, sea_query::Expr,
};

use crate::{
    Database,
    column::{from_json, to_json},
    entities::pins::{self, Column},
    fault::OrFault,
    pool::Transaction,
    rows::upsert,
};

/// The most pins that one statement inserts.
const INSERT_BATCH: usize = 200;

/// What a review needs of a pin. It leaves out the definitions, which can be large.
#[derive(FromQueryResult)]
struct PinDigests {
    tool: String,
    digests: String,
    offered_digest: Option<String>,
}

#[async_trait]
impl PinStore for Database {
    async fn review(&self, listing: &Listing, varies: bool) -> Result<HashSet<String>> {
        let integration = &listing.integration;
        let transaction = self.begin_locked(&format!("pins:{integration}")).await?;
        let mut pins_by_tool = read_pins(&transaction, integration).await?;

        let mut first_seen: Vec<Pinned<'_>> = Vec::new();
        let mut held = HashSet::new();
        for pinned in listing.pinned() {
            let pin = pins_by_tool.remove(pinned.key()).unwrap_or_default();
            let PinReview { is_held, change } = pin.review(pinned.digest(), varies);
            if is_held {
                held.insert(pinned.key().to_owned());
            }
            match change {
                PinChange::Nothing => {}
                PinChange::Trust => first_seen.push(pinned),
                PinChange::Offer => {
                    set_offer(&transaction, integration, pinned.key(), Some(pinned)).await?;
                }
                PinChange::WithdrawOffer => {
                    set_offer(&transaction, integration, pinned.key(), None).await?
                }
            }
        }

        for (name, absent) in pins_by_tool {
            if absent.review_absence(varies) == PinChange::WithdrawOffer {
                set_offer(&transaction, integration, &name, None).await?;
            }
        }

        insert_pins(&transaction, integration, &first_seen).await?;
        transaction.commit().await.or_fault()?;
        Ok(held)
    }

    async fn held(&self) -> Result<Vec<Held>> {
        let with_offer = pins::Entity::find()
            .filter(Column::OfferedDigest.is_not_null())
            .order_by_asc(Column::Integration)
            .order_by_asc(Column::Tool);
        let rows = with_offer.all(&self.reader).await.or_fault()?;
        rows.into_iter().map(held_from_row).collect()
    }

    async fn waiting(&self) -> Result<Vec<String>> {
        let is_another = Column::RejectedDigest.into_expr().ne(Column::OfferedDigest.into_expr());
        let waiting = pins::Entity::find()
            .select_only()
            .column(Column::Integration)
            .filter(Column::OfferedDigest.is_not_null())
            .filter(Column::RejectedDigest.is_null().or(is_another));
        waiting.into_tuple().all(&self.reader).await.or_fault()
    }

    async fn reject(&self, held: &Held) -> Result<()> {
        let update = pins::Entity::update_many()
            .col_expr(Column::RejectedDigest, Expr::value(&held.digest.0))
            .filter(Column::Integration.eq(&held.integration))
            .filter(Column::Tool.eq(&held.tool));
        update.exec(&self.writer).await.or_fault()?;
        Ok(())
    }

    async fn accept(&self, held: &Held, varies: bool) -> Result<()> {
        let transaction = self.begin_locked(&format!("pins:{}", held.integration)).await?;
        let select = pins::Entity::find_by_id((held.integration.clone(), held.tool.clone()));
        if let Some(row) = select.one(&transaction).await.or_fault()? {
            let trusted = held.trusted(from_json(&row.digests)?, varies);
            let accepted = pins::Model {
                digests: to_json(&trusted)?,
                accepted: held.offered.to_string(),
                offered_digest: None,
                offered: None,
                rejected_digest: None,
                ..row
            };
            upsert(&transaction, accepted).await?;
        }
        transaction.commit().await.or_fault()
    }
}

/// Reads an integration's pins, by the name of the tool.
async fn read_pins(transaction: &Transaction, integration: &str) -> Result<HashMap<String, Pin>> {
    let select = pins::Entity::find()
        .select_only()
        .columns([Column::Tool, Column::Digests, Column::OfferedDigest])
        .filter(Column::Integration.eq(integration));
    let rows = select.into_model::<PinDigests>().all(transaction).await.or_fault()?;
    let mut pins = HashMap::new();
    for PinDigests { tool, digests, offered_digest } in rows {
        pins.insert(
            tool,
            Pin { trusted: from_json(&digests)?, offered: offered_digest.map(Digest) },
        );
    }
    Ok(pins)
}

/// Stores a definition as the one that waits for an admin. Without one, it clears
/// the one that was waiting.
async fn set_offer(
    transaction: &Transaction,
    integration: &str,
    name: &str,
    pinned: Option<Pinned<'_>>,
) -> Result<()> {
    let digest = pinned.map(|pinned| pinned.digest().0.clone());
    let definition = pinned.map(|pinned| pinned.definition().to_string());
    let update = pins::Entity::update_many()
        .col_expr(Column::OfferedDigest, Expr::value(digest))
        .col_expr(Column::Offered, Expr::value(definition))
        .filter(Column::Integration.eq(integration))
        .filter(Column::Tool.eq(name));
    update.exec(transaction).await.or_fault()?;
    Ok(())
}

/// Pins definitions as they are first seen.
async fn insert_pins(
    transaction: &Transaction,
    integration: &str,
    first_seen: &[Pinned<'_>],
) -> Result<()> {
    for batch in first_seen.chunks(INSERT_BATCH) {
        let rows: Vec<pins::ActiveModel> = batch
            .iter()
            .map(|pinned| first_pin(integration, *pinned).into_active_model())
            .collect();
        pins::Entity::insert_many(rows).exec_without_returning(transaction).await.or_fault()?;
    }
    Ok(())
}

fn first_pin(integration: &str, pinned: Pinned<'_>) -> pins::Model {
    pins::Model {
        integration: integration.into(),
        tool: pinned.key().into(),
        digests: serde_json::json!([pinned.digest()]).to_string(),
        accepted: pinned.definition().to_string(),
        offered_digest: None,
        offered: None,
        rejected_digest: None,
    }
}

fn held_from_row(row: pins::Model) -> Result<Held> {
    Ok(Held {
        is_rejected: row.rejected_digest == row.offered_digest,
        integration: row.integration,
        tool: row.tool,
        digest: Digest(row.offered_digest.unwrap_or_default()),
        accepted: from_json(&row.accepted)?,
        offered: from_json(&row.offered.unwrap_or_default())?,
    })
}
