//! What a launcher tells a process through its environment.

/// A process's place in a job, according to the launcher that started it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// `open-mpi`, `hydra`, `flux`, `slurm`, `mvapich`, `pals`, `pmi` or `pmix`.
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
const LAUNCHERS: [[&str; 5]; 9] = [
    ["open-mpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"],
    ["hydra", "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"],
    ["flux", "FLUX_TASK_RANK", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"],
    // Not SLURM_NTASKS: a lone program in an allocation has that too.
    ["slurm", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"],
    // mpirun_rsh, of MVAPICH 3 and of MVAPICH2.
    ["mvapich", "MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_SIZE", "MVP_COMM_WORLD_LOCAL_RANK"],
    ["mvapich", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"],
    // On a Cray, Slurm and Flux set these too.
    ["pals", "PALS_RANKID", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID"],
    ["pmi", "PMI_RANK", "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK"],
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
        // Flux can itself be started by mpirun or mpiexec, whose variables then reach its tasks.
        // It replaces those of PMI and PMIx, which therefore tell who started this process.
        let agree = |one, other| variable(one) == variable(other);
        let only_started_flux = |launcher| match launcher {
            _ if variable("FLUX_TASK_RANK").is_none() => false,
            "open-mpi" => !agree("PMIX_RANK", "OMPI_COMM_WORLD_RANK"),
            "hydra" => agree("PMI_RANK", "FLUX_TASK_RANK") && agree("PMI_SIZE", "FLUX_JOB_SIZE"),
            _ => false,
        };
        LAUNCHERS
            .iter()
            .filter(|[launcher, ..]| !only_started_flux(launcher))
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

    /// The process's number on its node, by the launcher's word or else by `LOCAL_RANK`. That
    /// comes last, as in OMB: a container's hook may give every rank the same value.
    pub fn local_rank_of(launch: Option<&Self>) -> Option<u32> {
        let stated = launch.and_then(|launch| launch.local_rank);
        stated.or_else(|| std::env::var("LOCAL_RANK").ok()?.parse().ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(environment: &str) -> Option<Launch> {
        let variable = |name: &str| {
            environment
                .split(' ')
                .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        Launch::from_variables(variable)
    }

    fn detect(environment: &str) -> Option<(&'static str, u32, Option<u32>)> {
        launch(environment).map(|launch| (launch.launcher, launch.rank, launch.size))
    }

    #[test]
    fn the_local_rank_is_the_innermost_launchers() {
        let flux = "FLUX_TASK_RANK=7 FLUX_JOB_SIZE=8 FLUX_TASK_LOCAL_ID=3 PMI_RANK=7 PMI_SIZE=8";
        let outer_flux = "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1 FLUX_TASK_LOCAL_ID=0";
        let mpirun =
            |rank| format!("OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_LOCAL_RANK={rank}");
        #[rustfmt::skip]
        let launches = [
            ("flux", format!("MPI_LOCALRANKID=0 {flux}")),
            ("flux", format!("{} {flux}", mpirun(0))),
            ("hydra", format!("{outer_flux} MPI_LOCALRANKID=3 PMI_RANK=7 PMI_SIZE=8")),
            ("open-mpi", format!("{outer_flux} {} PMIX_RANK=3", mpirun(3))),
            ("mvapich", "PMI_ID=7 MV2_COMM_WORLD_RANK=7 MV2_COMM_WORLD_LOCAL_RANK=3".into()),
            ("mvapich", "PMI_ID=7 MVP_COMM_WORLD_RANK=7 MVP_COMM_WORLD_LOCAL_RANK=3".into()),
            ("pals", "PMI_RANK=7 PMI_SIZE=8 PALS_RANKID=7 PALS_LOCAL_RANKID=3".into()),
        ];
        for (launcher, environment) in launches {
            let found = launch(&environment).map(|launch| (launch.launcher, launch.local_rank));
            assert_eq!(found, Some((launcher, Some(3))), "{environment}");
        }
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
