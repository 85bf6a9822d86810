//! The audit log. An entry is kept as JSON, beside the columns that it is found by.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel, serde::Serialize)]
#[sea_orm(table_name = "audit")]
pub struct Model {
    /// The database numbers a new entry. A restore keeps the numbers of the backup.
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub at: i64,
    pub actor: String,
    pub action: String,
    pub refused: bool,
    pub entry: String,
    pub is_read: bool,
    pub integration: Option<String>,
    pub app: Option<String>,
    pub duration_ms: Option<i64>,
    /// How many refusals the row stands for, if it sums up a flood.
    pub times: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
