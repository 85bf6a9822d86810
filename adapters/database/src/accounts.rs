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
    column::{containing, from_word, millis, time, word},
    entities::{api_keys, identities, sessions, users},
    fault::Db,
    rows::{insert, put},
};

/// Changes to people are rare, so one lock serves for all of them.
pub(crate) const USERS: &str = "users";

#[async_trait]
impl AccountStore for Database {
    async fn enroll(&self, user: User, password_hash: Option<String>) -> Result<User> {
        let step = self.lock(USERS).await?;
        let (earlier, earlier_hash) = by_email(&step, &user.email).await?.unzip();
        let user = user.enrolled_over(earlier);
        if password_hash.is_some() {
            end_sessions(&step, user.id).await?;
        }
        put(&step, row(&user, password_hash.or(earlier_hash.flatten()))).await?;
        step.commit().await.db()?;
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
            .db()?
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
        let step = self.lock(USERS).await?;
        let (issuer, subject) = (identity.issuer.clone(), identity.subject.clone());
        let known = identities::Entity::find_by_id((issuer.clone(), subject.clone()));
        let known =
            with_user(&step, known, identities::Column::UserId).await?.map(|(_, user)| user);
        let mut namesake = None;
        if let Some((user, _)) = by_email(&step, &identity.email).await? {
            let own = identities::Entity::find().filter(identities::Column::UserId.eq(user.id.0));
            let here = own.filter(identities::Column::Issuer.eq(&issuer)).one(&step).await.db()?;
            namesake = Some((user, here.is_some()));
        }
        let user = match admit(identity, known, namesake, allowed_domains, fresh) {
            Admission::Known(user) => return Ok(Ok(user)),
            Admission::Refuse(refusal) => return Ok(Err(refusal)),
            Admission::Link(user) => user,
            Admission::Create(user) => insert(&step, row(&user, None)).await.map(|()| user)?,
        };
        insert(&step, identities::Model { issuer, subject, user_id: user.id.0 }).await?;
        step.commit().await.db()?;
        Ok(Ok(user))
    }

    async fn change_user(
        &self,
        email: &Email,
        change: UserChange,
    ) -> Verdict<User, AccountRefusal> {
        let step = self.lock(USERS).await?;
        let Some((user, hash)) = by_email(&step, email).await? else {
            return Ok(Err(AccountRefusal::Unknown(email.clone())));
        };
        let verdict = user.changed(change, admins(&step).await?);
        if let Ok(user) = &verdict {
            put(&step, row(user, hash)).await?;
            for table in ["sessions", "api_keys", "consents", "connections"]
                .iter()
                .filter(|_| !user.is_active())
            {
                step.execute_raw(
                    self.sql(
                        &format!("DELETE FROM {table} WHERE user_id = $1"),
                        [user.id.0.into()],
                    ),
                )
                .await
                .db()?;
            }
        }
        step.commit().await.db()?;
        Ok(verdict)
    }

    async fn users(&self, part_of_email: &str, paging: Paging) -> Result<Vec<User>> {
        let found = users::Entity::find()
            .filter(users::Column::Email.like(LikeExpr::new(containing(part_of_email)).escape('!')))
            .order_by_asc(users::Column::Status.ne(word(UserStatus::Pending)))
            .order_by_asc(users::Column::Email);
        let rows = found.limit(paging.limit).offset(paging.offset).all(&self.reader).await.db()?;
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
            (Session { id, user: user.id, expires_at: time(row.expires_at) }, user)
        }))
    }

    async fn end_session(&self, id: SessionId) -> Result<()> {
        sessions::Entity::delete_by_id(id.0).exec(&self.writer).await.db().map(drop)
    }

    async fn add_api_key(&self, digest: &Digest, key: &ApiKey) -> Result<()> {
        let row = api_keys::Model {
            id: key.id.0,
            digest: digest.0.clone(),
            user_id: key.user.0,
            access: word(key.access),
            name: key.name.clone(),
            created_at: key.created_at.timestamp_millis(),
            expires_at: millis(key.expires_at),
            used_at: millis(key.used_at),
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
            .db()?
            .into_iter()
            .map(api_key)
            .collect()
    }

    async fn remove_api_key(&self, user: UserId, id: ApiKeyId) -> Result<bool> {
        let own = api_keys::Entity::delete_many().filter(api_keys::Column::UserId.eq(user.0));
        Ok(own.filter(api_keys::Column::Id.eq(id.0)).exec(&self.writer).await.db()?.rows_affected
            == 1)
    }
}

fn active() -> sea_orm::Select<users::Entity> {
    users::Entity::find().filter(users::Column::Status.eq(word(UserStatus::Active)))
}

async fn admins(on: &impl ConnectionTrait) -> Result<u64> {
    active().filter(users::Column::Role.eq(word(Role::Admin))).count(on).await.db()
}

fn api_key(row: api_keys::Model) -> Result<ApiKey> {
    Ok(ApiKey {
        id: row.id.into(),
        user: row.user_id.into(),
        access: from_word(row.access)?,
        name: row.name,
        created_at: time(row.created_at),
        expires_at: row.expires_at.map(time),
        used_at: row.used_at.map(time),
    })
}

/// The first row of `select` with the user that it names, in one query.
async fn with_user<E: EntityTrait>(
    on: &impl ConnectionTrait,
    select: sea_orm::Select<E>,
    column: E::Column,
) -> Result<Option<(E::Model, User)>> {
    let owner: RelationDef = E::belongs_to(users::Entity).from(column).to(users::Column::Id).into();
    let joined = sea_orm::QuerySelect::join(select, sea_orm::JoinType::InnerJoin, owner);
    match joined.select_also(users::Entity).one(on).await.db()? {
        Some((row, Some(owner))) => Ok(Some((row, user(owner)?.0))),
        _ => Ok(None),
    }
}

async fn by_email(
    on: &impl ConnectionTrait,
    email: &Email,
) -> Result<Option<(User, Option<String>)>> {
    let found = users::Entity::find().filter(users::Column::Email.eq(email.as_str()));
    found.one(on).await.db()?.map(user).transpose()
}

async fn end_sessions(on: &impl ConnectionTrait, user: UserId) -> Result<()> {
    let own = sessions::Entity::delete_many().filter(sessions::Column::UserId.eq(user.0));
    own.exec(on).await.db().map(drop)
}

pub(crate) fn user(row: users::Model) -> Result<(User, Option<String>)> {
    let (email, role, status) =
        (from_word(row.email)?, from_word(row.role)?, from_word(row.status)?);
    Ok((User { id: row.id.into(), email, role, status }, row.password_hash))
}

fn row(user: &User, password_hash: Option<String>) -> users::Model {
    let (role, status) = (word(user.role), word(user.status));
    users::Model { id: user.id.0, email: user.email.to_string(), role, status, password_hash }
}
