//! Writing and paging the rows of any table.

use postern_application::Result;
use sea_orm::{
    ActiveModelTrait, ConnectionTrait, EntityTrait, IntoActiveModel, Iterable, ModelTrait,
    PrimaryKeyToColumn, QueryFilter, QueryOrder, QuerySelect,
    sea_query::{Expr, OnConflict},
};

use crate::fault::OrFault;

type Active<M> = <<M as ModelTrait>::Entity as EntityTrait>::ActiveModel;

pub(crate) async fn insert<M>(db: &impl ConnectionTrait, row: M) -> Result<()>
where
    M: ModelTrait<Entity: EntityTrait<Model = M>> + IntoActiveModel<Active<M>>,
{
    M::Entity::insert(row.into_active_model()).exec_without_returning(db).await.or_fault().map(drop)
}

/// Inserts the row, or replaces the one that has its key.
pub(crate) async fn upsert<M>(db: &impl ConnectionTrait, row: M) -> Result<()>
where
    M: ModelTrait<Entity: EntityTrait<Model = M>> + IntoActiveModel<Active<M>>,
{
    let replace = OnConflict::columns(primary_key::<M::Entity>())
        .update_columns(<M::Entity as EntityTrait>::Column::iter())
        .to_owned();
    let insert = M::Entity::insert(row.into_active_model().reset_all()).on_conflict(replace);
    insert.exec_without_returning(db).await.or_fault().map(drop)
}

pub(crate) fn primary_key<E: EntityTrait>() -> impl Iterator<Item = E::Column> {
    E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column)
}

/// The next rows in the order of their keys.
pub(crate) async fn page_after<E: EntityTrait>(
    db: &impl ConnectionTrait,
    last: Option<&E::Model>,
    limit: u64,
) -> Result<Vec<E::Model>> {
    let mut page = primary_key::<E>().fold(E::find(), |page, key| page.order_by_asc(key));
    if let Some(last) = last {
        let values = Expr::tuple(primary_key::<E>().map(|key| Expr::value(last.get(key))));
        page = page
            .filter(sea_orm::ExprTrait::gt(Expr::tuple(primary_key::<E>().map(Expr::col)), values));
    }
    page.limit(limit).all(db).await.or_fault()
}
