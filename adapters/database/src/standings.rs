//! The read behind every call: a grant with its consent, client and user, which is its standing.
//!
//! Reads that wait at the same time share one query. None joins a query that has begun, so each
//! sees every revocation that was committed before its call arrived.

use std::collections::HashMap;

use postern_application::Result;
use postern_domain::{
    access::User,
    id::{ConsentId, GrantId, UserId},
    oauth::{Consent, Grant, Standing},
};
use sea_orm::{
    ConnectionTrait, DbBackend, DbErr, FromQueryResult, QueryResult, RuntimeErr, Statement, Value,
    sqlx::{self, AssertSqlSafe, Postgres, pool::PoolConnection},
};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};
use uuid::Uuid;

use crate::{
    column::{choice_from_column, from_json, from_optional_json, from_text},
    database::TEST_AFTER_IDLE,
    deadline::NO_ANSWER,
    fault::OrFault,
    pool::Pool,
};

/// The most reads that share one query.
const MAX_BATCH: usize = 128;

/// The query for [`StandingRow`]s, up to its list of ids. It is raw SQL because every call runs
/// it, and would otherwise pay for building it.
const SELECT_STANDINGS: &str = "\
    SELECT g.id AS grant_id, g.generation AS grant_generation, g.scope, g.revoked, g.consent_id, \
        c.user_id, c.client_id, c.endpoint, c.access, c.generation AS consent_generation, \
        c.integrations, c.returns_to, k.name AS client_name, k.disabled AS client_disabled, \
        u.email, u.role, u.status, u.memberships \
    FROM grants g \
    JOIN consents c ON c.id = g.consent_id \
    JOIN clients k ON k.id = c.client_id \
    JOIN users u ON u.id = c.user_id \
    WHERE g.id IN";

/// A handle to the task that reads standings in batches. The task ends when this is dropped.
pub(crate) struct Standings {
    queue: mpsc::UnboundedSender<Request>,
}

struct Request {
    grant: GrantId,
    reply: oneshot::Sender<Result<Option<Standing>>>,
}

impl Standings {
    /// Spawns the task.
    pub fn start(pool: Pool) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        tokio::spawn(serve(Reader { pool, held: None }, receiver));
        Self { queue: sender }
    }

    /// Reads a grant's standing as part of the next batch.
    pub async fn of(&self, grant: GrantId) -> Result<Option<Standing>> {
        let (reply, answer) = oneshot::channel();
        self.queue.send(Request { grant, reply }).or_fault()?;
        answer.await.or_fault()?
    }
}

/// Reads a grant's standing with a query of its own, as a transaction must.
pub(crate) async fn read_one(
    db: &impl ConnectionTrait,
    grant: GrantId,
) -> Result<Option<Standing>> {
    let query = statement(db.get_database_backend(), &[grant]);
    let rows = db.query_all_raw(query).await.or_fault()?;
    Ok(by_grant(&rows)?.remove(&grant))
}

async fn serve(mut reader: Reader, mut queue: mpsc::UnboundedReceiver<Request>) {
    let mut batch: Vec<Request> = Vec::new();
    while reader.idle_during(queue.recv_many(&mut batch, MAX_BATCH)).await > 0 {
        let ids = padded(batch.iter().map(|request| request.grant).collect());
        let outcome = reader.read(&ids).await.or_fault().and_then(|rows| by_grant(&rows));

        // In an outage everyone in the queue fails at once, and not one batch for each timeout.
        if outcome.is_err() {
            while let Ok(request) = queue.try_recv() {
                batch.push(request);
            }
        }

        for request in batch.drain(..) {
            let answer = match &outcome {
                Ok(standings) => Ok(standings.get(&request.grant).cloned()),
                Err(fault) => Err(fault.clone()),
            };
            // Sending fails only if the caller has stopped waiting.
            let _ = request.reply.send(answer);
        }
    }
}

struct Reader {
    pool: Pool,
    /// The pool pings each connection that it gets back, which would double the exchanges of every
    /// call. So one to PostgreSQL is kept for as long as calls keep coming.
    held: Option<PoolConnection<Postgres>>,
}

