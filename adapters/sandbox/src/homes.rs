//! The homes of stdio servers, which last from one start to the next.

use std::{
    fs::{DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use postern_domain::{access::Departure, catalog::Name, id::UserId};

use crate::scratch::OWNER_ONLY;

/// A file that is written once, beside a user's homes. No integration can have this name.
const MADE_AT: &str = ".made-at";

pub(crate) fn open(
    data_dir: &Path,
    integration: &Name,
    user: Option<UserId>,
) -> io::Result<PathBuf> {
    let folder = folder_of(data_dir, user);
    let is_new = !folder.exists();
    let home = folder.join(integration.as_str());
    DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(&home)?;
    if is_new {
        File::create(folder.join(MADE_AT))?;
    }
    home.canonicalize()
}

/// A folder that does not say when it was made has been half erased.
pub(crate) fn are_from_before(data_dir: &Path, departure: Departure) -> bool {
    let folder = folder_of(data_dir, Some(departure.user));
    let made_at = folder.join(MADE_AT).metadata().and_then(|file| file.modified());
    let is_from_later = made_at.is_ok_and(|made_at| made_at > SystemTime::from(departure.at));
    folder.exists() && !is_from_later
}

pub(crate) fn folder_of(data_dir: &Path, user: Option<UserId>) -> PathBuf {
    data_dir.join("homes").join(user.map_or("shared".into(), |user| user.to_string()))
}
