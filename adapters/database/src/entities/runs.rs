//! Runs: the columns that they are found by, and their progress as JSON.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "runs")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: Uuid,
    pub request_id: Uuid,
    pub ticket: Option<String>,
    pub repository: String,
    pub user_id: Uuid,
    pub template: String,
    pub status: String,
    pub started_at: i64,
    pub ended_at: Option<i64>,
    pub cost_micros: i64,
    /// Set only while the run is in flight.
    pub due_at: Option<i64>,
    pub waiting_since: Option<i64>,
    pub idempotency_key: Option<String>,
    pub fingerprint: String,
    pub progress: String,
    pub search_text: Option<String>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
