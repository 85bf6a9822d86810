//! The stores, on SeaORM: SQLite or PostgreSQL, from one set of migrations.
//!
//! This crate imports `application`, `domain`, `migrations` and its driver. An atomic step locks,
//! reads the facts, asks the domain for its verdict, and writes it.

mod accounts;
mod api_tokens;
mod approvals;
mod audit;
mod audit_append;
mod audit_batch;
mod audit_order;
mod audit_pruning;
mod audit_sums;
mod audit_usage;
mod clients;
mod column;
mod config;
mod connections;
mod database;
mod deadline;
mod embeddings;
mod entities;
mod fault;
mod grants;
mod holdings;
mod keyed_calls;
mod offboarding;
mod passwords;
mod pins;
mod pool;
mod postgres;
mod quotas;
mod reports;
mod rows;
mod run_lists;
mod run_rows;
mod run_totals;
mod runs;
mod scim;
mod scim_groups;
mod services;
mod standings;
mod stash;
mod transfer;
mod upkeep;
mod webhooks;

pub use database::{Database, Location};
