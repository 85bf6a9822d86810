//! Times the lists of runs with a million stored, on SQLite and on PostgreSQL.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../services/run_reads.rs"]
mod run_reads;

use run_reads::{FullTable, Listing, listings};

const THOUSANDS: u64 = 1000;
const ROUNDS: usize = 5;

async fn median_ms(table: &FullTable, listing: &Listing) -> f64 {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        times.push(table.check_listing(listing).await);
    }
    times.sort();
    times[ROUNDS / 2].as_secs_f64() * 1000.0
}

#[tokio::main]
async fn main() {
    let postgres_url = std::env::var("TEST_DATABASE_URL").expect("run scripts/bench million");
    let folder = tempfile::tempdir().unwrap();
    let sqlite_url = format!("sqlite://{}", folder.path().join("million.db").display());
    let sqlite = FullTable::fill(&sqlite_url, THOUSANDS).await;
    let postgres = FullTable::fill(&postgres_url, THOUSANDS).await;

    println!("| First page of | SQLite ms | PostgreSQL ms |\n|---|--:|--:|");
    for listing in listings() {
        let on_sqlite = median_ms(&sqlite, &listing).await;
        let on_postgres = median_ms(&postgres, &listing).await;
        println!("| {} | {on_sqlite:.1} | {on_postgres:.1} |", listing.name);
    }
    sqlite.check_other_reads().await;
    postgres.check_other_reads().await;
}
