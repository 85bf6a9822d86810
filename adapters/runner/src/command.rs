//! An agent or shell step: a command in a clone of its own, and the change that it leaves.

use std::sync::{Arc, Mutex, PoisonError};

use postern_application::{
    Result,
    ports::{Job, NoSandbox, OnRefusal, StepCommand},
};
use postern_domain::{
    catalog::Sandbox,
    runs::{Edits, FailureKind, Report, StepFailure},
    sandbox::RefusedHost,
};

use crate::{
    Runner, agent,
    capture::{Baseline, unreadable_change},
    checkout::check_out,
    git::Git,
    interruption::Interruption,
    workspace::Workspace,
};

type RefusedHosts = Arc<Mutex<Vec<RefusedHost>>>;

impl Runner {
    /// Runs the step's command, and records its usage and its change in `report`.
    pub(crate) async fn run_command(
        &self,
        git: &Git<'_>,
        step: &StepCommand,
        interruption: &Interruption<'_>,
        report: &mut Report,
    ) -> Result<(), StepFailure> {
        if step.sandbox == Sandbox::Bubblewrap {
            self.sandboxes.check().await.map_err(|reason| sandbox_unavailable(&reason))?;
        }
        let refused = RefusedHosts::default();
        let on_refusal = note_refusals(git.job, refused.clone());
        let workspace =
            Workspace::new(self, git.folder, step.sandbox, &step.confinement, on_refusal)
                .map_err(clone_failed)?;
        let attempt = Attempt { runner: self, git, step, workspace };
        let outcome = attempt.run(interruption, report).await;
        report.refused_hosts = refused.lock().unwrap_or_else(PoisonError::into_inner).clone();
        outcome
    }
}

struct Attempt<'a> {
    runner: &'a Runner,
    git: &'a Git<'a>,
    step: &'a StepCommand,
    workspace: Workspace<'a>,
}

impl Attempt<'_> {
    async fn run(
        &self,
        interruption: &Interruption<'_>,
        report: &mut Report,
    ) -> Result<(), StepFailure> {
        let Self { git, step, workspace, .. } = self;
        let live = &git.job.live;
        let baseline = interruption.cut(self.prepare()).await??;
        let invocation = interruption.cut(agent::invocation(step, workspace)).await??;

        live.log().begin_command(step.is_agent);
        let ran =
            interruption.cut(workspace.run_logged(&invocation, &step.stdin, live)).await.flatten();
        live.log().end_lines();
        report.usage = live.log().usage(step.prices);
        let outcome = ran.and_then(|status| match status.success() {
            true => Ok(()),
            false => Err(FailureKind::CommandFailed.because(format!("It ended with {status}."))),
        });

        // A failed command's change is kept too, but its own failure is the one to report.
        let kept = interruption.wind_up(self.keep(baseline, outcome.is_err(), report)).await;
        outcome.and(kept.unwrap_or_else(|| Err(unreadable_change("it took too long."))))
    }

    /// Makes the clone and runs the repository's setup. The baseline is `None` if no edit is kept.
    async fn prepare(&self) -> Result<Option<Baseline>, StepFailure> {
        let Self { runner, git, step, workspace } = self;
        let start_tree = git.stage(&git.job.patch).await.map_err(clone_failed)?;
        check_out(git, &workspace.tree).await.map_err(clone_failed)?;
        runner.set_up(git, step, workspace, &start_tree).await?;
        if step.edits == Edits::None {
            return Ok(None);
        }
        let is_prepared = step.setup.is_some() || git.job.has_lfs;
        Baseline::take(workspace, start_tree, is_prepared).await.map(Some)
    }

    async fn keep(
        &self,
        baseline: Option<Baseline>,
        has_failed: bool,
        report: &mut Report,
    ) -> Result<(), StepFailure> {
        let Self { git, step, workspace, .. } = self;
        if has_failed && step.is_agent && !git.job.live.log().has_totals() {
            report.usage = agent::noted_usage(step, workspace).await.unwrap_or(report.usage);
        }
        if let Some(baseline) = baseline {
            report.change = baseline.change_since(git, workspace, step.edits).await?;
        }
        Ok(())
    }
}

fn note_refusals(job: &Job, all: RefusedHosts) -> OnRefusal {
    let run = job.run;
    let live = job.live.clone();
    Arc::new(move |mut refused| {
        // A host's name is the step's own text.
        refused.destination = live.log().cleaned(&refused.destination);
        tracing::warn!(%run, "{refused}");
        live.log().note(&refused.to_string());
        let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
        if !all.contains(&refused) {
            all.push(refused);
        }
    })
}

fn clone_failed(reason: impl ToString) -> StepFailure {
    FailureKind::CloneFailed.because(reason)
}

fn sandbox_unavailable(reason: &NoSandbox) -> StepFailure {
    let advice = reason.cause.advice();
    FailureKind::SandboxUnavailable.because(format!(
        "No sandbox is at hand: {reason}. {advice} Or set sandbox = \"none\" in the catalog."
    ))
}
