//! The OAuth clients that are known to Postern.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "clients")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub name: Option<String>,
    /// A JSON array.
    pub redirect_uris: String,
    pub disabled: bool,
    pub created_at: i64,
    pub device: bool,
    pub fresh_until: Option<i64>,
    /// Whether any user has approved it. Only clients without an approval are swept.
    pub signed_in: bool,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
