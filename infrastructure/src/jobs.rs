//! What a server does in the background.

use std::{collections::HashMap, sync::Arc, time::Duration};

use postern_application::{Fault, Result, UseCases, workbench::Meanings};
use postern_domain::{catalog::Name, webhooks::Webhook};
use tokio::task::{JoinHandle, spawn_blocking};

const RELOAD_PERIOD: Duration = Duration::from_secs(1);
const AUDIT_PERIOD: Duration = Duration::from_secs(1);
const PIN_PERIOD: Duration = Duration::from_secs(2);
const INDEX_PERIOD: Duration = Duration::from_secs(1);
const OFFBOARDING_PERIOD: Duration = Duration::from_secs(2);
const EMBEDDING_PERIOD: Duration = Duration::from_secs(2);
const EMBEDDING_RETRY_PERIOD: Duration = Duration::from_secs(120);
const LAST_USE_PERIOD: Duration = Duration::from_secs(10);
const SWEEP_PERIOD: Duration = Duration::from_secs(600);

/// Starts each periodic job in a task of its own, which runs until the process ends.
pub fn start(cases: &Arc<UseCases>) {
    every(RELOAD_PERIOD, "reading the signing keys", cases, |cases| async move {
        cases.keys.reload().await
    });
    every(LAST_USE_PERIOD, "noting last uses", cases, |cases| async move {
        cases.last_use.flush().await
    });
    every(SWEEP_PERIOD, "sweeping and rotating keys", cases, |cases| async move {
        cases.upkeep.tidy().await
    });
    every(RELOAD_PERIOD, "reading settings and the catalog", cases, |cases| async move {
        cases.settings.reload().await?;
        cases.catalog.reload().await?;
        cases.directory.sync().await?;
        Ok(())
    });
    every(PIN_PERIOD, "pinning definitions", cases, |cases| async move {
        cases.directory.review().await
    });
    every(INDEX_PERIOD, "indexing tools", cases, |cases| async move {
        let listings = cases.directory.shared_listings().await?;
        let indexing =
            spawn_blocking(move || listings.iter().for_each(|each| each.prepare_search()));
        indexing.await.map_err(|error| Fault::new("the index was not built", error))
    });
    every(AUDIT_PERIOD, "storing the audit rows of reads", cases, |cases| async move {
        cases.audit.flush().await
    });
    every(OFFBOARDING_PERIOD, "erasing leavers' files", cases, |cases| async move {
        cases.offboardings.erase_files().await
    });
    every(OFFBOARDING_PERIOD, "revoking leavers' upstream tokens", cases, |cases| async move {
        cases.offboardings.revoke_tokens().await
    });
    tokio::spawn(keep_webhooks_going(cases.clone()));
    if let Some(meanings) = &cases.meanings {
        tokio::spawn(keep_embedding(meanings.clone()));
    }
}

/// A failure gets a longer pause than other jobs', since each try may download the model.
async fn keep_embedding(meanings: Arc<Meanings>) {
    loop {
        let mut pause = EMBEDDING_PERIOD;
        if let Err(fault) = meanings.catch_up().await {
            tracing::error!(%fault, "tools cannot be embedded, so search may go by words alone");
            pause = EMBEDDING_RETRY_PERIOD;
        }
        tokio::time::sleep(pause).await;
    }
}

/// Gives each webhook a task of its own, so that a slow receiver holds up no other.
async fn keep_webhooks_going(cases: Arc<UseCases>) {
    let mut tasks: HashMap<Name, JoinHandle<()>> = HashMap::new();
    loop {
        tasks.retain(|_, task| !task.is_finished());
        // The job that reads the catalog logs a failure to do so.
        let catalog = cases.catalog.get().await.unwrap_or_default();
        for Webhook { name, .. } in &catalog.webhooks {
            let start = || tokio::spawn(catch_up(cases.clone(), name.clone()));
            tasks.entry(name.clone()).or_insert_with(start);
        }
        tokio::time::sleep(AUDIT_PERIOD).await;
    }
}

async fn catch_up(cases: Arc<UseCases>, webhook: Name) {
    if let Err(fault) = cases.webhooks.catch_up(&webhook).await {
        tracing::error!(%fault, %webhook, "a webhook's rows or cursor cannot be reached");
    }
}

/// Repeats `job`, with a pause of `period` in between. An outage is logged only when it starts and
/// when it ends.
fn every<F>(
    period: Duration,
    name: &'static str,
    cases: &Arc<UseCases>,
    job: fn(Arc<UseCases>) -> F,
) where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let cases = cases.clone();
    tokio::spawn(async move {
        let mut was_failing = false;
        loop {
            let outcome = job(cases.clone()).await;
            match &outcome {
                Err(fault) if !was_failing => tracing::error!(%fault, "{name} fails"),
                Ok(()) if was_failing => tracing::info!("{name} works again"),
                _ => {}
            }
            was_failing = outcome.is_err();
            tokio::time::sleep(period).await;
        }
    });
}
