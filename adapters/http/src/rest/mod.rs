//! The REST routes under `/api/v1`. Each is a run tool whose arguments arrive the HTTP way.

mod openapi;

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, StatusCode},
    web,
    web::{Data, Payload, ServiceConfig},
};
use postern_application::{Result, authenticate::Authenticate, runs::RunTools};
use postern_domain::{
    JsonObject,
    access::Access,
    runs::{RunApi, run_tool},
    tools::{Effect, ToolSpec},
};

use crate::{
    Site, body,
    error::ApiError,
    extract::{self, Admitted, shared},
};

const PREFIX: &str = "/api/v1";
/// Each path and its tool. A read is a `GET`, and a write a `POST`.
const ROUTES: [(&str, &str); 12] = [
    ("/workflow-templates", "list_templates"),
    ("/workflow-templates/{templateId}/runs", "start_template_run"),
    ("/agent-runs/agents", "list_agents"),
    ("/agent-runs", "start_agent_run"),
    ("/repositories", "list_repositories"),
    ("/work-requests", "list_work_requests"),
    ("/work-requests", "submit_work_request"),
    ("/workflow-runs", "list_runs"),
    ("/workflow-runs/{runId}", "get_run"),
    ("/workflow-runs/{runId}/cancel", "cancel_run"),
    ("/human-steps", "list_pending_human_steps"),
    ("/inbox", "list_pending_human_steps"),
];

fn operations() -> impl Iterator<Item = (String, &'static ToolSpec)> {
    ROUTES
        .into_iter()
        .filter_map(|(path, tool)| Some((format!("{PREFIX}{path}"), run_tool(RunApi::Rest, tool)?)))
}

pub(crate) fn routes(routes: &mut ServiceConfig) {
    let description = async |site: Data<Site>| web::Json(openapi::describe(&site.base));
    routes.route("/api/v1/openapi.json", web::get().to(description));
    for (path, spec) in operations() {
        let methods: &[_] = if spec.needs() == Access::Read {
            &[Method::GET, Method::HEAD]
        } else {
            &[Method::POST]
        };
        for method in methods {
            routes.route(
                &path,
                web::method(method.clone())
                    .to(move |tools, request, payload| serve(spec, tools, request, payload)),
            );
        }
    }
}

async fn serve(
    spec: &ToolSpec,
    tools: Data<RunTools>,
    request: HttpRequest,
    payload: Payload,
) -> Result<HttpResponse, ApiError> {
    Admitted::of(&request).await?;
    let actor = shared::<Authenticate>(&request)?.on_rest(&extract::credentials(&request)).await?.map_err(|_| {
        let message = "Send an API key in x-workbench-api-key. An access token works only on its own MCP endpoint.";
        ApiError::new(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", message)
    })?;
    let malformed = |why| ApiError::new(StatusCode::BAD_REQUEST, "INVALID_INPUT", why);
    let mut arguments: JsonObject = match spec.effect {
        Effect::Starts => serde_json::from_slice(&body::read(&request, payload, body::JSON).await?)
            .map_err(|_| malformed("Send a JSON object."))?,
        _ => serde_urlencoded::from_str(request.query_string())
            .map_err(|_| malformed("The query is malformed."))?,
    };
    let key =
        extract::header(&request, "idempotency-key").filter(|_| spec.effect == Effect::Starts);
    let named = request.match_info().iter().chain(key.map(|key| ("idempotencyKey", key)));
    arguments.extend(named.map(|(name, value)| (name.into(), value.into())));
    let output = tools.call(&actor, spec, arguments, None).await??.value();
    let status = if output["status"] == "started" { StatusCode::CREATED } else { StatusCode::OK };
    Ok(HttpResponse::build(status).json(output))
}
