//! What surrounds every request: its id, its span, its metrics and the bounds on what it takes.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use actix_web::{
    HttpRequest, HttpResponse,
    body::MessageBody,
    dev::{ServiceRequest, ServiceResponse},
    http::{
        StatusCode,
        header::{HeaderName, HeaderValue},
    },
    middleware::Next,
    rt::time::timeout,
    web::Data,
};
use postern_application::{
    Fault,
    calls::Directory,
    capacity::Capacity,
    ports::{CallMetrics, Traces},
};
use postern_domain::{access::Endpoint, calls::UpstreamOutcome, capacity::Overload, catalog::Name};
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};
use tracing::{Instrument, Span};

use crate::{
    capacity_metrics::CapacityMetrics, connections, error::ApiError, extract::header,
    integration_metrics::IntegrationMetrics, paced::paced,
};

const DURATION_BUCKETS_SECONDS: [f64; 8] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0];
const CATALOG_WITHIN: Duration = Duration::from_millis(500);
const MAX_REQUEST_ID_BYTES: usize = 64;

/// The server's Prometheus metrics.
///
/// Every label comes from a fixed list: a route's pattern, a status, one of Postern's own tools,
/// or an integration of the catalog.
pub struct Metrics {
    /// Each scrape sets the integrations' gauges anew, so two must not overlap.
    registry: Mutex<Registry>,
    integrations: IntegrationMetrics,
    capacity: CapacityMetrics,
    requests: Family<[(&'static str, String); 2], Counter>,
    durations: Family<[(&'static str, String); 1], Histogram>,
    in_flight: Gauge,
    tool_calls: Family<[(&'static str, &'static str); 3], Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let new_histogram: fn() -> Histogram = || Histogram::new(DURATION_BUCKETS_SECONDS);
        let requests = Family::default();
        let durations = Family::new_with_constructor(new_histogram);
        let in_flight = Gauge::default();
        let tool_calls = Family::default();

        let mut registry = Registry::with_prefix("postern");
        registry.register("http_requests", "Requests answered", requests.clone());
        registry.register(
            "http_request_duration_seconds",
            "Time until the answer began",
            durations.clone(),
        );
        registry.register(
            "http_requests_in_flight",
            "Requests whose answer has not begun",
            in_flight.clone(),
        );
        registry.register(
            "tool_calls",
            "Calls of the meta-tools and the run tools over MCP",
            tool_calls.clone(),
        );
        let integrations = IntegrationMetrics::register(&mut registry);
        let capacity = CapacityMetrics::register(&mut registry);
        let registry = Mutex::new(registry);
        Self { registry, integrations, capacity, requests, durations, in_flight, tool_calls }
    }
}

impl CallMetrics for Metrics {
    fn count(&self, integration: &Name, outcome: UpstreamOutcome, took: Option<Duration>) {
        self.integrations.count(integration, outcome, took);
    }

    fn count_overload(&self, overload: Overload) {
        self.capacity.count(overload);
    }
}

impl Metrics {
    /// Counts one call of a meta-tool or a run tool, or on a toolset.
    pub(crate) fn count_call(&self, endpoint: &Endpoint, tool: &'static str, succeeded: bool) {
        let outcome = if succeeded { "ok" } else { "error" };
        let labels = [("endpoint", endpoint.route()), ("tool", tool), ("outcome", outcome)];
        self.tool_calls.get_or_create(&labels).inc();
    }

    fn count_response(&self, route: String, status: StatusCode, took: Duration) {
        let labels = [("route", route.clone()), ("status", status.as_str().to_owned())];
        self.requests.get_or_create(&labels).inc();
        self.durations.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
    }
}

/// Serves the metrics in the OpenMetrics text format.
pub(crate) async fn metrics(
    metrics: Data<Metrics>,
    directory: Data<Directory>,
    capacity: Data<Capacity>,
) -> Result<HttpResponse, ApiError> {
    // The other metrics matter most while the database is away, so a scrape never waits long for it.
    let conditions = timeout(CATALOG_WITHIN, directory.conditions()).await;
    let conditions = conditions.ok().and_then(Result::ok).unwrap_or_default();
    let registry = metrics.registry.lock().unwrap_or_else(PoisonError::into_inner);
    metrics.integrations.set_conditions(&conditions);
    metrics.capacity.measure(&capacity);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|e| Fault::new("writing metrics", e))?;
    Ok(HttpResponse::Ok()
        .content_type("application/openmetrics-text; version=1.0.0; charset=utf-8")
        .body(text))
}

/// Counts a request as in flight until it is dropped, which also happens when the client leaves.
struct InFlight<'a>(&'a Gauge);

impl<'a> InFlight<'a> {
    fn enter(gauge: &'a Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}

/// The state of the [`around`] middleware.
pub(crate) struct Observer {
    metrics: Data<Metrics>,
    traces: Arc<dyn Traces>,
    capacity: Arc<Capacity>,
    /// The counter starts at random, so that two processes do not give out the same ids.
    next_id: AtomicU64,
}

impl Observer {
    pub fn new(metrics: Data<Metrics>, traces: Arc<dyn Traces>, capacity: Arc<Capacity>) -> Self {
        let first_id = RandomState::new().hash_one(0);
        Self { metrics, traces, capacity, next_id: AtomicU64::new(first_id) }
    }

    /// The id that the caller sent, if it is safe to log, and otherwise a new one.
    fn request_id(&self, request: &HttpRequest) -> String {
        if let Some(id) = header(request, "x-request-id")
            && is_valid_request_id(id)
        {
            return id.to_owned();
        }
        let number = self.next_id.fetch_add(1, Ordering::Relaxed);
        format!("{number:016x}")
    }
}

fn is_valid_request_id(id: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    (1..=MAX_REQUEST_ID_BYTES).contains(&id.len()) && id.bytes().all(is_allowed)
}

/// Middleware that gives each request an id and a span, and logs and counts its response.
pub(crate) async fn around(
    observer: Data<Observer>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    let began = Instant::now();
    let id = observer.request_id(request.request());
    let span = tracing::info_span!("request", request_id = id);
    if let Some(traceparent) = header(request.request(), "traceparent") {
        observer.traces.join(&span, traceparent);
    }

    let _in_flight = InFlight::enter(&observer.metrics.in_flight);
    let mut response = match connections::refusal(request.request()) {
        Some(refusal) => request.into_response(refusal),
        None => next.call(request).instrument(span.clone()).await?.map_into_boxed_body(),
    };
    if let Some(overload) = response.response().extensions().get::<Overload>() {
        observer.metrics.count_overload(*overload);
    }

    // Only the route's pattern is recorded: a path or a query may hold a code or someone's text.
    let route = response.request().match_pattern().unwrap_or_else(|| "other".into());
    let status = response.status();
    let took = began.elapsed();
    log_response(&span, &route, status.as_u16(), took);
    observer.metrics.count_response(route, status, took);
    if let Ok(id) = HeaderValue::try_from(id) {
        response.headers_mut().insert(HeaderName::from_static("x-request-id"), id);
    }
    Ok(response.map_body(|_, body| paced(body, &observer.capacity)))
}

fn log_response(span: &Span, route: &str, status: u16, took: Duration) {
    if status >= StatusCode::BAD_REQUEST.as_u16() {
        tracing::info!(parent: span, route, status, ?took, "refused");
    } else {
        tracing::debug!(parent: span, route, status, ?took, "answered");
    }
}
