//! One SeaORM entity for each table.
//!
//! Times are milliseconds since 1970, and a column named `sealed` is encrypted. A new table also
//! needs a line in `transfer.rs`, so that a restore copies it.

pub(crate) mod api_keys;
pub(crate) mod api_tokens;
pub(crate) mod approvals;
pub(crate) mod attempts;
pub(crate) mod audit;
pub(crate) mod audit_blocks;
pub(crate) mod audit_sums;
pub(crate) mod catalog;
pub(crate) mod clients;
pub(crate) mod codes;
pub(crate) mod connections;
pub(crate) mod consents;
pub(crate) mod departures;
pub(crate) mod devices;
pub(crate) mod embeddings;
pub(crate) mod grants;
pub(crate) mod identities;
pub(crate) mod keyed_calls;
pub(crate) mod password_links;
pub(crate) mod pins;
pub(crate) mod quotas;
pub(crate) mod refresh_tokens;
pub(crate) mod registrations;
pub(crate) mod revocations;
pub(crate) mod run_artifacts;
pub(crate) mod run_counts;
pub(crate) mod runs;
pub(crate) mod scim_groups;
pub(crate) mod scim_members;
pub(crate) mod scim_users;
pub(crate) mod services;
pub(crate) mod sessions;
pub(crate) mod settings;
pub(crate) mod signing_keys;
pub(crate) mod spending;
pub(crate) mod spent_assertions;
pub(crate) mod stash;
pub(crate) mod users;
pub(crate) mod webhooks;
