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

use crate::{openapi::RestApi, personal::Sessions, supervisor::Upstream, wait::Wait, web::Http};

#[derive(Clone)]
enum Connection {
    Shared(Arc<Upstream>),
    Personal(Arc<Sessions>),
    Api(Arc<RestApi>),
}

pub struct Connections {
    /// Supervisors run here, whichever thread first sees a new catalog.
    runtime: Handle,
    http: Arc<Http>,
    served: RwLock<HashMap<String, (Arc<Target>, Connection)>>,
}

impl Connections {
    pub fn new(runtime: Handle, http: Arc<Http>) -> Self {
        Self { runtime, http, served: RwLock::default() }
    }

    fn start(&self, target: Arc<Target>) -> Option<Connection> {
        Some(match target.transport {
            Transport::Browser(_) => return None,
            Transport::OpenApi(_) => {
                Connection::Api(Arc::new(RestApi::start(target, self.http.clone(), &self.runtime)))
            }
            _ if target.personal.is_some() => {
                Connection::Personal(Sessions::start(target, self.runtime.clone()))
            }
            _ => {
                Connection::Shared(Arc::new(Upstream::start(target, Arc::default(), &self.runtime)))
            }
        })
    }

    fn get(&self, integration: &str) -> Result<Connection, UpstreamError> {
        let served = self.served.read().unwrap_or_else(PoisonError::into_inner);
        served
            .get(integration)
            .map(|(_, served)| served.clone())
            .ok_or_else(|| UpstreamError::Unavailable("it was removed".into()))
    }

    async fn list(
        &self,
        integration: &str,
        credential: Option<UpstreamCredential>,
        wait: Wait,
    ) -> Result<Arc<Listing>, UpstreamError> {
        match self.get(integration)? {
            Connection::Shared(upstream) => upstream.listing(wait).await,
            Connection::Personal(sessions) => sessions.of(credential)?.listing(wait).await,
            Connection::Api(api) => api.listing(wait).await,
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
        credential: Option<UpstreamCredential>,
    ) -> Result<Arc<Listing>, UpstreamError> {
        self.list(integration, credential, Wait::WhileNew).await
    }

    async fn listing(
        &self,
        integration: &str,
        credential: Option<UpstreamCredential>,
    ) -> Result<Arc<Listing>, UpstreamError> {
        self.list(integration, credential, Wait::UntilTimeout).await
    }

    async fn call(
        &self,
        integration: &str,
        tool: &str,
        arguments: JsonObject,
        credential: Option<UpstreamCredential>,
    ) -> Result<UpstreamReply, UpstreamError> {
        match self.get(integration)? {
            Connection::Shared(upstream) => {
                upstream.call(tool, arguments, self.http.traces.current()).await
            }
            Connection::Personal(sessions) => {
                sessions.of(credential)?.call(tool, arguments, self.http.traces.current()).await
            }
            Connection::Api(api) => api.call(tool, &arguments, credential).await,
        }
    }
}
