//! One private row type for each table.

macro_rules! rows {
    ($($table:ident $name:literal { $key:ident: $key_type:ty, $($(#[$more:meta])? $column:ident: $kind:ty),* $(,)? })*) => {$(
        pub(crate) mod $table {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $name)]
            pub struct Model {
                #[sea_orm(primary_key, auto_increment = false)]
                pub $key: $key_type,
                $($(#[$more])? pub $column: $kind,)*
            }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    )*};
}

rows! {
    users "users" { id: Uuid, email: String, role: String, status: String, password_hash: Option<String> }
    identities "identities" {
        issuer: String,
        #[sea_orm(primary_key, auto_increment = false)]
        subject: String,
        user_id: Uuid,
    }
    sessions "sessions" { id: Uuid, user_id: Uuid, expires_at: i64 }
    api_keys "api_keys" { id: Uuid, digest: String, user_id: Uuid, access: String, name: String, created_at: i64,
        expires_at: Option<i64>, used_at: Option<i64> }

    clients "clients" { id: String, name: Option<String>, redirect_uris: String, disabled: bool, created_at: i64,
        device: bool, fresh_until: Option<i64>, signed_in: bool }
    consents "consents" { id: Uuid, user_id: Uuid, client_id: String, endpoint: String, access: String, generation: i64,
        returns_to: Option<String>, used_at: Option<i64> }
    devices "devices" { digest: String, user_code: String, expires_at: i64, state: String }
    grants "grants" { id: Uuid, consent_id: Uuid, generation: i64, scope: String, revoked: bool, created_at: i64 }
    codes "codes" { digest: String, grant_id: Uuid, redirect_uri: String, challenge: String, expires_at: i64, spent: bool }
    refresh_tokens "refresh_tokens" { digest: String, grant_id: Uuid, expires_at: i64, spent_at: Option<i64> }

    runs "runs" {
        id: Uuid, request_id: Uuid, ticket: Option<String>, repository: String, user_id: Uuid,
        template: String, status: String, started_at: i64, ended_at: Option<i64>, cost_micros: i64,
        due_at: Option<i64>, waiting_since: Option<i64>, idempotency_key: Option<String>,
        fingerprint: String, progress: String,
    }
    run_artifacts "run_artifacts" {
        run_id: Uuid,
        #[sea_orm(primary_key, auto_increment = false)]
        name: String,
        content: Vec<u8>,
    }
    run_counts "run_counts" {
        repository: String,
        #[sea_orm(primary_key, auto_increment = false)] status: String,
        amount: i64,
    }
    spending "spending" {
        organization: String,
        #[sea_orm(primary_key, auto_increment = false)]
        month: String,
        amount: i64,
    }
    audit "audit" { id: i64, at: i64, actor: String, action: String, refused: bool, entry: String }
    connections "connections" {
        user_id: Uuid,
        #[sea_orm(primary_key, auto_increment = false)]
        integration: String,
        revision: Uuid, sealed: String, connected_at: i64, claimed_until: Option<i64>,
    }
    attempts "attempts" {
        id: Uuid, user_id: Uuid, integration: String, expires_at: i64, connected: bool,
        sealed: Option<String>,
    }
    registrations "registrations" { integration: String, sealed: String }
    keyed_calls "keyed_calls" {
        key: String, fingerprint: String, holder: Uuid, began_at: i64, claimed_until: i64,
        sealed: Option<String>,
    }
    pins "pins" {
        integration: String,
        #[sea_orm(primary_key, auto_increment = false)]
        tool: String,
        digests: String, accepted: String, offered_digest: Option<String>, offered: Option<String>,
    }
    settings "settings" { key: String, value: String }
    catalog "catalog" { revision: i64, sealed: String }
    signing_keys "signing_keys" { id: String, purpose: String, sealed: String, signs_from: i64 }
}

use postern_application::Result;
use sea_orm::{
    ActiveModelTrait, ConnectionTrait, EntityTrait, IntoActiveModel, Iterable, ModelTrait,
    PrimaryKeyToColumn, QueryFilter, QueryOrder, QuerySelect,
    sea_query::{Expr, OnConflict},
};

use crate::column::Db;

type Active<M> = <<M as ModelTrait>::Entity as EntityTrait>::ActiveModel;

pub(crate) async fn insert<M>(on: &impl ConnectionTrait, row: M) -> Result<()>
where
    M: ModelTrait<Entity: EntityTrait<Model = M>> + IntoActiveModel<Active<M>>,
{
    M::Entity::insert(row.into_active_model()).exec_without_returning(on).await.db().map(drop)
}

/// Inserts the row, or replaces the one that has its key.
pub(crate) async fn put<M>(on: &impl ConnectionTrait, row: M) -> Result<()>
where
    M: ModelTrait<Entity: EntityTrait<Model = M>> + IntoActiveModel<Active<M>>,
{
    let replace = OnConflict::columns(key_of::<M::Entity>())
        .update_columns(<M::Entity as EntityTrait>::Column::iter())
        .to_owned();
    let insert = M::Entity::insert(row.into_active_model().reset_all()).on_conflict(replace);
    insert.exec_without_returning(on).await.db().map(drop)
}

pub(crate) fn key_of<E: EntityTrait>() -> impl Iterator<Item = E::Column> {
    E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column)
}

/// The next rows in the order of their keys.
pub(crate) async fn page_after<E: EntityTrait>(
    on: &impl ConnectionTrait,
    last: Option<&E::Model>,
    limit: u64,
) -> Result<Vec<E::Model>> {
    let mut page = key_of::<E>().fold(E::find(), |page, key| page.order_by_asc(key));
    if let Some(last) = last {
        let values = Expr::tuple(key_of::<E>().map(|key| Expr::value(last.get(key))));
        page =
            page.filter(sea_orm::ExprTrait::gt(Expr::tuple(key_of::<E>().map(Expr::col)), values));
    }
    page.limit(limit).all(on).await.db()
}
