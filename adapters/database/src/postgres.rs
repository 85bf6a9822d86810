//! Connecting to PostgreSQL, directly or through a pooler such as PgBouncer.

use std::{sync::Arc, time::Duration};

use postern_application::{Fault, Result};
use postern_domain::secret::Secret;
use sea_orm::{
    ConnectOptions, ConnectionTrait, DbErr, TransactionTrait,
    sqlx::{
        self, Connection,
        postgres::{PgConnectOptions, PgPoolOptions},
    },
};

use crate::{
    database::{Pools, pool_options},
    deadline::{Deadline, Health},
    pool::Pool,
    reports::{REPORT_CONNECTIONS, REPORT_DEADLINE},
};

/// Those for reports are among them.
const CONNECTIONS: u32 = 16;
/// How long a statement may take, with its wait for a connection.
const DEADLINE: Duration = Duration::from_secs(5);

/// The `application_name` of the one connection that looks for a pooler.
const PROBE_NAME: &str = "postern-probe";

/// PgBouncer's refusals, each with the setting to change.
const REMEDIES: [(&str, &str); 2] = [
    ("statement pooling mode", "Set PgBouncer's pool_mode to transaction or session"),
    (
        "unsupported startup parameter",
        "Take it out of the URL and PGOPTIONS, or list it in PgBouncer's ignore_startup_parameters",
    ),
];

/// Opens pools that suit whatever answers at the URL.
pub(crate) async fn connect(url: &Secret) -> Result<Pools> {
    let url = url.expose();
    // The driver's message may repeat the URL, and so its password.
    open_pools(url).await.map_err(|error| with_remedy(error.to_string().replace(url, "…")))
}

async fn open_pools(url: &str) -> Result<Pools, DbErr> {
    let mut options = pool_options(url, CONNECTIONS - REPORT_CONNECTIONS, DEADLINE);
    let is_behind_pooler = !has_own_sessions(options.clone()).await?;
    if is_behind_pooler {
        options.map_sqlx_postgres_opts(suit_pooler);
    }
    let health = Arc::<Health>::default();
    let watched = health.clone();
    options.map_sqlx_postgres_pool_opts(move |pool| check_released(pool, watched.clone()));

    let connections = sea_orm::Database::connect(options.clone()).await?;
    let deadline = Deadline::new(DEADLINE, health, connections.clone());
    let pool = Pool { connections, is_behind_pooler, deadline };

    options.max_connections(REPORT_CONNECTIONS).connect_lazy(true);
    let connections = sea_orm::Database::connect(options).await?;
    let reports = Pool { connections, ..pool.with_deadline(REPORT_DEADLINE) };
    Ok(Pools { reader: pool.clone(), writer: pool, reports })
}

/// sqlx would wait without end for a connection that comes back unanswered, as each does after a
/// failover, and would let each keep buffers as large as the largest row that it has carried.
fn check_released(pool: PgPoolOptions, health: Arc<Health>) -> PgPoolOptions {
    pool.after_release(move |connection, _| {
        connection.shrink_buffers();
        // After an error it closes the connection without a word to the server.
        let verdict = if health.is_in_doubt() { Err(sqlx::Error::PoolTimedOut) } else { Ok(true) };
        Box::pin(async move { verdict })
    })
}

/// Whether each connection is a session of its own, in which prepared statements last.
///
/// Only then has the session had the connection's name from its start. A pooler opens sessions by
/// itself, and gives them each client's name afterwards with `SET`, if at all.
async fn has_own_sessions(mut options: ConnectOptions) -> Result<bool, DbErr> {
    options.set_application_name(PROBE_NAME).map_sqlx_postgres_opts(suit_pooler);
    let probe = sea_orm::Database::connect(options).await?;
    // The transaction also shows, at the start, a pooler that allows none.
    let transaction = probe.begin().await?;
    let select_name = format!(
        "SELECT 1 FROM pg_settings \
        WHERE name = 'application_name' AND source = 'client' AND setting = '{PROBE_NAME}'"
    );
    let found = transaction.execute_unprepared(&select_name).await?;
    transaction.commit().await?;
    probe.close().await?;
    Ok(found.rows_affected() == 1)
}

/// Leaves no named statement in a session, and sends no parameter that PgBouncer refuses.
fn suit_pooler(options: PgConnectOptions) -> PgConnectOptions {
    options.statement_cache_capacity(0).extra_float_digits(None)
}

fn with_remedy(message: String) -> Fault {
    match REMEDIES.iter().find(|(refusal, _)| message.contains(refusal)) {
        Some((_, remedy)) => Fault::message(format!("{message}. {remedy}")),
        None => Fault::message(message),
    }
}
