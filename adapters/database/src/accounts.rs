//! Users, their identities, sessions and API keys.

use async_trait::async_trait;
use postern_application::{Result, Verdict, ports::AccountStore};
use postern_domain::{
    access::{
        AccountRefusal, Admission, ApiKey, Email, Identity, Role, Session, SignInRefusal, User,
        UserChange, UserStatus, admit,
    },
    id::{ApiKeyId, SessionId, UserId},
    runs::Paging,
    secret::Digest,
};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder,
    QuerySelect, RelationDef, sea_query::LikeExpr,
};

use crate::{
    Database,
    column::{from_millis, from_text, optional_millis, pattern_containing, to_text},
    entities::{api_keys, identities, sessions, users},
    fault::OrFault,
    rows::{insert, upsert},
};

/// Changes to people are rare, so one lock serves for all of them.
pub(crate) const USERS_LOCK: &str = "users";

#[async_trait]
impl AccountStore for Database {
    async fn enroll(&self, user: User, password_hash: Option<String>) -> Result<User> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let (earlier, earlier_hash) = by_email(&transaction, &user.email).await?.unzip();
        let user = user.enrolled_over(earlier);
        if password_hash.is_some() {
            end_sessions(&transaction, user.id).await?;
        }
        upsert(&transaction, row(&user, password_hash.or(earlier_hash.flatten()))).await?;
        transaction.commit().await.or_fault()?;
        Ok(user)
    }

    async fn by_email(&self, email: &Email) -> Result<Option<(User, Option<String>)>> {
        by_email(&self.reader, email).await
    }

    async fn any_password(&self) -> Result<bool> {
        Ok(active()
            .filter(users::Column::PasswordHash.is_not_null())
            .one(&self.reader)
            .await
            .or_fault()?
            .is_some())
    }

    async fn any_admin(&self) -> Result<bool> {
        Ok(admins(&self.reader).await? > 0)
    }

    async fn admit(
        &self,
        identity: &Identity,
        allowed_domains: &[String],
        fresh: UserId,
    ) -> Verdict<User, SignInRefusal> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let (issuer, subject) = (identity.issuer.clone(), identity.subject.clone());
        let known = identities::Entity::find_by_id((issuer.clone(), subject.clone()));
        let known =
            with_user(&transaction, known, identities::Column::UserId).await?.map(|(_, user)| user);
        let mut namesake = None;
        if let Some((user, _)) = by_email(&transaction, &identity.email).await? {
            let own = identities::Entity::find().filter(identities::Column::UserId.eq(user.id.0));
            let here = own
                .filter(identities::Column::Issuer.eq(&issuer))
                .one(&transaction)
                .await
                .or_fault()?;
            namesake = Some((user, here.is_some()));
        }
        let user = match admit(identity, known, namesake, allowed_domains, fresh) {
            Admission::Known(user) => return Ok(Ok(user)),
            Admission::Refuse(refusal) => return Ok(Err(refusal)),
            Admission::Link(user) => user,
            Admission::Create(user) => {
                insert(&transaction, row(&user, None)).await.map(|()| user)?
            }
        };
        insert(&transaction, identities::Model { issuer, subject, user_id: user.id.0 }).await?;
        transaction.commit().await.or_fault()?;
        Ok(Ok(user))
    }

    async fn change_user(
        &self,
        email: &Email,
        change: UserChange,
    ) -> Verdict<User, AccountRefusal> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let Some((user, hash)) = by_email(&transaction, email).await? else {
            return Ok(Err(AccountRefusal::Unknown(email.clone())));
        };
        let verdict = user.changed(change, admins(&transaction).await?);
        if let Ok(user) = &verdict {
            upsert(&transaction, row(user, hash)).await?;
            for table in ["sessions", "api_keys", "consents", "connections"]
                .iter()
                .filter(|_| !user.is_active())
            {
                transaction
                    .execute_raw(self.sql(
                        &format!("DELETE FROM {table} WHERE user_id = $1"),
                        [user.id.0.into()],
                    ))
                    .await
                    .or_fault()?;
            }
        }
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn users(&self, part_of_email: &str, paging: Paging) -> Result<Vec<User>> {
        let found = users::Entity::find()
            .filter(
                users::Column::Email
                    .like(LikeExpr::new(pattern_containing(part_of_email)).escape('!')),
            )
            .order_by_asc(users::Column::Status.ne(to_text(UserStatus::Pending)))
            .order_by_asc(users::Column::Email);
        let rows =
            found.limit(paging.limit).offset(paging.offset).all(&self.reader).await.or_fault()?;
        rows.into_iter().map(|row| Ok(user(row)?.0)).collect()
    }

    async fn add_session(&self, session: &Session) -> Result<()> {
        let expires_at = session.expires_at.timestamp_millis();
        insert(
            &self.writer,
            sessions::Model { id: session.id.0, user_id: session.user.0, expires_at },
        )
        .await
    }

    async fn session(&self, id: SessionId) -> Result<Option<(Session, User)>> {
        let found = sessions::Entity::find_by_id(id.0);
        let found = with_user(&self.reader, found, sessions::Column::UserId).await?;
        Ok(found.map(|(row, user)| {
            (Session { id, user: user.id, expires_at: from_millis(row.expires_at) }, user)
        }))
    }

    async fn end_session(&self, id: SessionId) -> Result<()> {
        sessions::Entity::delete_by_id(id.0).exec(&self.writer).await.or_fault().map(drop)
    }

    async fn add_api_key(&self, digest: &Digest, key: &ApiKey) -> Result<()> {
        let row = api_keys::Model {
            id: key.id.0,
            digest: digest.0.clone(),
            user_id: key.user.0,
            access: to_text(key.access),
            name: key.name.clone(),
            created_at: key.created_at.timestamp_millis(),
            expires_at: optional_millis(key.expires_at),
            used_at: optional_millis(key.used_at),
        };
        insert(&self.writer, row).await
    }

    async fn api_key(&self, digest: &Digest) -> Result<Option<(ApiKey, User)>> {
        let found = api_keys::Entity::find().filter(api_keys::Column::Digest.eq(&digest.0));
        let found = with_user(&self.reader, found, api_keys::Column::UserId).await?;
        found.map(|(row, user)| Ok((api_key(row)?, user))).transpose()
    }

    async fn api_keys(&self, user: UserId) -> Result<Vec<ApiKey>> {
        let own = api_keys::Entity::find().filter(api_keys::Column::UserId.eq(user.0));
        own.order_by_desc(api_keys::Column::CreatedAt)
            .all(&self.reader)
            .await
            .or_fault()?
            .into_iter()
            .map(api_key)
            .collect()
    }

    async fn remove_api_key(&self, user: UserId, id: ApiKeyId) -> Result<bool> {
        let own = api_keys::Entity::delete_many().filter(api_keys::Column::UserId.eq(user.0));
        Ok(own
            .filter(api_keys::Column::Id.eq(id.0))
            .exec(&self.writer)
            .await
            .or_fault()?
            .rows_affected
            == 1)
    }
}