impl Reader {
    async fn idle_during<T>(&mut self, wait: impl Future<Output = T>) -> T {
        let mut wait = std::pin::pin!(wait);
        if self.held.is_some() {
            match timeout(TEST_AFTER_IDLE, &mut wait).await {
                Ok(outcome) => return outcome,
                Err(_) => self.held = None,
            }
        }
        wait.await
    }

    async fn read(&mut self, ids: &[GrantId]) -> Result<Vec<QueryResult>, DbErr> {
        let backend = self.pool.get_database_backend();
        if backend != DbBackend::Postgres || self.pool.is_behind_pooler {
            return self.pool.query_all_raw(statement(backend, ids)).await;
        }
        let held = self.held.take();
        let exchange = async {
            let mut connection = match held {
                Some(connection) => connection,
                None => {
                    let pool = self.pool.connections.get_postgres_connection_pool();
                    pool.acquire().await.map_err(from_sqlx)?
                }
            };
            let mut query = sqlx::query(AssertSqlSafe(select_standings(ids.len())));
            for id in ids {
                query = query.bind(id.0);
            }
            let rows = query.fetch_all(&mut *connection).await.map_err(from_sqlx)?;
            self.held = Some(connection);
            Ok(rows.into_iter().map(QueryResult::from).collect())
        };
        self.pool.deadline.keep(exchange).await
    }
}

fn from_sqlx(error: sqlx::Error) -> DbErr {
    match error {
        sqlx::Error::PoolTimedOut => NO_ANSWER,
        other => DbErr::Query(RuntimeErr::SqlxError(other.into())),
    }
}

/// The ids are repeated up to a power of two, so that there are few statements to prepare.
fn padded(mut ids: Vec<GrantId>) -> Vec<GrantId> {
    ids.sort_unstable();
    ids.dedup();
    ids.iter().cycle().take(ids.len().next_power_of_two()).copied().collect()
}

fn select_standings(count: usize) -> String {
    let placeholders: Vec<_> = (1..=count).map(|number| format!("${number}")).collect();
    format!("{SELECT_STANDINGS} ({})", placeholders.join(","))
}

fn statement(backend: DbBackend, ids: &[GrantId]) -> Statement {
    let values = ids.iter().map(|id| Value::from(id.0));
    Statement::from_sql_and_values(backend, select_standings(ids.len()), values)
}

fn by_grant(rows: &[QueryResult]) -> Result<HashMap<GrantId, Standing>> {
    let mut standings = HashMap::new();
    for row in rows {
        let standing = StandingRow::from_query_result(row, "").or_fault()?.into_standing()?;
        standings.insert(standing.grant.id, standing);
    }
    Ok(standings)
}

#[derive(FromQueryResult)]
struct StandingRow {
    grant_id: Uuid,
    grant_generation: i64,
    scope: String,
    revoked: bool,
    consent_id: Uuid,
    user_id: Uuid,
    client_id: String,
    endpoint: String,
    access: String,
    integrations: Option<String>,
    consent_generation: i64,
    client_name: Option<String>,
    client_disabled: bool,
    returns_to: Option<String>,
    email: String,
    role: String,
    status: String,
    memberships: Option<String>,
}

impl StandingRow {
    fn into_standing(self) -> Result<Standing> {
        Ok(Standing {
            grant: Grant {
                id: GrantId(self.grant_id),
                generation: self.grant_generation,
                scope: from_json(&self.scope)?,
                revoked: self.revoked,
            },
            consent: Consent {
                id: ConsentId(self.consent_id),
                user: UserId(self.user_id),
                client: self.client_id,
                endpoint: from_text(self.endpoint)?,
                access: from_text(self.access)?,
                integrations: choice_from_column(self.integrations)?,
                generation: self.consent_generation,
            },
            client_name: self.client_name,
            client_disabled: self.client_disabled,
            returns_to: self.returns_to,
            user: User {
                id: UserId(self.user_id),
                email: from_text(self.email)?,
                role: from_text(self.role)?,
                status: from_text(self.status)?,
                memberships: from_optional_json(self.memberships)?,
            },
        })
    }
}
