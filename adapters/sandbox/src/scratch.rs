//! The folder of one attempt, or of one sandbox.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use postern_application::ports::Scratch;

/// The mode of a folder that only Postern's user may enter.
pub(crate) const OWNER_ONLY: u32 = 0o700;

/// A folder that is removed when this is dropped.
///
/// The folder is locked while in use, so any that is unlocked was left by a crash.
pub(crate) struct ScratchFolder {
    path: PathBuf,
    _lock: File,
}

impl ScratchFolder {
    /// Makes a new folder below `data_dir`, and removes those that earlier attempts left there.
    pub fn new(data_dir: &Path) -> io::Result<Self> {
        let work_dir = data_dir.join("work");
        DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(&work_dir)?;
        // This lock is held until the new folder has its own, so that nobody takes that folder for
        // a leftover.
        let _work_dir_lock = lock_folder(&work_dir)?;
        remove_leftovers(&work_dir)?;
        let path = tempfile::tempdir_in(&work_dir)?.keep().canonicalize()?;
        let lock = lock_folder(&path)?;
        Ok(Self { path, _lock: lock })
    }
}

impl Scratch for ScratchFolder {
    fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        remove_in_background(self.path.clone());
    }
}

/// Waits for the folder's lock, which is then held until the returned file is dropped.
fn lock_folder(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock()?;
    Ok(file)
}

fn remove_leftovers(work_dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(work_dir)?.flatten() {
        let folder = entry.path();
        if is_unlocked(&folder) {
            remove_in_background(folder);
        }
    }
    Ok(())
}

fn is_unlocked(folder: &Path) -> bool {
    let Ok(file) = File::open(folder) else { return false };
    file.try_lock().is_ok()
}

/// Removes a folder on a thread of its own, since a clone can be large. What a dying process still
/// writes there is removed by a later attempt, as a leftover.
fn remove_in_background(folder: PathBuf) {
    std::thread::spawn(move || remove(&folder));
}

/// Removes a folder that a program has written. Go, for one, leaves folders that are read-only.
pub(crate) fn remove(folder: &Path) -> io::Result<()> {
    let mut unopened = vec![folder.to_owned()];
    while let Some(path) = unopened.pop() {
        let _ = fs::set_permissions(&path, Permissions::from_mode(OWNER_ONLY));
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        unopened.extend(folders.map(|entry| entry.path()));
    }
    fs::remove_dir_all(folder)
}
