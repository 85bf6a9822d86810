//! Upstream servers: what they are given, and what happens when they fail.

use std::fs;

use futures::future::join_all;
use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};

use crate::support::{
    ADA, Agent, Client, ClosedPort, Era, Fault, Gateway, Installation, SESSION_COOKIE, Upstream,
    assert_contains, eventually, names, stdio_integration, text,
};

const IMPATIENT: &str = "timeout_seconds = 2\n";

async fn once_working(agent: &Agent, tool: &str) -> Value {
    let mut entry = Value::Null;
    eventually(&format!("{tool} works"), async || {
        entry = agent.execute(tool, json!({})).await;
        entry["result"].is_object()
    })
    .await;
    entry["result"].clone()
}

/// The error of `broken`, which must not harm an execution beside it.
async fn fails_alone(agent: &Agent, broken: &str) -> String {
    let executions = json!({"executions": [{"tool": broken}, {"tool": "healthy_forecast"}]});
    let returned = agent.call("execute_tools", executions).await;
    assert_eq!(returned["results"][1]["result"]["done"], true, "{returned}");
    let error = returned["results"][0]["error"].as_str();
    error.unwrap_or_else(|| panic!("{broken} did not fail: {returned}")).to_owned()
}

fn is_running(pid: &Value) -> bool {
    let raw = i32::try_from(pid.as_i64().unwrap()).unwrap();
    // In a container with no init, an orphan that has exited stays as a zombie.
    let zombie =
        fs::read_to_string(format!("/proc/{raw}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    !zombie && test_kill_process(Pid::from_raw(raw).unwrap()).is_ok()
}

#[tokio::test]
async fn an_upstream_that_never_started_costs_only_its_own_tools() {
    let healthy = Upstream::start(Era::Modern);
    let late = Upstream::start(Era::Legacy);
    late.set_fault(Some(Fault::Down));
    let port = ClosedPort::reserve();
    let catalog = [
        healthy.integration("healthy"),
        late.integration("late"),
        format!("[[integration]]\nname = \"closed\"\nurl = \"{}/mcp\"\n", port.url("http")),
        "[[integration]]\nname = \"absent\"\ncommand = [\"postern-has-no-such-program\"]\n"
            .to_owned(),
    ];
    let gateway = Gateway::with_catalog(&catalog.concat());
    let agent = gateway.agent();

    for name in ["late", "closed", "absent"] {
        assert_contains(&fails_alone(&agent, &format!("{name}_forecast")).await, "unavailable");
        assert_eq!(agent.integration(name).await["connected"], false, "{name}");
    }
    let found = agent.call("search_tools", json!({"query": "weather"})).await;
    assert_eq!(names(&found["tools"]), ["healthy_forecast"]);
    gateway.get("/readyz").await.assert_status(200);

    late.set_fault(None);
    once_working(&agent, "late_forecast").await;
    assert_eq!(agent.integration("late").await["connected"], true);
}

#[tokio::test]
async fn an_http_upstream_that_breaks_recovers_by_itself() {
    let healthy = Upstream::start(Era::Modern);
    let cases = [
        ("down", Fault::Down, Some("unavailable")),
        ("silent", Fault::Silent, Some("did not answer")),
        ("garbage", Fault::Garbage, None),
    ]
    .map(|(name, fault, says)| (name, fault, says, Upstream::start(Era::Modern)));
    let mut catalog = healthy.integration("healthy");
    for (name, _, _, upstream) in &cases {
        catalog.push_str(&upstream.integration(name));
        catalog.push_str(IMPATIENT);
    }
    let gateway = Gateway::with_catalog(&catalog);
    let agent = &gateway.agent();

    join_all(cases.into_iter().map(|(name, fault, says, upstream)| async move {
        let tool = format!("{name}_forecast");
        once_working(agent, &tool).await;
        upstream.set_fault(Some(fault));
        let error = fails_alone(agent, &tool).await;
        assert!(says.is_none_or(|words| error.contains(words)), "{fault:?}: {error}");
        upstream.set_fault(None);
        once_working(agent, &tool).await;
    }))
    .await;
}

#[tokio::test]
async fn a_stdio_upstream_that_breaks_recovers_by_itself() {
    let healthy = Upstream::start(Era::Modern);
    let installation = Installation::ready();
    let cases = [
        ("exit", Some("unavailable")),
        ("silent", Some("did not answer")),
        ("garbage", None),
        ("flood", None),
    ];
    let mut catalog = healthy.integration("healthy");
    for (fault, _) in cases {
        let fault_file = installation.path(fault);
        catalog.push_str(&stdio_integration(fault, &["legacy", fault_file.to_str().unwrap()]));
        catalog.push_str(IMPATIENT);
    }
    installation.apply(&catalog);
    let gateway = installation.serve();
    let agent = &gateway.agent();
    let installation = &gateway.installation;

    join_all(cases.map(|(fault, says)| async move {
        let tool = format!("{fault}_about");
        once_working(agent, &tool).await;
        installation.write(fault, fault);
        let error = fails_alone(agent, &tool).await;
        assert!(says.is_none_or(|words| error.contains(words)), "{fault}: {error}");
        installation.write(fault, "");
        once_working(agent, &tool).await;
    }))
    .await;
}

#[tokio::test]
async fn a_child_gets_only_the_environment_and_folder_declared_for_it() {
    let installation = Installation::ready();
    let folder = installation.path("workplace");
    fs::create_dir(&folder).unwrap();
    installation.apply(&format!(
        "{}env = {{ GREETING = \"hello ${{WHO}}\" }}\ncwd = {}\n",
        stdio_integration("local", &["legacy"]),
        json!(folder)
    ));
    let gateway = installation.env("WHO", "world").env("HOME", folder.to_str().unwrap()).serve();

    let about = once_working(&gateway.agent(), "local_about").await;
    assert_eq!(about["greeting"], "hello world");
    assert_eq!(about["cwd"], json!(folder.canonicalize().unwrap()));
    let mut variables: Vec<&str> = text(&about["names"]).split_whitespace().collect();
    // The shell sets these itself.
    variables.retain(|name| !matches!(*name, "PWD" | "OLDPWD" | "SHLVL" | "_"));
    variables.sort_unstable();
    assert_eq!(variables, ["GREETING", "HOME", "PATH"]);
}

#[tokio::test]
async fn a_child_is_reused_restarted_when_it_dies_and_never_outlives_the_gateway() {
    let mut gateway = Gateway::with_catalog(&stdio_integration("local", &["legacy"]));
    let agent = gateway.agent();

    let first = once_working(&agent, "local_about").await;
    assert_eq!(once_working(&agent, "local_about").await["pid"], first["pid"]);
    let crashed = agent.execute("local_crash", json!({})).await;
    assert_contains(text(&crashed["error"]), "unavailable");

    let second = once_working(&agent, "local_linger").await;
    assert_ne!(second["pid"], first["pid"]);
    assert!(is_running(&second["pid"]));
    assert!(is_running(&second["child"]));

    gateway.kill();
    eventually("the child ends", async || !is_running(&second["pid"])).await;
    eventually("its own child ends", async || !is_running(&second["child"])).await;
}

#[tokio::test]
async fn an_upstream_gets_its_own_credential_and_never_the_callers() {
    let upstream = Upstream::start(Era::Modern);
    let installation = Installation::ready().env("WEB_TOKEN", "upstream-token");
    let headers = "headers = { Authorization = \"Bearer ${WEB_TOKEN}\" }\n";
    installation.apply(&format!(
        "{}{}{headers}",
        upstream.integration("open"),
        upstream.integration("web")
    ));
    let gateway = installation.serve();
    let key = gateway.installation.read_key(ADA);
    let browser = gateway.signed_in(ADA).await;
    let session = browser.cookie(SESSION_COOKIE).unwrap();
    let tokens = Client::register(&gateway).await.tokens(&browser, &[]).await;

    let caller = gateway.workbench().with("cookie", &format!("{SESSION_COOKIE}={session}"));
    for agent in [caller.key(&key), caller.bearer(tokens.access()), caller.bearer(&session)] {
        for tool in ["open_forecast", "web_forecast"] {
            assert_eq!(agent.execute(tool, json!({})).await["result"]["done"], true);
        }
    }

    let traffic = upstream.traffic();
    assert_contains(&traffic, "authorization: Bearer upstream-token");
    for credential in [key.as_str(), session.as_str(), tokens.access()] {
        assert!(!traffic.contains(credential), "{traffic}");
    }
}
