//! What a run may publish, and under which names.

use url::Url;

use crate::{
    Timestamp,
    access::{Email, PublicUrl},
    catalog::BranchName,
    runs::{FailureKind, Run, StepFailure},
    secret::Secret,
    text::clean_name,
};

/// The largest patch that a run may produce: 10 MiB.
pub const PATCH_BYTES: usize = 10 << 20;
/// The most that the files which it adds or changes may hold together: 256 MiB.
pub const CHANGED_FILES_BYTES: u64 = 256 << 20;
const MAX_SUMMARY_CHARS: usize = 72;
const MAX_REPORTED_PATH_CHARS: usize = 200;

/// How the API token of an Atlassian account starts. Bitbucket's other tokens start otherwise.
const ATLASSIAN_API_TOKEN_PREFIX: &str = "ATAT";

/// A change to these would run with the repository's secrets as soon as it was pushed.
const CI_PATHS: [&str; 16] = [
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".gitlab-ci.yml",
    ".gitlab/ci",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".drone.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "jenkinsfile",
];

/// How git says that a remote has refused, and would again.
const GIT_REFUSALS: [&str; 8] = [
    "Authentication failed",
    "could not read Username",
    "returned error: 401",
    "returned error: 403",
    "[remote rejected]",
    "[rejected]",
    "not our ref",
    "' not found",
];

/// The names and text under which a run publishes its branch and pull request.
///
/// They are the same for every attempt, so that a retry finds what an earlier one published.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub branch: BranchName,
    pub title: String,
    /// This holds none of the request's text, which a forge would read as mentions and commands.
    pub body: String,
    pub author: Email,
    pub date: Timestamp,
}

impl Run {
    /// What this run's delivery step publishes.
    pub fn proposal(&self, base: &PublicUrl) -> Proposal {
        let head = &self.head;
        let summary = clean_name(self.summary(), MAX_SUMMARY_CHARS);
        let title = match &head.ticket {
            Some(ticket) => format!("{ticket}: {summary}"),
            None => format!("Run: {summary}"),
        };
        Proposal {
            branch: BranchName::of_run(head.ticket.as_deref().unwrap_or("run"), head.id),
            title,
            body: format!("Made by a Postern run: {}", head.url(base)),
            author: self.progress.launcher.clone(),
            date: head.started_at,
        }
    }

    /// The run's label, or else the first line of its task, or else its template's name.
    pub fn summary(&self) -> &str {
        if let Some(label) = &self.progress.label {
            return label;
        }
        match self.progress.task.trim().lines().next() {
            // A template run's task is its payload as JSON, whose first line says nothing.
            Some("{") | None => &self.head.template,
            Some(first_line) => first_line,
        }
    }
}

/// The user name with which git presents `token` to the repository at `url`. GitHub, GitLab and
/// Gitea go by the token alone, but Bitbucket Cloud wants a fixed name for each kind of token.
pub fn git_username(url: &str, token: &Secret) -> &'static str {
    let is_bitbucket = Url::parse(url).is_ok_and(|url| url.host_str() == Some("bitbucket.org"));
    if !is_bitbucket {
        return "x-access-token";
    }
    if token.expose().starts_with(ATLASSIAN_API_TOKEN_PREFIX) {
        return "x-bitbucket-api-token-auth";
    }
    "x-token-auth"
}

/// Whether a git command that printed this is worth trying again.
pub fn git_failure_may_pass(printed: &str) -> bool {
    !GIT_REFUSALS.iter().any(|sign| printed.contains(sign))
}

/// Refuses a change that touches git's own files or the configuration of a CI system.
pub fn check_paths<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<(), StepFailure> {
    for path in paths {
        if is_protected(path) {
            let path = clean_name(path, MAX_REPORTED_PATH_CHARS);
            let message = format!("A run may not deliver a change to {path}.");
            return Err(FailureKind::ProtectedPath.because(message));
        }
    }
    Ok(())
}

fn is_protected(path: &str) -> bool {
    let path = path.to_lowercase();
    if path.split(['/', '\\']).any(|part| part == ".git") {
        return true;
    }
    // Both directions count, since a file or a link may take the place of a folder like `.github`.
    CI_PATHS.iter().any(|ci_path| is_within(&path, ci_path) || is_within(ci_path, &path))
}

/// Whether `inner` is `outer`, or lies below it.
fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        runs::testing::run,
        testing::{base, seeded},
    };

    #[test]
    fn workflows_and_git_itself_are_protected() {
        for path in [
            ".github/workflows/ci.yml",
            ".GitHub/Workflows/x",
            ".github",
            "a/.GIT/config",
            ".gitlab-ci.yml",
            "Jenkinsfile",
        ] {
            assert!(check_paths(["README.md", path]).is_err(), "{path}");
        }
        assert_eq!(
            check_paths([
                ".gitignore",
                ".github/CODEOWNERS",
                "docs/.github/workflows/a",
                ".github/workflows.md"
            ]),
            Ok(())
        );
    }

    #[test]
    fn a_remote_that_is_away_is_told_from_one_that_refuses() {
        for (printed, may_pass) in [
            ("fatal: unable to access 'https://a/': Failed to connect to a port 443", true),
            ("fatal: unable to access 'https://a/': The requested URL returned error: 502", true),
            ("fatal: unable to access 'https://a/': The requested URL returned error: 403", false),
            (" ! [remote rejected] 1a2b -> postern/T-1 (pre-receive hook declined)", false),
            ("fatal: repository 'https://a/' not found", false),
        ] {
            assert_eq!(git_failure_may_pass(printed), may_pass, "{printed}");
        }
    }

    #[test]
    fn git_names_the_user_that_the_forge_expects() {
        for (url, token, username) in [
            ("https://github.com/o/r.git", "ATAT1", "x-access-token"),
            ("https://bitbucket.org/o/r.git", "ATAT1", "x-bitbucket-api-token-auth"),
            ("https://bitbucket.org/o/r.git", "ATCT1", "x-token-auth"),
            ("/srv/bitbucket.org/r", "ATAT1", "x-access-token"),
        ] {
            assert_eq!(git_username(url, &Secret::new(token)), username, "{url} {token}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_ticket_gives_a_branch_that_git_accepts(ticket in ".{0,120}") {
            let mut run = run();
            run.head.ticket = Some(ticket);
            let branch = run.proposal(&base()).branch;
            prop_assert_eq!(BranchName::try_from(branch.to_string()), Ok(branch));
        }
    }
}
