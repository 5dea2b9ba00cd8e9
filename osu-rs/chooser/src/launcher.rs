//! Which launcher starts this process, and which libraries it can start.

use std::ffi::OsStr;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::{env, fs};

use osu_model::launcher::Launch;

use crate::library::Family::{self, Mpich, OpenMpi4, OpenMpi5};

/// The programs that start the ranks of a node. Each is installed beside its library.
const STARTERS: [&str; 7] = [
    "orted",
    "orterun",
    "prted",
    "prterun",
    "prte",
    "hydra_pmi_proxy",
    "mpispawn",
];
/// Wrappers such as a tracer, a shell or a container runtime may stand between a starter and its rank.
const MOST_ANCESTORS: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launcher {
    /// As a sentence names it.
    pub name: &'static str,
    /// What it starts, where the libraries are built in the usual way.
    pub starts: &'static [Family],
    /// Whether it surely starts nothing else. A site can build any library for its batch system.
    pub starts_no_other: bool,
    /// A program of its installation, where that came with an MPI.
    pub program: Option<PathBuf>,
}

const fn own(name: &'static str, starts: &'static [Family]) -> Launcher {
    Launcher {
        name,
        starts,
        starts_no_other: true,
        program: None,
    }
}

const fn shared(name: &'static str, starts: &'static [Family]) -> Launcher {
    Launcher {
        name,
        starts,
        starts_no_other: false,
        program: None,
    }
}

const ORTE: Launcher = own("Open MPI 4's mpirun", &[OpenMpi4]);
const PRRTE: Launcher = own("Open MPI 5's mpirun", &[OpenMpi5]);
const HYDRA: Launcher = own("Hydra", &[Mpich]);

impl Launcher {
    /// The one that started this process.
    pub fn of_this_process() -> Option<Self> {
        let launcher = Self::from_variables(|name| env::var(name).ok())?;
        Some(Self {
            program: launcher.starts_no_other.then(starter).flatten(),
            ..launcher
        })
    }

    /// The one that set the environment that `variable` reads.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let is_set = |name| variable(name).is_some();
        let has_pmix = is_set("PMIX_RANK");
        Some(match Launch::from_variables(&variable)?.launcher {
            "open-mpi" if is_set("PRTE_LAUNCHED") => PRRTE,
            "open-mpi" => ORTE,
            "hydra" => HYDRA,
            "mvapich" => own("MVAPICH's mpirun_rsh", &[Mpich]),
            "slurm" if has_pmix => shared("srun --mpi=pmix", &[OpenMpi4, OpenMpi5]),
            "slurm" if is_set("PMI_RANK") => shared("srun with PMI", &[Mpich]),
            "slurm" => shared("srun without PMI or PMIx", &[]),
            "flux" if has_pmix => shared("Flux with PMIx", &[OpenMpi4, OpenMpi5, Mpich]),
            "flux" => shared("Flux", &[OpenMpi4, Mpich]),
            "pals" => shared("PALS", &[Mpich]),
            _ if has_pmix => shared("a PMIx launcher", &[OpenMpi4, OpenMpi5]),
            _ => shared("a PMI launcher", &[Mpich]),
        })
    }

    /// The `mpirun` that a job would use. It binds nothing, since another may start the job.
    pub fn of_mpirun(program: &Path) -> Self {
        let program = fs::canonicalize(program).unwrap_or_else(|_| program.to_owned());
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        // Debian keeps several MPIs in one folder, so the program's own name comes first.
        let signs = [
            ("orte", "orterun", ORTE),
            ("openmpi", "prterun", PRRTE),
            ("hydra", "hydra_pmi_proxy", HYDRA),
        ];
        let named = signs.iter().find(|(part, ..)| name.contains(part));
        let beside = || (signs.iter()).find(|(_, file, _)| program.with_file_name(file).exists());
        let (name, starts) = match named.or_else(beside) {
            Some((.., known)) => (known.name, known.starts),
            None => ("an unknown mpirun", &[][..]),
        };
        Self {
            program: Some(program),
            ..shared(name, starts)
        }
    }
}

/// The file that a shell would run for this command.
pub fn on_path(command: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    (env::split_paths(&folders).map(|folder| folder.join(command))).find(|file| file.is_file())
}

fn starter() -> Option<PathBuf> {
    let parent = |process: &u32| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        let number = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        number.trim().parse().ok()
    };
    let ancestors = std::iter::successors(Some(parent_id()), parent).take(MOST_ANCESTORS);
    let mut links = ancestors.map(|process| PathBuf::from(format!("/proc/{process}/exe")));
    links.find_map(|link| {
        let program = fs::read_link(&link).ok()?;
        let name = program.file_name().and_then(OsStr::to_str)?;
        // Inside a container, the same path may lead to another installation.
        (STARTERS.contains(&name) && osu_model::files::are_one(&link, &program)).then_some(program)
    })
}
