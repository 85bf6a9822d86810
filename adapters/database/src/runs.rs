//! Runs, their logs and patches, and what they have cost.

use async_trait::async_trait;
use postern_application::{
    Result, Verdict,
    ports::{Artifacts, RunStore},
};
use postern_domain::{
    Timestamp,
    id::RunId,
    runs::{
        Event, Launch, LaunchFacts, Launched, Paging, Refusal, Run, RunFilter, RunHead, RunTarget,
        Usage,
    },
    secret::Digest,
};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect,
};

use crate::{
    Database,
    column::{optional_millis, to_json, to_text},
    database::lock,
    entities::{
        run_artifacts,
        runs::{self, Column},
        spending,
    },
    fault::OrFault,
    rows::{insert, upsert},
    run_lists,
};

const PATCH: &str = "patch";
const COUNT: &str = "INSERT INTO run_counts (repository, status, amount) VALUES ($1, $2, $3) \
    ON CONFLICT (repository, status) DO UPDATE SET amount = run_counts.amount + excluded.amount";
const SPEND: &str = "INSERT INTO spending (organization, month, amount) VALUES ($1, $2, $3) \
    ON CONFLICT (organization, month) DO UPDATE SET amount = spending.amount + excluded.amount";
const UPDATE: &str = "UPDATE runs SET status = $1, ended_at = $2, cost_micros = $3, due_at = $4, \
    waiting_since = $5, progress = $6 WHERE id = $7";

#[async_trait]
impl RunStore for Database {
    async fn admit(&self, launch: &Launch) -> Verdict<Launched, Refusal> {
        let transaction = self.begin_locked(&format!("runs:{}", launch.user)).await?;
        let in_flight = || runs::Entity::find().filter(Column::DueAt.is_not_null());
        let own = in_flight().filter(Column::UserId.eq(launch.user.0));
        let mut facts = LaunchFacts {
            in_flight: own.count(&transaction).await.or_fault()?,
            ..LaunchFacts::default()
        };
        if let Some(key) = &launch.key {
            let earlier = runs::Entity::find()
                .filter(Column::IdempotencyKey.eq(&key.0))
                .one(&transaction)
                .await
                .or_fault()?;
            facts.earlier = earlier.map(|row| (row.request_id.into(), Digest(row.fingerprint)));
        }
        if let Ok(Run { head, .. }) = &launch.planned {
            let spent = spending::Entity::find_by_id((
                head.organization().to_owned(),
                Usage::month(head.started_at),
            ));
            facts.spent_micros =
                spent.one(&transaction).await.or_fault()?.map_or(0, |row| row.amount);
            if let Some(ticket) = &head.ticket {
                lock(&transaction, &format!("ticket:{}:{ticket}", head.repository)).await?;
                let rivals = in_flight()
                    .filter(Column::Ticket.eq(ticket))
                    .all(&transaction)
                    .await
                    .or_fault()?;
                let rival = rivals.iter().find(|row| row.repository == head.repository);
                facts.ticket_in_flight = rival.map(|row| row.request_id.into());
            }
        }
        let verdict = launch.judge(&facts);
        if let (Ok(Launched::Started(_)), Ok(run)) = (&verdict, &launch.planned) {
            insert(&transaction, row(run, launch)?).await?;
            self.add(&transaction, COUNT, [&run.head.repository, &to_text(run.head.status)], 1)
                .await?;
        }
        transaction.commit().await.or_fault()?;
        Ok(verdict)
    }

    async fn transition(&self, id: RunId, event: &Event, now: Timestamp) -> Verdict<Run, Refusal> {
        let transaction = self.begin_locked(&format!("run:{id}")).await?;
        let found =
            self.run_on(&transaction, RunTarget::Run(id)).await?.ok_or(Refusal::NotFound("run"));
        let (before, run) =
            match found.and_then(|run| Ok((run.head.clone(), run.apply(event, now)?))) {
                Ok(both) => both,
                Err(refusal) => return Ok(Err(refusal)),
            };
        let head = &run.head;
        let values = [
            to_text(head.status).into(),
            optional_millis(head.ended_at).into(),
            head.cost_micros.into(),
            optional_millis(run.due_at).into(),
            optional_millis(run.waiting_since()).into(),
            to_json(&run.progress)?.into(),
            id.0.into(),
        ];
        transaction.execute_raw(self.sql(UPDATE, values)).await.or_fault()?;
        if let Event::Finish(claim, report) = event {
            let patch = report.patch.as_ref().map(|(patch, _)| (PATCH.into(), patch.clone()));
            for (name, content) in
                patch.into_iter().chain([(claim.step.to_string(), report.log.clone().into())])
            {
                upsert(&transaction, run_artifacts::Model { run_id: id.0, name, content }).await?;
            }
        }
        self.add(
            &transaction,
            SPEND,
            [head.organization(), &Usage::month(now)],
            head.cost_micros - before.cost_micros,
        )
        .await?;
        if head.status != before.status {
            self.add(&transaction, COUNT, [&head.repository, &to_text(before.status)], -1).await?;
            self.add(&transaction, COUNT, [&head.repository, &to_text(head.status)], 1).await?;
        }
        transaction.commit().await.or_fault()?;
        Ok(Ok(run))
    }

    async fn run(&self, target: RunTarget) -> Result<Option<Run>> {
        self.run_on(&self.reader, target).await
    }

    async fn list(&self, filter: &RunFilter, paging: Paging) -> Result<(Vec<RunHead>, u64)> {
        self.page(filter, paging).await
    }

    async fn waiting(&self, filter: &RunFilter, limit: usize) -> Result<Vec<Run>> {
        self.questions(filter, limit).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<RunId>> {
        let due = runs::Entity::find()
            .filter(Column::DueAt.lte(now.timestamp_millis()))
            .order_by_asc(Column::DueAt);
        let ids = due
            .select_only()
            .column(Column::Id)
            .limit(limit as u64)
            .into_tuple()
            .all(&self.reader)
            .await
            .or_fault()?;
        Ok(ids.into_iter().map(RunId).collect())
    }

    async fn artifacts(&self, run: RunId) -> Result<Artifacts> {
        let (own, mut artifacts) = (run_artifacts::Column::RunId.eq(run.0), Artifacts::default());
        for row in run_artifacts::Entity::find().filter(own).all(&self.reader).await.or_fault()? {
            match row.name.parse() {
                Ok(place) => {
                    drop(artifacts.logs.insert(place, String::from_utf8_lossy(&row.content).into()))
                }
                Err(_) => artifacts.patch = row.content,
            }
        }
        Ok(artifacts)
    }
}

impl Database {
    async fn run_on(&self, db: &impl ConnectionTrait, target: RunTarget) -> Result<Option<Run>> {
        let query = match target {
            RunTarget::Run(id) => self.sql("SELECT * FROM runs WHERE id = $1", [id.0.into()]),
            RunTarget::Request(id) => {
                self.sql("SELECT * FROM runs WHERE request_id = $1", [id.0.into()])
            }
        };
        db.query_one_raw(query).await.or_fault()?.as_ref().map(run_lists::run).transpose()
    }

    async fn add(
        &self,
        db: &impl ConnectionTrait,
        sum: &str,
        [first, second]: [&str; 2],
        amount: i64,
    ) -> Result<()> {
        if amount != 0 {
            db.execute_raw(self.sql(sum, [first.into(), second.into(), amount.into()]))
                .await
                .or_fault()?;
        }
        Ok(())
    }
}

fn row(run: &Run, launch: &Launch) -> Result<runs::Model> {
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
    })
}
