//! The use cases on fakes, the contract suites that need no service, and the shape of the workspace.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod approvals;
mod audit;
mod capacity;
mod catalog;
mod choices;
mod contracts;
mod credentials;
mod delivered_tree;
mod executions;
mod forms;
mod fuzzed;
mod narrowing;
mod parsers;
mod pipeline;
mod refresh;
mod results;
mod rooms;
mod rules;
mod runs;
mod search;
mod toolsets;
mod upkeep;
mod webhooks;
