//! Reading runs from a full table: how many queries it takes, by which plans, and how long.
//!
//! A test does this with a table just large enough that a plan matters, and a benchmark with a million.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use postern_application::ports::RunStore;
use postern_database::{Database, Location};
use postern_domain::runs::{Paging, RunFilter, RunTarget, Status};
use postern_tests::sample::id;
use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};

pub struct FullTable {
    database: Database,
    /// A connection beside the adapter's, which fills the table and asks for plans.
    direct: DatabaseConnection,
    queries: Arc<Mutex<Vec<Statement>>>,
    thousands: u64,
}

pub struct Listing {
    pub name: &'static str,
    filter: RunFilter,
    /// How many of each 1,000 runs match.
    per_thousand: u64,
}

fn within(repositories: &[&str]) -> RunFilter {
    let names = repositories.iter().map(|name| format!("acme/{name}"));
    RunFilter { repositories: Some(names.collect()), ..RunFilter::default() }
}

pub fn listings() -> Vec<Listing> {
    let listing = |name, filter, per_thousand| Listing { name, filter, per_thousand };
    let with_status = |status, filter| RunFilter { status: Some(status), ..filter };
    vec![
        listing("All", RunFilter::default(), 1000),
        listing("A large and two small repositories", within(&["0", "1", "3"]), 510),
        listing("Two small repositories", within(&["1", "3"]), 10),
        listing("A repository without runs", within(&["new"]), 0),
        listing("Failed", with_status(Status::Failed, RunFilter::default()), 1),
        listing("Failed, in two repositories", with_status(Status::Failed, within(&["0", "1"])), 1),
        listing(
            "Done, in two repositories",
            with_status(Status::Success, within(&["0", "1"])),
            504,
        ),
        listing("One work request", RunFilter { request: Some(id()), ..within(&["0"]) }, 0),
    ]
}

/// One repository holds half of the runs, and a hundred share the rest. One run in 1,000 failed.
fn fill_sql(backend: DbBackend, rows: u64) -> String {
    let is_sqlite = backend == DbBackend::Sqlite;
    let uuid =
        if is_sqlite { "CAST(printf('%016d', n) AS BLOB)" } else { "lpad(n::text, 32, '0')::uuid" };
    // PostgreSQL gathers statistics by itself in time, and SQLite never does.
    let analyze = if is_sqlite { "" } else { "ANALYZE" };
    format!(
        "INSERT INTO runs (id, request_id, repository, user_id, template, status, started_at, \
            cost_micros, fingerprint, progress) \
         WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows}) \
         SELECT {uuid}, {uuid}, 'acme/' || ((n % 200) * (n % 2)), {uuid}, 'fix', \
            CASE n % 1000 WHEN 1 THEN 'FAILED' ELSE 'SUCCESS' END, n, 0, '', '{{}}' FROM numbers; \
         INSERT INTO run_counts SELECT repository, status, COUNT(*) FROM runs GROUP BY 1, 2; \
         {analyze}"
    )
}

impl FullTable {
    /// Fills the empty database at `url` with this many thousand runs.
    pub async fn fill(url: &str, thousands: u64) -> Self {
        let mut database = Database::open(&Location::parse(url).unwrap()).await.unwrap();
        let direct = sea_orm::Database::connect(url).await.unwrap();
        let fill = fill_sql(direct.get_database_backend(), 1000 * thousands);
        direct.execute_unprepared(&fill).await.unwrap();

        let queries = Arc::new(Mutex::new(Vec::new()));
        let sink = queries.clone();
        database.observe_reads(move |query| sink.lock().unwrap().push(query.clone()));
        Self { database, direct, queries, thousands }
    }

    /// Reads the first page, checks it and its queries, and gives the time that the read took.
    pub async fn check_listing(&self, listing: &Listing) -> Duration {
        let began = Instant::now();
        let page = self.database.list(&listing.filter, Paging::default()).await.unwrap();
        let took = began.elapsed();

        let total = listing.per_thousand * self.thousands;
        assert_eq!(page.total, total, "{}", listing.name);
        assert_eq!(page.runs.len() as u64, total.min(Paging::default().limit), "{}", listing.name);
        // An empty page has no row to carry the total.
        self.expect_indexed_queries(if total == 0 { 2 } else { 1 }).await;
        took
    }

    pub async fn check_other_reads(&self) {
        for target in [RunTarget::Run(id()), RunTarget::Request(id())] {
            assert_eq!(self.database.run(target).await, Ok(None));
            self.expect_indexed_queries(1).await;
        }
        assert_eq!(self.database.waiting(&within(&["0"]), 100).await, Ok(vec![]));
        self.expect_indexed_queries(1).await;
    }

    async fn expect_indexed_queries(&self, count: usize) {
        let queries = std::mem::take(&mut *self.queries.lock().unwrap());
        assert_eq!(queries.len(), count);
        for query in queries {
            let plan = self.plan(query.clone()).await;
            let scans_all = plan.contains("Seq Scan on runs") || plan.contains("SCAN runs\n");
            assert!(!scans_all, "{query}\n{plan}");
        }
    }

    async fn plan(&self, mut query: Statement) -> String {
        let is_sqlite = query.db_backend == DbBackend::Sqlite;
        let explain = if is_sqlite { "EXPLAIN QUERY PLAN" } else { "EXPLAIN" };
        let column = if is_sqlite { "detail" } else { "QUERY PLAN" };
        query.sql = format!("{explain} {}", query.sql);
        let rows = self.direct.query_all_raw(query).await.unwrap();
        rows.iter().map(|row| row.try_get::<String>("", column).unwrap() + "\n").collect()
    }
}
