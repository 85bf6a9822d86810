//! Users, their identities, sessions and API keys.

use std::collections::BTreeSet;

use async_trait::async_trait;
use postern_application::{
    Result, Verdict,
    ports::{AccountStore, PasswordChange, StoredAccount},
};
use postern_domain::{
    Timestamp,
    access::{
        AccountRefusal, Admission, ApiKey, Email, EmailOwner, Holding, Identity, PasswordLink,
        PasswordRefusal, Role, Session, SignInRefusal, User, UserChange, UserStatus, WaysIn, admit,
    },
    catalog::Name,
    forms::Shown,
    id::{ApiKeyId, SessionId, UserId},
    secret::Digest,
};
use sea_orm::{
    ActiveModelTrait, ActiveValue::NotSet, ColumnTrait, ConnectionTrait, EntityTrait,
    IntoActiveModel, PaginatorTrait, QueryFilter, QueryOrder, Related, Select,
};

use crate::{
    Database,
    column::{
        choice_from_column, choice_to_column, from_millis, from_optional_json, from_text,
        optional_millis, to_json, to_text,
    },
    entities::{api_keys, identities, sessions, users},
    fault::OrFault,
    holdings::{end_holdings, store_change},
    passwords,
    pool::Transaction,
    rows::{insert, upsert},
};

/// Changes to people are rare, so one lock serves for all of them.
pub(crate) const USERS_LOCK: &str = "users";

