//! Where a site keeps its MPI libraries.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::launcher::{Launcher, on_path};
use crate::library::{Library, first_of_each_kind};

/// Variables by which modules name the installation that they load.
const ROOT_VARIABLES: [&str; 5] = [
    "I_MPI_ROOT",
    "CRAY_MPICH_DIR",
    "MPI_HOME",
    "MPI_ROOT",
    "MPI_DIR",
];
/// Below an installation. Cray's own library has another ABI than its layer for MPICH's.
const LIBRARY_FOLDERS: [&str; 5] = ["lib-abi-mpich", "lib", "lib64", "lib/release", "."];

/// Libraries, each with the reason for which it is a candidate.
pub(crate) type Candidates = Vec<(Library, String)>;

/// All that a choice depends on.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Surroundings {
    pub variables: BTreeMap<OsString, OsString>,
    pub launcher: Option<Launcher>,
    /// The `mpirun` on `PATH`.
    pub mpirun: Option<PathBuf>,
    /// The folder that holds our own `bin`.
    pub own_prefix: PathBuf,
    /// The root of the file system.
    pub root: PathBuf,
}

impl Surroundings {
    pub fn of_this_process(own_prefix: &Path) -> Self {
        let mpirun = on_path("mpirun").or_else(|| on_path("mpiexec"));
        let would_be = || mpirun.as_deref().map(Launcher::of_mpirun);
        Self {
            variables: env::vars_os().collect(),
            launcher: Launcher::of_this_process().or_else(would_be),
            mpirun,
            own_prefix: own_prefix.to_owned(),
            root: "/".into(),
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsString> {
        (self.variables.get(&OsString::from(name))).filter(|value| !value.is_empty())
    }

    /// Groups of candidates, those that the user chose most plainly first. Each is read on demand.
    pub(crate) fn candidates(&self) -> impl Iterator<Item = Candidates> {
        let groups: [fn(&Self) -> Candidates; 5] = [
            Self::of_launcher_and_modules,
            Self::of_system_launcher,
            Self::of_named_installations,
            Self::beside_us,
            Self::of_system,
        ];
        groups.into_iter().map(|group| group(self))
    }

    /// The launcher's installation, and the reason for a library in it.
    fn launchers_prefix(&self) -> Option<(PathBuf, String)> {
        let program = self.launcher.as_ref()?.program.as_ref()?;
        let reason = format!("it is installed with {}", program.display());
        Some((prefix_of(program)?, reason))
    }

    fn of_launcher_and_modules(&self) -> Candidates {
        let own = self.launchers_prefix();
        let own = own.filter(|(prefix, _)| !self.is_system_prefix(prefix));
        let mut found =
            own.map_or_else(Vec::new, |(prefix, why)| because(installed(&prefix), &why));
        let list = self.variable("LD_LIBRARY_PATH").into_iter();
        let system = self.standard_folders();
        let is_modules = |folder: &PathBuf| folder.is_absolute() && !system.contains(folder);
        let folders = list.flat_map(env::split_paths).filter(is_modules);
        let listed = first_of_each_kind(folders.flat_map(|folder| Library::all_in(&folder)));
        found.extend(because(listed, "it is on LD_LIBRARY_PATH"));
        found
    }

    fn of_system_launcher(&self) -> Candidates {
        match self.launchers_prefix() {
            Some((prefix, why)) if self.is_system_prefix(&prefix) => {
                because(all_in(&self.standard_folders()), &why)
            }
            _ => Vec::new(),
        }
    }

    fn of_named_installations(&self) -> Candidates {
        let by_variable = ROOT_VARIABLES.iter().filter_map(|name| {
            let prefix = PathBuf::from(self.variable(name)?);
            Some((prefix, format!("{name} names its installation")))
        });
        let by_path = self.mpirun.iter().filter_map(|mpirun| {
            let why = format!("it is installed with {}, on PATH", mpirun.display());
            Some((prefix_of(mpirun)?, why))
        });
        (by_variable.chain(by_path))
            .filter(|(prefix, _)| !self.is_system_prefix(prefix))
            .flat_map(|(prefix, why)| because(installed(&prefix), &why))
            .collect()
    }

    /// As where pip has put an MPI into the same environment.
    fn beside_us(&self) -> Candidates {
        because(installed(&self.own_prefix), "it is installed beside osu-rs")
    }

    fn of_system(&self) -> Candidates {
        let lists = fs::read_dir(self.root.join("etc/ld.so.conf.d"));
        let lists = lists.into_iter().flatten().flatten();
        let mut lists = Vec::from_iter(lists.map(|entry| entry.path()));
        lists.sort();
        lists.push(self.root.join("etc/ld.so.conf"));
        let mut folders = self.standard_folders();
        folders.extend(["usr/local/lib", "usr/local/lib64"].map(|name| self.root.join(name)));
        for list in lists.iter().flat_map(fs::read_to_string) {
            let named = list
                .lines()
                .filter_map(|line| line.trim().strip_prefix('/'));
            for folder in named.map(|name| self.root.join(name)) {
                if !folders.contains(&folder) {
                    folders.push(folder);
                }
            }
        }
        because(all_in(&folders), "it is among the system's libraries")
    }

    fn standard_folders(&self) -> Vec<PathBuf> {
        let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
        let below = |prefix: PathBuf| [&multiarch, "lib64", "lib"].map(|name| prefix.join(name));
        [self.root.join("usr"), self.root.clone()]
            .map(below)
            .concat()
    }

    fn is_system_prefix(&self, prefix: &Path) -> bool {
        prefix == self.root.join("usr") || prefix == self.root
    }
}

fn prefix_of(program: &Path) -> Option<PathBuf> {
    Some(
        fs::canonicalize(program)
            .ok()?
            .ancestors()
            .nth(2)?
            .to_owned(),
    )
}

/// The libraries of the installation in this folder.
pub(crate) fn installed(prefix: &Path) -> Vec<Library> {
    let mut found = (LIBRARY_FOLDERS.iter()).map(|name| {
        let folder = PathBuf::from_iter(prefix.join(name).components());
        Library::all_in(&folder)
    });
    found.find(|found| !found.is_empty()).unwrap_or_default()
}

fn all_in(folders: &[PathBuf]) -> Vec<Library> {
    // On most systems /lib is /usr/lib.
    let mut folders = Vec::from_iter(folders.iter().flat_map(fs::canonicalize));
    folders.sort();
    folders.dedup();
    Vec::from_iter(folders.iter().flat_map(|folder| Library::all_in(folder)))
}

pub(crate) fn because(libraries: Vec<Library>, reason: &str) -> Candidates {
    Vec::from_iter(libraries.into_iter().map(|found| (found, reason.into())))
}
