//! Clients, consents, grants, codes and refresh tokens.

use async_trait::async_trait;
use postern_application::{Result, ports::GrantStore};
use postern_domain::{
    Timestamp,
    id::{ConsentId, GrantId, UserId},
    oauth::{
        App, Approval, Client, Code, CodeExchange, Device, Redemption, Refresh, RefreshToken,
        Standing,
    },
    runs::Paging,
    secret::Digest,
};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, QueryFilter, sea_query::Expr,
};

use crate::{
    Database,
    column::{from_json, from_millis, to_json},
    entities::{clients, codes, consents, devices, grants, refresh_tokens},
    fault::OrFault,
    rows::{insert, upsert},
    standings,
};

#[async_trait]
impl GrantStore for Database {
    async fn put_client(&self, client: &Client) -> Result<()> {
        self.store_client(client).await
    }

    async fn client(&self, id: &str) -> Result<Option<Client>> {
        clients::Entity::find_by_id(id)
            .one(&self.reader)
            .await
            .or_fault()?
            .map(crate::clients::client)
            .transpose()
    }

    async fn clients(&self, paging: Paging) -> Result<Vec<(Client, u64)>> {
        self.list_clients(paging).await
    }

    async fn set_disabled(&self, client: &str, disabled: bool) -> Result<()> {
        let update = self.sql(
            "UPDATE clients SET disabled = $1 WHERE id = $2",
            [disabled.into(), client.into()],
        );
        self.writer.execute_raw(update).await.or_fault().map(drop)
    }

    async fn approve(
        &self,
        approval: &Approval,
        digest: &Digest,
        fresh: (ConsentId, GrantId),
        now: Timestamp,
    ) -> Result<()> {
        let transaction = self.begin_locked(&digest.0).await?;
        if let Some(code) = self.record(&transaction, approval, fresh, now).await? {
            let code = codes::Model {
                digest: digest.0.clone(),
                grant_id: code.grant.0,
                redirect_uri: code.redirect_uri,
                challenge: code.challenge.0,
                expires_at: code.expires_at.timestamp_millis(),
                spent: code.spent,
            };
            insert(&transaction, code).await?;
        }
        transaction.commit().await.or_fault()
    }

    async fn redeem_code(
        &self,
        exchange: &CodeExchange,
        successor: &Digest,
        now: Timestamp,
    ) -> Result<Redemption> {
        let transaction = self.begin_locked(&exchange.code.0).await?;
        let unknown = || Ok(Redemption::unknown("code"));
        let Some(row) =
            codes::Entity::find_by_id(&exchange.code.0).one(&transaction).await.or_fault()?
        else {
            return unknown();
        };
        let Some(standing) = standings::read_one(&transaction, row.grant_id.into()).await? else {
            return unknown();
        };
        upsert(&transaction, codes::Model { spent: true, ..row.clone() }).await?;
        let code = Code {
            grant: row.grant_id.into(),
            redirect_uri: row.redirect_uri,
            challenge: Digest(row.challenge),
            expires_at: from_millis(row.expires_at),
            spent: row.spent,
        };
        carry_out(transaction, code.redeem(standing, exchange, now), successor).await
    }

    async fn redeem_refresh(
        &self,
        refresh: &Refresh,
        successor: &Digest,
        now: Timestamp,
    ) -> Result<Redemption> {
        let transaction = self.begin_locked(&refresh.token.0).await?;
        let unknown = || Ok(Redemption::unknown("refresh token"));
        let found = refresh_tokens::Entity::find_by_id(&refresh.token.0)
            .one(&transaction)
            .await
            .or_fault()?;
        let Some(row) = found else { return unknown() };
        let Some(standing) = standings::read_one(&transaction, row.grant_id.into()).await? else {
            return unknown();
        };
        let token = RefreshToken {
            grant: row.grant_id.into(),
            expires_at: from_millis(row.expires_at),
            spent_at: row.spent_at.map(from_millis),
        };
        let verdict = token.redeem(standing, refresh, now);
        if matches!(verdict, Redemption::Issue { .. }) && row.spent_at.is_none() {
            upsert(
                &transaction,
                refresh_tokens::Model { spent_at: Some(now.timestamp_millis()), ..row },
            )
            .await?;
        }
        carry_out(transaction, verdict, successor).await
    }

