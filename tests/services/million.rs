//! Reading runs with a million of them stored: how many queries, and by which plans.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use postern_application::ports::RunStore;
use postern_database::{Database, Location};
use postern_domain::runs::{Paging, RunFilter, RunTarget, Status};
use postern_tests::sample::id;
use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};

/// One repository holds half of the runs, and a hundred share the rest. One run in 1,000 failed.
const FILL: &str = "INSERT INTO runs (id, request_id, repository, user_id, template, status, started_at, cost_micros, fingerprint, progress) \
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000) \
    SELECT UUID, UUID, 'acme/' || ((n % 200) * (n % 2)), UUID, 'fix', CASE n % 1000 WHEN 1 THEN 'FAILED' ELSE 'SUCCESS' END, n, 0, '', '{}' FROM numbers; \
    INSERT INTO run_counts SELECT repository, status, COUNT(*) FROM runs GROUP BY 1, 2";

async fn plan(direct: &DatabaseConnection, mut query: Statement) -> String {
    let (explain, column) = if query.db_backend == DbBackend::Sqlite {
        ("EXPLAIN QUERY PLAN", 3)
    } else {
        ("EXPLAIN", 0)
    };
    query.sql = format!("{explain} {}", query.sql);
    let rows = direct.query_all_raw(query).await.unwrap();
    rows.iter().map(|row| row.try_get_by_index::<String>(column).unwrap() + "\n").collect()
}

async fn check(url: &str, fill: &str) {
    let mut database = Database::open(&Location::parse(url).unwrap()).await.unwrap();
    let direct = sea_orm::Database::connect(url).await.unwrap();
    direct.execute_unprepared(fill).await.unwrap();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let sink = seen.clone();
    database.observe_reads(move |query| sink.lock().unwrap().push(query.clone()));
    let expect_indexed = async |count: usize| {
        let queries = std::mem::take(&mut *seen.lock().unwrap());
        assert_eq!(queries.len(), count);
        for query in queries {
            let plan = plan(&direct, query.clone()).await;
            assert!(
                !plan.contains("Seq Scan on runs") && !plan.contains("SCAN runs\n"),
                "{query}\n{plan}"
            );
        }
    };

    let within = |names: &[&str]| RunFilter {
        repositories: Some(names.iter().map(|name| format!("acme/{name}")).collect()),
        ..RunFilter::default()
    };
    for (filter, total) in [
        (RunFilter::default(), 1_000_000),
        (within(&["0", "1", "3"]), 510_000),
        (within(&["1", "3"]), 10_000),
        (within(&["new"]), 0),
        (RunFilter { status: Some(Status::Failed), ..RunFilter::default() }, 1000),
        (RunFilter { status: Some(Status::Failed), ..within(&["0", "1"]) }, 1000),
        (RunFilter { status: Some(Status::Success), ..within(&["0", "1"]) }, 504_000),
        (RunFilter { request: Some(id()), ..within(&["0"]) }, 0),
    ] {
        let began = Instant::now();
        let page = database.list(&filter, Paging::default()).await.unwrap();
        println!("{:?} {:?} {filter:?}", direct.get_database_backend(), began.elapsed());
        assert_eq!((page.runs.len() as u64, page.total), (total.min(50), total));
        // An empty page has no row to carry the total.
        expect_indexed(if total == 0 { 2 } else { 1 }).await;
    }
    for target in [RunTarget::Run(id()), RunTarget::Request(id())] {
        assert_eq!(database.run(target).await, Ok(None));
        expect_indexed(1).await;
    }
    assert_eq!(database.waiting(&within(&["0"]), 100).await, Ok(vec![]));
    expect_indexed(1).await;
}

#[tokio::test]
async fn on_postgres() {
    check(
        &super::new_database().await,
        &(FILL.replace("UUID", "lpad(n::text, 32, '0')::uuid") + "; ANALYZE"),
    )
    .await;
}

#[tokio::test]
async fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}", folder.path().join("million.db").display());
    check(&url, &FILL.replace("UUID", "CAST(printf('%016d', n) AS BLOB)")).await;
}
