//! A case gets two handles on the same counts, as two replicas would hold.

use std::{sync::Arc, time::Duration};

use postern_application::ports::RateLimiter;

use super::race;
use crate::sample::digest;

pub type Replicas = [Arc<dyn RateLimiter>; 2];

const HOUR: Duration = Duration::from_secs(3600);

/// Redis outlives a test run, so its keys must differ from one run to the next.
fn key() -> String {
    format!("{}:{}", std::process::id(), digest().0)
}

pub async fn racing_counts_are_all_distinct(replicas: Replicas) {
    let key = key();
    let counts = race(50, |n| {
        let limiter = replicas[n % 2].clone();
        let key = key.clone();
        async move { limiter.count(&key, HOUR).await.count }
    });
    let mut counts = counts.await;
    counts.sort_unstable();
    assert_eq!(counts, Vec::from_iter(1..=50));
}

pub async fn a_window_closes([first, second]: Replicas) {
    let key = key();
    let window = Duration::from_millis(100);
    assert!(first.count(&key, window).await.resets_in <= window);
    tokio::time::sleep(2 * window).await;
    assert_eq!(second.count(&key, window).await.count, 1);
}

pub async fn forgetting_one_key_spares_the_others([first, second]: Replicas) {
    let keys = [key(), key()];
    for key in &keys {
        first.count(key, HOUR).await;
    }
    second.forget(&keys[0]).await;
    assert_eq!(first.count(&keys[0], HOUR).await.count, 1);
    assert_eq!(second.count(&keys[1], HOUR).await.count, 2);
}
