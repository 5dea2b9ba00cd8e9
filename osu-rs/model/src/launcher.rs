//! What a launcher tells a process through its environment.

/// A process's place in a job, according to the launcher that started it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// `open-mpi`, `hydra`, `flux`, `slurm`, `pmi` or `pmix`.
    pub launcher: &'static str,
    pub rank: u32,
    /// A bare PMIx launcher does not state the size.
    pub size: Option<u32>,
    /// Its number among the ranks of its node, where the launcher states it.
    pub local_rank: Option<u32>,
}

/// Launcher, a variable that only it sets, and its variables for rank, size and local rank.
///
/// Inner launchers come first: mpirun inside a Slurm or Flux job passes on the outer job's
/// variables, which do not describe the MPI job.
#[rustfmt::skip]
const LAUNCHERS: [[&str; 5]; 6] = [
    ["open-mpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"],
    ["hydra", "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"],
    ["flux", "FLUX_TASK_RANK", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"],
    // Not SLURM_NTASKS: a lone program in an allocation has that too.
    ["slurm", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"],
    ["pmi", "PMI_RANK", "PMI_RANK", "PMI_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"],
    ["pmix", "PMIX_RANK", "PMIX_RANK", "PMIX_SIZE", "PALS_LOCAL_RANKID"],
];

impl Launch {
    /// How this process was launched, or `None` if it was started on its own.
    pub fn detect() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    /// Like [`detect`](Self::detect), for the environment that `variable` reads.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name: &str| variable(name)?.trim().parse::<u32>().ok();
        LAUNCHERS
            .iter()
            .find_map(|&[launcher, marker, rank, size, local_rank]| {
                variable(marker)?;
                Some(Self {
                    launcher,
                    rank: number(rank)?,
                    size: number(size),
                    local_rank: number(local_rank),
                })
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(environment: &str) -> Option<(&'static str, u32, Option<u32>)> {
        let variable = |name: &str| {
            environment
                .split(' ')
                .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        Launch::from_variables(variable).map(|launch| (launch.launcher, launch.rank, launch.size))
    }

    #[test]
    fn the_innermost_launcher_describes_the_job() {
        let slurm = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2";
        assert_eq!(detect(slurm), Some(("slurm", 0, Some(2))));
        let mpirun = format!("{slurm} OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8");
        assert_eq!(detect(&mpirun), Some(("open-mpi", 5, Some(8))));
        let flux = format!("{slurm} FLUX_TASK_RANK=3 FLUX_JOB_SIZE=4 PMI_RANK=3 PMI_SIZE=4");
        assert_eq!(detect(&flux), Some(("flux", 3, Some(4))));
    }

    #[test]
    fn a_lone_program_in_an_allocation_has_no_launcher() {
        assert_eq!(detect("SLURM_NTASKS=4 SLURM_PROCID=0"), None);
    }
}
