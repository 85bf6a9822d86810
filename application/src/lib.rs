//! Postern's use cases, as plain structs, and the ports that they need.
//!
//! This crate imports `domain` and `tracing`, and no driver or runtime.

pub mod accounts;
pub mod administer;
pub mod audit;
pub mod authenticate;
pub mod calls;
pub mod catalog;
pub mod connections;
pub mod oauth;
pub mod ports;
pub mod runs;
pub mod self_service;
pub mod settings;
pub mod sign_in;
pub mod signing_keys;
pub mod sources;
pub mod targets;
pub mod upkeep;
pub mod workbench;

mod fault;
mod snapshot;
mod use_cases;

pub use fault::{Fault, Result, Verdict};
pub use use_cases::{Ports, UseCases};
