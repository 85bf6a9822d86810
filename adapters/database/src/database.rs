//! Opening the database, and taking its locks.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use postern_application::Result;
use postern_domain::secret::Secret;
use postern_migrations::{Migrator, MigratorTrait};
use sea_orm::{
    ConnectOptions, ConnectionTrait, DbBackend, IsolationLevel, SqliteTransactionMode, Statement,
    TransactionOptions, Value,
    sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode},
};

use crate::{
    audit_append::Appender,
    deadline::Deadline,
    fault::OrFault,
    pool::{Pool, Transaction},
    postgres,
    reports::{REPORT_CONNECTIONS, REPORT_DEADLINE, Reports, yield_to_calls},
    standings::Standings,
};

const SQLITE_READERS: u32 = 4;
const SQLITE_WRITERS: u32 = 1;

/// How long a statement may take on SQLite, where every writer queues for one connection.
const SQLITE_DEADLINE: Duration = Duration::from_secs(15);
/// How long SQLite waits for another process to release the file.
const SQLITE_BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// For a migration, a backup or a restore, which take as long as the data is large.
pub(crate) const NO_DEADLINE: Duration = Duration::MAX;
/// A connection that has been idle for this long is tested before it is used.
pub(crate) const TEST_AFTER_IDLE: Duration = Duration::from_millis(500);

/// Where the database is.
#[derive(Clone, Debug)]
pub enum Location {
    Sqlite(PathBuf),
    /// A connection URL, which may hold a password.
    Postgres(Secret),
}

impl Location {
    /// Reads a `postgres:`, `postgresql:` or `sqlite:` URL. Anything else gives `None`.
    pub fn parse(url: &str) -> Option<Self> {
        let (scheme, _) = url.split_once(':')?;
        match scheme {
            "postgres" | "postgresql" => Some(Self::Postgres(Secret::new(url))),
            "sqlite" => {
                let options: SqliteConnectOptions = url.parse().ok()?;
                Some(Self::Sqlite(options.get_filename().into()))
            }
            _ => None,
        }
    }
}

/// An open SQLite or PostgreSQL database, which implements every store and the audit log.
pub struct Database {
    pub(crate) reader: Pool,
    /// On SQLite a single connection, so that writers queue here and do not spin on the file.
    pub(crate) writer: Pool,
    pub(crate) reports: Reports,
    pub(crate) standings: Standings,
    pub(crate) appender: Appender,
}

pub(crate) struct Pools {
    pub reader: Pool,
    pub writer: Pool,
    pub reports: Pool,
}

impl Database {
    /// Connects and migrates. Any number of processes may do so at once.
    pub async fn open(location: &Location) -> Result<Self> {
        match location {
            Location::Postgres(url) => Self::start(postgres::connect(url).await?).await,
            Location::Sqlite(path) => {
                // SQLite does not wait for its own lock while a new file is switched to WAL, so
                // processes take turns at opening it.
                let _lock_file = lock_file_beside(path).await?;
                let writer = connect_to_sqlite(sqlite_options(path, SQLITE_WRITERS)).await?;
                let reader = connect_to_sqlite(sqlite_options(path, SQLITE_READERS)).await?;
                let mut for_reports = sqlite_options(path, REPORT_CONNECTIONS);
                for_reports.map_sqlx_sqlite_pool_opts(yield_to_calls);
                let reports = connect_to_sqlite(for_reports).await?;
                let reports = Pool {
                    connections: reports.connections,
                    ..reader.with_deadline(REPORT_DEADLINE)
                };
                Self::start(Pools { reader, writer, reports }).await
            }
        }
    }

    /// Starts the task for shared grant reads, and brings the schema up to date.
    async fn start(Pools { reader, writer, reports }: Pools) -> Result<Self> {
        let transaction = begin_locked(&writer.with_deadline(NO_DEADLINE), "migrations").await?;
        Migrator::up(&transaction.inner, None).await.or_fault()?;
        transaction.commit().await.or_fault()?;
        Ok(Self {
            standings: Standings::start(reader.clone()),
            appender: Appender::new(writer.clone()),
            reports: Reports::new(reports),
            reader,
            writer,
        })
    }