fn active() -> sea_orm::Select<users::Entity> {
    users::Entity::find().filter(users::Column::Status.eq(to_text(UserStatus::Active)))
}

async fn admins(db: &impl ConnectionTrait) -> Result<u64> {
    active().filter(users::Column::Role.eq(to_text(Role::Admin))).count(db).await.or_fault()
}

fn api_key(row: api_keys::Model) -> Result<ApiKey> {
    Ok(ApiKey {
        id: row.id.into(),
        user: row.user_id.into(),
        access: from_text(row.access)?,
        name: row.name,
        created_at: from_millis(row.created_at),
        expires_at: row.expires_at.map(from_millis),
        used_at: row.used_at.map(from_millis),
    })
}

/// The first row of `select` with the user that it names, in one query.
async fn with_user<E: EntityTrait>(
    db: &impl ConnectionTrait,
    select: sea_orm::Select<E>,
    column: E::Column,
) -> Result<Option<(E::Model, User)>> {
    let owner: RelationDef = E::belongs_to(users::Entity).from(column).to(users::Column::Id).into();
    let joined = sea_orm::QuerySelect::join(select, sea_orm::JoinType::InnerJoin, owner);
    match joined.select_also(users::Entity).one(db).await.or_fault()? {
        Some((row, Some(owner))) => Ok(Some((row, user(owner)?.0))),
        _ => Ok(None),
    }
}

async fn by_email(
    db: &impl ConnectionTrait,
    email: &Email,
) -> Result<Option<(User, Option<String>)>> {
    let found = users::Entity::find().filter(users::Column::Email.eq(email.as_str()));
    found.one(db).await.or_fault()?.map(user).transpose()
}

async fn end_sessions(db: &impl ConnectionTrait, user: UserId) -> Result<()> {
    let own = sessions::Entity::delete_many().filter(sessions::Column::UserId.eq(user.0));
    own.exec(db).await.or_fault().map(drop)
}

pub(crate) fn user(row: users::Model) -> Result<(User, Option<String>)> {
    let (email, role, status) =
        (from_text(row.email)?, from_text(row.role)?, from_text(row.status)?);
    Ok((User { id: row.id.into(), email, role, status }, row.password_hash))
}

fn row(user: &User, password_hash: Option<String>) -> users::Model {
    let (role, status) = (to_text(user.role), to_text(user.status));
    users::Model { id: user.id.0, email: user.email.to_string(), role, status, password_hash }
}
