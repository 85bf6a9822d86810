//! Users' connections, the links that make them, and the clients that Postern registered.

use async_trait::async_trait;
use postern_application::{Result, ports::ConnectionStore};
use postern_domain::{
    access::UserStatus,
    connections::{Attempt, Connection},
    id::{AttemptId, UserId},
};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, Condition, EntityTrait, IntoActiveModel, QueryFilter,
    sea_query::Expr,
};

use crate::{
    Database,
    accounts::USERS_LOCK,
    column::{from_millis, optional_millis, searchable, to_text},
    entities::{
        attempts,
        connections::{Column, Entity, Model},
        registrations, users,
    },
    fault::OrFault,
    rows::{insert, upsert},
};

#[async_trait]
impl ConnectionStore for Database {
    async fn add_attempt(&self, attempt: &Attempt) -> Result<()> {
        let Attempt { id, user, integration, expires_at, connected, sealed } = attempt.clone();
        let expires_at = expires_at.timestamp_millis();
        insert(
            &self.writer,
            attempts::Model {
                id: id.0,
                user_id: user.0,
                integration,
                expires_at,
                connected,
                sealed,
            },
        )
        .await
    }

    async fn attempt(&self, id: AttemptId) -> Result<Option<Attempt>> {
        let found = attempts::Entity::find_by_id(id.0).one(&self.reader).await.or_fault()?;
        Ok(found.map(|row| Attempt {
            id,
            user: row.user_id.into(),
            integration: row.integration,
            expires_at: from_millis(row.expires_at),
            connected: row.connected,
            sealed: row.sealed,
        }))
    }

    async fn note_attempt(&self, id: AttemptId, sealed: &str) -> Result<()> {
        let update =
            attempts::Entity::update_many().col_expr(attempts::Column::Sealed, Expr::value(sealed));
        update.filter(attempts::Column::Id.eq(id.0)).exec(&self.writer).await.or_fault().map(drop)
    }

    async fn connect(&self, attempt: AttemptId, connection: &Connection) -> Result<bool> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let user =
            users::Entity::find_by_id(connection.user.0).one(&transaction).await.or_fault()?;
        let open = attempts::Entity::find_by_id(attempt.0)
            .one(&transaction)
            .await
            .or_fault()?
            .filter(|row| !row.connected);
        let Some(open) =
            open.filter(|_| user.is_some_and(|user| user.status == to_text(UserStatus::Active)))
        else {
            return Ok(false);
        };
        upsert(&transaction, attempts::Model { connected: true, sealed: None, ..open }).await?;
        upsert(&transaction, row(connection)).await?;
        transaction.commit().await.or_fault()?;
        Ok(true)
    }

    async fn connection(&self, user: UserId, integration: &str) -> Result<Option<Connection>> {
        Ok(Entity::find_by_id((user.0, searchable(integration)))
            .one(&self.reader)
            .await
            .or_fault()?
            .map(connection))
    }

    async fn connections(&self, user: UserId) -> Result<Vec<Connection>> {
        let rows =
            Entity::find().filter(Column::UserId.eq(user.0)).all(&self.reader).await.or_fault()?;
        Ok(rows.into_iter().map(connection).collect())
    }

    async fn replace(&self, old: &Connection, new: Option<&Connection>) -> Result<bool> {
        let unchanged = Condition::all()
            .add(Column::UserId.eq(old.user.0))
            .add(Column::Revision.eq(old.revision));
        let changed = match new.map(|new| row(new).into_active_model().reset_all()) {
            Some(new) => {
                Entity::update_many()
                    .set(new)
                    .filter(unchanged)
                    .exec(&self.writer)
                    .await
                    .or_fault()?
                    .rows_affected
            }
            None => {
                Entity::delete_many()
                    .filter(unchanged)
                    .exec(&self.writer)
                    .await
                    .or_fault()?
                    .rows_affected
            }
        };
        Ok(changed == 1)
    }

    async fn disconnect(&self, user: UserId, integration: &str) -> Result<()> {
        Entity::delete_by_id((user.0, searchable(integration)))
            .exec(&self.writer)
            .await
            .or_fault()
            .map(drop)
    }

    async fn registration(&self, integration: &str) -> Result<Option<String>> {
        Ok(registrations::Entity::find_by_id(integration)
            .one(&self.reader)
            .await
            .or_fault()?
            .map(|row| row.sealed))
    }

    async fn put_registration(&self, integration: &str, sealed: Option<&str>) -> Result<()> {
        match sealed {
            Some(sealed) => {
                upsert(
                    &self.writer,
                    registrations::Model { integration: integration.into(), sealed: sealed.into() },
                )
                .await
            }
            None => registrations::Entity::delete_by_id(integration)
                .exec(&self.writer)
                .await
                .or_fault()
                .map(drop),
        }
    }
}

fn row(connection: &Connection) -> Model {
    let Connection { user, integration, revision, sealed, connected_at, claimed_until } =
        connection.clone();
    Model {
        user_id: user.0,
        integration,
        revision,
        sealed,
        connected_at: connected_at.timestamp_millis(),
        claimed_until: optional_millis(claimed_until),
    }
}

fn connection(
    Model { user_id, integration, revision, sealed, connected_at, claimed_until }: Model,
) -> Connection {
    Connection {
        user: user_id.into(),
        integration,
        revision,
        sealed,
        connected_at: from_millis(connected_at),
        claimed_until: claimed_until.map(from_millis),
    }
}
