//! Users' connections, the links that make them, and the clients that Postern registered.

use async_trait::async_trait;
use postern_application::{Result, ports::ConnectionStore};
use postern_domain::{
    connections::{Attempt, Connection},
    id::{AttemptId, UserId},
};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, Condition, EntityTrait, IntoActiveModel, QueryFilter,
    sea_query::Expr,
};

use crate::{
    Database,
    accounts::{USERS_LOCK, user_from_row},
    column::{from_millis, optional_millis, searchable},
    entities::{attempts, connections, registrations, users},
    fault::OrFault,
    rows::{insert, upsert},
};

#[async_trait]
impl ConnectionStore for Database {
    async fn add_attempt(&self, attempt: &Attempt) -> Result<()> {
        insert(&self.writer, attempt_to_row(attempt)).await
    }

    async fn attempt(&self, id: AttemptId) -> Result<Option<Attempt>> {
        let row = attempts::Entity::find_by_id(id.0).one(&self.reader).await.or_fault()?;
        Ok(row.map(attempt_from_row))
    }

    async fn note_attempt(&self, id: AttemptId, sealed: &str) -> Result<()> {
        let update = attempts::Entity::update_many()
            .col_expr(attempts::Column::Sealed, Expr::value(sealed))
            .filter(attempts::Column::Id.eq(id.0));
        update.exec(&self.writer).await.or_fault()?;
        Ok(())
    }

    async fn connect(&self, attempt: AttemptId, connection: &Connection) -> Result<bool> {
        // Deactivation deletes a user's connections under this lock, so none can be added after it.
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let user =
            users::Entity::find_by_id(connection.user.0).one(&transaction).await.or_fault()?;
        let Some(user) = user.map(user_from_row).transpose()? else { return Ok(false) };
        let attempt = attempts::Entity::find_by_id(attempt.0).one(&transaction).await.or_fault()?;
        let Some(attempt) = attempt else { return Ok(false) };
        if !attempt_from_row(attempt.clone()).may_connect(&user) {
            return Ok(false);
        }

        upsert(&transaction, attempts::Model { connected: true, sealed: None, ..attempt }).await?;
        upsert(&transaction, connection_to_row(connection)).await?;
        transaction.commit().await.or_fault()?;
        Ok(true)
    }

    async fn connection(&self, user: UserId, integration: &str) -> Result<Option<Connection>> {
        let select = connections::Entity::find_by_id((user.0, searchable(integration)));
        let row = select.one(&self.reader).await.or_fault()?;
        Ok(row.map(connection_from_row))
    }

    async fn connections(&self, user: UserId) -> Result<Vec<Connection>> {
        let select = connections::Entity::find().filter(connections::Column::UserId.eq(user.0));
        let rows = select.all(&self.reader).await.or_fault()?;
        Ok(rows.into_iter().map(connection_from_row).collect())
    }

    async fn replace(&self, old: &Connection, new: Option<&Connection>) -> Result<bool> {
        let unchanged = Condition::all()
            .add(connections::Column::UserId.eq(old.user.0))
            .add(connections::Column::Revision.eq(old.revision));
        let rows_affected = match new {
            Some(new) => {
                let every_column = connection_to_row(new).into_active_model().reset_all();
                let update = connections::Entity::update_many().set(every_column).filter(unchanged);
                update.exec(&self.writer).await.or_fault()?.rows_affected
            }
            None => {
                let delete = connections::Entity::delete_many().filter(unchanged);
                delete.exec(&self.writer).await.or_fault()?.rows_affected
            }
        };
        Ok(rows_affected == 1)
    }

    async fn disconnect(&self, user: UserId, integration: &str) -> Result<()> {
        let delete = connections::Entity::delete_by_id((user.0, searchable(integration)));
        delete.exec(&self.writer).await.or_fault()?;
        Ok(())
    }

    async fn registration(&self, integration: &str) -> Result<Option<String>> {
        let select = registrations::Entity::find_by_id(integration);
        let row = select.one(&self.reader).await.or_fault()?;
        Ok(row.map(|row| row.sealed))
    }

    async fn put_registration(&self, integration: &str, sealed: Option<&str>) -> Result<()> {
        let Some(sealed) = sealed else {
            registrations::Entity::delete_by_id(integration).exec(&self.writer).await.or_fault()?;
            return Ok(());
        };
        let row = registrations::Model { integration: integration.into(), sealed: sealed.into() };
        upsert(&self.writer, row).await
    }
}

fn attempt_to_row(attempt: &Attempt) -> attempts::Model {
    attempts::Model {
        id: attempt.id.0,
        user_id: attempt.user.0,
        integration: attempt.integration.clone(),
        expires_at: attempt.expires_at.timestamp_millis(),
        connected: attempt.connected,
        sealed: attempt.sealed.clone(),
    }
}

fn attempt_from_row(row: attempts::Model) -> Attempt {
    Attempt {
        id: row.id.into(),
        user: row.user_id.into(),
        integration: row.integration,
        expires_at: from_millis(row.expires_at),
        connected: row.connected,
        sealed: row.sealed,
    }
}

fn connection_to_row(connection: &Connection) -> connections::Model {
    connections::Model {
        user_id: connection.user.0,
        integration: connection.integration.clone(),
        revision: connection.revision,
        sealed: connection.sealed.clone(),
        connected_at: connection.connected_at.timestamp_millis(),
        claimed_until: optional_millis(connection.claimed_until),
    }
}

fn connection_from_row(row: connections::Model) -> Connection {
    Connection {
        user: row.user_id.into(),
        integration: row.integration,
        revision: row.revision,
        sealed: row.sealed,
        connected_at: from_millis(row.connected_at),
        claimed_until: row.claimed_until.map(from_millis),
    }
}
