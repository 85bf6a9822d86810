//! Which of the machine's files a sandbox shows.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use postern_application::ports::NotEnclosed;

/// Every sandbox shows these paths, which are enough to run programs and reach a model's API.
/// `/etc` is not shown as a whole, since it may hold secrets.
pub(crate) const SYSTEM_PATHS: [&str; 21] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/group",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/resolv.conf",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];

pub(crate) struct View {
    /// With no link in its path.
    data_dir: PathBuf,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    links: Vec<Link>,
}

struct Link {
    path: PathBuf,
    target: PathBuf,
}

impl View {
    pub fn new(data_dir: &Path) -> Self {
        let data_dir = data_dir.canonicalize().unwrap_or_else(|_| data_dir.into());
        let mut view =
            Self { data_dir, readable: Vec::new(), writable: Vec::new(), links: Vec::new() };
        // Debian's JDKs do not start without their settings, which are in `/etc/java-17-openjdk`.
        for entry in fs::read_dir("/etc").into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with("java") {
                view.show(&entry.path());
            }
        }
        view
    }

    /// Shows a path read-only, unless it is shown already, is missing, or is in the data folder.
    pub fn show(&mut self, path: &Path) {
        let is_bound = self.readable.iter().chain(&self.writable).any(|bound| bound == path);
        if !is_bound && !is_system(path) && self.may_show(path) {
            self.readable.push(path.to_owned());
        }
    }

    /// These must be added first, each folder before what is in it.
    pub fn show_writable(&mut self, path: &Path) -> Result<(), NotEnclosed> {
        // The data folder is covered by its path, so whoever could move it could uncover it.
        let holds_data = path.canonicalize().is_ok_and(|real| self.data_dir.starts_with(real));
        if holds_data || !self.may_show(path) {
            return Err(NotEnclosed::NotWritable(path.display().to_string()));
        }
        self.writable.push(path.to_owned());
        Ok(())
    }

    /// Shows a file that a command line names. One that npm installed brings the other packages
    /// along, since it finds them beside its real path.
    pub fn show_file(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        if !real.is_file() || !self.may_show(path) {
            return;
        }
        let packages = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        self.show_unless_shown(packages.unwrap_or(&real));
        let is_linked = self.links.iter().any(|link| link.path == path);
        if !self.shows(path) && !is_linked {
            self.links.push(Link { path: path.to_owned(), target: real });
        }
    }

    /// Shows a program, and for one in a `bin` folder the libraries beside that.
    pub fn show_program(&mut self, path: &Path) {
        self.show_file(path);
        let Ok(real) = path.canonicalize() else { return };
        if let Some(folder) = real.parent().filter(|folder| folder.ends_with("bin")) {
            self.show_unless_shown(&folder.with_file_name("lib"));
        }
    }

    fn show_unless_shown(&mut self, path: &Path) {
        if !self.shows(path) {
            self.show(path);
        }
    }

    fn may_show(&self, path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else { return false };
        // In a folder that it can write, an earlier sandbox may have left a link to anywhere.
        let mut around = self.writable.iter().filter(|folder| path.starts_with(folder));
        around.all(|folder| folder.canonicalize().is_ok_and(|folder| real.starts_with(folder)))
            && !real.starts_with(&self.data_dir)
    }

    /// Whether the sandbox could have written this itself.
    pub fn can_write(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }

    fn shown(&self) -> impl Iterator<Item = &Path> {
        let declared = self.readable.iter().chain(&self.writable).map(PathBuf::as_path);
        SYSTEM_PATHS.iter().map(Path::new).chain(declared)
    }

    fn shows(&self, path: &Path) -> bool {
        self.shown().any(|shown| path.starts_with(shown))
    }

    /// Adds the mounts to bubblewrap's command line.
    pub fn mount(&self, command: &mut Command) {
        let readable = self.readable.iter().map(|path| (path, "--ro-bind"));
        let mut binds =
            Vec::from_iter(readable.chain(self.writable.iter().map(|path| (path, "--bind"))));
        // A folder sorts before what is in it, so the more exact entry decides.
        binds.sort_by_key(|(path, _)| *path);
        for (path, option) in binds {
            command.arg(option).args([path, path]);
        }
        for Link { path, target } in self.links.iter().filter(|link| !self.shows(&link.path)) {
            command.arg("--symlink").args([target, path]);
        }
        self.hide_data_dir(command);
    }

    /// Covers the data folder with an empty one wherever a path that is shown contains it.
    fn hide_data_dir(&self, command: &mut Command) {
        for shown in self.shown() {
            let Ok(real_shown) = shown.canonicalize() else { continue };
            if let Ok(relative_data_dir) = self.data_dir.strip_prefix(real_shown) {
                command.arg("--tmpfs").arg(shown.join(relative_data_dir));
            }
        }
    }
}

fn is_system(path: &Path) -> bool {
    SYSTEM_PATHS.iter().any(|system| path.starts_with(system))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_folder_in_or_around_the_data_folder_is_writable() {
        let root = tempfile::tempdir().unwrap();
        let data = root.path().join("data");
        fs::create_dir_all(data.join("work")).unwrap();
        for folder in [root.path(), &data, &data.join("work")] {
            assert!(View::new(&data).show_writable(folder).is_err(), "{folder:?}");
        }
    }

    #[test]
    fn a_link_that_a_sandbox_could_have_left_shows_nothing() {
        let root = tempfile::tempdir().unwrap();
        let [data, notes, secret] = ["data", "notes", "secret"].map(|name| root.path().join(name));
        fs::create_dir(&notes).unwrap();
        fs::write(&secret, "").unwrap();
        let planted = notes.join("memory.json");
        symlink(&secret, &planted).unwrap();

        let mut view = View::new(&data);
        view.show_writable(&notes).unwrap();
        view.show_file(&planted);
        view.show(&planted);
        assert!(view.show_writable(&planted).is_err());
        assert!(!view.shows(&secret) && !view.readable.contains(&planted));

        // The operator's own link is followed.
        let mut view = View::new(&data);
        view.show_file(&planted);
        assert!(view.shows(&secret.canonicalize().unwrap()));
    }
}
