//! Picks one library, or says why it cannot.

use std::path::{self, Path};

use crate::library::{Family, Library};
use crate::places::{self, Candidates, Surroundings};

/// The variable that names a library's file or its installation, and so overrides the search.
pub const OVERRIDE: &str = "OSU_MPI_LIBRARY";

#[derive(Debug)]
#[non_exhaustive]
pub struct Choice {
    pub library: Library,
    pub family: Family,
    /// It can follow "because".
    pub reason: String,
}

/// The library to run on, or a message that says what was found and what to set.
pub fn choose(around: &Surroundings) -> Result<Choice, String> {
    if let Some(named) = around.variable(OVERRIDE) {
        return overridden(Path::new(named), around);
    }
    let mut passed_over = Candidates::new();
    for mut group in around.candidates() {
        if let Some(launcher) = around.launcher.as_ref().filter(|it| it.starts_no_other) {
            let cannot_start = |library: &Library| {
                (library.family).is_ok_and(|family| !launcher.starts.contains(&family))
            };
            passed_over.extend(group.extract_if(.., |(library, _)| cannot_start(library)));
        }
        if !group.is_empty() {
            return only_one(group, around);
        }
    }
    Err(match (&around.launcher, distinct(passed_over)) {
        (Some(launcher), others) if !others.is_empty() => format!(
            "{} started this job, and it cannot start any MPI library that was found: {}; use that \
             library's own launcher, or set {OVERRIDE} to the launcher's library",
            launcher.name,
            listed(&others),
        ),
        _ => format!(
            "no MPI library was found with the launcher, on LD_LIBRARY_PATH or among the system's \
             libraries; load an MPI module, or set {OVERRIDE} to the library's file"
        ),
    })
}

fn overridden(named: &Path, around: &Surroundings) -> Result<Choice, String> {
    let fault = |what: String| format!("{OVERRIDE} is {}, {what}", named.display());
    let path = path::absolute(named).and_then(|path| Ok((path.metadata()?, path)));
    let (kind, path) = path.map_err(|error| fault(format!("which cannot be read: {error}")))?;
    let libraries = match kind.is_dir() {
        true => places::installed(&path),
        false => Vec::from_iter(kind.is_file().then(|| Library::inspect(&path)).flatten()),
    };
    if libraries.is_empty() {
        return Err(fault(format!(
            "which holds no MPI library for {}; name a file such as libmpi.so.40, or the folder \
             that the MPI is installed in",
            std::env::consts::ARCH
        )));
    }
    let reason = format!("{OVERRIDE} names it");
    only_one(places::because(libraries, &reason), around)
}

fn only_one(group: Candidates, around: &Surroundings) -> Result<Choice, String> {
    let mut group = distinct(group);
    let starts = around.launcher.as_ref().map_or(&[][..], |it| it.starts);
    let mut prefer = |is_better: &dyn Fn(Family) -> bool| {
        let is_better = |(library, _): &(Library, String)| library.family.is_ok_and(is_better);
        if group.iter().any(is_better) {
            group.retain(is_better);
        }
    };
    prefer(&|_| true);
    // A lone library stays even if the launcher seems wrong for it. The build then says how to
    // launch it, whereas another library would be measured in its place without a word.
    prefer(&|family| starts.contains(&family));
    match (group[0].0.family, group.len()) {
        (Ok(family), 1) => {
            let (library, reason) = group.remove(0);
            Ok(Choice {
                library,
                family,
                reason,
            })
        }
        (Ok(_), count) => Err(format!(
            "{count} MPI libraries could be meant: {}; set {OVERRIDE} to the one that you want",
            listed(&group)
        )),
        (Err(_), _) => Err(format!(
            "this download has builds for Open MPI 4 and 5 and for MPICH's ABI, and none for {}; \
             build osu-rs from source for that library, or set {OVERRIDE} to another",
            listed(&group)
        )),
    }
}

fn distinct(candidates: Candidates) -> Candidates {
    let mut kept = Candidates::new();
    for (library, reason) in candidates {
        if !kept.iter().any(|(other, _)| other.is_same_file(&library)) {
            kept.push((library, reason));
        }
    }
    kept
}

fn listed(candidates: &Candidates) -> String {
    let each = |(library, reason): &(Library, String)| format!("{library}, since {reason}");
    Vec::from_iter(candidates.iter().map(each)).join(", and ")
}
