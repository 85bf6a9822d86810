//! OAuth clients, and the consents that users have given them.

use postern_application::{Result, ports::ClientUsage};
use postern_domain::{
    Timestamp,
    access::IntegrationChoice,
    id::{ConsentId, UserId},
    oauth::{App, Approval, Client, ClientFilter, Code, Consent, NewGrantIds},
    runs::Paging,
};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, ExprTrait, FromQueryResult, PaginatorTrait, QueryFilter,
    QueryOrder, QuerySelect, QueryTrait, Select,
    sea_query::{Expr, OnConflict},
};

use crate::{
    Database,
    column::{
        choice_from_column, choice_to_column, contains, from_json, from_millis, from_text,
        optional_millis, to_json, to_text,
    },
    database::lock,
    entities::{clients, consents, grants, refresh_tokens},
    fault::OrFault,
    pool::Pool,
    pool::Transaction,
    rows::{insert, insert_or_update, upsert},
};

#[derive(FromQueryResult)]
struct ClientWithUserCount {
    #[sea_orm(nested)]
    client: clients::Model,
    user_count: i64,
}

#[derive(FromQueryResult)]
struct AppRow {
    #[sea_orm(nested)]
    consent: consents::Model,
    client_name: Option<String>,
    client_disabled: bool,
    granted_at: Option<i64>,
    refreshes_until: Option<i64>,
}

/// Stores a client. A known one only takes the new description, so it stays disabled if it was.
pub(crate) async fn put(db: &Pool, client: &Client) -> Result<()> {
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
    let update_description = OnConflict::column(clients::Column::Id)
        .update_columns([
            clients::Column::Name,
            clients::Column::RedirectUris,
            clients::Column::Device,
            clients::Column::FreshUntil,
        ])
        .to_owned();
    insert_or_update(db, row, update_description).await
}

pub(crate) async fn find(db: &Pool, id: &str) -> Result<Option<Client>> {
    let row = clients::Entity::find_by_id(id).one(db).await.or_fault()?;
    row.map(client_from_row).transpose()
}

/// Lists clients with their numbers of users: the most used first, then the newest.
pub(crate) async fn list(
    db: &Pool,
    filter: &ClientFilter,
    paging: Paging,
) -> Result<Vec<ClientUsage>> {
    let page = matching(filter)
        .expr_as(user_count(), "user_count")
        .order_by_desc(Expr::col("user_count"))
        .order_by_desc(clients::Column::CreatedAt)
        .order_by_asc(clients::Column::Id)
        .limit(paging.limit)
        .offset(paging.offset);
    let rows = page.into_model::<ClientWithUserCount>().all(db).await.or_fault()?;

    let mut listed = Vec::new();
    for row in rows {
        let client = client_from_row(row.client)?;
        listed.push(ClientUsage { client, users: row.user_count.unsigned_abs() });
    }
    Ok(listed)
}

pub(crate) async fn count(db: &Pool, filter: &ClientFilter) -> Result<u64> {
    matching(filter).count(db).await.or_fault()
}

fn matching(filter: &ClientFilter) -> Select<clients::Entity> {
    let columns = [clients::Column::Name, clients::Column::Id, clients::Column::RedirectUris];
    let each = columns.map(|column| contains(column.into_expr(), &filter.text));
    let is_used = |used| if used { user_count().gt(0) } else { user_count().eq(0) };
    let all = Condition::all()
        .add(each.into_iter().fold(Condition::any(), Condition::add))
        .add_option(filter.disabled.map(|disabled| clients::Column::Disabled.eq(disabled)))
        .add_option(filter.used.map(is_used));
    clients::Entity::find().filter(all)
}

/// How many users have the client of the outer query connected.
fn user_count() -> Expr {
    let count = consents::Entity::find()
        .select_only()
        .expr(consents::Column::UserId.into_expr().count_distinct())
        .filter(consents::Column::ClientId.into_expr().eq(clients::Column::Id.into_expr()));
    count.into_query().into()
}

pub(crate) async fn set_disabled(db: &Pool, id: &str, disabled: bool) -> Result<()> {
    let update = clients::Entity::update_many()
        .col_expr(clients::Column::Disabled, Expr::value(disabled))
        .filter(clients::Column::Id.eq(id));
    update.exec(db).await.or_fault()?;
    Ok(())
}

