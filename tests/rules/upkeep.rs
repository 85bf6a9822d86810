//! What time does to keys and clients.

use postern_application::IntoVerdict;
use postern_domain::access::Endpoint;
use postern_tests::world::{ADA, World};

const DAY: i64 = 86_400;

#[tokio::test]
async fn keys_rotate_by_themselves_and_fail_no_token() {
    let world = World::new().await;
    let published =
        async || world.cases.keys.jwks().await.unwrap()["keys"].as_array().unwrap().clone();
    let first = published().await;
    world.clock.advance(30 * DAY - 3 * 3600);
    let mut counts = Vec::new();
    for _ in 0..12 {
        let token = world.tokens(ADA, Endpoint::Workbench).await.access_token;
        world.clock.advance(1800);
        world.cases.upkeep.tidy().await.unwrap();
        assert!(world.present(&token, Endpoint::Workbench).await.into_verdict().unwrap().is_ok());
        counts.push(published().await.len());
    }
    counts.dedup();
    assert_eq!(counts, [1, 2, 1]);
    assert_ne!(published().await, first);
}

#[tokio::test]
async fn a_client_that_once_signed_in_is_known_a_year_later() {
    let world = World::new().await;
    let old = world.tokens(ADA, Endpoint::Workbench).await;
    world.clock.advance(365 * DAY);
    world.cases.upkeep.tidy().await.unwrap();
    assert!(world.refresh(&old).await.into_verdict().unwrap().is_err());
    assert_eq!(world.caller(ADA).await.user().email.as_str(), ADA);
}
