//! Runs, and their logs and patches.

use async_trait::async_trait;
use postern_application::{
    Result, Verdict,
    ports::{Artifacts, RunStore},
};
use postern_domain::{
    Timestamp,
    access::{Departure, Offboarding},
    id::{RunId, UserId, WorkRequestId},
    runs::{
        Event, Launch, LaunchFacts, Launched, Paging, Refusal, Run, RunFilter, RunHead, RunPage,
        RunTarget,
    },
    secret::Digest,
};
use sea_orm::{
    ActiveValue::Set, ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, PaginatorTrait,
    QueryFilter, QueryOrder, QuerySelect, Select,
};
use uuid::Uuid;

use crate::{
    Database,
    accounts::find_user,
    column::{optional_millis, to_json, to_text},
    database::lock,
    entities::{
        run_artifacts,
        runs::{self, Column},
    },
    fault::OrFault,
    pool::Transaction,
    rows::{insert, upsert},
    run_rows::RunRow,
    run_totals::{add_to_count, add_to_spending, spent_micros},
};

/// The name of the artifact that holds a run's patch. A log is named by its step's index.
const PATCH_ARTIFACT: &str = "patch";

#[async_trait]
impl RunStore for Database {
    async fn admit(&self, launch: &Launch) -> Verdict<Launched, Refusal> {
        let transaction = self.begin_locked(&launches_lock(launch.user)).await?;
        let facts = launch_facts(&transaction, launch).await?;
        let verdict = launch.judge(&facts);
        if matches!(verdict, Ok(Launched::Started(_)))
            && let Ok(run) = &launch.planned
        {
            insert(&transaction, run_to_row(run, launch)?).await?;
            add_to_count(&transaction, &run.head.repository, run.head.status, 1).await?;
        }
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn readmit(&self, retry: &Launch) -> Verdict<Run, Refusal> {
        let transaction = self.begin_locked(&launches_lock(retry.user)).await?;
        let verdict = match retry.judge_retry(&launch_facts(&transaction, retry).await?) {
            Ok(id) => {
                lock(&transaction, &run_lock(id)).await?;
                apply(&transaction, id, &Event::Retry, retry.at).await?
            }
            Err(refusal) => Err(refusal),
        };
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn transition(&self, id: RunId, event: &Event, now: Timestamp) -> Verdict<Run, Refusal> {
        let transaction = self.begin_locked(&run_lock(id)).await?;
        let verdict = apply(&transaction, id, event, now).await?;
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn run(&self, target: RunTarget) -> Result<Option<Run>> {
        find_run(&self.reader, target).await
    }

    async fn list(&self, filter: &RunFilter, paging: Paging) -> Result<RunPage> {
        self.page_of_runs(filter, paging).await
    }

    async fn waiting(&self, filter: &RunFilter, limit: usize) -> Result<Vec<Run>> {
        self.waiting_runs(filter, limit).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<RunId>> {
        let due = runs::Entity::find()
            .select_only()
            .column(Column::Id)
            .filter(Column::DueAt.lte(now.timestamp_millis()))
            .order_by_asc(Column::DueAt)
            .limit(limit as u64);
        let ids = due.into_tuple::<Uuid>().all(&self.reader).await.or_fault()?;
        Ok(ids.into_iter().map(RunId).collect())
    }

    async fn artifacts(&self, run: RunId) -> Result<Artifacts> {
        let select = run_artifacts::Entity::find().filter(run_artifacts::Column::RunId.eq(run.0));
        let rows = select.all(&self.reader).await.or_fault()?;

        let mut artifacts = Artifacts::default();
        for row in rows {
            if let Ok(step) = row.name.parse::<usize>() {
                let log = String::from_utf8_lossy(&row.content).into_owned();
                artifacts.logs.insert(step, log);
            } else {
                artifacts.patch = row.content;
            }
        }
        Ok(artifacts)
    }

    async fn log(&self, run: RunId, step: usize) -> Result<String> {
        let select = run_artifacts::Entity::find_by_id((run.0, step.to_string()));
        let row = select.one(&self.reader).await.or_fault()?;
        Ok(row.map(|row| String::from_utf8_lossy(&row.content).into_owned()).unwrap_or_default())
    }
}

/// Applies an event to a run whose lock the caller holds.
async fn apply(
    transaction: &Transaction,
    id: RunId,
    event: &Event,
    now: Timestamp,
) -> Verdict<Run, Refusal> {
    let Some(stored) = find_run(transaction, RunTarget::Run(id)).await? else {
        return Ok(Err(Refusal::NotFound("run")));
    };
    let before = stored.head.clone();
    let run = match stored.apply(event, now) {
        Ok(run) => run,
        Err(refusal) => return Ok(Err(refusal)),
    };

    update_run(transaction, &run).await?;
    store_artifacts(transaction, id, event).await?;
    update_totals(transaction, &before, &run.head, now).await?;
    Ok(Ok(run))
}

/// Cancels the leaver's runs, and takes their approval out of other people's.
pub(crate) async fn offboard(transaction: &Transaction, offboarding: &Offboarding) -> Result<()> {
    let Departure { user, at } = offboarding.departure;
    lock(transaction, &launches_lock(user)).await?;
    let may_concern_them = Column::UserId.eq(user.0).or(Column::WaitingSince.is_not_null());
    let select = runs_in_flight().filter(may_concern_them).into_model::<RunRow>();

    // Every lock is taken before any total is changed, or this could deadlock with a worker.
    let mut events = Vec::new();
    for row in select.all(transaction).await.or_fault()? {
        let run = row.into_run()?;
        if let Some(event) = offboarding.event_for(&run) {
            lock(transaction, &run_lock(run.head.id)).await?;
            events.push((run.head.id, event));
        }
    }
    for (id, event) in events {
        // A refusal means that the run has ended by itself meanwhile.
        let _ = apply(transaction, id, &event, at).await?;
    }
    Ok(())
}

fn launches_lock(user: UserId) -> String {
    format!("runs:{user}")
}

fn run_lock(id: RunId) -> String {
    format!("run:{id}")
}

/// Reads what the domain needs in order to judge a launch. The caller holds the user's lock.
async fn launch_facts(transaction: &Transaction, launch: &Launch) -> Result<LaunchFacts> {
    let of_user = runs_in_flight().filter(Column::UserId.eq(launch.user.0));
    let in_flight = of_user.count(transaction).await.or_fault()?;
    let launcher = find_user(transaction, launch.user).await?;
    let is_offboarded = launcher.is_some_and(|user| !user.is_active());
    let mut facts = LaunchFacts { in_flight, is_offboarded, ..LaunchFacts::default() };

    if let Some(key) = &launch.key {
        let with_key = runs::Entity::find().filter(Column::IdempotencyKey.eq(&key.0));
        let earlier = with_key.one(transaction).await.or_fault()?;
        facts.earlier = earlier.map(|row| (row.request_id.into(), Digest(row.fingerprint)));
    }
    if let Ok(Run { head, .. }) = &launch.planned {
        facts.spent_micros = spent_micros(transaction, head.organization(), launch.at).await?;
        if let Some(ticket) = &head.ticket {
            // The user's lock does not keep another user from launching the same ticket.
            lock(transaction, &format!("ticket:{}:{ticket}", head.repository)).await?;
            facts.ticket_in_flight =
                ticket_in_flight(transaction, &head.repository, ticket).await?;
        }
    }
    Ok(facts)
}

/// Finds the work request of a run that is in flight for this ticket of this repository.
async fn ticket_in_flight(
    transaction: &Transaction,
    repository: &str,
    ticket: &str,
) -> Result<Option<WorkRequestId>> {
    let with_ticket = runs_in_flight().filter(Column::Ticket.eq(ticket));
    let rows = with_ticket.all(transaction).await.or_fault()?;
    let in_repository = rows.iter().find(|row| row.repository == repository);
    Ok(in_repository.map(|row| row.request_id.into()))
}

fn runs_in_flight() -> Select<runs::Entity> {
    runs::Entity::find().filter(Column::DueAt.is_not_null())
}

async fn find_run(db: &impl ConnectionTrait, target: RunTarget) -> Result<Option<Run>> {
    let is_target = match target {
        RunTarget::Run(id) => Column::Id.eq(id.0),
        RunTarget::Request(id) => Column::RequestId.eq(id.0),
    };
    let select = runs::Entity::find().filter(is_target);
    let row = select.into_model::<RunRow>().one(db).await.or_fault()?;
    row.map(RunRow::into_run).transpose()
}

/// Writes the columns that an event can change.
async fn update_run(transaction: &Transaction, run: &Run) -> Result<()> {
    let changes = runs::ActiveModel {
        status: Set(to_text(run.head.status)),
        ended_at: Set(optional_millis(run.head.ended_at)),
        cost_micros: Set(run.head.cost_micros),
        due_at: Set(optional_millis(run.due_at)),
        waiting_since: Set(optional_millis(run.waiting_since())),
        progress: Set(to_json(&run.progress)?),
        ..Default::default()
    };
    let update = runs::Entity::update_many().set(changes).filter(Column::Id.eq(run.head.id.0));
    update.exec(transaction).await.or_fault()?;
    Ok(())
}

/// Stores the event's log and its patch, each in place of the earlier one.
async fn store_artifacts(transaction: &Transaction, run: RunId, event: &Event) -> Result<()> {
    let patch = event.patch().map(|patch| (PATCH_ARTIFACT.to_owned(), patch));
    let log = event.log().map(|(step, log)| (step.to_string(), log.as_bytes()));
    for (name, content) in patch.into_iter().chain(log) {
        upsert(transaction, run_artifacts::Model { run_id: run.0, name, content: content.into() })
            .await?;
    }
    Ok(())
}

/// Carries a change in a run's cost or status over to the totals.
async fn update_totals(
    transaction: &Transaction,
    before: &RunHead,
    after: &RunHead,
    now: Timestamp,
) -> Result<()> {
    let added_cost = after.cost_micros - before.cost_micros;
    add_to_spending(transaction, after.organization(), now, added_cost).await?;
    if after.status != before.status {
        add_to_count(transaction, &after.repository, before.status, -1).await?;
        add_to_count(transaction, &after.repository, after.status, 1).await?;
    }
    Ok(())
}

fn run_to_row(run: &Run, launch: &Launch) -> Result<runs::Model> {
    let head = run.head.clone();
    Ok(runs::Model {
        id: head.id.0,
        request_id: head.request.0,
        ticket: head.ticket,
        repository: head.repository,
        user_id: head.user.0,
        template: head.template,
        status: to_text(head.status),
        started_at: head.started_at.timestamp_millis(),
        ended_at: optional_millis(head.ended_at),
        cost_micros: head.cost_micros,
        due_at: optional_millis(run.due_at),
        waiting_since: optional_millis(run.waiting_since()),
        idempotency_key: launch.key.clone().map(|key| key.0),
        fingerprint: launch.fingerprint.0.clone(),
        progress: to_json(&run.progress)?,
        search_text: Some(run.search_text()),
    })
}
