//! Postern's use cases, as plain structs, and the ports that they need.
//!
//! This crate imports `domain` and a few libraries that do no I/O, and no driver or runtime. A use case
//! fetches facts through [`ports`], asks the domain for its verdict, and carries that out.

pub mod accounts;
pub mod administer;
pub mod api_tokens;
pub mod approvals;
pub mod audit;
pub mod authenticate;
pub mod calls;
pub mod capacity;
pub mod catalog;
pub mod connections;
pub mod drafts;
pub mod forms;
pub mod last_use;
pub mod oauth;
pub mod offboarding;
pub mod own_account;
pub mod ports;
pub mod remote_catalog;
pub mod rule_review;
pub mod runs;
pub mod scim;
pub mod self_service;
pub mod services;
pub mod settings;
pub mod sign_in;
pub mod signing_keys;
pub mod sources;
pub mod targets;
pub mod toolsets;
pub mod upkeep;
pub mod webhooks;
pub mod workbench;

mod claims;
mod common;
mod error;
mod fault;
mod snapshot;
mod stash;
mod use_cases;

pub use error::{Error, IntoVerdict, Reason, Verdict};
pub use fault::{Cause, Fault, Result};
pub use ports::Ports;
pub use use_cases::UseCases;
