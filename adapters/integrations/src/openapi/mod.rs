//! A REST API, by its description.

mod description;
mod loader;

use std::sync::Arc;

pub use description::read_description;
use loader::{Loaded, Loader, State};
use postern_application::ports::{UpstreamCredential, Wait, Web};
use postern_domain::{
    JsonObject,
    calls::UpstreamError,
    catalog::Target,
    tools::{Listing, UpstreamReply},
};
use reqwest::StatusCode;
use tokio::{
    runtime::Handle,
    sync::watch,
    time::{Instant, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{wait::deadline, web::Http};

/// A REST API whose operations are tools. A background task keeps its description up to date.
pub(crate) struct RestApi {
    target: Arc<Target>,
    http: Arc<Http>,
    declared: Instant,
    state: watch::Receiver<State>,
    _loader: AbortOnDropHandle<()>,
}

impl RestApi {
    pub fn start(target: Arc<Target>, http: Arc<Http>, runtime: &Handle) -> Self {
        let (publish, state) = watch::channel(None);
        let loader = Loader::new(target.clone(), http.clone(), publish);
        let _loader = AbortOnDropHandle::new(runtime.spawn(loader.run()));
        Self { target, http, declared: Instant::now(), state, _loader }
    }

    pub async fn listing(&self, wait: Wait) -> Result<Arc<Listing>, UpstreamError> {
        let loaded = self.loaded(wait).await?;
        Ok(loaded.listing.clone())
    }

    pub async fn call(
        &self,
        tool: &str,
        arguments: &JsonObject,
        credential: Option<UpstreamCredential>,
    ) -> Result<UpstreamReply, UpstreamError> {
        let loaded = self.loaded(Wait::UntilTimeout).await?;
        let Some(operation) = loaded.api.operations.get(tool) else {
            return Err(UpstreamError::Unavailable("its description has just changed".into()));
        };
        let target = match credential {
            Some(credential) => Arc::new(self.target.acting_with(&credential.header)),
            None => self.target.clone(),
        };
        let request = match operation.request(&loaded.base, arguments) {
            Ok(request) => request.with_all(&target.headers),
            Err(invalid) => return Ok(UpstreamReply::failed(invalid.to_string())),
        };
        let reply = self.http.send(request, target.timeout).await?;
        if reply.status == StatusCode::UNAUTHORIZED.as_u16() {
            return Err(UpstreamError::Unauthorized);
        }
        Ok(reply.into_result().redacted(&target))
    }

    /// Waits until the first attempt to load the description has ended.
    async fn loaded(&self, wait: Wait) -> Result<Arc<Loaded>, UpstreamError> {
        let mut state = self.state.clone();
        let deadline = deadline(wait, &self.target, self.declared);
        let waited = timeout_at(deadline, state.wait_for(Option::is_some)).await;
        let settled = waited.ok().and_then(Result::ok);
        match settled.as_deref() {
            Some(Some(outcome)) => outcome.clone().map_err(UpstreamError::Unavailable),
            _ => Err(UpstreamError::Unavailable("its description is still being read".into())),
        }
    }
}
