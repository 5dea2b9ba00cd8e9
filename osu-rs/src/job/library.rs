//! Which MPI is loaded, and whether the launcher can start it.

use std::sync::LazyLock;

use osu_host::MemoryMap;
use osu_model::launcher::Launch;
use osu_model::library::{Mpi, Vendor};
use osu_model::record::{Library, LibrarySettings};

use crate::sys;

/// Works before `MPI_Init`.
pub fn loaded() -> &'static Mpi {
    static LOADED: LazyLock<Mpi> =
        LazyLock::new(|| Mpi::identify(&mpi::environment::library_version().unwrap_or_default()));
    &LOADED
}

pub fn describe(map: &MemoryMap) -> Library {
    let (major, minor) = mpi::environment::version();
    Library {
        name: loaded().to_string(),
        standard: format!("{major}.{minor}"),
        path: map.library("libmpi"),
    }
}

/// Only for the end of a job: reading them loads parts of the library that it did not choose.
/// After a `signal`, the launcher is about to kill the ranks.
pub fn settings(signal: Option<&str>) -> LibrarySettings {
    const SWITCH: &str = "OSU_NO_MPI_T";
    let mut line = LibrarySettings::default();
    if let Some(signal) = signal {
        line.gap = Some(format!("{signal} left no time to read them"));
    } else if std::env::var_os(SWITCH).is_some_and(|value| !value.is_empty()) {
        line.gap = Some(format!("{SWITCH} is set"));
    } else {
        if let Some(variables) = sys::Variables::open() {
            let setting = |name: &str| {
                let value = osu_host::recordable_setting(name, &variables.value(name)?)?;
                Some((name.to_owned(), value))
            };
            let names = (variables.names()).filter(|name| osu_host::is_library_setting(name));
            line.settings.extend(names.filter_map(setting));
        }
        let gap = || format!("{} shows no such settings through MPI_T", loaded());
        line.gap = line.settings.is_empty().then(gap);
    }
    line
}

/// Explains it if the launcher started several processes, yet this one is a job of its own.
pub fn mismatch(launch: &Launch, world_size: u32, library: &Mpi) -> Option<String> {
    let started = launch.size.unwrap_or(launch.rank + 1);
    if world_size > 1 || started <= 1 {
        return None;
    }
    let is_open_mpi = library.vendor == Vendor::OpenMpi;
    let own_launcher = if is_open_mpi {
        "mpirun.openmpi"
    } else {
        "mpirun.mpich"
    };
    let use_own = format!(
        "use the mpirun that came with {library} (on Debian, {own_launcher}), or rebuild osu-rs with \
         MPICC set to the launcher's MPI"
    );
    let (launcher, remedy) = match launch.launcher {
        "open-mpi" => (
            "Open MPI's mpirun",
            format!("{use_own}; a container must keep the launcher's environment"),
        ),
        "hydra" => ("Hydra (MPICH's or Intel's mpiexec)", use_own),
        "slurm" if is_open_mpi => ("Slurm's srun", "use srun --mpi=pmix".into()),
        "slurm" => ("Slurm's srun", "use srun --mpi=pmi2".into()),
        "flux" if is_open_mpi && !library.is(Vendor::OpenMpi, 4) => (
            "Flux",
            "this library needs PMIx: install flux-pmix and use flux run -o pmi=pmix".into(),
        ),
        "flux" => (
            "Flux",
            "use flux run -o pmi=simple, so that the library finds Flux's PMI".into(),
        ),
        _ => ("a PMI or PMIx launcher", use_own),
    };
    Some(format!(
        "launcher and library do not match: {launcher} started {started} processes, but {library} sees \
         each as a job of one rank; {remedy}"
    ))
}

/// The remedy for a launch under which Open MPI 4 or Intel MPI usually aborts in `MPI_Init`, before [`mismatch`]
/// can speak. It is no refusal, because a site's own build may have the older interfaces.
pub fn start_up_hint(
    launch: &Launch,
    library: &Mpi,
    is_set: impl Fn(&str) -> bool,
) -> Option<String> {
    let needs_pmix = library.is(Vendor::OpenMpi, 4) && !is_set("PMIX_RANK");
    let needs_pmi = (needs_pmix || library.vendor == Vendor::IntelMpi) && !is_set("PMI_FD");
    let (lack, remedy) = match launch.launcher {
        _ if launch.rank > 0 => return None,
        "slurm" if needs_pmix => ("srun offers no PMIx", "srun --mpi=pmix"),
        "slurm" if needs_pmi && !is_set("I_MPI_PMI_LIBRARY") => {
            ("srun offers no PMI-2", "srun --mpi=pmi2")
        }
        "flux" if needs_pmi => ("Flux offers no PMI", "flux run -o pmi=simple"),
        _ => return None,
    };
    Some(format!(
        "{lack} here; if {library} now fails in MPI_Init, use {remedy}"
    ))
}

/// Over TCP, MPICH's `MPI_Finalize` can wait for ever on a peer that has already closed its
/// connections. Idle ranks that all enter it after the last message has landed avoid that.
pub fn settle_before_finalize(library: &Mpi, hosts: usize) {
    let uses_network = hosts > 1 || std::env::var_os("MPIR_CVAR_NOLOCAL").is_some();
    if library.vendor == Vendor::Mpich && uses_network {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_gets_its_remedy_before_it_can_abort() {
        let srun = Launch::from_variables(|name| name.starts_with("SLURM").then(|| "0".to_owned()))
            .unwrap();
        assert!(
            start_up_hint(&srun, &Mpi::identify("Open MPI 4.1.4"), |_| false)
                .unwrap()
                .ends_with("srun --mpi=pmix")
        );
        assert_eq!(
            start_up_hint(&srun, &Mpi::identify("Open MPI 4.1.4"), |name| name
                == "PMIX_RANK"),
            None
        );
        assert_eq!(
            start_up_hint(&srun, &Mpi::identify("MPICH 4.0.2"), |_| false),
            None
        );
        let intel = |variable| {
            start_up_hint(
                &srun,
                &Mpi::identify("Intel(R) MPI Library 2021.18"),
                |name| name == variable,
            )
        };
        assert!(intel("").unwrap().ends_with("srun --mpi=pmi2"));
        assert_eq!(intel("PMI_FD"), None);
    }

    #[test]
    fn the_remedy_fits_launcher_and_library() {
        let launch = |prefix: &'static str| {
            let variable = |name: &str| name.starts_with(prefix).then(|| "2".to_owned());
            Launch::from_variables(variable).unwrap()
        };
        for (prefix, library, remedy) in [
            ("SLURM", "Open MPI 5.0.1", "--mpi=pmix"),
            ("SLURM", "MPICH 4.0.2", "--mpi=pmi2"),
            ("FLUX", "Open MPI 5.0.1", "flux-pmix"),
            ("FLUX", "MPICH 4.0.2", "pmi=simple"),
        ] {
            let library = &Mpi::identify(library);
            assert!(
                mismatch(&launch(prefix), 1, library)
                    .unwrap()
                    .contains(remedy)
            );
            assert_eq!(mismatch(&launch(prefix), 2, library), None);
        }
    }
}
