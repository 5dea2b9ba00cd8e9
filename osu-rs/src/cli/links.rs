//! `osu install-links`: one program under every benchmark's name.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use osu_model::catalog::{self, Family};

pub fn spellings(name: &str) -> [String; 2] {
    [
        format!("osu-{}", name.replace('_', "-")),
        format!("osu_{name}"),
    ]
}

/// Where OMB's `make install` puts a program, below its prefix.
fn place_in_tree(entry: &catalog::Entry) -> String {
    let folder = match entry.family {
        Family::PointToPoint if entry.name.ends_with("_persistent") => "pt2pt/persistent",
        Family::PointToPoint if entry.name.contains("_fan_") => "congestion",
        Family::PointToPoint => "pt2pt",
        Family::OneSided => "one-sided",
        Family::Startup => "startup",
        _ => "collective",
    };
    format!(
        "libexec/osu-micro-benchmarks/mpi/{folder}/osu_{}",
        entry.name
    )
}

/// Links `osu-NAME` and `osu_NAME` in `folder` to this program, or OMB's `tree` below it.
/// Replaces only links to an `osu`.
pub fn install(folder: &Path, tree: bool) -> Result<(), String> {
    let program =
        env::current_exe().map_err(|error| format!("cannot find this program's file: {error}"))?;
    let failed =
        |path: &Path, error: io::Error| format!("cannot create {}: {error}", path.display());
    fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
    // `cargo install` puts some of the names beside `osu`, as programs of their own.
    let is_own_folder = fs::canonicalize(folder).ok().as_deref() == program.parent();

    let names = |entry: &catalog::Entry| match tree {
        true => vec![place_in_tree(entry)],
        false => spellings(entry.name).into(),
    };
    let mut links: Vec<PathBuf> = Vec::new();
    for name in catalog::BENCHMARKS.iter().flat_map(names) {
        let path = folder.join(&name);
        let replaceable =
            fs::read_link(&path).is_ok_and(|target| target.file_name() == program.file_name());
        if replaceable || path.symlink_metadata().is_err() {
            links.push(path);
        } else if !(is_own_folder && name.starts_with("osu-")) {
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