/// Lists a user's consents, in the order of their clients' names.
pub(crate) async fn apps_of(db: &Pool, user: UserId) -> Result<Vec<App>> {
    let holding = grants::Entity::find()
        .select_only()
        .filter(grants::Column::ConsentId.into_expr().eq(consents::Column::Id.into_expr()))
        .filter(grants::Column::Generation.into_expr().eq(consents::Column::Generation.into_expr()))
        .filter(grants::Column::Revoked.eq(false));
    let granted_at = holding.clone().expr(grants::Column::CreatedAt.into_expr().max());
    let refreshes_until = refresh_tokens::Entity::find()
        .select_only()
        .expr(refresh_tokens::Column::ExpiresAt.into_expr().max())
        .filter(refresh_tokens::Column::SpentAt.is_null())
        .filter(
            refresh_tokens::Column::GrantId
                .in_subquery(holding.column(grants::Column::Id).into_query()),
        );
    let select = consents::Entity::find()
        .inner_join(clients::Entity)
        .column_as(clients::Column::Name, "client_name")
        .column_as(clients::Column::Disabled, "client_disabled")
        .expr_as(granted_at.into_query(), "granted_at")
        .expr_as(refreshes_until.into_query(), "refreshes_until")
        .filter(consents::Column::UserId.eq(user.0))
        .order_by_asc(clients::Column::Name)
        .order_by_asc(consents::Column::Id);
    let rows = select.into_model::<AppRow>().all(db).await.or_fault()?;
    rows.into_iter().map(app_from_row).collect()
}

/// Writes the consent and the grant that an approval makes.
///
/// An approval with a callback also makes a code, which is left to the caller to store.
pub(crate) async fn record_approval(
    transaction: &Transaction,
    approval: &Approval,
    new_ids: NewGrantIds,
    now: Timestamp,
) -> Result<Option<Code>> {
    lock(transaction, &consents_lock(approval.user)).await?;
    let earlier_row = find_consent(transaction, approval).await?;
    let used_at = earlier_row.as_ref().and_then(|row| row.used_at);
    let earlier = earlier_row.map(consent_from_row).transpose()?;

    let (consent, grant, code) = approval.record(earlier, new_ids, now);
    let consent_row = consents::Model {
        id: consent.id.0,
        user_id: consent.user.0,
        client_id: consent.client,
        endpoint: to_text(&consent.endpoint),
        access: to_text(consent.access),
        integrations: choice_to_column(&consent.integrations)?,
        generation: consent.generation,
        returns_to: approval.returns_to(),
        used_at,
    };
    let grant_row = grants::Model {
        id: grant.id.0,
        consent_id: consent_row.id,
        generation: grant.generation,
        scope: to_json(&grant.scope)?,
        revoked: grant.revoked,
        created_at: now.timestamp_millis(),
    };

    mark_signed_in(transaction, &approval.client).await?;
    upsert(transaction, consent_row).await?;
    insert(transaction, grant_row).await?;
    Ok(code)
}

pub(crate) async fn narrow_consent(
    database: &Database,
    user: UserId,
    id: ConsentId,
    choice: &IntegrationChoice,
) -> Result<()> {
    let transaction = database.begin_locked(&consents_lock(user)).await?;
    let own = consents::Entity::find_by_id(id.0).filter(consents::Column::UserId.eq(user.0));
    let Some(row) = own.one(&transaction).await.or_fault()? else { return Ok(()) };
    let narrowed = choice.within(&choice_from_column(row.integrations)?);
    let update = consents::Entity::update_many()
        .col_expr(consents::Column::Integrations, Expr::value(choice_to_column(&narrowed)?))
        .filter(consents::Column::Id.eq(id.0));
    update.exec(&transaction).await.or_fault()?;
    transaction.commit().await.or_fault()
}

pub(crate) fn consents_lock(user: UserId) -> String {
    format!("consents:{user}")
}

/// Finds the consent that the same user gave the same client for the same endpoint.
async fn find_consent(
    transaction: &Transaction,
    approval: &Approval,
) -> Result<Option<consents::Model>> {
    let select = consents::Entity::find()
        .filter(consents::Column::UserId.eq(approval.user.0))
        .filter(consents::Column::ClientId.eq(&approval.client))
        .filter(consents::Column::Endpoint.eq(to_text(&approval.endpoint)));
    select.one(transaction).await.or_fault()
}

/// Notes that a user has approved the client, which keeps the sweep from deleting it.
async fn mark_signed_in(transaction: &Transaction, id: &str) -> Result<()> {
    let update = clients::Entity::update_many()
        .col_expr(clients::Column::SignedIn, Expr::value(true))
        .filter(clients::Column::Id.eq(id))
        .filter(clients::Column::SignedIn.eq(false));
    update.exec(transaction).await.or_fault()?;
    Ok(())
}

fn client_from_row(row: clients::Model) -> Result<Client> {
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

fn app_from_row(row: AppRow) -> Result<App> {
    Ok(App {
        name: row.client_name,
        returns_to: row.consent.returns_to.clone(),
        used_at: row.consent.used_at.map(from_millis),
        is_disabled: row.client_disabled,
        granted_at: row.granted_at.map(from_millis),
        refreshes_until: row.refreshes_until.map(from_millis),
        consent: consent_from_row(row.consent)?,
    })
}

fn consent_from_row(row: consents::Model) -> Result<Consent> {
    Ok(Consent {
        id: row.id.into(),
        user: row.user_id.into(),
        client: row.client_id,
        endpoint: from_text(row.endpoint)?,
        access: from_text(row.access)?,
        integrations: choice_from_column(row.integrations)?,
        generation: row.generation,
    })
}
