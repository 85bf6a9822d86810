//! The definitions that tools were first seen with, and those that wait for an admin.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use postern_application::{Result, ports::PinStore};
use postern_domain::{
    secret::Digest,
    tools::{Held, Listing, Sighting},
};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder,
    QuerySelect,
};

use crate::{
    Database,
    column::{from_json, to_json},
    entities::pins::{Column, Entity, Model},
    fault::OrFault,
    rows::upsert,
};

const OFFER: &str =
    "UPDATE pins SET offered_digest = $1, offered = $2 WHERE integration = $3 AND tool = $4";

#[async_trait]
impl PinStore for Database {
    async fn review(&self, listing: &Listing, varies: bool) -> Result<HashSet<String>> {
        let integration = &listing.integration;
        let transaction = self.begin_locked(&format!("pins:{integration}")).await?;
        let own = Entity::find()
            .filter(Column::Integration.eq(integration))
            .select_only()
            .columns([Column::Tool, Column::Digests, Column::OfferedDigest]);
        let rows: Vec<(String, String, Option<String>)> =
            own.into_tuple().all(&transaction).await.or_fault()?;
        let mut known: HashMap<_, _> =
            rows.into_iter().map(|(tool, digests, offered)| (tool, (digests, offered))).collect();
        let (mut first, mut held) = (Vec::new(), HashSet::new());
        for tool in listing.tools() {
            let (digests, offered) = known.remove(&tool.name).unwrap_or(("[]".into(), None));
            let offer = match tool.sighted(&from_json::<Vec<_>>(&digests)?) {
                Sighting::First => {
                    first.push(tool);
                    continue;
                }
                Sighting::Accepted if varies => continue,
                Sighting::Accepted => None,
                Sighting::Changed => {
                    held.insert(tool.name.clone());
                    Some(tool.digest.0.clone())
                }
            };
            if offer != offered {
                let definition = offer.is_some().then(|| tool.definition().to_string());
                transaction
                    .execute_raw(self.sql(
                        OFFER,
                        [offer.into(), definition.into(), integration.into(), (&tool.name).into()],
                    ))
                    .await
                    .or_fault()?;
            }
        }
        for tools in first.chunks(200) {
            let rows = tools.iter().map(|tool| {
                Model {
                    integration: integration.clone(),
                    tool: tool.name.clone(),
                    digests: serde_json::json!([tool.digest]).to_string(),
                    accepted: tool.definition().to_string(),
                    offered_digest: None,
                    offered: None,
                }
                .into_active_model()
            });
            Entity::insert_many(rows).exec_without_returning(&transaction).await.or_fault()?;
        }
        transaction.commit().await.or_fault()?;
        Ok(held)
    }

    async fn held(&self) -> Result<Vec<Held>> {
        let waiting = Entity::find()
            .filter(Column::OfferedDigest.is_not_null())
            .order_by_asc(Column::Integration)
            .order_by_asc(Column::Tool);
        let held = |row: Model| {
            Ok(Held {
                integration: row.integration,
                tool: row.tool,
                digest: Digest(row.offered_digest.unwrap_or_default()),
                accepted: from_json(&row.accepted)?,
                offered: from_json(&row.offered.unwrap_or_default())?,
            })
        };
        waiting.all(&self.reader).await.or_fault()?.into_iter().map(held).collect()
    }

    async fn accept(&self, held: &Held, varies: bool) -> Result<()> {
        let transaction = self.begin_locked(&format!("pins:{}", held.integration)).await?;
        if let Some(row) = Entity::find_by_id((held.integration.clone(), held.tool.clone()))
            .one(&transaction)
            .await
            .or_fault()?
        {
            let digests = to_json(&held.trusted(from_json(&row.digests)?, varies))?;
            upsert(
                &transaction,
                Model {
                    digests,
                    accepted: held.offered.to_string(),
                    offered_digest: None,
                    offered: None,
                    ..row
                },
            )
            .await?;
        }
        transaction.commit().await.or_fault()
    }
}
