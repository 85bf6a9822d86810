//! Grants, and the codes, device codes and refresh tokens that are redeemed under them.

use async_trait::async_trait;
use postern_application::{
    Result,
    ports::{ClientUsage, GrantStore},
};
use postern_domain::{
    Timestamp,
    access::IntegrationChoice,
    id::{ConsentId, GrantId, UserId},
    oauth::{
        App, Approval, Client, ClientFilter, Code, CodeExchange, Device, DirectGrant, NewGrantIds,
        Redemption, Refresh, RefreshToken, Standing,
    },
    runs::Paging,
    secret::Digest,
};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, sea_query::Expr};

use crate::{
    Database, clients,
    column::{from_json, from_millis, to_json},
    entities::{codes, consents, devices, grants, refresh_tokens, spent_assertions},
    fault::OrFault,
    pool::Transaction,
    rows::{insert, upsert},
    standings,
};

#[async_trait]
impl GrantStore for Database {
    async fn put_client(&self, client: &Client) -> Result<()> {
        clients::put(&self.writer, client).await
    }

    async fn client(&self, id: &str) -> Result<Option<Client>> {
        clients::find(&self.reader, id).await
    }

    async fn clients(&self, filter: &ClientFilter, paging: Paging) -> Result<Vec<ClientUsage>> {
        clients::list(&self.reader, filter, paging).await
    }

    async fn count_clients(&self, filter: &ClientFilter) -> Result<u64> {
        clients::count(&self.reader, filter).await
    }

    async fn set_disabled(&self, client: &str, disabled: bool) -> Result<()> {
        clients::set_disabled(&self.writer, client, disabled).await
    }

