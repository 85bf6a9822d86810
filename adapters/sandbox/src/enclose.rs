//! Putting together the command that starts a program in its sandbox.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use postern_application::ports::{
    Enclosed, Enclosure, NotEnclosed, SANDBOX_HOME, Scratch, StartIn,
};
use postern_domain::{network::overruled_by, sandbox::PROXY_ADDRESS};

use crate::{
    Bubblewrap,
    bubblewrap::bubblewrap,
    entrance::Entrance,
    handover::{OWN_FOLDER, Reception},
    program,
    proxy::Proxy,
    scratch::ScratchFolder,
    view::View,
    warden::{Duties, SandboxWarden},
};

/// Where a step's clone is inside the sandbox.
const SANDBOX_TREE: &str = "/workspace";
/// Where Postern's binary is inside the sandbox.
const SANDBOX_ENTRANCE: &str = "/.postern-entrance";
/// The file of trusted CAs, in [`OWN_FOLDER`].
const CA_BUNDLE: &str = "ca-bundle.pem";

impl Bubblewrap {
    pub(crate) fn build(&self, enclosure: &Enclosure<'_>) -> Result<Enclosed, NotEnclosed> {
        let confinement = enclosure.confinement;
        let search_path = program::search_path(enclosure);
        let mut view = self.view(enclosure)?;
        let program = program::locate(enclosure, &search_path, &mut view)?;

        let scratch = ScratchFolder::new(&self.data_dir)?;
        let own_folder = scratch.path().join("own");
        fs::create_dir(&own_folder)?;

        let mut command = bubblewrap();
        command.env("PATH", search_path).env("HOME", SANDBOX_HOME);
        command.envs(program::java_home(enclosure).map(|jdk| ("JAVA_HOME", jdk)));
        self.set_variables(&mut command, enclosure, &own_folder)?;
        if confinement.network.is_none() {
            command.arg("--share-net");
        }
        let mut written = mount_temporary(&mut command, enclosure, scratch.path())?;
        view.mount(&mut command);
        written.extend(mount_own(&mut command, enclosure));
        written.extend(confinement.writable.iter().cloned());
        command.arg("--ro-bind").arg(&own_folder).arg(OWN_FOLDER);

        let mut warden = SandboxWarden::new(scratch);
        if confinement.needs_warden() {
            let proxy = Proxy::of(enclosure, self)?;
            self.start_at_entrance(&mut command, enclosure, proxy.as_ref());
            let duties = Duties { proxy, limits: confinement.limits, written };
            warden.take_up(duties, Reception::open(&own_folder)?);
        }
        command.arg("--").arg(program).args(enclosure.words.iter().skip(1));
        Ok(Enclosed { command, warden: Box::new(warden) })
    }

    fn view(&self, enclosure: &Enclosure<'_>) -> Result<View, NotEnclosed> {
        let mut view = View::new(&self.data_dir);
        for path in BTreeSet::from_iter(&enclosure.confinement.writable) {
            view.show_writable(path)?;
        }
        for path in &enclosure.confinement.mounts {
            view.show(path);
        }
        if let StartIn::Folder(folder) = enclosure.start_in {
            view.show(folder);
        }
        Ok(view)
    }

    /// The entry's variables, after those that lead to the proxy and the CAs. The sandbox gets a
    /// copy of the CAs, since it hides the operator's files.
    fn set_variables(
        &self,
        command: &mut Command,
        enclosure: &Enclosure<'_>,
        own_folder: &Path,
    ) -> io::Result<()> {
        let mut bundle_file = None;
        if let Some(bundle) = self.network.trust().bundle() {
            fs::write(own_folder.join(CA_BUNDLE), bundle)?;
            bundle_file = Some(Path::new(OWN_FOLDER).join(CA_BUNDLE));
        }
        let own_proxy = enclosure.confinement.network.is_some().then_some(PROXY_ADDRESS);
        let inherited = self.network.variables_in_sandbox(bundle_file.as_deref(), own_proxy);
        for (name, value) in overruled_by(&inherited, enclosure.env) {
            command.env(name, value.expose());
        }
        Ok(())
    }

    fn start_at_entrance(
        &self,
        command: &mut Command,
        enclosure: &Enclosure<'_>,
        proxy: Option<&Proxy>,
    ) {
        let limits = enclosure.confinement.limits;
        command.arg("--ro-bind").arg(&self.own_binary).arg(SANDBOX_ENTRANCE);
        if !limits.is_empty() {
            // Both are in memory, where no limit would count what is written.
            command.args(["--remount-ro", "/dev", "--remount-ro", "/"]);
        }
        let listen = proxy.map(Proxy::addresses).unwrap_or_default();
        let entrance = Entrance { listen, max_processes: limits.max_processes };
        command.args(["--", SANDBOX_ENTRANCE]).args(entrance.arguments());
    }
}

/// Mounts the folders for temporary files. Under a limit they are on disk, and are returned to be
/// counted.
fn mount_temporary(
    command: &mut Command,
    enclosure: &Enclosure<'_>,
    scratch: &Path,
) -> io::Result<Vec<PathBuf>> {
    if enclosure.confinement.limits.is_empty() {
        command.args(["--tmpfs", "/tmp"]);
        return Ok(Vec::new());
    }
    let mut folders = Vec::new();
    for (name, inside) in [("tmp", "/tmp"), ("shm", "/dev/shm")] {
        let folder = scratch.join(name);
        fs::create_dir(&folder)?;
        command.arg("--bind").arg(&folder).arg(inside);
        folders.push(folder);
    }
    Ok(folders)
}

/// Mounts the home and the clone, and returns them.
fn mount_own(command: &mut Command, enclosure: &Enclosure<'_>) -> Vec<PathBuf> {
    let mut folders = vec![enclosure.home.to_owned()];
    command.arg("--bind").arg(enclosure.home).arg(SANDBOX_HOME);
    let start_in = match enclosure.start_in {
        StartIn::Clone(tree) => {
            command.arg("--bind").arg(tree).arg(SANDBOX_TREE);
            folders.push(tree.to_owned());
            Path::new(SANDBOX_TREE)
        }
        StartIn::Folder(folder) => folder,
        StartIn::Home => Path::new(SANDBOX_HOME),
    };
    command.arg("--chdir").arg(start_in);
    folders
}
