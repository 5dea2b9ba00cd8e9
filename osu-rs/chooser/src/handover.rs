//! How the chooser starts a build, and what it tells it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::choice::Choice;
use crate::library::Family;

const CHOOSER: &str = "OSU_CHOOSER";
const REASON: &str = "OSU_CHOOSER_REASON";
const REFUSAL: &str = "OSU_CHOOSER_REFUSAL";
/// `LD_PRELOAD` as the user had it. The build's `constants.c` puts it back, for the rank's children.
const USERS_PRELOAD: &str = "OSU_CHOOSER_PRELOAD";

/// The variables that describe one start of a build, and so are not for the programs that it runs.
pub const VARIABLES: [&str; 3] = [CHOOSER, REASON, REFUSAL];

/// In a build that the chooser started, the chooser's file.
pub fn chooser() -> Option<PathBuf> {
    env::var_os(CHOOSER).map(PathBuf::from)
}

/// Why the chooser took the library that is loaded.
pub fn reason() -> Option<String> {
    env::var(REASON).ok()
}

/// Why it took none. The build then runs on a stand-in, and must not call MPI.
pub fn refusal() -> Option<String> {
    env::var(REFUSAL).ok()
}

/// The command that runs the build of the download in `prefix` on the chosen library.
pub fn command(
    chooser: &Path,
    prefix: &Path,
    choice: Result<Choice, String>,
) -> Result<Command, String> {
    let builds = prefix.join("libexec/osu-rs");
    // Help, `list` and `doctor` need no MPI, so only the build knows whether a refusal matters.
    let (family, library, news) = match choice {
        Ok(choice) => (choice.family, choice.library.path, (REASON, choice.reason)),
        Err(refusal) => (Family::Mpich, builds.join("no-mpi.so"), (REFUSAL, refusal)),
    };
    let mut command = Command::new(builds.join(family.build()).join("osu"));
    command.env_remove(REASON).env_remove(REFUSAL);
    command.env(CHOOSER, chooser).env(news.0, news.1);

    let holds = |byte| library.as_os_str().as_bytes().contains(byte);
    if [b':', b';', b'$'].iter().any(holds) {
        return Err(format!(
            "the dynamic linker cannot load {}, because the path has a ':', ';' or '$'; move it",
            library.display()
        ));
    }
    // A space would end a name in LD_PRELOAD, but not one in LD_LIBRARY_PATH.
    let name = match (library.parent(), library.file_name()) {
        (Some(folder), Some(name)) if holds(&b' ') => {
            let others = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            command.env("LD_LIBRARY_PATH", joined(folder.as_os_str(), &others));
            name
        }
        _ => library.as_os_str(),
    };
    // Last, so that a profiler that the user preloads still sees the MPI calls.
    let users = env::var_os("LD_PRELOAD").unwrap_or_default();
    command.env("LD_PRELOAD", joined(&users, name));
    command.env(USERS_PRELOAD, users);
    Ok(command)
}

/// An empty entry would stand for the current folder.
fn joined(first: &OsStr, second: &OsStr) -> OsString {
    let entries = [first, second].into_iter();
    Vec::from_iter(entries.filter(|entry| !entry.is_empty())).join(OsStr::new(":"))
}