    async fn standing(&self, grant: GrantId) -> Result<Option<Standing>> {
        self.standings.of(grant).await
    }

    async fn grant_of_refresh(&self, token: &Digest) -> Result<Option<GrantId>> {
        let found =
            refresh_tokens::Entity::find_by_id(&token.0).one(&self.reader).await.or_fault()?;
        Ok(found.map(|row| row.grant_id.into()))
    }

    async fn revoke(&self, grant: GrantId) -> Result<()> {
        revoke(&self.writer, grant).await
    }

    async fn apps(&self, user: UserId) -> Result<Vec<App>> {
        self.list_apps(user).await
    }

    async fn end_consent(&self, consent: ConsentId) -> Result<()> {
        // Foreign keys carry this to its grants, codes and refresh tokens.
        consents::Entity::delete_by_id(consent.0).exec(&self.writer).await.or_fault().map(drop)
    }

    async fn add_device(&self, device: &Device) -> Result<()> {
        insert(&self.writer, device_row(device)?).await
    }

    async fn device(&self, user_code: &Digest) -> Result<Option<Device>> {
        device(&self.reader, devices::Column::UserCode, user_code).await
    }

    async fn answer_device(
        &self,
        code: &Digest,
        approval: Option<&Approval>,
        fresh: (ConsentId, GrantId),
        now: Timestamp,
    ) -> Result<bool> {
        let transaction = self.begin_locked(&code.0).await?;
        let found = device(&transaction, devices::Column::Digest, code).await?;
        let Some(answered) = found.and_then(|found| found.answered(approval.map(|_| fresh.1), now))
        else {
            return Ok(false);
        };
        if let Some(approval) = approval {
            self.record(&transaction, approval, fresh, now).await?;
        }
        upsert(&transaction, device_row(&answered)?).await?;
        transaction.commit().await.or_fault().map(|()| true)
    }

    async fn redeem_device(
        &self,
        code: &Digest,
        client: &str,
        successor: &Digest,
        now: Timestamp,
    ) -> Result<Redemption> {
        let transaction = self.begin_locked(&code.0).await?;
        let Some(mut found) = device(&transaction, devices::Column::Digest, code).await? else {
            return Ok(Redemption::unknown("device code"));
        };
        let standing = match found.grant() {
            Some(grant) => standings::read_one(&transaction, grant).await?,
            None => None,
        };
        let verdict = found.poll(client, standing, now);
        upsert(&transaction, device_row(&found)?).await?;
        carry_out(transaction, verdict, successor).await
    }
}

async fn device(
    db: &impl ConnectionTrait,
    by: devices::Column,
    digest: &Digest,
) -> Result<Option<Device>> {
    devices::Entity::find()
        .filter(by.eq(&digest.0))
        .one(db)
        .await
        .or_fault()?
        .map(|row| from_json(&row.state))
        .transpose()
}

fn device_row(device: &Device) -> Result<devices::Model> {
    let (digest, user_code) = (device.code.0.clone(), device.user_code.0.clone());
    Ok(devices::Model {
        digest,
        user_code,
        expires_at: device.expires_at.timestamp_millis(),
        state: to_json(device)?,
    })
}

/// Writes what a verdict calls for. A refusal commits too, since it may have spent a code.
async fn carry_out(
    transaction: DatabaseTransaction,
    verdict: Redemption,
    successor: &Digest,
) -> Result<Redemption> {
    match &verdict {
        Redemption::Issue { refresh: Some(token), .. } => {
            let row = refresh_tokens::Model {
                digest: successor.0.clone(),
                grant_id: token.grant.0,
                expires_at: token.expires_at.timestamp_millis(),
                spent_at: None,
            };
            insert(&transaction, row).await?;
        }
        Redemption::Revoke(grant, _) => revoke(&transaction, *grant).await?,
        Redemption::Issue { .. } | Redemption::Refuse(_) => {}
    }
    transaction.commit().await.or_fault()?;
    Ok(verdict)
}

async fn revoke(db: &impl ConnectionTrait, grant: GrantId) -> Result<()> {
    let update = grants::Entity::update_many().col_expr(grants::Column::Revoked, Expr::value(true));
    update.filter(grants::Column::Id.eq(grant.0)).exec(db).await.or_fault().map(drop)
}
