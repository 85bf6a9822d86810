//! Turning the driver's errors into faults.

use postern_application::{Fault, Result};

pub(crate) trait Db<T> {
    /// Reports a failure as the database's.
    fn db(self) -> Result<T>;
}

impl<T, E: std::fmt::Display> Db<T> for Result<T, E> {
    fn db(self) -> Result<T> {
        self.map_err(|error| Fault::new("database", error))
    }
}
