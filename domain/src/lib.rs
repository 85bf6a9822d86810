//! Every rule of Postern, as plain synchronous code.
//!
//! This crate imports pure libraries only. It has no I/O, clock or randomness: the time and fresh
//! ids arrive as values.

pub mod access;
pub mod address;
pub mod approvals;
pub mod audit;
pub mod audit_export;
pub mod audit_floods;
pub mod calls;
pub mod capacity;
pub mod catalog;
pub mod connections;
pub mod elicitation;
pub mod forms;
pub mod id;
pub mod json;
pub mod limits;
pub mod network;
pub mod oauth;
pub mod openapi;
pub mod results;
pub mod rules;
pub mod runs;
pub mod sandbox;
pub mod scim;
pub mod secret;
pub mod settings;
pub mod stash;
pub mod switches;
pub mod text;
pub mod tools;
pub mod toolsets;
pub mod upkeep;
pub mod upstream;
pub mod usage;
pub mod web;
pub mod webhooks;

#[cfg(test)]
mod testing;

/// A moment in UTC. Stores keep it to the millisecond.
pub type Timestamp = chrono::DateTime<chrono::Utc>;

pub type JsonObject = serde_json::Map<String, serde_json::Value>;
