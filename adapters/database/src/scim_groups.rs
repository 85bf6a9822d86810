//! The groups of SCIM, and their members.

use std::collections::{BTreeSet, HashMap, HashSet};

use postern_application::{Result, Verdict};
use postern_domain::{
    id::UserId,
    scim::{Change, Group, GroupFacts, GroupPlan, Lookup, ScimError, names_of},
};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait, Select,
};
use uuid::Uuid;

use crate::{
    accounts::{find_user, update_user},
    column::{from_millis, searchable},
    entities::{scim_groups, scim_members, scim_users},
    fault::OrFault,
    pool::Transaction,
    rows::{insert, upsert},
};

/// The most ids that one statement names.
const IDS_AT_ONCE: usize = 500;

pub(crate) async fn find(db: &impl ConnectionTrait, lookup: &Lookup) -> Result<Vec<Group>> {
    let rows = matching(lookup).all(db).await.or_fault()?;
    let mut groups: HashMap<Uuid, Group> =
        rows.into_iter().map(|row| (row.id, without_members(row))).collect();

    let ids = matching(lookup).select_only().column(scim_groups::Column::Id).into_query();
    let members =
        scim_members::Entity::find().filter(scim_members::Column::GroupId.in_subquery(ids));
    for member in members.all(db).await.or_fault()? {
        if let Some(group) = groups.get_mut(&member.group_id) {
            group.members.insert(member.user_id.into());
        }
    }
    Ok(groups.into_values().collect())
}

/// The caller holds the lock on users.
pub(crate) async fn change(
    transaction: &Transaction,
    change: &Change,
) -> Verdict<GroupPlan, ScimError> {
    let current = find(transaction, &Lookup::Id(change.id)).await?.pop();
    let plan = match GroupPlan::new(change, current) {
        Ok(plan) => plan,
        Err(error) => return Ok(Err(error)),
    };
    let key_holder = matching(&Lookup::Key(plan.group.key())).one(transaction).await.or_fault()?;
    let stranger = find_stranger(transaction, &plan.joining).await?;
    if let Err(error) =
        plan.check(&GroupFacts { key_holder: key_holder.map(|row| row.id), stranger })
    {
        return Ok(Err(error));
    }

    if change.deletes() {
        scim_groups::Entity::delete_by_id(change.id).exec(transaction).await.or_fault()?;
    } else {
        store(transaction, &plan).await?;
    }
    for user in &plan.affected {
        update_memberships(transaction, *user).await?;
    }
    Ok(Ok(plan))
}

fn matching(lookup: &Lookup) -> Select<scim_groups::Entity> {
    let all = scim_groups::Entity::find();
    match lookup {
        Lookup::All => all,
        Lookup::Id(id) => all.filter(scim_groups::Column::Id.eq(*id)),
        Lookup::Key(key) => all.filter(scim_groups::Column::Key.eq(searchable(key))),
    }
}

async fn find_stranger(
    transaction: &Transaction,
    ids: &BTreeSet<UserId>,
) -> Result<Option<UserId>> {
    for batch in Vec::from_iter(ids.iter().map(|id| id.0)).chunks(IDS_AT_ONCE) {
        let select = scim_users::Entity::find()
            .select_only()
            .column(scim_users::Column::UserId)
            .filter(scim_users::Column::Key.is_not_null())
            .filter(scim_users::Column::UserId.is_in(batch.iter().copied()));
        let known: HashSet<Uuid> =
            select.into_tuple::<Uuid>().all(transaction).await.or_fault()?.into_iter().collect();
        if let Some(stranger) = batch.iter().find(|id| !known.contains(id)) {
            return Ok(Some(UserId(*stranger)));
        }
    }
    Ok(None)
}

async fn store(transaction: &Transaction, plan: &GroupPlan) -> Result<()> {
    let group = &plan.group;
    let row = scim_groups::Model {
        id: group.id,
        key: group.key(),
        display_name: group.display_name.clone(),
        external_id: group.external_id.clone(),
        created_at: group.created_at.timestamp_millis(),
        modified_at: group.modified_at.timestamp_millis(),
    };
    upsert(transaction, row).await?;
    for user in &plan.joining {
        insert(transaction, scim_members::Model { group_id: group.id, user_id: user.0 }).await?;
    }
    for user in &plan.leaving {
        scim_members::Entity::delete_by_id((group.id, user.0))
            .exec(transaction)
            .await
            .or_fault()?;
    }
    Ok(())
}

/// Copies the names of a user's groups to their own row, which is all that a call reads.
async fn update_memberships(transaction: &Transaction, id: UserId) -> Result<()> {
    let Some(mut user) = find_user(transaction, id).await? else { return Ok(()) };
    let ids = scim_members::Entity::find()
        .select_only()
        .column(scim_members::Column::GroupId)
        .filter(scim_members::Column::UserId.eq(id.0));
    let theirs =
        scim_groups::Entity::find().filter(scim_groups::Column::Id.in_subquery(ids.into_query()));
    let rows = theirs.all(transaction).await.or_fault()?;
    user.memberships.scim_groups = names_of(&Vec::from_iter(rows.into_iter().map(without_members)));
    update_user(transaction, &user).await
}

fn without_members(row: scim_groups::Model) -> Group {
    Group {
        id: row.id,
        display_name: row.display_name,
        external_id: row.external_id,
        members: BTreeSet::new(),
        created_at: from_millis(row.created_at),
        modified_at: from_millis(row.modified_at),
    }
}
