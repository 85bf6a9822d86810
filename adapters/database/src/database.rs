//! Opening the database, and taking its locks.

use std::{fs::File, path::PathBuf, time::Duration};

use postern_application::{Fault, Result};
use postern_domain::secret::Secret;
use postern_migrations::{Migrator, MigratorTrait};
use sea_orm::{
    ConnectOptions, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend,
    IsolationLevel, SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait, Value,
    sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode},
};

use crate::{fault::OrFault, standings::Standings};

/// How long a call waits for a connection before it fails.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Secret),
}

impl Location {
    /// `None` unless `url` is a `postgres:`, `postgresql:` or `sqlite:` URL.
    pub fn parse(url: &str) -> Option<Self> {
        match url.split_once(':')?.0 {
            "postgres" | "postgresql" => Some(Self::Postgres(Secret::new(url))),
            "sqlite" => {
                Some(Self::Sqlite(url.parse::<SqliteConnectOptions>().ok()?.get_filename().into()))
            }
            _ => None,
        }
    }
}

pub struct Database {
    pub(crate) reader: DatabaseConnection,
    /// On SQLite a single connection, so that writers queue here and do not spin on the file.
    pub(crate) writer: DatabaseConnection,
    pub(crate) standings: Standings,
}

impl Database {
    /// Connects and migrates. Any number of processes may do so at once.
    pub async fn open(location: &Location) -> Result<Self> {
        let (database, _opening) = match location {
            Location::Postgres(url) => {
                let pool = sea_orm::Database::connect(options(url.expose(), 16)).await;
                // The driver's message may repeat the URL, and so its password.
                let pool = pool.map_err(|e| Fault(e.to_string().replace(url.expose(), "…")))?;
                (Self::of(pool.clone(), pool), None)
            }
            Location::Sqlite(path) => {
                // SQLite does not wait for its lock while a new file is switched to WAL.
                let lock = path.with_added_extension("lock");
                let locking =
                    move || File::create(lock).and_then(|file| file.lock().map(|()| file));
                let opening = tokio::task::spawn_blocking(locking).await.or_fault()?.or_fault()?;
                let writer = sqlite(path.clone(), 1).await?;
                (Self::of(sqlite(path.clone(), 4).await?, writer), Some(opening))
            }
        };
        let transaction = database.begin_locked("migrations").await?;
        Migrator::up(&transaction, None).await.or_fault()?;
        transaction.commit().await.or_fault()?;
        Ok(database)
    }

    fn of(reader: DatabaseConnection, writer: DatabaseConnection) -> Self {
        Self { standings: Standings::start(reader.clone(), PATIENCE), reader, writer }
    }

    /// A transaction that excludes every other one on `subject`, in any process. The lock is a
    /// statement of its own at READ COMMITTED, so what follows sees what the last holder wrote.
    pub(crate) async fn begin_locked(&self, subject: &str) -> Result<DatabaseTransaction> {
        let postgres = self.writer.get_database_backend() == DbBackend::Postgres;
        let options = TransactionOptions {
            isolation_level: postgres.then_some(IsolationLevel::ReadCommitted),
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
            ..Default::default()
        };
        let transaction = self.writer.begin_with_options(options).await.or_fault()?;
        self.also_lock(&transaction, subject).await?;
        Ok(transaction)
    }

    /// On SQLite the transaction already excludes every other writer.
    pub(crate) async fn also_lock(
        &self,
        transaction: &DatabaseTransaction,
        subject: &str,
    ) -> Result<()> {
        if transaction.get_database_backend() == DbBackend::Postgres {
            let sql = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))";
            transaction.execute_raw(self.sql(sql, [subject.into()])).await.or_fault()?;
        }
        Ok(())
    }

    /// Tells `observer` of each read outside a transaction.
    pub fn observe_reads(&mut self, observer: impl Fn(&Statement) + Send + Sync + 'static) {
        self.reader.set_metric_callback(move |query| observer(query.statement));
    }

    pub(crate) fn sql(&self, text: &str, values: impl IntoIterator<Item = Value>) -> Statement {
        Statement::from_sql_and_values(self.reader.get_database_backend(), text, values)
    }
}

fn options(url: &str, connections: u32) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options.max_connections(connections).acquire_timeout(PATIENCE).sqlx_logging(false);
    options.test_before_acquire_if_idle_for(Duration::from_millis(500));
    options
}

async fn sqlite(path: PathBuf, connections: u32) -> Result<DatabaseConnection> {
    let mut options = options("sqlite:postern", connections);
    options.acquire_timeout(6 * PATIENCE).map_sqlx_sqlite_opts(move |file| {
        let file = file.filename(&path).create_if_missing(true).foreign_keys(true);
        file.journal_mode(SqliteJournalMode::Wal).busy_timeout(4 * PATIENCE)
    });
    sea_orm::Database::connect(options).await.or_fault()
}
