//! `postern backup`, `postern restore` and `postern secret`

use std::{fs::File, os::unix::fs::OpenOptionsExt, path::Path};

use anyhow::{Context, Result, ensure};
use postern_application::ports::ConfigStore;
use postern_database::{Database, Location};
use postern_domain::access::Admin;

use super::output::say;
use crate::{config::Config, wiring};

pub async fn backup(file: &Path) -> Result<()> {
    let (config, shown) = (Config::from_env()?, file.display());
    let database = wiring::database(&config).await?;
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(file)
        .with_context(|| format!("cannot create {shown}"))?;
    if let Err(fault) = database.back_up(&std::path::absolute(file)?).await {
        std::fs::remove_file(file)?;
        return Err(fault.into());
    }
    let secret = config
        .secret
        .map_or(config.data_dir.join("secret").display().to_string(), |_| "POSTERN_SECRET".into());
    say!("Wrote {shown}. It opens only with {secret}: keep that too, in another place.");
    Ok(())
}

pub async fn restore(file: &Path) -> Result<()> {
    let (config, shown) = (Config::from_env()?, file.display());
    let live =
        file.with_file_name(format!("{}-wal", file.file_name().unwrap_or_default().display()));
    ensure!(
        !live.metadata().is_ok_and(|log| log.len() > 0),
        "{shown} is a working database, whose latest changes are in another file. Restore from what `postern backup` writes"
    );
    // Opening a database migrates it, so a copy is opened.
    let folder = tempfile::tempdir()?;
    let copy = Location::Sqlite(folder.path().join("backup.db"));
    std::fs::copy(file, folder.path().join("backup.db"))
        .with_context(|| format!("cannot read {shown}"))?;
    let source = Database::open(&copy)
        .await
        .with_context(|| format!("{shown} is not a backup of Postern"))?;
    ensure!(!source.signing_keys().await?.is_empty(), "{shown} is not a backup of Postern");
    // A wrong secret stops this, as it would stop a server.
    wiring::open(&Config { database: Some(copy), ..Config::from_env()? }, config.base()?, None)
        .await
        .context("nothing was restored")?;
    say!("Restored {} rows.", wiring::database(&config).await?.restore(&source).await?);
    Ok(())
}

pub async fn reencrypt() -> Result<()> {
    let config = Config::from_env()?;
    ensure!(
        config.previous_secret.is_some(),
        "set POSTERN_SECRET to the new secret, and POSTERN_PREVIOUS_SECRET to the one that it replaces"
    );
    let count = wiring::open(&config, config.base()?, None)
        .await?
        .cases
        .upkeep
        .reencrypt(&Admin::CONSOLE)
        .await?;
    say!("Re-encrypted {count} values. POSTERN_PREVIOUS_SECRET is no longer needed.");
    Ok(())
}
