//! A REST API, by its description.

mod description;
mod loader;

use std::sync::Arc;

pub use description::read_description;
use loader::{Loaded, State, follow};
use postern_application::ports::{UpstreamCredential, UpstreamError, Web};
use postern_domain::{
    JsonObject,
    catalog::Target,
    tools::{Listing, UpstreamReply},
};
use tokio::{
    runtime::Handle,
    sync::watch,
    time::{Instant, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{wait::Wait, web::Http};

pub(crate) struct RestApi {
    target: Arc<Target>,
    http: Arc<Http>,
    declared: Instant,
    state: watch::Receiver<State>,
    _reader: AbortOnDropHandle<()>,
}

impl RestApi {
    pub fn start(target: Arc<Target>, http: Arc<Http>, runtime: &Handle) -> Self {
        let (publish, state) = watch::channel(None);
        let _reader =
            AbortOnDropHandle::new(runtime.spawn(follow(target.clone(), http.clone(), publish)));
        Self { target, http, declared: Instant::now(), state, _reader }
    }

    pub async fn listing(&self, wait: Wait) -> Result<Arc<Listing>, UpstreamError> {
        Ok(self.loaded(wait).await?.listing.clone())
    }

    pub async fn call(
        &self,
        tool: &str,
        arguments: &JsonObject,
        credential: Option<UpstreamCredential>,
    ) -> Result<UpstreamReply, UpstreamError> {
        let loaded = self.loaded(Wait::UntilTimeout).await?;
        let operation =
            loaded.api.operations.get(tool).ok_or_else(|| {
                UpstreamError::Unavailable("its description has just changed".into())
            })?;
        let target = credential.map_or_else(
            || self.target.clone(),
            |credential| Arc::new(self.target.acting_with(&credential.header)),
        );
        let request = match operation.request(&loaded.base, arguments) {
            Ok(request) => request.with_all(&target.headers),
            Err(invalid) => return Ok(UpstreamReply::failed(invalid.to_string())),
        };
        let reply = self.http.send(request, target.timeout).await?;
        if reply.status == 401 {
            Err(UpstreamError::Unauthorized)
        } else {
            Ok(reply.into_result().redacted(&target))
        }
    }

    async fn loaded(&self, wait: Wait) -> Result<Arc<Loaded>, UpstreamError> {
        let mut state = self.state.clone();
        let settled =
            timeout_at(wait.deadline(&self.target, self.declared), state.wait_for(Option::is_some))
                .await;
        let settled = settled.ok().and_then(|state| state.ok()?.clone());
        settled
            .unwrap_or_else(|| Err("its description is still being read".into()))
            .map_err(UpstreamError::Unavailable)
    }
}
