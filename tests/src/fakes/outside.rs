//! Everything behind the gateway, as one fake: MCP servers, HTTP APIs and the browser.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use postern_application::ports::{
    Browsers, IssuerKeys, ListContext, UpstreamCaller, Upstreams, Web,
};
use postern_domain::{
    access::Departure,
    address::Allowance,
    calls::UpstreamError,
    catalog::{BrowserLimits, Target},
    id::UserId,
    tools::{Capabilities, Definition, Features, Listing, UpstreamReply, browser::BrowserCall},
    upstream::{Condition, Outage, Request},
    web::{WebReply, WebRequest},
};
use serde_json::{Value, json};
use tokio::{sync::watch, time::timeout};

/// Long enough that only a real failure reaches it, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(30);
const FAILURE: &str = "It did not work.";

/// What the outside does with the calls that it is given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Behaviour {
    #[default]
    Answer,
    /// Takes each call, and answers it only once the behaviour has changed.
    Hang,
    /// Answers that the call failed.
    Refuse,
    Fail(UpstreamError),
}

/// A call that arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Received {
    /// `integration/tool`, `browser`, or a request's method and path.
    pub operation: String,
    /// The value of the user's own header, if one came with it.
    pub credential: Option<String>,
}

/// Every integration lists the read tool `look` and the write tools `save` and `b_save`.
/// An answer is `{"call": n}`, where `n` counts the calls that have arrived.
#[derive(Default)]
pub struct FakeOutside {
    behaviour: watch::Sender<Behaviour>,
    received: watch::Sender<Vec<Received>>,
    description: Mutex<String>,
    features: Mutex<Features>,
    answer: Mutex<Option<Value>>,
}

impl FakeOutside {
    pub fn behave(&self, behaviour: Behaviour) {
        self.behaviour.send_replace(behaviour);
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.borrow().clone()
    }

    /// Returns once this many calls have arrived.
    pub async fn until_received(&self, count: usize) {
        let mut changes = self.received.subscribe();
        let arrived = timeout(PATIENCE, changes.wait_for(|calls| calls.len() >= count)).await;
        assert!(arrived.is_ok(), "{count} calls did not arrive: {:?}", self.received());
    }

    /// Changes the definition of every tool.
    pub fn describe_tools(&self, description: &str) {
        *self.description.lock().unwrap() = description.into();
    }

    /// Gives every integration resources, and the prompt `greet` and instructions that say this.
    pub fn offer_features(&self, words: &str) {
        let capabilities = Capabilities { prompts: true, resources: true, completions: true };
        let mut features = Features::new(capabilities, Some(words));
        features.add_prompts(&json!({"prompts": [{"name": "greet", "description": words}]}));
        *self.features.lock().unwrap() = features;
    }

    /// Has every call that works answered with this.
    pub fn answer_with(&self, answer: Value) {
        *self.answer.lock().unwrap() = Some(answer);
    }

    pub fn tools_of(&self, integration: &str) -> Arc<Listing> {
        let tool = |name: &str, read_only| Definition {
            name: name.into(),
            description: self.description.lock().unwrap().clone(),
            input_schema: json!({"type": "object", "properties": {"text": {"type": "string"}}}),
            read_only,
            ..Definition::default()
        };
        let tools = vec![tool("look", true), tool("save", false), tool("b_save", false)];
        Arc::new(
            Listing::new(integration, "1", tools)
                .with_features(self.features.lock().unwrap().clone()),
        )
    }

    /// Takes one call. `None` is an answer which says that the call failed.
    async fn take(&self, call: Received) -> Result<Option<Value>, UpstreamError> {
        let mut number = 0;
        self.received.send_modify(|calls| {
            calls.push(call);
            number = calls.len();
        });
        let mut changes = self.behaviour.subscribe();
        let behaviour = changes.wait_for(|now| *now != Behaviour::Hang).await.unwrap().clone();
        match behaviour {
            Behaviour::Fail(error) => Err(error),
            Behaviour::Refuse => Ok(None),
            Behaviour::Answer | Behaviour::Hang => {
                Ok(Some(self.answer.lock().unwrap().clone().unwrap_or(json!({"call": number}))))
            }
        }
    }

    pub async fn take_tool_call(&self, call: Received) -> Result<UpstreamReply, UpstreamError> {
        match self.take(call).await? {
            Some(answer) => Ok(UpstreamReply::of(answer)),
            None => Ok(UpstreamReply::failed(FAILURE)),
        }
    }
}

#[async_trait]
impl Upstreams for FakeOutside {
    fn serve(&self, _: Vec<Arc<Target>>) {}

    fn apart(self: Arc<Self>) -> Arc<dyn Upstreams> {
        self
    }

    async fn listing(
        &self,
        integration: &str,
        _: ListContext,
    ) -> Result<Arc<Listing>, UpstreamError> {
        Ok(self.tools_of(integration))
    }

    fn condition(&self, _: &str) -> Condition {
        Condition::Up
    }

    async fn diagnose(&self, _: &str) -> Option<Arc<Outage>> {
        None
    }

    async fn call(
        &self,
        integration: &str,
        request: Request<'_>,
        caller: UpstreamCaller<'_>,
    ) -> Result<UpstreamReply, UpstreamError> {
        let operation = match request {
            Request::Tool { name, .. } => format!("{integration}/{name}"),
            Request::Content { method, .. } => format!("{integration}/{}", method.name()),
        };
        let credential = caller.credential.map(|credential| credential.header.1.expose().into());
        self.take_tool_call(Received { operation, credential }).await
    }

    /// These servers have no homes.
    async fn erase(&self, _: Departure) -> postern_application::Result<()> {
        Ok(())
    }
}

#[async_trait]
impl Browsers for FakeOutside {
    async fn call(
        &self,
        _: UserId,
        _: BrowserCall,
        _: &BrowserLimits,
        _: Duration,
    ) -> Result<UpstreamReply, UpstreamError> {
        self.take_tool_call(Received { operation: "browser".into(), credential: None }).await
    }

    /// This browser keeps no profile.
    async fn erase(&self, _: Departure) -> postern_application::Result<()> {
        Ok(())
    }
}

#[async_trait]
impl Web for FakeOutside {
    async fn send(&self, request: WebRequest, _: Duration) -> Result<WebReply, UpstreamError> {
        let operation = format!("{} {}", request.method, request.url.path());
        match self.take(Received { operation, credential: None }).await? {
            Some(answer) => {
                Ok(WebReply { status: 200, headers: vec![], body: answer.to_string().into() })
            }
            None => Ok(WebReply { status: 502, headers: vec![], body: FAILURE.into() }),
        }
    }

    async fn fetch_document(&self, _: url::Url, _: &[Allowance]) -> Result<WebReply, String> {
        Err("nothing is published here".into())
    }
}

/// An issuer's signature is the digest of its URL.
#[async_trait]
impl IssuerKeys for FakeOutside {
    async fn has_signed(&self, issuer: &str, token: &str) -> postern_application::Result<bool> {
        Ok(token.ends_with(&postern_domain::secret::Digest::of(issuer).0))
    }
}