#[async_trait]
impl AccountStore for Database {
    async fn enroll(&self, user: User, password_hash: Option<String>) -> Result<User> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let earlier = find_account(&transaction, &user.email).await?;
        let earlier_hash = earlier.as_ref().and_then(|account| account.password_hash.clone());
        let earlier = earlier.map(|account| account.user);
        let user = user.enrolled_over(earlier.clone());
        if let Some(earlier) = earlier {
            end_holdings(&transaction, user.id, Holding::ended_between(&earlier, &user)).await?;
        }
        if password_hash.is_some() {
            end_holdings(&transaction, user.id, Holding::ENDED_BY_NEW_PASSWORD).await?;
        }
        upsert(&transaction, user_to_row(&user, password_hash.or(earlier_hash))?).await?;
        transaction.commit().await.or_fault()?;
        Ok(user)
    }

    async fn by_email(&self, email: &Email) -> Result<Option<StoredAccount>> {
        find_account(&self.reader, email).await
    }

    async fn by_id(&self, id: UserId) -> Result<Option<User>> {
        find_user(&self.reader, id).await
    }

    async fn by_identity(&self, issuer: &str, subject: &str) -> Result<Option<User>> {
        find_user_by_identity(&self.reader, issuer, subject).await
    }

    async fn any_password(&self) -> Result<bool> {
        let with_password = active_users().filter(users::Column::PasswordHash.is_not_null());
        let row = with_password.one(&self.reader).await.or_fault()?;
        Ok(row.is_some())
    }

    async fn any_admin(&self) -> Result<bool> {
        Ok(count_admins(&self.reader).await? > 0)
    }

    async fn admit(
        &self,
        identity: &Identity,
        allowed_domains: &[String],
        new_id: UserId,
    ) -> Verdict<User, SignInRefusal> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let by_identity =
            find_user_by_identity(&transaction, &identity.issuer, &identity.subject).await?;
        let mut by_email = None;
        if let Some(StoredAccount { user, .. }) =
            find_account(&transaction, &identity.email).await?
        {
            let has_other_identity =
                has_identity_at(&transaction, user.id, &identity.issuer).await?;
            by_email = Some(EmailOwner { user, has_other_identity });
        }

        let user = match admit(identity, by_identity, by_email, allowed_domains, new_id) {
            Admission::Known(user) => {
                update_user(&transaction, &user).await?;
                transaction.commit().await.or_fault()?;
                return Ok(Ok(user));
            }
            Admission::Refuse(refusal) => return Ok(Err(refusal)),
            Admission::Link(user) => {
                update_user(&transaction, &user).await?;
                user
            }
            Admission::Create(user) => {
                insert(&transaction, user_to_row(&user, None)?).await?;
                user
            }
        };
        let link = identities::Model {
            issuer: identity.issuer.clone(),
            subject: identity.subject.clone(),
            user_id: user.id.0,
        };
        insert(&transaction, link).await?;
        transaction.commit().await.or_fault()?;
        Ok(Ok(user))
    }

    async fn change_user(
        &self,
        email: &Email,
        change: UserChange,
        shown: &Shown,
        now: Timestamp,
    ) -> Verdict<User, AccountRefusal> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let Some(account) = find_account(&transaction, email).await? else {
            return Ok(Err(AccountRefusal::Unknown(email.clone())));
        };
        let admins = count_admins(&transaction).await?;
        let verdict = account.user.changed(change, shown, admins);
        if let Ok(user) = &verdict {
            store_change(&transaction, &account.user, user, now).await?;
        }
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn invite(&self, user: User) -> Verdict<User, AccountRefusal> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let earlier = find_account(&transaction, &user.email).await?;
        let password_hash = earlier.as_ref().and_then(|account| account.password_hash.clone());
        let verdict = user.invited_over(earlier.map(|account| account.user));
        if let Ok(user) = &verdict {
            upsert(&transaction, user_to_row(user, password_hash)?).await?;
        }
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn remove_user(&self, email: &Email, shown: &Shown) -> Verdict<(), AccountRefusal> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let Some(StoredAccount { user, .. }) = find_account(&transaction, email).await? else {
            return Ok(Err(AccountRefusal::Unknown(email.clone())));
        };
        let verdict = user.check_removable(ways_in(&transaction, user.id).await?, shown);
        if verdict.is_ok() {
            users::Entity::delete_by_id(user.id.0).exec(&transaction).await.or_fault()?;
        }
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn place(&self, seen: &User, teams: &BTreeSet<Name>) -> Result<Option<User>> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let stored = find_user(&transaction, seen.id).await?;
        let placed = stored.and_then(|user| user.placed(&seen.memberships.teams, teams));
        if let Some(user) = &placed {
            update_user(&transaction, user).await?;
        }
        transaction.commit().await.or_fault()?;
        Ok(placed)
    }

    async fn ways_in(&self, user: UserId) -> Result<WaysIn> {
        ways_in(&self.reader, user).await
    }

    async fn count_pending(&self) -> Result<u64> {
        let is_pending = users::Column::Status.eq(to_text(UserStatus::Pending));
        users::Entity::find().filter(is_pending).count(&self.reader).await.or_fault()
    }

    async fn users(&self) -> Result<Vec<User>> {
        // False sorts before true, so this puts pending users first.
        let is_not_pending = users::Column::Status.ne(to_text(UserStatus::Pending));
        let all =
            users::Entity::find().order_by_asc(is_not_pending).order_by_asc(users::Column::Email);
        let rows = all.all(&self.reader).await.or_fault()?;
        rows.into_iter().map(user_from_row).collect()
    }

    async fn change_password(&self, change: &PasswordChange) -> Result<bool> {
        passwords::change(self, change).await
    }

    async fn put_password_link(&self, link: &PasswordLink) -> Result<()> {
        passwords::put_link(&self.writer, link).await
    }

    async fn password_link(&self, digest: &Digest) -> Result<Option<(PasswordLink, User)>> {
        passwords::find_link(&self.reader, digest).await
    }

    async fn password_link_of(&self, user: UserId) -> Result<Option<PasswordLink>> {
        passwords::link_of(&self.reader, user).await
    }

    async fn redeem_password_link(
        &self,
        digest: &Digest,
        hash: &str,
        now: Timestamp,
    ) -> Verdict<User, PasswordRefusal> {
        passwords::redeem_link(self, digest, hash, now).await
    }

    async fn add_session(&self, session: &Session) -> Result<()> {
        let row = sessions::Model {
            id: session.id.0,
            user_id: session.user.0,
            expires_at: session.expires_at.timestamp_millis(),
            device: session.device.clone(),
        };
        insert(&self.writer, row).await
    }

    async fn session(&self, id: SessionId) -> Result<Option<(Session, User)>> {
        let select = sessions::Entity::find_by_id(id.0);
        let Some((row, user)) = find_with_user(&self.reader, select).await? else {
            return Ok(None);
        };
        Ok(Some((session_from_row(row), user)))
    }

    async fn sessions(&self, user: UserId) -> Result<Vec<Session>> {
        let newest_first = sessions::Entity::find()
            .filter(sessions::Column::UserId.eq(user.0))
            .order_by_desc(sessions::Column::ExpiresAt);
        let rows = newest_first.all(&self.reader).await.or_fault()?;
        Ok(rows.into_iter().map(session_from_row).collect())
    }

    async fn end_session(&self, id: SessionId) -> Result<()> {
        sessions::Entity::delete_by_id(id.0).exec(&self.writer).await.or_fault()?;
        Ok(())
    }

    async fn add_api_key(&self, digest: &Digest, key: &ApiKey) -> Result<()> {
        let row = api_keys::Model {
            id: key.id.0,
            digest: digest.0.clone(),
            user_id: key.user.0,
            access: to_text(key.access),
            integrations: choice_to_column(&key.integrations)?,
            name: key.name.clone(),
            created_at: key.created_at.timestamp_millis(),
            expires_at: optional_millis(key.expires_at),
            used_at: optional_millis(key.used_at),
        };
        insert(&self.writer, row).await
    }

    async fn api_key(&self, digest: &Digest) -> Result<Option<(ApiKey, User)>> {
        let select = api_keys::Entity::find().filter(api_keys::Column::Digest.eq(&digest.0));
        let Some((row, user)) = find_with_user(&self.reader, select).await? else {
            return Ok(None);
        };
        Ok(Some((api_key_from_row(row)?, user)))
    }

    async fn api_keys(&self, user: UserId) -> Result<Vec<ApiKey>> {
        let newest_first = api_keys::Entity::find()
            .filter(api_keys::Column::UserId.eq(user.0))
            .order_by_desc(api_keys::Column::CreatedAt);
        let rows = newest_first.all(&self.reader).await.or_fault()?;
        rows.into_iter().map(api_key_from_row).collect()
    }

    async fn remove_api_key(&self, user: UserId, id: ApiKeyId) -> Result<bool> {
        let delete = api_keys::Entity::delete_many()
            .filter(api_keys::Column::UserId.eq(user.0))
            .filter(api_keys::Column::Id.eq(id.0));
        let deleted = delete.exec(&self.writer).await.or_fault()?;
        Ok(deleted.rows_affected == 1)
    }
}

