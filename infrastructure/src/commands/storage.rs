//! `postern backup`, `postern restore` and `postern secret`

use std::{fs::File, os::unix::fs::OpenOptionsExt, path::Path};

use anyhow::{Context, Result, bail, ensure};
use postern_application::ports::ConfigStore;
use postern_database::{Database, Location};
use postern_domain::access::Admin;

use super::output::say;
use crate::{config::Config, wiring};

const OWNER_ONLY: u32 = 0o600;

/// Copies the SQLite database to `file`, which must not exist yet.
pub async fn backup(file: &Path) -> Result<()> {
    let config = Config::from_env()?;
    let name = file.display();
    let database = wiring::database(&config).await?;
    File::options()
        .write(true)
        .create_new(true)
        .mode(OWNER_ONLY)
        .open(file)
        .with_context(|| format!("cannot create {name}"))?;
    let absolute = std::path::absolute(file)?;
    if let Err(fault) = database.back_up(&absolute).await {
        std::fs::remove_file(file)?;
        return Err(fault.into());
    }
    let secret = if config.secret.is_some() {
        "POSTERN_SECRET".to_owned()
    } else {
        config.data_dir.join("secret").display().to_string()
    };
    say!("Wrote {name}. It opens only with {secret}: keep that too, in another place.");
    Ok(())
}

/// Fills a new database from the backup in `file`.
pub async fn restore(file: &Path) -> Result<()> {
    let config = Config::from_env()?;
    let name = file.display();
    if has_write_ahead_log(file) {
        bail!(
            "{name} is a working database, whose latest changes are in another file. \
            Restore from what `postern backup` writes"
        );
    }
    // Opening a database migrates it, so a copy is opened.
    let folder = tempfile::tempdir()?;
    let copy_path = folder.path().join("backup.db");
    std::fs::copy(file, &copy_path).with_context(|| format!("cannot read {name}"))?;
    let copy = Location::Sqlite(copy_path);
    let source = Database::open(&copy)
        .await
        .with_context(|| format!("{name} is not a backup of Postern"))?;
    let signing_keys = source.signing_keys().await?;
    ensure!(!signing_keys.is_empty(), "{name} is not a backup of Postern");

    // The copy is opened as a server would open it, so that a wrong secret stops the restore.
    let copy_config = Config { database: Some(copy), ..Config::from_env()? };
    wiring::open(&copy_config, config.base()?, None).await.context("nothing was restored")?;

    let destination = wiring::database(&config).await?;
    let rows = destination.restore(&source).await?;
    say!("Restored {rows} rows.");
    Ok(())
}

/// Whether SQLite's write-ahead log lies beside `file`, and is not empty.
fn has_write_ahead_log(file: &Path) -> bool {
    let file_name = file.file_name().unwrap_or_default();
    let log = file.with_file_name(format!("{}-wal", file_name.display()));
    log.metadata().is_ok_and(|metadata| metadata.len() > 0)
}

/// Moves all that is stored from the previous secret to the current one.
pub async fn reencrypt() -> Result<()> {
    let config = Config::from_env()?;
    ensure!(
        config.previous_secret.is_some(),
        "set POSTERN_SECRET to the new secret, \
        and POSTERN_PREVIOUS_SECRET to the one that it replaces"
    );
    let wired = wiring::open(&config, config.base()?, None).await?;
    let count = wired.cases.upkeep.reencrypt(&Admin::CONSOLE).await?;
    say!("Re-encrypted {count} values. POSTERN_PREVIOUS_SECRET is no longer needed.");
    Ok(())
}
