//! The schema, for SQLite and PostgreSQL. This crate imports `sea-orm-migration` only.
//!
//! A released migration is never edited. Times are milliseconds since 1970, which both databases
//! store and compare alike.

mod m0001_gateway;
mod m0002_runs;
mod m0003_integrations;
mod m0004_portal;
mod m0005_rules;
mod m0006_stash;
mod m0007_embeddings;
mod m0008_memberships;
mod m0009_offboarding;
mod m0010_api_tokens;
mod m0011_scim;
mod m0012_services;
mod m0013_run_search;
mod m0014_audit_sums;

pub use sea_orm_migration::MigratorTrait;
use sea_orm_migration::prelude::*;

/// Applies the migrations that a database has not had yet, oldest first.
pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(m0001_gateway::Migration),
            Box::new(m0002_runs::Migration),
            Box::new(m0003_integrations::Migration),
            Box::new(m0004_portal::Migration),
            Box::new(m0005_rules::Migration),
            Box::new(m0006_stash::Migration),
            Box::new(m0007_embeddings::Migration),
            Box::new(m0008_memberships::Migration),
            Box::new(m0009_offboarding::Migration),
            Box::new(m0010_api_tokens::Migration),
            Box::new(m0011_scim::Migration),
            Box::new(m0012_services::Migration),
            Box::new(m0013_run_search::Migration),
            Box::new(m0014_audit_sums::Migration),
        ]
    }
}

fn table<const N: usize>(name: &'static str, columns: [ColumnDef; N]) -> TableCreateStatement {
    let mut table = Table::create();
    table.table(name);
    for column in columns {
        table.col(column);
    }
    table
}

/// A foreign key from `column` to the `id` of `parent`. Deleting the parent deletes the row too.
fn owned_by(parent: &'static str, column: &'static str) -> ForeignKeyCreateStatement {
    ForeignKey::create()
        .from_col(column)
        .to(parent, "id")
        .on_delete(ForeignKeyAction::Cascade)
        .take()
}

/// An index named `<table>_by_<columns>`.
fn index(table: &'static str, columns: &[&'static str]) -> IndexCreateStatement {
    let mut index = Index::create();
    index.name(format!("{table}_by_{}", columns.join("_"))).table(table);
    for column in columns {
        index.col(*column);
    }
    index
}

/// Makes `column` its table's primary key.
fn key(mut column: ColumnDef) -> ColumnDef {
    column.primary_key().take()
}
