//! The totals that are kept beside the runs: how many have each status, and what they have cost.
//!
//! The database does each addition itself, since runs under different locks share a total.

use postern_application::Result;
use postern_domain::{
    Timestamp,
    runs::{Status, Usage},
};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, sea_query::OnConflict};

use crate::{
    column::to_text,
    entities::{run_counts, spending},
    fault::OrFault,
    pool::Transaction,
    rows::insert_or_update,
};

/// Adds `amount`, which may be negative, to the number of a repository's runs that have `status`.
pub(crate) async fn add_to_count(
    transaction: &Transaction,
    repository: &str,
    status: Status,
    amount: i64,
) -> Result<()> {
    use run_counts::Column;

    let row = run_counts::Model { repository: repository.into(), status: to_text(status), amount };
    let add = OnConflict::columns([Column::Repository, Column::Status])
        .value(Column::Amount, Column::Amount.into_expr().add(amount))
        .to_owned();
    insert_or_update(transaction, row, add).await
}

/// Adds to what an organization has spent in the month of `at`.
pub(crate) async fn add_to_spending(
    transaction: &Transaction,
    organization: &str,
    at: Timestamp,
    micros: i64,
) -> Result<()> {
    use spending::Column;

    if micros == 0 {
        return Ok(());
    }
    let row = spending::Model {
        organization: organization.into(),
        month: Usage::month(at),
        amount: micros,
    };
    let add = OnConflict::columns([Column::Organization, Column::Month])
        .value(Column::Amount, Column::Amount.into_expr().add(micros))
        .to_owned();
    insert_or_update(transaction, row, add).await
}

/// Reads what an organization has spent in the month of `at`.
pub(crate) async fn spent_micros(
    transaction: &Transaction,
    organization: &str,
    at: Timestamp,
) -> Result<i64> {
    let key = (organization.to_owned(), Usage::month(at));
    let row = spending::Entity::find_by_id(key).one(transaction).await.or_fault()?;
    Ok(row.map_or(0, |row| row.amount))
}
