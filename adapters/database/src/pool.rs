//! The connections and the transactions on which statements run, each within a deadline.

use std::time::Duration;

use async_trait::async_trait;
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, ExecResult,
    QueryResult, Statement, TransactionOptions, TransactionTrait,
};

use crate::deadline::Deadline;

/// A pool of connections, which gives each statement a transaction if they lead to a pooler.
///
/// sqlx prepares a statement in one exchange and runs it in the next. Between the two, a pooler in
/// transaction mode may lend the session to another client, whose statement would then be run with
/// our values. A transaction keeps the session.
#[derive(Clone)]
pub(crate) struct Pool {
    pub connections: DatabaseConnection,
    pub is_behind_pooler: bool,
    pub deadline: Deadline,
}

/// Dropping it rolls it back.
pub(crate) struct Transaction {
    pub inner: DatabaseTransaction,
    deadline: Deadline,
}

impl Pool {
    /// The same connections, for work that no request waits for.
    pub fn with_deadline(&self, within: Duration) -> Self {
        Self { deadline: self.deadline.extended_to(within), ..self.clone() }
    }

    pub async fn begin(&self, options: TransactionOptions) -> Result<Transaction, DbErr> {
        let inner = self.deadline.keep(self.connections.begin_with_options(options)).await?;
        Ok(Transaction { inner, deadline: self.deadline.clone() })
    }

    /// Waits for as long as it takes, for a caller who must learn the outcome.
    pub async fn query_all_patiently(
        &self,
        statement: Statement,
    ) -> Result<Vec<QueryResult>, DbErr> {
        if !self.is_behind_pooler {
            return self.connections.query_all_raw(statement).await;
        }
        let transaction = self.connections.begin().await?;
        let rows = transaction.query_all_raw(statement).await?;
        transaction.commit().await?;
        Ok(rows)
    }
}

#[async_trait]
impl ConnectionTrait for Pool {
    fn get_database_backend(&self) -> DbBackend {
        self.connections.get_database_backend()
    }

    /// An unprepared statement is a single exchange, so it needs no transaction.
    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        self.deadline.keep(self.connections.execute_unprepared(sql)).await
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        if !self.is_behind_pooler {
            return self.deadline.keep(self.connections.execute_raw(statement)).await;
        }
        let transaction = self.begin(TransactionOptions::default()).await?;
        let outcome = transaction.execute_raw(statement).await?;
        transaction.commit().await?;
        Ok(outcome)
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        if !self.is_behind_pooler {
            return self.deadline.keep(self.connections.query_one_raw(statement)).await;
        }
        let transaction = self.begin(TransactionOptions::default()).await?;
        let row = transaction.query_one_raw(statement).await?;
        transaction.commit().await?;
        Ok(row)
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        self.deadline.keep(self.query_all_patiently(statement)).await
    }
}

impl Transaction {
    pub async fn commit(self) -> Result<(), DbErr> {
        self.deadline.keep(self.inner.commit()).await
    }
}

#[async_trait]
impl ConnectionTrait for Transaction {
    fn get_database_backend(&self) -> DbBackend {
        self.inner.get_database_backend()
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        self.deadline.keep(self.inner.execute_unprepared(sql)).await
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        self.deadline.keep(self.inner.execute_raw(statement)).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        self.deadline.keep(self.inner.query_one_raw(statement)).await
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        self.deadline.keep(self.inner.query_all_raw(statement)).await
    }
}
