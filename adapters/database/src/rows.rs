//! Writing and paging the rows of any table.

use postern_application::Result;
use sea_orm::{
    ConnectionTrait, EntityTrait, ExprTrait, IntoActiveModel, Iterable, ModelTrait,
    PrimaryKeyToColumn, QueryFilter, QuerySelect,
    sea_query::{Expr, OnConflict},
};

use crate::fault::OrFault;

type ActiveModelOf<M> = <<M as ModelTrait>::Entity as EntityTrait>::ActiveModel;

pub(crate) async fn insert<M>(db: &impl ConnectionTrait, row: M) -> Result<()>
where
    M: ModelTrait<Entity: EntityTrait<Model = M>> + IntoActiveModel<ActiveModelOf<M>>,
{
    M::Entity::insert(row.into_active_model()).exec_without_returning(db).await.or_fault()?;
    Ok(())
}

/// Inserts the row, or replaces the one that has its key.
pub(crate) async fn upsert<M>(db: &impl ConnectionTrait, row: M) -> Result<()>
where
    M: ModelTrait<Entity: EntityTrait<Model = M>> + IntoActiveModel<ActiveModelOf<M>>,
{
    let replace_all = OnConflict::columns(primary_key::<M::Entity>())
        .update_columns(<M::Entity as EntityTrait>::Column::iter())
        .to_owned();
    insert_or_update(db, row, replace_all).await
}

/// Inserts the row, or changes the one that has its key as `on_conflict` says.
pub(crate) async fn insert_or_update<M>(
    db: &impl ConnectionTrait,
    row: M,
    on_conflict: OnConflict,
) -> Result<()>
where
    M: ModelTrait<Entity: EntityTrait<Model = M>> + IntoActiveModel<ActiveModelOf<M>>,
{
    let insert = M::Entity::insert(row.into_active_model()).on_conflict(on_conflict);
    insert.exec_without_returning(db).await.or_fault()?;
    Ok(())
}

/// The columns that make up a table's primary key.
pub(crate) fn primary_key<E: EntityTrait>() -> impl Iterator<Item = E::Column> {
    E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column)
}

/// Reads the rows that follow `last` in the order of their keys, or the first rows without it.
pub(crate) async fn page_after<E: EntityTrait>(
    db: &impl ConnectionTrait,
    last: Option<&E::Model>,
    limit: u64,
) -> Result<Vec<E::Model>> {
    let mut page = E::find().order_by_id_asc();
    if let Some(last) = last {
        let key = Expr::tuple(primary_key::<E>().map(Expr::col));
        let last_key = Expr::tuple(primary_key::<E>().map(|column| Expr::value(last.get(column))));
        page = page.filter(key.gt(last_key));
    }
    page.limit(limit).all(db).await.or_fault()
}
