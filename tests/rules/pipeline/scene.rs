//! The real HTTP adapter on loopback, in front of the use cases on fakes.

use std::{net::TcpListener, sync::Arc};

use actix_web::dev::ServerHandle;
use postern_application::ports::AuditLog;
use postern_domain::{
    access::Origins,
    audit::{AuditEntry, AuditFilter},
};
use postern_http::Site;
use postern_tests::{fakes::FakeSystem, sample, world::World};
use serde_json::json;

use super::own_source::OwnFactory;

pub struct Scene {
    pub world: World,
    pub url: String,
    server: ServerHandle,
}

/// A world with an integration of each kind, and with a repository for runs.
pub async fn world() -> World {
    let world = World::with_outside(|ports, outside| {
        ports.sources.insert(0, Arc::new(OwnFactory(outside.clone())));
    })
    .await;
    world.apply(sample::run_catalog()).await;
    let url = "https://upstream.example.test";
    let integrations = json!([
        {"name": "server", "url": url},
        {"name": "api", "openapi": format!("{url}/openapi.json"), "base_url": url, "proxy": true},
        {"name": "browser"},
        {"name": "own", "url": url},
    ]);
    world
        .apply(
            json!({"integration": integrations, "toolset": [{"name": "desk", "tools": ["own_*"]}]}),
        )
        .await;
    world
}

impl Scene {
    pub async fn start() -> Self {
        let world = world().await;
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let origins = Origins::new(sample::base(), &[]).unwrap();
        let site = Site { base: sample::base(), origins, proxies: Default::default() };
        let server = postern_http::server(
            listener,
            site,
            world.cases.clone(),
            Arc::default(),
            Arc::new(FakeSystem),
        );
        let server = server.unwrap();
        let handle = server.handle();
        tokio::spawn(server);
        Self { world, url, server: handle }
    }

    pub async fn stop(self) {
        self.server.stop(false).await;
    }

    /// Every audit row, oldest first.
    pub async fn audit_log(&self) -> Vec<AuditEntry> {
        let rows = self.world.store.entries(&AuditFilter::default(), usize::MAX).await.unwrap();
        rows.into_iter().rev().map(|row| row.entry).collect()
    }
}
