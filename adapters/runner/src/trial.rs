//! Starting an agent's program in its sandbox, for `postern doctor`.

use std::{sync::Arc, time::Duration};

use postern_domain::{
    catalog::Sandbox,
    sandbox::{AllowedHosts, Confinement},
    secret::{Secret, redact},
    text::clean_name,
};
use tokio::time::timeout;

use crate::{
    Runner,
    workspace::{Invocation, Workspace},
};

const WITHIN: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: usize = 64 * 1024;
const MAX_QUOTED_CHARS: usize = 200;
/// A shell, or `env`, ends so when it cannot start a program.
const NOT_STARTED: [i32; 2] = [126, 127];

impl Runner {
    /// Asks the program for its version, and says how that went. It may be a script that takes no
    /// notice and sets to work, so it has no network, no variable but `path`, and nothing to write.
    pub async fn try_agent(
        &self,
        program: &Secret,
        path: Option<Secret>,
        confinement: Confinement,
    ) -> Result<String, String> {
        if program.expose().contains('/') && !program.expose().starts_with('/') {
            return Ok("its program is the repository's, and so was not tried".into());
        }
        let network = Some(AllowedHosts::default());
        let confinement = Confinement { network, writable: Vec::new(), ..confinement };
        let scratch = self.sandboxes.scratch().map_err(|error| error.to_string())?;
        let workspace =
            Workspace::new(self, scratch.path(), Sandbox::Bubblewrap, &confinement, Arc::new(drop))
                .and_then(|workspace| std::fs::create_dir(&workspace.tree).map(|()| workspace))
                .map_err(|error| error.to_string())?;
        let invocation = Invocation {
            words: vec![program.expose().into(), "--version".into()],
            env: Vec::from_iter(path.map(|path| ("PATH".to_owned(), path))),
            tools_url: None,
        };
        let ran = timeout(WITHIN, workspace.output(&invocation, b"", MAX_OUTPUT_BYTES)).await;
        let Some(output) = ran.unwrap_or(Ok(None)).map_err(|failure| failure.message)? else {
            return Ok("it starts in its sandbox".into());
        };

        let printed = if output.status.success() { &output.stdout } else { &output.stderr };
        let printed = redact(&String::from_utf8_lossy(printed), &self.network.secrets());
        let said = clean_name(&printed, MAX_QUOTED_CHARS);
        match output.status.code() {
            Some(0) if said.is_empty() => Ok("it starts in its sandbox".into()),
            Some(0) => Ok(format!("it starts in its sandbox: {said}")),
            Some(code) if NOT_STARTED.contains(&code) => {
                Err(format!("it does not start in its sandbox: {said}"))
            }
            _ => Ok(format!(
                "it starts in its sandbox, but `--version` ends with {}: {said}",
                output.status
            )),
        }
    }
}
