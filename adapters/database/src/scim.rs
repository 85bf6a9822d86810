//! The users that SCIM knows. `scim_groups.rs` has its groups.

use async_trait::async_trait;
use postern_application::{Result, Verdict, ports::ScimStore};
use postern_domain::scim::{
    AddressOwner, Change, Group, GroupPlan, Lookup, ProvisionedUser, ScimError, UserFacts,
    UserOutcome, UserPlan,
};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use crate::{
    Database,
    accounts::{USERS_LOCK, count_admins, find_account, user_from_row, user_to_row},
    column::{from_json, searchable, to_json},
    entities::{
        scim_users::{self, Column},
        users,
    },
    fault::OrFault,
    holdings::{end_holdings, store_change},
    pool::Transaction,
    rows::{insert, upsert},
    scim_groups,
};

#[async_trait]
impl ScimStore for Database {
    async fn provisioned_users(&self, lookup: &Lookup) -> Result<Vec<ProvisionedUser>> {
        find(&self.reader, lookup).await
    }

    async fn provision_user(&self, change: &Change) -> Verdict<UserOutcome, ScimError> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let current = find(&transaction, &Lookup::Id(change.id)).await?.pop();
        let plan = match UserPlan::new(change, current) {
            Ok(plan) => plan,
            Err(error) => return Ok(Err(error)),
        };
        let facts = read_facts(&transaction, &plan).await?;
        let verdict = plan.judge(facts);
        if let Ok(UserOutcome { before, after: ProvisionedUser { user, record }, ends }) = &verdict
        {
            match before {
                Some(before) => store_change(&transaction, before, user, change.now).await?,
                None => insert(&transaction, user_to_row(user, None)?).await?,
            }
            end_holdings(&transaction, user.id, ends).await?;
            let row = scim_users::Model {
                user_id: user.id.0,
                key: record.key(),
                record: to_json(record)?,
            };
            upsert(&transaction, row).await?;
        }
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn groups(&self, lookup: &Lookup) -> Result<Vec<Group>> {
        scim_groups::find(&self.reader, lookup).await
    }

    async fn provision_group(&self, change: &Change) -> Verdict<GroupPlan, ScimError> {
        let transaction = self.begin_locked(USERS_LOCK).await?;
        let verdict = scim_groups::change(&transaction, change).await?;
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }
}

async fn find(db: &impl ConnectionTrait, lookup: &Lookup) -> Result<Vec<ProvisionedUser>> {
    let live = scim_users::Entity::find().filter(Column::Key.is_not_null());
    let select = match lookup {
        Lookup::All => live,
        Lookup::Id(id) => live.filter(Column::UserId.eq(*id)),
        Lookup::Key(key) => live.filter(Column::Key.eq(searchable(key))),
    };
    let mut found = Vec::new();
    for (row, user) in select.find_also_related(users::Entity).all(db).await.or_fault()? {
        if let Some(user) = user {
            found.push(ProvisionedUser {
                user: user_from_row(user)?,
                record: from_json(&row.record)?,
            });
        }
    }
    Ok(found)
}

async fn read_facts(transaction: &Transaction, plan: &UserPlan<'_>) -> Result<UserFacts> {
    let key_holder = find(transaction, &Lookup::Key(plan.key())).await?.pop();
    let mut facts = UserFacts {
        key_holder: key_holder.map(|holder| holder.user.id),
        address_owner: None,
        active_admins: count_admins(transaction).await?,
    };
    for address in plan.addresses() {
        if let Some(account) = find_account(transaction, &address).await? {
            let row = scim_users::Entity::find_by_id(account.user.id.0).one(transaction).await;
            let record = row.or_fault()?.map(|row| from_json(&row.record)).transpose()?;
            facts.address_owner = Some(AddressOwner { user: account.user, record });
            break;
        }
    }
    Ok(facts)
}