fn active_users() -> Select<users::Entity> {
    users::Entity::find().filter(users::Column::Status.eq(to_text(UserStatus::Active)))
}

pub(crate) async fn count_admins(db: &impl ConnectionTrait) -> Result<u64> {
    let admins = active_users().filter(users::Column::Role.eq(to_text(Role::Admin)));
    admins.count(db).await.or_fault()
}

pub(crate) async fn find_account(
    db: &impl ConnectionTrait,
    email: &Email,
) -> Result<Option<StoredAccount>> {
    let select = users::Entity::find().filter(users::Column::Email.eq(email.as_str()));
    let Some(mut row) = select.one(db).await.or_fault()? else {
        return Ok(None);
    };
    let password_hash = row.password_hash.take();
    Ok(Some(StoredAccount { user: user_from_row(row)?, password_hash }))
}

async fn ways_in(db: &impl ConnectionTrait, user: UserId) -> Result<WaysIn> {
    let row = users::Entity::find_by_id(user.0).one(db).await.or_fault()?;
    let identities = identities::Entity::find().filter(identities::Column::UserId.eq(user.0));
    let keys = api_keys::Entity::find().filter(api_keys::Column::UserId.eq(user.0));
    Ok(WaysIn {
        password: row.is_some_and(|row| row.password_hash.is_some()),
        identity: identities.count(db).await.or_fault()? > 0,
        api_key: keys.count(db).await.or_fault()? > 0,
    })
}

async fn find_user_by_identity(
    db: &impl ConnectionTrait,
    issuer: &str,
    subject: &str,
) -> Result<Option<User>> {
    let key = (issuer.to_owned(), subject.to_owned());
    let linked = find_with_user(db, identities::Entity::find_by_id(key)).await?;
    Ok(linked.map(|(_, user)| user))
}

async fn has_identity_at(transaction: &Transaction, user: UserId, issuer: &str) -> Result<bool> {
    let select = identities::Entity::find()
        .filter(identities::Column::UserId.eq(user.0))
        .filter(identities::Column::Issuer.eq(issuer));
    let row = select.one(transaction).await.or_fault()?;
    Ok(row.is_some())
}

/// Reads the first row of `select` and the user that it belongs to, in one query.
pub(crate) async fn find_with_user<E>(
    db: &impl ConnectionTrait,
    select: Select<E>,
) -> Result<Option<(E::Model, User)>>
where
    E: EntityTrait + Related<users::Entity>,
{
    let joined = select.inner_join(users::Entity).select_also(users::Entity);
    match joined.one(db).await.or_fault()? {
        Some((row, Some(user_row))) => Ok(Some((row, user_from_row(user_row)?))),
        _ => Ok(None),
    }
}

pub(crate) fn user_from_row(row: users::Model) -> Result<User> {
    Ok(User {
        id: row.id.into(),
        email: from_text(row.email)?,
        role: from_text(row.role)?,
        status: from_text(row.status)?,
        memberships: from_optional_json(row.memberships)?,
    })
}

pub(crate) fn user_to_row(user: &User, password_hash: Option<String>) -> Result<users::Model> {
    Ok(users::Model {
        id: user.id.0,
        email: user.email.to_string(),
        role: to_text(user.role),
        status: to_text(user.status),
        password_hash,
        memberships: Some(to_json(&user.memberships)?),
    })
}

/// Writes all of a stored user but their password.
pub(crate) async fn update_user(transaction: &Transaction, user: &User) -> Result<()> {
    let mut changes = user_to_row(user, None)?.into_active_model().reset_all();
    changes.password_hash = NotSet;
    let update = users::Entity::update_many().set(changes).filter(users::Column::Id.eq(user.id.0));
    update.exec(transaction).await.or_fault()?;
    Ok(())
}

pub(crate) async fn find_user(db: &impl ConnectionTrait, id: UserId) -> Result<Option<User>> {
    let row = users::Entity::find_by_id(id.0).one(db).await.or_fault()?;
    row.map(user_from_row).transpose()
}

fn session_from_row(row: sessions::Model) -> Session {
    Session {
        id: row.id.into(),
        user: row.user_id.into(),
        expires_at: from_millis(row.expires_at),
        device: row.device,
    }
}

fn api_key_from_row(row: api_keys::Model) -> Result<ApiKey> {
    Ok(ApiKey {
        id: row.id.into(),
        user: row.user_id.into(),
        access: from_text(row.access)?,
        integrations: choice_from_column(row.integrations)?,
        name: row.name,
        created_at: from_millis(row.created_at),
        expires_at: row.expires_at.map(from_millis),
        used_at: row.used_at.map(from_millis),
    })
}
