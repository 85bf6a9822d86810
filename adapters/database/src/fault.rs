//! Turning the driver's errors into faults.

use postern_application::{Cause, Fault, Result};
use postern_domain::capacity::Overload;
use sea_orm::{ConnAcquireErr, DbErr, RuntimeErr};

/// SQLite's code for a file that another process has kept locked for too long.
const SQLITE_BUSY: &str = "5";

/// Lets any error of the driver, or of decoding a column, be passed up with `?`.
pub(crate) trait OrFault<T> {
    /// Reports a failure as the database's.
    fn or_fault(self) -> Result<T>;
}

impl<T, E: Into<Cause>> OrFault<T> for Result<T, E> {
    fn or_fault(self) -> Result<T> {
        self.map_err(|error| match error.into() {
            cause if cause.downcast_ref().is_some_and(is_timeout) => Overload::Database.into(),
            cause => Fault::new("database", cause),
        })
    }
}

fn is_timeout(error: &DbErr) -> bool {
    match error {
        DbErr::ConnectionAcquire(reason) => *reason == ConnAcquireErr::Timeout,
        DbErr::Exec(RuntimeErr::SqlxError(error)) | DbErr::Query(RuntimeErr::SqlxError(error)) => {
            let code = error.as_database_error().and_then(|error| error.code());
            code.is_some_and(|code| code == SQLITE_BUSY)
        }
        _ => false,
    }
}
