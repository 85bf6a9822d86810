//! The folder that holds the SQLite database and the secret.

use std::{
    fs::{self, DirBuilder},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use anyhow::{Context, Result, ensure};
use postern_domain::secret::Secret;

use crate::config::MIN_SECRET_LENGTH;

const OWNER_ONLY: u32 = 0o700;

/// Creates the data folder, closed to other users, unless it exists.
pub fn create(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(folder).with_context(|| {
        format!("cannot use {} as the data folder. Set POSTERN_DATA_DIR", folder.display())
    })
}

/// The folder's secret, which becomes `candidate` if it had none. Commands that start together get
/// the same one.
pub fn secret(folder: &Path, candidate: &Secret) -> Result<Secret> {
    create(folder)?;
    let path = folder.join("secret");
    let cannot_keep = || format!("cannot keep {}. Check POSTERN_DATA_DIR", path.display());
    if !path.exists() {
        write_unless_taken(folder, &path, candidate).with_context(cannot_keep)?;
    }
    let contents = fs::read_to_string(&path).with_context(cannot_keep)?;
    let secret = contents.trim();
    ensure!(
        secret.len() >= MIN_SECRET_LENGTH,
        "{} is damaged. Restore it, or set POSTERN_SECRET",
        path.display()
    );
    Ok(Secret::new(secret))
}

/// Writes `secret` to `path`. If another process gets there first, its file stays.
fn write_unless_taken(folder: &Path, path: &Path, secret: &Secret) -> io::Result<()> {
    // A temporary file has mode 0600, and appears under its name only when it is whole.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(secret.expose().as_bytes())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Ok(_) => Ok(()),
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(failure) => Err(failure.error),
    }
}
