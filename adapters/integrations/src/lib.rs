//! The servers behind the gateway: MCP over HTTP or stdio, of either era, and described REST APIs.
//!
//! This crate imports `application`, `domain` and its drivers. Nothing of a caller's request but a
//! tool's name and arguments comes in, so no caller's token can go out.

mod client;
mod connections;
mod document;
mod mcp;
mod openapi;
mod personal;
mod pools;
mod state;
mod supervisor;
mod sync;
mod upstream;
mod wait;
mod web;
mod witness;

pub use client::builder as client_builder;
pub use connections::Connections;
pub use openapi::{read_description, read_description_file};
pub use web::Http;
