//! The blocks of the audit log that have been summed.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "audit_blocks")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub oldest_at: i64,
    pub newest_at: i64,
    pub oldest_read_at: Option<i64>,
    /// The outcomes in each period, as JSON.
    pub tallies: String,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
