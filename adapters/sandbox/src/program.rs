//! Finding the program that a sandbox starts, and the toolchains among its mounts.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use postern_application::ports::{Enclosure, NotEnclosed, StartIn};

use crate::view::View;

/// The kernel reads no more of a script's first line.
const MAX_SHEBANG_BYTES: u64 = 256;

/// The `PATH` that the entry declares. Without one it is the server's, after the `bin` folder of
/// each mount that it lacks.
pub(crate) fn search_path(enclosure: &Enclosure<'_>) -> OsString {
    if let Some((_, declared)) = enclosure.env.iter().find(|(name, _)| name == "PATH") {
        return declared.expose().into();
    }
    let own = env::var_os("PATH").unwrap_or_default();
    let own_folders = Vec::from_iter(env::split_paths(&own));
    let bins = enclosure.confinement.mounts.iter().map(|mount| mount.join("bin"));
    let toolchains = bins.filter(|bin| bin.is_dir() && !own_folders.contains(bin));
    env::join_paths(toolchains.chain(own_folders.clone())).unwrap_or(own)
}

/// Maven and Gradle find their JDK by `JAVA_HOME`.
pub(crate) fn java_home<'a>(enclosure: &Enclosure<'a>) -> Option<&'a PathBuf> {
    enclosure.confinement.mounts.iter().find(|mount| mount.join("bin/javac").is_file())
}

/// The path by which the sandbox starts the program. The program, its interpreter and each file that
/// an argument names by an absolute path are added to `view`, and so need no `mounts`.
pub(crate) fn locate(
    enclosure: &Enclosure<'_>,
    search_path: &OsStr,
    view: &mut View,
) -> Result<PathBuf, NotEnclosed> {
    let folder = match enclosure.start_in {
        StartIn::Clone(folder) | StartIn::Folder(folder) => folder,
        StartIn::Home => enclosure.home,
    };
    let find = |name: &OsStr| which::which_in(name, Some(search_path), folder).ok();
    let name = enclosure.words.first().map(OsString::as_os_str).unwrap_or_default();
    let program = find(name).ok_or_else(|| NotEnclosed::NoProgram(name.display().to_string()))?;

    let arguments = enclosure.words.iter().skip(1).map(Path::new);
    for file in arguments.filter(|argument| argument.is_absolute()) {
        view.show_file(file);
    }
    // A program that the sandbox could have written makes it show nothing more.
    if let Ok(relative) = program.strip_prefix(folder)
        && !matches!(enclosure.start_in, StartIn::Folder(_))
    {
        return Ok(Path::new(".").join(relative));
    }
    if view.can_write(&program) {
        return Ok(program);
    }
    view.show_program(&program);
    if let Some(interpreter) = interpreter_of(&program).and_then(|name| find(name.as_ref())) {
        view.show_program(&interpreter);
    }
    Ok(program)
}

/// Such as `node`, for a script that begins with `#!/usr/bin/env node`.
fn interpreter_of(script: &Path) -> Option<String> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(MAX_SHEBANG_BYTES)).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    let name = words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    Some(name.to_owned())
}
