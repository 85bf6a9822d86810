//! The one pipeline, tried through every entrance and with every kind of source.

mod catalog_guards;
mod own_source;
mod route;
mod scene;
mod table;