    /// Begins a transaction that excludes every other one on `subject`, in any process.
    pub(crate) async fn begin_locked(&self, subject: &str) -> Result<Transaction> {
        begin_locked(&self.writer, subject).await
    }

    /// Tells `observer` of each read outside a transaction.
    pub fn observe_reads(&mut self, observer: impl Fn(&Statement) + Send + Sync + 'static) {
        let observer = Arc::new(observer);
        for pool in [&mut self.reader, &mut self.reports.pool] {
            let observer = observer.clone();
            pool.connections.set_metric_callback(move |query| observer(query.statement));
        }
    }

    /// A statement in raw SQL. Both databases take `$1`, `$2` and so on for the `values`.
    pub(crate) fn sql(&self, text: &str, values: impl IntoIterator<Item = Value>) -> Statement {
        Statement::from_sql_and_values(self.reader.get_database_backend(), text, values)
    }
}

/// The lock is a statement of its own at READ COMMITTED, so the reads that follow it see what the
/// last holder wrote.
pub(crate) async fn begin_locked(pool: &Pool, subject: &str) -> Result<Transaction> {
    let is_postgres = pool.get_database_backend() == DbBackend::Postgres;
    let options = TransactionOptions {
        isolation_level: is_postgres.then_some(IsolationLevel::ReadCommitted),
        sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
        ..Default::default()
    };
    let transaction = pool.begin(options).await.or_fault()?;
    lock(&transaction, subject).await?;
    Ok(transaction)
}

/// Locks `subject` until a transaction from [`Database::begin_locked`] ends.
///
/// On SQLite there is nothing to do, since the transaction already excludes every other writer.
pub(crate) async fn lock(transaction: &Transaction, subject: &str) -> Result<()> {
    if transaction.get_database_backend() == DbBackend::Postgres {
        let sql = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))";
        let statement =
            Statement::from_sql_and_values(DbBackend::Postgres, sql, [Value::from(subject)]);
        transaction.execute_raw(statement).await.or_fault()?;
    }
    Ok(())
}

fn sqlite_options(path: &Path, connections: u32) -> ConnectOptions {
    let path = path.to_owned();
    // The URL only chooses the driver. The file's real name is set below.
    let mut options = pool_options("sqlite:postern", connections, SQLITE_DEADLINE);
    options.map_sqlx_sqlite_opts(move |sqlite| {
        sqlite
            .filename(&path)
            .create_if_missing(true)
            .foreign_keys(true)
            .journal_mode(SqliteJournalMode::Wal)
            .busy_timeout(SQLITE_BUSY_TIMEOUT)
    });
    options
}

async fn connect_to_sqlite(options: ConnectOptions) -> Result<Pool> {
    let connections = sea_orm::Database::connect(options).await.or_fault()?;
    let deadline = Deadline::new(SQLITE_DEADLINE, Arc::default(), connections.clone());
    Ok(Pool { connections, is_behind_pooler: false, deadline })
}

pub(crate) fn pool_options(
    url: &str,
    connections: u32,
    acquire_timeout: Duration,
) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options.max_connections(connections).acquire_timeout(acquire_timeout).sqlx_logging(false);
    options.test_before_acquire_if_idle_for(TEST_AFTER_IDLE);
    options
}

/// Waits for the lock on `<database>.lock`, which is held until the returned file is dropped.
async fn lock_file_beside(database: &Path) -> Result<File> {
    let path = database.with_added_extension("lock");
    let locking = tokio::task::spawn_blocking(move || -> io::Result<File> {
        let file = File::create(path)?;
        file.lock()?;
        Ok(file)
    });
    let locked = locking.await.or_fault()?;
    locked.or_fault()
}
