//! Why an upstream failed, in the words that MCP and REST share. A model may read them.

pub(crate) const CLOSED: &str = "it closed the connection";
pub(crate) const INVALID_HEADER: &str = "one of its headers has an invalid value";
pub(crate) const TOO_LARGE: &str = "its reply is over the limit of 16 MiB";
pub(crate) const UNREACHABLE: &str = "it cannot be reached";
