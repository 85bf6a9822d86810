//! Calls that wait for a person, or have their answer.

use async_trait::async_trait;
use postern_application::{Result, Verdict, ports::ApprovalStore};
use postern_domain::{
    Timestamp,
    access::Offboarding,
    approvals::{ApprovalEvent, ApprovalRefusal, ApprovalRequest, ApprovalState, Meeting},
    id::{ApprovalId, UserId},
};
use sea_orm::{
    ActiveValue::{NotSet, Set},
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect,
    sea_query::Expr,
};

use crate::{
    Database,
    column::{from_json, to_json},
    database::lock,
    entities::approvals::{self, Column},
    fault::OrFault,
    pool::Transaction,
    rows::insert,
};

#[async_trait]
impl ApprovalStore for Database {
    async fn meet(
        &self,
        request: &ApprovalRequest,
        sealed: &str,
        max_waiting: u32,
    ) -> Result<Meeting> {
        let transaction = self.begin_locked(&lock_of(request.user)).await?;
        let bears_on_it =
            Column::Waiting.eq(true).or(Column::Fingerprint.eq(&request.fingerprint.0));
        let stored = find(&transaction, Column::UserId.eq(request.user.0).and(bears_on_it)).await?;
        let meeting = request.clone().meet(&stored, max_waiting);
        match &meeting {
            Meeting::Asks(new) => insert(&transaction, to_row(new, sealed)?).await?,
            Meeting::Claims(claimed) => update(&transaction, claimed).await?,
            Meeting::Waits(_) | Meeting::Refused(_) => {}
        }
        transaction.commit().await.or_fault()?;
        Ok(meeting)
    }

    async fn advance(
        &self,
        id: ApprovalId,
        event: &ApprovalEvent,
        now: Timestamp,
    ) -> Verdict<ApprovalRequest, ApprovalRefusal> {
        // The first read only finds out whose lock to take.
        let Some(ApprovalRequest { user, .. }) = self.approval(id).await? else {
            return Ok(Err(ApprovalRefusal::NotFound));
        };
        let transaction = self.begin_locked(&lock_of(user)).await?;
        let stored = find(&transaction, Column::Id.eq(id.0)).await?.pop();
        let verdict = stored.ok_or(ApprovalRefusal::NotFound).and_then(|it| it.apply(event, now));
        if let Ok(request) = &verdict {
            update(&transaction, request).await?;
        }
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn approval(&self, id: ApprovalId) -> Result<Option<ApprovalRequest>> {
        Ok(find(&self.reader, Column::Id.eq(id.0)).await?.pop())
    }

    async fn sealed_arguments(&self, id: ApprovalId) -> Result<Option<String>> {
        let row = approvals::Entity::find_by_id(id.0).one(&self.reader).await.or_fault()?;
        Ok(row.and_then(|row| row.sealed))
    }

    async fn waiting_approvals(&self, now: Timestamp) -> Result<Vec<ApprovalRequest>> {
        let waits = Column::Waiting.eq(true).and(Column::ExpiresAt.gt(now.timestamp_millis()));
        let mut requests = find(&self.reader, waits).await?;
        requests.sort_by_key(|request| (request.asked_at, request.id));
        Ok(requests)
    }
}

/// Takes the leaver's yes out of other people's requests.
pub(crate) async fn offboard(transaction: &Transaction, offboarding: &Offboarding) -> Result<()> {
    let is_live = Column::ExpiresAt.gt(offboarding.departure.at.timestamp_millis());
    for seen in find(transaction, is_live.and(Column::Sealed.is_not_null())).await? {
        // The first read only finds out whose locks to take.
        let Some(seen) = offboarding.withdraw_from(seen) else { continue };
        lock(transaction, &lock_of(seen.user)).await?;
        let stored = find(transaction, Column::Id.eq(seen.id.0)).await?.pop();
        if let Some(request) = stored.and_then(|request| offboarding.withdraw_from(request)) {
            update(transaction, &request).await?;
        }
    }
    Ok(())
}

fn lock_of(user: UserId) -> String {
    format!("approvals:{user}")
}

/// The arguments are not read, since they can be large.
async fn find(db: &impl ConnectionTrait, condition: Expr) -> Result<Vec<ApprovalRequest>> {
    let select = approvals::Entity::find().select_only().column(Column::State).filter(condition);
    let states: Vec<String> = select.into_tuple().all(db).await.or_fault()?;
    states.iter().map(|state| from_json(state)).collect()
}

async fn update(transaction: &Transaction, request: &ApprovalRequest) -> Result<()> {
    let changes = approvals::ActiveModel {
        waiting: Set(request.state == ApprovalState::Waiting),
        state: Set(to_json(request)?),
        sealed: if request.keeps_arguments() { NotSet } else { Set(None) },
        ..Default::default()
    };
    let update = approvals::Entity::update_many().set(changes).filter(Column::Id.eq(request.id.0));
    update.exec(transaction).await.or_fault()?;
    Ok(())
}

fn to_row(request: &ApprovalRequest, sealed: &str) -> Result<approvals::Model> {
    Ok(approvals::Model {
        id: request.id.0,
        user_id: request.user.0,
        fingerprint: request.fingerprint.0.clone(),
        waiting: request.state == ApprovalState::Waiting,
        expires_at: request.expires_at.timestamp_millis(),
        state: to_json(request)?,
        sealed: Some(sealed.into()),
    })
}
