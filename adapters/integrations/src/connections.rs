//! The connection to each integration of the catalog, by name.

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError, RwLock},
};

use async_trait::async_trait;
use postern_application::ports::{UpstreamCredential, UpstreamError, Upstreams};
use postern_domain::{
    JsonObject,
    catalog::{Target, Transport},
    tools::{Listing, UpstreamReply},
};
use tokio::runtime::Handle;

use crate::{openapi::Described, personal::Sessions, supervisor::Upstream, web::Http};

#[derive(Clone)]
enum Served {
    Shared(Arc<Upstream>),
    Personal(Arc<Sessions>),
    Api(Arc<Described>),
}

pub struct Connections {
    /// Supervisors run here, whichever thread first sees a new catalog.
    runtime: Handle,
    http: Arc<Http>,
    served: RwLock<HashMap<String, (Arc<Target>, Served)>>,
}

impl Connections {
    pub fn new(runtime: Handle, http: Arc<Http>) -> Self {
        Self { runtime, http, served: RwLock::default() }
    }

    fn start(&self, target: Arc<Target>) -> Option<Served> {
        Some(match target.transport {
            Transport::Browser(_) => return None,
            Transport::OpenApi(_) => {
                Served::Api(Arc::new(Described::start(target, self.http.clone(), &self.runtime)))
            }
            _ if target.personal.is_some() => {
                Served::Personal(Sessions::start(target, self.runtime.clone()))
            }
            _ => Served::Shared(Arc::new(Upstream::start(target, Arc::default(), &self.runtime))),
        })
    }

    fn get(&self, integration: &str) -> Result<Served, UpstreamError> {
        let served = self.served.read().unwrap_or_else(PoisonError::into_inner);
        served
            .get(integration)
            .map(|(_, served)| served.clone())
            .ok_or_else(|| UpstreamError::Unavailable("it was removed".into()))
    }

    async fn list(
        &self,
        integration: &str,
        acting: Option<UpstreamCredential>,
        patient: bool,
    ) -> Result<Arc<Listing>, UpstreamError> {
        match self.get(integration)? {
            Served::Shared(upstream) => upstream.listing(patient).await,
            Served::Personal(sessions) => sessions.of(acting)?.listing(patient).await,
            Served::Api(api) => api.listing(patient).await,
        }
    }
}

#[async_trait]
impl Upstreams for Connections {
    fn serve(&self, targets: Vec<Arc<Target>>) {
        let mut served = self.served.write().unwrap_or_else(PoisonError::into_inner);
        let mut earlier = std::mem::take(&mut *served);
        for target in targets {
            let name = target.name.to_string();
            let unchanged = earlier.remove(&name).filter(|(known, _)| *known == target);
            served.extend(
                unchanged
                    .or_else(|| Some((target.clone(), self.start(target)?)))
                    .map(|entry| (name, entry)),
            );
        }
    }

    async fn listing_at_hand(
        &self,
        integration: &str,
        acting: Option<UpstreamCredential>,
    ) -> Result<Arc<Listing>, UpstreamError> {
        self.list(integration, acting, false).await
    }

    async fn listing(
        &self,
        integration: &str,
        acting: Option<UpstreamCredential>,
    ) -> Result<Arc<Listing>, UpstreamError> {
        self.list(integration, acting, true).await
    }

    async fn call(
        &self,
        integration: &str,
        tool: &str,
        arguments: JsonObject,
        acting: Option<UpstreamCredential>,
    ) -> Result<UpstreamReply, UpstreamError> {
        match self.get(integration)? {
            Served::Shared(upstream) => {
                upstream.call(tool, arguments, self.http.traces.current()).await
            }
            Served::Personal(sessions) => {
                sessions.of(acting)?.call(tool, arguments, self.http.traces.current()).await
            }
            Served::Api(api) => api.call(tool, &arguments, acting).await,
        }
    }
}
