//! The parts of a row of `runs` that queries read.

use postern_application::Result;
use postern_domain::{
    id::{RunId, UserId, WorkRequestId},
    runs::{Run, RunHead},
};
use sea_orm::FromQueryResult;
use uuid::Uuid;

use crate::column::{from_json, from_millis, from_text};

/// What a list shows of a run.
#[derive(FromQueryResult)]
pub(crate) struct HeadRow {
    id: Uuid,
    request_id: Uuid,
    ticket: Option<String>,
    repository: String,
    user_id: Uuid,
    template: String,
    status: String,
    started_at: i64,
    ended_at: Option<i64>,
    cost_micros: i64,
}

/// The columns of a [`HeadRow`], for raw SQL.
pub(crate) const HEAD_COLUMNS: &str = "id, request_id, ticket, repository, user_id, template, \
    status, started_at, ended_at, cost_micros";

impl HeadRow {
    pub fn into_head(self) -> Result<RunHead> {
        Ok(RunHead {
            id: RunId(self.id),
            request: WorkRequestId(self.request_id),
            ticket: self.ticket,
            repository: self.repository,
            user: UserId(self.user_id),
            template: self.template,
            status: from_text(self.status)?,
            started_at: from_millis(self.started_at),
            ended_at: self.ended_at.map(from_millis),
            cost_micros: self.cost_micros,
        })
    }
}

/// A whole run.
#[derive(FromQueryResult)]
pub(crate) struct RunRow {
    #[sea_orm(nested)]
    head: HeadRow,
    due_at: Option<i64>,
    progress: String,
}

impl RunRow {
    pub fn into_run(self) -> Result<Run> {
        let progress = from_json(&self.progress)?;
        Ok(Run { head: self.head.into_head()?, due_at: self.due_at.map(from_millis), progress })
    }
}
