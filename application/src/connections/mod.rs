//! Connecting users' own accounts, and using them.

mod connect;
mod credentials;
mod registry;

pub use connect::{Account, Connect, Next};
pub use credentials::UpstreamCredentials;
pub use registry::Registry;

/// For a request to an authorization server.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(15);
