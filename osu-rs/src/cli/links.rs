//! `osu install-links`: one program under every benchmark's name.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::benchmarks;

/// Links `osu-NAME` and `osu_NAME` in `folder` to this program. Replaces only links to an `osu`.
pub fn install(folder: &Path) -> Result<(), String> {
    let program =
        env::current_exe().map_err(|error| format!("cannot find this program's file: {error}"))?;
    let failed =
        |path: &Path, error: io::Error| format!("cannot create {}: {error}", path.display());
    fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
    // `cargo install` puts some of the names beside `osu`, as programs of their own.
    let is_own_folder = fs::canonicalize(folder).ok().as_deref() == program.parent();

    let spellings = |name: &str| {
        [
            format!("osu-{}", name.replace('_', "-")),
            format!("osu_{name}"),
        ]
    };
    let mut links: Vec<PathBuf> = Vec::new();
    for name in benchmarks::names().flat_map(spellings) {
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
        if link.is_symlink() {
            fs::remove_file(&link).map_err(|error| failed(&link, error))?;
        }
        symlink(&program, &link).map_err(|error| failed(&link, error))?;
    }
    Ok(())
}
