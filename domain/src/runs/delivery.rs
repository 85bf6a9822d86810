//! What a run may publish, and under which names.

use crate::{
    Timestamp,
    access::{Email, PublicUrl},
    catalog::BranchName,
    runs::{FailureKind, Run, StepFailure},
    text::clean_name,
};

pub const PATCH_BYTES: usize = 10 << 20;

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

/// The same for every attempt, so that a retry finds what an earlier one published.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub branch: BranchName,
    pub title: String,
    /// It holds none of the request's text, which a forge would read as mentions and commands.
    pub body: String,
    pub author: Email,
    pub date: Timestamp,
}

impl Run {
    pub fn proposal(&self, base: &PublicUrl) -> Proposal {
        let (head, progress) = (&self.head, &self.progress);
        let asked = progress.label.as_deref().or(progress
            .task
            .trim()
            .lines()
            .next()
            .filter(|line| *line != "{"));
        let summary = clean_name(asked.unwrap_or(&head.template), 72);
        Proposal {
            branch: BranchName::of_run(head.ticket.as_deref().unwrap_or("run"), head.id),
            title: head
                .ticket
                .as_ref()
                .map_or_else(|| format!("Run: {summary}"), |ticket| format!("{ticket}: {summary}")),
            body: format!("Made by a Postern run: {}", head.url(base)),
            author: progress.launcher.clone(),
            date: head.started_at,
        }
    }
}

/// A file or a link in place of a folder such as `.github` counts too.
pub fn check_paths<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<(), StepFailure> {
    let within = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let protected = |path: &&str| {
        let path = path.to_lowercase();
        path.split(['/', '\\']).any(|part| part == ".git")
            || CI_PATHS.iter().any(|ci| within(&path, ci) || within(ci, &path))
    };
    paths.into_iter().find(protected).map_or(Ok(()), |path| {
        Err(FailureKind::ProtectedPath
            .because(format!("A run may not deliver a change to {}.", clean_name(path, 200))))
    })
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
