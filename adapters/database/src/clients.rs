//! Clients, and the consents that users gave them, as the portal lists them.

use postern_application::Result;
use postern_domain::{
    Timestamp,
    id::{ConsentId, GrantId, UserId},
    oauth::{App, Approval, Client, Code, Consent},
    runs::Paging,
};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, FromQueryResult,
    IntoActiveModel, QueryFilter, sea_query::OnConflict,
};

use crate::{
    Database,
    column::{from_json, from_millis, from_text, get, optional_millis, to_json, to_text},
    database::lock,
    entities::{clients, consents, grants},
    fault::OrFault,
    rows::{insert, upsert},
};

const CLIENTS: &str = "SELECT k.*, (SELECT COUNT(DISTINCT user_id) FROM consents WHERE client_id = k.id) AS users \
    FROM clients k ORDER BY users DESC, created_at DESC, id LIMIT $1 OFFSET $2";
const APPS: &str = "SELECT c.*, k.name FROM consents c JOIN clients k ON k.id = c.client_id WHERE c.user_id = $1 ORDER BY k.name, c.id";

impl Database {
    pub(crate) async fn store_client(&self, client: &Client) -> Result<()> {
        use clients::Column::{Device, FreshUntil, Id, Name, RedirectUris};
        let row = clients::Model {
            id: client.id.clone(),
            name: client.name.clone(),
            redirect_uris: to_json(&client.redirect_uris)?,
            disabled: client.disabled,
            created_at: client.created_at.timestamp_millis(),
            device: client.device,
            fresh_until: optional_millis(client.fresh_until),
            signed_in: false,
        };
        let described = OnConflict::column(Id)
            .update_columns([Name, RedirectUris, Device, FreshUntil])
            .to_owned();
        clients::Entity::insert(row.into_active_model())
            .on_conflict(described)
            .exec_without_returning(&self.writer)
            .await
            .or_fault()
            .map(drop)
    }

    pub(crate) async fn list_clients(&self, paging: Paging) -> Result<Vec<(Client, u64)>> {
        let page = self.sql(CLIENTS, [(paging.limit as i64).into(), (paging.offset as i64).into()]);
        let counted = |row| {
            Ok((
                client(clients::Model::from_query_result(row, "").or_fault()?)?,
                get::<i64>(row, "users")?.unsigned_abs(),
            ))
        };
        self.reader.query_all_raw(page).await.or_fault()?.iter().map(counted).collect()
    }

    pub(crate) async fn list_apps(&self, user: UserId) -> Result<Vec<App>> {
        let app = |row| {
            let own = consents::Model::from_query_result(row, "").or_fault()?;
            Ok(App {
                name: get(row, "name")?,
                returns_to: own.returns_to.clone(),
                used_at: own.used_at.map(from_millis),
                consent: consent(own)?,
            })
        };
        self.reader
            .query_all_raw(self.sql(APPS, [user.0.into()]))
            .await
            .or_fault()?
            .iter()
            .map(app)
            .collect()
    }

    /// Writes a person's yes within `transaction`.
    pub(crate) async fn record(
        &self,
        transaction: &DatabaseTransaction,
        approval: &Approval,
        fresh: (ConsentId, GrantId),
        now: Timestamp,
    ) -> Result<Option<Code>> {
        lock(transaction, &format!("consents:{}", approval.user)).await?;
        let earlier = consents::Entity::find()
            .filter(consents::Column::UserId.eq(approval.user.0))
            .filter(consents::Column::ClientId.eq(&approval.client))
            .filter(consents::Column::Endpoint.eq(to_text(approval.endpoint)));
        let earlier = earlier.one(transaction).await.or_fault()?;
        let used_at = earlier.as_ref().and_then(|row| row.used_at);
        let (consent, grant, code) = approval.record(earlier.map(consent).transpose()?, fresh, now);
        let consent = consents::Model {
            id: consent.id.0,
            user_id: consent.user.0,
            client_id: consent.client,
            endpoint: to_text(consent.endpoint),
            access: to_text(consent.access),
            generation: consent.generation,
            returns_to: approval.returns_to(),
            used_at,
        };
        let grant = grants::Model {
            id: grant.id.0,
            consent_id: consent.id,
            generation: grant.generation,
            scope: to_json(&grant.scope)?,
            revoked: grant.revoked,
            created_at: now.timestamp_millis(),
        };
        let keep = "UPDATE clients SET signed_in = true WHERE id = $1 AND NOT signed_in";
        transaction.execute_raw(self.sql(keep, [(&approval.client).into()])).await.or_fault()?;
        upsert(transaction, consent).await?;
        insert(transaction, grant).await?;
        Ok(code)
    }
}

pub(crate) fn client(row: clients::Model) -> Result<Client> {
    Ok(Client {
        id: row.id,
        name: row.name,
        redirect_uris: from_json(&row.redirect_uris)?,
        disabled: row.disabled,
        created_at: from_millis(row.created_at),
        device: row.device,
        fresh_until: row.fresh_until.map(from_millis),
    })
}

fn consent(row: consents::Model) -> Result<Consent> {
    Ok(Consent {
        id: row.id.into(),
        user: row.user_id.into(),
        client: row.client_id,
        endpoint: from_text(row.endpoint)?,
        access: from_text(row.access)?,
        generation: row.generation,
    })
}
