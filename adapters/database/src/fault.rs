//! Turning the driver's errors into faults.

use postern_application::{Cause, Fault, Result};

/// Lets any error of the driver, or of decoding a column, be passed up with `?`.
pub(crate) trait OrFault<T> {
    /// Reports a failure as the database's.
    fn or_fault(self) -> Result<T>;
}

impl<T, E: Into<Cause>> OrFault<T> for Result<T, E> {
    fn or_fault(self) -> Result<T> {
        self.map_err(|error| Fault::new("database", error))
    }
}
