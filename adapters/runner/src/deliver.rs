//! Publishing a run's change: pushing a branch, and opening a pull request.
//!
//! Each of the two first looks for what an earlier attempt left, so a retry publishes nothing
//! twice.

use postern_application::{Result, ports::DraftRequest};
use postern_domain::runs::{
    FailureKind, Proposal, PullRequest, Report, StepFailure, git_failure_may_pass,
};

use crate::{
    forge::{ForgeApi, ForgeError},
    git::{Git, run_git},
    interruption::cancelled,
    lfs,
};

/// Pushes the run's change and, if there is a forge, opens a draft pull request for it.
///
/// A cancellation cuts off neither, so that the report says truly what has been published.
pub(crate) async fn run(
    git: &Git<'_>,
    proposal: &Proposal,
    draft: Option<&DraftRequest>,
    report: &mut Report,
) -> Result<(), StepFailure> {
    let live = &git.job.live;
    git.stage(&git.job.patch).await.map_err(delivery_failed)?;
    git.check_staged_paths().await.map_err(delivery_failed)??;
    let is_pushed = push(git, proposal).await.map_err(|reason| {
        report.may_pass = git_failure_may_pass(&reason);
        delivery_failed(reason)
    })?;
    if is_pushed {
        report.branch = Some(proposal.branch.clone());
        live.log().note(&format!("Pushed {}.", proposal.branch));
    }
    if live.is_stopped() {
        return Err(cancelled());
    }

    let Some(DraftRequest { forge, web_url }) = draft else { return Ok(()) };
    let api = ForgeApi::new(*forge, web_url, git.job.token.as_ref(), git.network)
        .map_err(delivery_failed)?;
    let opened = api.find_or_open_draft(proposal, &git.job.base_branch).await;
    let number = opened.map_err(|ForgeError { message, may_pass }| {
        report.may_pass = may_pass;
        delivery_failed(message)
    })?;
    report.pull_request = Some(PullRequest::new(*forge, web_url, number));
    live.log().note(&format!("Opened draft pull request #{number}."));
    Ok(())
}

/// Pushes the staged change as one commit, unless an earlier attempt has or the run has been
/// cancelled. It returns whether the branch is there.
async fn push(git: &Git<'_>, proposal: &Proposal) -> Result<bool, String> {
    let url = &git.job.url;
    let branch = format!("refs/heads/{}", proposal.branch);
    if git.job.has_lfs {
        lfs::upload_staged(git).await?;
    }
    let commit = commit_staged(git, proposal).await?;
    let existing = git.run_remote(&["ls-remote", "--", url, &branch]).await?;
    if existing.starts_with(&commit) {
        return Ok(true);
    }
    if !existing.is_empty() {
        let name = &proposal.branch;
        return Err(format!("[rejected] {name} exists with another commit. Remove it, and retry."));
    }
    if git.job.live.is_stopped() {
        return Ok(false);
    }
    // git-lfs installs a hook, which would upload once more.
    let refspec = format!("{commit}:{branch}");
    git.run_remote(&["push", "--quiet", "--no-verify", "--", url, &refspec]).await?;
    Ok(true)
}

/// Commits the staged change on top of the base commit, and returns the new commit's id.
async fn commit_staged(git: &Git<'_>, proposal: &Proposal) -> Result<String, String> {
    let tree = git.run(&["write-tree"]).await?;
    let mut command = git.command(&["commit-tree", &tree, "-p", &git.base_commit]);
    let email = proposal.author.as_str();
    // With a fixed date, every attempt makes the very same commit.
    let date = format!("@{} +0000", proposal.date.timestamp());
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), email);
        command.env(format!("GIT_{role}_EMAIL"), email);
        command.env(format!("GIT_{role}_DATE"), &date);
    }
    let message = format!("{}\n\n{}\n", proposal.title, proposal.body);
    run_git(&mut command, message.as_bytes()).await
}

fn delivery_failed(reason: String) -> StepFailure {
    FailureKind::DeliveryFailed.because(reason)
}
