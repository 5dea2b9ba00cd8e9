//! `osu install-links`: one program under every benchmark's name.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use osu_chooser::handover;
use osu_model::catalog;
use osu_model::launcher::Launch;

use crate::failure::Failure;

/// Where OMB's `make install` puts its programs, below its prefix.
const TREE: &str = "libexec/osu-micro-benchmarks";
/// OMB's wrapper, which scripts for GPU runs put before a benchmark.
pub const GET_LOCAL_RANK: &str = "get_local_rank";

/// As `get_local_rank`: becomes the command, with `LOCAL_RANK` set. It returns only if that fails.
pub fn run_with_local_rank(words: &[OsString]) -> Failure {
    let Some((program, arguments)) = words.split_first() else {
        return Failure::Usage(format!("{GET_LOCAL_RANK} needs a program to run"));
    };
    let local_rank = Launch::local_rank_of(Launch::detect().as_ref());
    let variable = local_rank.map(|rank| ("LOCAL_RANK", rank.to_string()));
    let mut command = Command::new(program);
    for name in handover::VARIABLES {
        command.env_remove(name);
    }
    let error = command.args(arguments).envs(variable).exec();
    Failure::Run(format!("cannot run {}: {error}", program.display()))
}

pub fn spellings(name: &str) -> [String; 2] {
    [
        format!("osu-{}", name.replace('_', "-")),
        format!("osu_{name}"),
    ]
}

/// Links `osu-NAME` and `osu_NAME` in `folder` to this program, or OMB's `tree` below it.
/// Replaces only links to an `osu`.
pub fn install(folder: &Path, tree: bool) -> Result<(), String> {
    // A build of the download cannot start without its chooser.
    let program = (handover::chooser().map_or_else(env::current_exe, Ok))
        .map_err(|error| format!("cannot find this program's file: {error}"))?;
    let failed =
        |path: &Path, error: io::Error| format!("cannot create {}: {error}", path.display());
    fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
    // `cargo install` puts some of the names beside `osu` as programs of their own, and pip all.
    let is_own_folder = fs::canonicalize(folder).ok().as_deref() == program.parent();

    let names = |entry: &catalog::Entry| match tree {
        true => vec![format!("{TREE}/mpi/{}/osu_{}", entry.folder, entry.name)],
        false => spellings(entry.name).into(),
    };
    let mut links: Vec<PathBuf> = Vec::new();
    let wrapper = tree.then(|| format!("{TREE}/{GET_LOCAL_RANK}"));
    for name in catalog::BENCHMARKS.iter().flat_map(names).chain(wrapper) {
        let path = folder.join(&name);
        let replaceable =
            fs::read_link(&path).is_ok_and(|target| target.file_name() == program.file_name());
        if replaceable || path.symlink_metadata().is_err() {
            links.push(path);
        } else if !(is_own_folder && (name.starts_with("osu-") || handover::chooser().is_some())) {
            return Err(format!(
                "{} exists and is not a link to osu; move it, or choose another folder",
                path.display()
            ));
        }
    }
    for link in links {
        let parent = link.parent().unwrap_or(folder);
        fs::create_dir_all(parent).map_err(|error| failed(parent, error))?;
        if link.is_symlink() {
            fs::remove_file(&link).map_err(|error| failed(&link, error))?;
        }
        symlink(&program, &link).map_err(|error| failed(&link, error))?;
    }
    Ok(())
}
