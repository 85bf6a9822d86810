//! Ending what a user holds, in the transaction of the change that ends it.

use postern_application::Result;
use postern_domain::{
    Timestamp,
    access::{Holding, Offboarding, User},
    id::UserId,
};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter,
    sea_query::{Expr, Query},
};

use crate::{
    accounts::update_user,
    entities::{
        api_keys, api_tokens, approvals, connections, consents, identities, password_links,
        scim_members, sessions, stash, users,
    },
    fault::OrFault,
    offboarding,
    pool::Transaction,
};

/// Writes a change to a user, and ends what that change ends.
pub(crate) async fn store_change(
    transaction: &Transaction,
    before: &User,
    after: &User,
    now: Timestamp,
) -> Result<()> {
    update_user(transaction, after).await?;
    if let Some(offboarding) = Offboarding::between(before, after, now) {
        offboarding::carry_out(transaction, &offboarding).await?;
    }
    end_holdings(transaction, after.id, Holding::ended_between(before, after)).await
}

pub(crate) async fn end_holdings(
    transaction: &Transaction,
    user: UserId,
    holdings: &[Holding],
) -> Result<()> {
    for holding in holdings {
        match holding {
            Holding::Sessions => delete_owned(transaction, sessions::Column::UserId, user).await?,
            Holding::ApiKeys => delete_owned(transaction, api_keys::Column::UserId, user).await?,
            Holding::Consents => delete_owned(transaction, consents::Column::UserId, user).await?,
            Holding::Approvals => {
                delete_owned(transaction, approvals::Column::UserId, user).await?;
            }
            Holding::KeptResults => delete_owned(transaction, stash::Column::UserId, user).await?,
            Holding::PasswordLink => {
                delete_owned(transaction, password_links::Column::UserId, user).await?;
            }
            Holding::IssuedLinks => {
                delete_owned(transaction, password_links::Column::IssuedBy, user).await?;
            }
            Holding::IssuedTokens => {
                delete_owned(transaction, api_tokens::Column::EndsWith, user).await?;
            }
            Holding::Password => {
                let update = users::Entity::update_many()
                    .col_expr(users::Column::PasswordHash, Expr::value(None::<String>))
                    .filter(users::Column::Id.eq(user.0));
                update.exec(transaction).await.or_fault()?;
            }
            Holding::Identities => {
                delete_owned(transaction, identities::Column::UserId, user).await?
            }
            Holding::ScimGroups => {
                delete_owned(transaction, scim_members::Column::UserId, user).await?
            }
            Holding::Connections => {
                delete_owned(transaction, connections::Column::UserId, user).await?;
            }
        }
    }
    Ok(())
}

/// Deletes the rows whose `owner` column names the user.
async fn delete_owned(
    transaction: &Transaction,
    owner: impl ColumnTrait,
    user: UserId,
) -> Result<()> {
    let mut delete = Query::delete();
    delete.from_table(owner.entity_name()).and_where(owner.eq(user.0));
    transaction.execute(&delete).await.or_fault()?;
    Ok(())
}
