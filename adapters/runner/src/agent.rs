//! What an agent step has beyond a shell step: its tools, and the cost of an agent that was stopped.

use postern_application::ports::StepCommand;
use postern_domain::{
    runs::{FailureKind, StepFailure, Usage},
    secret::Secret,
};

use crate::workspace::{Invocation, Workspace};

/// The file in the agent's home that tells it of its tools.
const MCP_CONFIG: &str = ".postern-mcp.json";

/// Both agents print their true count of tokens only when they have finished, but keep it in the files
/// of their session.
const SESSION_COUNTS: &str = r#"cd
cat .codex/sessions/*/*/*/*.jsonl | grep total_token_usage | tail -n 2
find .claude/projects -name '*.jsonl' -exec grep -h '"type":"assistant"' {} +"#;
const MAX_OUTPUT_BYTES: usize = 32 << 20;

/// The step's command line and variables. It comes after the setup, which is not to have the token.
pub(crate) async fn invocation(
    step: &StepCommand,
    workspace: &Workspace<'_>,
) -> Result<Invocation, StepFailure> {
    let mut words = step.words.clone();
    let mut env = step.env.clone();
    if let Some(tools) = &step.tools {
        let configuration = tools.configuration(&step.confinement);
        write_configuration(workspace, &configuration.to_string()).await?;
        let file = workspace.home_as_seen().join(MCP_CONFIG).display().to_string();
        let url = tools.url_as_seen(&step.confinement);
        for word in &mut words {
            *word = word.filled("{mcp_config}", &file).filled("{mcp_url}", &url);
        }
        env.push(("POSTERN_MCP_CONFIG".into(), Secret::new(file)));
        env.push(("POSTERN_MCP_URL".into(), Secret::new(url)));
        env.push(("POSTERN_MCP_TOKEN".into(), tools.token.clone()));
    }
    Ok(Invocation {
        words: words.iter().map(|word| word.expose().into()).collect(),
        env,
        tools_url: step.tools.as_ref().map(|tools| tools.url.clone()),
    })
}

/// It is written from inside the sandbox, since the setup may have left a link in its place.
async fn write_configuration(
    workspace: &Workspace<'_>,
    configuration: &str,
) -> Result<(), StepFailure> {
    let write = Invocation::of_script(r#"cd && rm -rf "$1" && cat >"$1""#, [MCP_CONFIG.as_ref()]);
    match workspace.output(&write, configuration.as_bytes(), MAX_OUTPUT_BYTES).await? {
        Some(output) if output.status.success() => Ok(()),
        _ => Err(FailureKind::Misconfigured.because("Its MCP configuration could not be written.")),
    }
}

/// What an agent that did not finish has noted in its home, if anything.
pub(crate) async fn noted_usage(step: &StepCommand, workspace: &Workspace<'_>) -> Option<Usage> {
    let read = Invocation::of_script(SESSION_COUNTS, []);
    let output = workspace.output(&read, b"", MAX_OUTPUT_BYTES).await.ok()??;
    let usage = Usage::read(&String::from_utf8_lossy(&output.stdout), step.prices);
    (usage != Usage::default()).then_some(usage)
}