    async fn approve(
        &self,
        approval: &Approval,
        digest: &Digest,
        new_ids: NewGrantIds,
        now: Timestamp,
    ) -> Result<()> {
        let transaction = self.begin_locked(&digest.0).await?;
        let code = clients::record_approval(&transaction, approval, new_ids, now).await?;
        if let Some(code) = code {
            insert(&transaction, code_to_row(code, digest)).await?;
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
        let select = codes::Entity::find_by_id(&exchange.code.0);
        let Some(row) = select.one(&transaction).await.or_fault()? else {
            return Ok(Redemption::unknown("code"));
        };
        let Some(standing) = standings::read_one(&transaction, row.grant_id.into()).await? else {
            return Ok(Redemption::unknown("code"));
        };

        // Any attempt spends the code. The verdict is on the code as it was before.
        upsert(&transaction, codes::Model { spent: true, ..row.clone() }).await?;
        let verdict = code_from_row(row).redeem(standing, exchange, now);
        commit_verdict(transaction, verdict, successor).await
    }

    async fn redeem_refresh(
        &self,
        refresh: &Refresh,
        successor: &Digest,
        now: Timestamp,
    ) -> Result<Redemption> {
        let transaction = self.begin_locked(&refresh.token.0).await?;
        let select = refresh_tokens::Entity::find_by_id(&refresh.token.0);
        let Some(mut row) = select.one(&transaction).await.or_fault()? else {
            return Ok(Redemption::unknown("refresh token"));
        };
        let Some(standing) = standings::read_one(&transaction, row.grant_id.into()).await? else {
            return Ok(Redemption::unknown("refresh token"));
        };

        let token = refresh_token_from_row(&row);
        let verdict = token.redeem(standing, refresh, now);
        if token.is_spent_by(&verdict) {
            row.spent_at = Some(now.timestamp_millis());
            upsert(&transaction, row).await?;
        }
        commit_verdict(transaction, verdict, successor).await
    }

    async fn grant_directly(
        &self,
        grant: &DirectGrant,
        new_ids: NewGrantIds,
        now: Timestamp,
    ) -> Result<Redemption> {
        if clients::find(&self.reader, &grant.client.id).await?.is_none() {
            clients::put(&self.writer, &grant.client).await?;
        }
        let transaction = self.begin_locked(&clients::consents_lock(grant.approval.user)).await?;
        clients::record_approval(&transaction, &grant.approval, new_ids, now).await?;
        let standing = standings::read_one(&transaction, new_ids.grant).await?;
        transaction.commit().await.or_fault()?;
        Ok(standing.map_or(Redemption::unknown("grant"), |standing| grant.redeem(standing)))
    }

    async fn spend_assertion(&self, assertion: &Digest, now: Timestamp) -> Result<bool> {
        let transaction = self.begin_locked(&assertion.0).await?;
        let earlier = spent_assertions::Entity::find_by_id(&assertion.0).one(&transaction).await;
        if earlier.or_fault()?.is_some() {
            return Ok(false);
        }
        let row = spent_assertions::Model {
            digest: assertion.0.clone(),
            spent_at: now.timestamp_millis(),
        };
        insert(&transaction, row).await?;
        transaction.commit().await.or_fault()?;
        Ok(true)
    }

    async fn standing(&self, grant: GrantId) -> Result<Option<Standing>> {
        self.standings.of(grant).await
    }

    async fn is_code_unspent(&self, code: &Digest) -> Result<bool> {
        let row = codes::Entity::find_by_id(&code.0).one(&self.reader).await.or_fault()?;
        Ok(row.is_some_and(|row| !row.spent))
    }

    async fn grant_of_refresh(&self, token: &Digest) -> Result<Option<GrantId>> {
        let row =
            refresh_tokens::Entity::find_by_id(&token.0).one(&self.reader).await.or_fault()?;
        Ok(row.map(|row| row.grant_id.into()))
    }

    async fn revoke(&self, grant: GrantId) -> Result<()> {
        revoke(&self.writer, grant).await
    }

    async fn apps(&self, user: UserId) -> Result<Vec<App>> {
        clients::apps_of(&self.reader, user).await
    }

    async fn narrow_consent(
        &self,
        user: UserId,
        consent: ConsentId,
        choice: &IntegrationChoice,
    ) -> Result<()> {
        clients::narrow_consent(self, user, consent, choice).await
    }

    async fn end_consent(&self, consent: ConsentId) -> Result<()> {
        // Foreign keys carry the deletion to the consent's grants, codes and refresh tokens.
        consents::Entity::delete_by_id(consent.0).exec(&self.writer).await.or_fault()?;
        Ok(())
    }

    async fn add_device(&self, device: &Device) -> Result<()> {
        insert(&self.writer, device_to_row(device)?).await
    }

    async fn device(&self, user_code: &Digest) -> Result<Option<Device>> {
        find_device(&self.reader, devices::Column::UserCode, user_code).await
    }

    async fn answer_device(
        &self,
        code: &Digest,
        approval: Option<&Approval>,
        new_ids: NewGrantIds,
        now: Timestamp,
    ) -> Result<bool> {
        let transaction = self.begin_locked(&code.0).await?;
        let Some(device) = find_device(&transaction, devices::Column::Digest, code).await? else {
            return Ok(false);
        };
        let approved_grant = approval.is_some().then_some(new_ids.grant);
        let Some(answered) = device.answered(approved_grant, now) else {
            return Ok(false);
        };

        if let Some(approval) = approval {
            clients::record_approval(&transaction, approval, new_ids, now).await?;
        }
        upsert(&transaction, device_to_row(&answered)?).await?;
        transaction.commit().await.or_fault()?;
        Ok(true)
    }

    async fn redeem_device(
        &self,
        code: &Digest,
        client: &str,
        successor: &Digest,
        now: Timestamp,
    ) -> Result<Redemption> {
        let transaction = self.begin_locked(&code.0).await?;
        let device = find_device(&transaction, devices::Column::Digest, code).await?;
        let Some(mut device) = device else {
            return Ok(Redemption::unknown("device code"));
        };
        let standing = match device.grant() {
            Some(grant) => standings::read_one(&transaction, grant).await?,
            None => None,
        };

        let verdict = device.poll(client, standing, now);
        upsert(&transaction, device_to_row(&device)?).await?;
        commit_verdict(transaction, verdict, successor).await
    }
}

/// Writes what a verdict calls for, and commits. A refusal commits too, since it may have spent
/// a code.
async fn commit_verdict(
    transaction: Transaction,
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
    let update = grants::Entity::update_many()
        .col_expr(grants::Column::Revoked, Expr::value(true))
        .filter(grants::Column::Id.eq(grant.0));
    update.exec(db).await.or_fault()?;
    Ok(())
}

/// Finds a device by the digest of its device code or of its user code, whichever `column` holds.
async fn find_device(
    db: &impl ConnectionTrait,
    column: devices::Column,
    digest: &Digest,
) -> Result<Option<Device>> {
    let row = devices::Entity::find().filter(column.eq(&digest.0)).one(db).await.or_fault()?;
    row.map(|row| from_json(&row.state)).transpose()
}

fn device_to_row(device: &Device) -> Result<devices::Model> {
    Ok(devices::Model {
        digest: device.code.0.clone(),
        user_code: device.user_code.0.clone(),
        expires_at: device.expires_at.timestamp_millis(),
        state: to_json(device)?,
    })
}

fn code_to_row(code: Code, digest: &Digest) -> codes::Model {
    codes::Model {
        digest: digest.0.clone(),
        grant_id: code.grant.0,
        redirect_uri: code.redirect_uri,
        challenge: code.challenge.0,
        expires_at: code.expires_at.timestamp_millis(),
        spent: code.spent,
    }
}

fn code_from_row(row: codes::Model) -> Code {
    Code {
        grant: row.grant_id.into(),
        redirect_uri: row.redirect_uri,
        challenge: Digest(row.challenge),
        expires_at: from_millis(row.expires_at),
        spent: row.spent,
    }
}

fn refresh_token_from_row(row: &refresh_tokens::Model) -> RefreshToken {
    RefreshToken {
        grant: row.grant_id.into(),
        expires_at: from_millis(row.expires_at),
        spent_at: row.spent_at.map(from_millis),
    }
}
