//! The connection to each integration of the catalog, by name.

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError, RwLock},
};

use async_trait::async_trait;
use postern_application::{
    Fault,
    ports::{ListContext, UpstreamCaller, Upstreams},
};
use postern_domain::{
    access::Departure,
    calls::UpstreamError,
    catalog::{Target, Transport},
    tools::{Listing, UpstreamReply},
    upstream::{Condition, Outage, Request},
};

use crate::{openapi::RestApi, personal::PersonalSessions, upstream::Upstream, web::Http};

#[derive(Clone)]
enum Connection {
    /// An MCP server with one session, which all users share.
    Shared(Arc<Upstream>),
    /// An MCP server with a session for each user: with their own account, or in their own process.
    Personal(Arc<PersonalSessions>),
    Api(Arc<RestApi>),
}

struct Entry {
    target: Arc<Target>,
    connection: Connection,
}

/// Keeps a connection to each MCP server and REST API of the catalog, and makes calls on them.
pub struct Connections {
    http: Arc<Http>,
    by_name: RwLock<HashMap<String, Entry>>,
}

impl Connections {
    pub fn new(http: Arc<Http>) -> Self {
        Self { http, by_name: RwLock::default() }
    }

    /// Begins to connect in the background. Returns `None` for the browser, which has an adapter
    /// of its own.
    fn start(&self, target: Arc<Target>) -> Option<Entry> {
        let connection = match target.transport {
            Transport::Browser(_) => return None,
            Transport::OpenApi(_) => {
                let api = RestApi::start(target.clone(), self.http.clone());
                Connection::Api(Arc::new(api))
            }
            _ => {
                // A process is given the proxy's password, and may repeat it.
                let mut with_secrets = Target::clone(&target);
                with_secrets.secrets.extend(self.http.network.secrets());
                let with_secrets = Arc::new(with_secrets);
                let http = self.http.clone();
                if target.personal.is_some() || target.per_user().is_some() {
                    Connection::Personal(PersonalSessions::start(with_secrets, http))
                } else {
                    Connection::Shared(Arc::new(Upstream::start(
                        with_secrets,
                        http,
                        Arc::default(),
                    )))
                }
            }
        };
        Some(Entry { target, connection })
    }

    fn get(&self, integration: &str) -> Result<Connection, UpstreamError> {
        let by_name = self.by_name.read().unwrap_or_else(PoisonError::into_inner);
        match by_name.get(integration) {
            Some(entry) => Ok(entry.connection.clone()),
            None => Err(UpstreamError::Unavailable("it was removed".into())),
        }
    }
}

#[async_trait]
impl Upstreams for Connections {
    fn serve(&self, targets: Vec<Arc<Target>>) {
        let mut by_name = self.by_name.write().unwrap_or_else(PoisonError::into_inner);
        // Whatever is left in here at the end is dropped, which closes its connection.
        let mut previous = std::mem::take(&mut *by_name);
        for target in targets {
            let name = target.name.to_string();
            let unchanged = previous.remove(&name).filter(|entry| entry.target == target);
            if let Some(entry) = unchanged.or_else(|| self.start(target)) {
                by_name.insert(name, entry);
            }
        }
    }

    fn apart(self: Arc<Self>) -> Arc<dyn Upstreams> {
        Arc::new(Self::new(self.http.clone()))
    }

    async fn listing(
        &self,
        integration: &str,
        ListContext { user, credential, wait }: ListContext,
    ) -> Result<Arc<Listing>, UpstreamError> {
        match self.get(integration)? {
            Connection::Shared(upstream) => upstream.listing(wait).await,
            Connection::Personal(sessions) => {
                let user = user.ok_or(UpstreamError::Unauthorized)?;
                sessions.for_user(user, credential)?.listing(wait).await
            }
            Connection::Api(api) => api.listing(wait).await,
        }
    }

    fn condition(&self, integration: &str) -> Condition {
        match self.get(integration) {
            Ok(Connection::Shared(upstream)) => upstream.condition(),
            Ok(Connection::Personal(sessions)) => sessions.condition(),
            Ok(Connection::Api(api)) => api.condition(),
            Err(_) => Condition::Unknown,
        }
    }

    async fn diagnose(&self, integration: &str) -> Option<Arc<Outage>> {
        match self.get(integration).ok()? {
            Connection::Shared(upstream) => upstream.diagnose(),
            Connection::Personal(sessions) => sessions.diagnose().await,
            Connection::Api(api) => api.diagnose().await,
        }
    }

    async fn call(
        &self,
        integration: &str,
        request: Request<'_>,
        caller: UpstreamCaller<'_>,
    ) -> Result<UpstreamReply, UpstreamError> {
        let UpstreamCaller { user, credential, client } = caller;
        let upstream = match self.get(integration)? {
            Connection::Shared(upstream) => upstream,
            Connection::Personal(sessions) => sessions.for_user(user, credential)?,
            Connection::Api(api) => {
                let Request::Tool { name, arguments } = request else {
                    return Ok(UpstreamReply::failed("A REST API has only tools."));
                };
                return api.call(name, &arguments, credential).await;
            }
        };
        upstream.call(&request, user, client).await
    }

    async fn erase(&self, departure: Departure) -> Result<(), Fault> {
        if !self.http.sandboxes.has_homes_from_before(departure) {
            return Ok(());
        }
        for entry in self.by_name.read().unwrap_or_else(PoisonError::into_inner).values() {
            if let Connection::Personal(sessions) = &entry.connection {
                sessions.close(departure.user);
            }
        }
        let removal = self.http.sandboxes.erase_homes(departure.user).await;
        removal.map_err(|error| Fault::new("erasing a user's homes", error))
    }
}
