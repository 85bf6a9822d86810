//! Each user's own account at an integration.

mod attempt;
mod client;
mod credential;
pub mod discovery;
mod token;

pub use attempt::{Attempt, ConnectRefusal, Progress};
pub use client::OAuthClient;
pub use credential::{Connection, Credential, REFRESH_LEASE};
pub use token::TokenRefusal;
