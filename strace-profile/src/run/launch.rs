//! What all ranks of one launch know without talking to each other.

use std::fs;

/// Text that is the same on every rank of this launch, and most likely in no other launch.
pub fn identity(launcher: &str) -> Option<String> {
    let variables: &[&str] = match launcher {
        "hydra" => return hydra_control_port(),
        // The first is random. The second comes from mpirun's PID, which repeats in containers.
        "open-mpi" => &["OMPI_MCA_orte_precondition_transports", "PMIX_NAMESPACE"],
        "slurm" => &[
            "SLURM_CLUSTER_NAME",
            "SLURM_JOB_ID",
            "SLURM_STEP_ID",
            "SLURM_RESTART_COUNT",
        ],
        "flux" => &["FLUX_JOB_ID"],
        _ => &["PMIX_NAMESPACE", "PMI_JOBID"],
    };
    let values: Vec<String> = (variables.iter())
        .filter_map(|name| std::env::var(name).ok())
        .collect();
    (!values.is_empty()).then(|| values.join(" "))
}

/// Hydra exports nothing of the kind, but gives its proxy on every node mpiexec's own address.
fn hydra_control_port() -> Option<String> {
    let parent = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status
            .lines()
            .find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    std::iter::successors(Some(std::os::unix::process::parent_id()), parent).find_map(|pid| {
        let command = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let mut words = command.split('\0');
        words
            .next()
            .filter(|program| program.contains("pmi_proxy"))?;
        words
            .skip_while(|&word| word != "--control-port")
            .nth(1)
            .map(str::to_owned)
    })
}

/// FNV-1a, which is the same on every machine. It makes any identity fit a file name, and keeps
/// Open MPI's transport key out of the profile.
pub fn digest(identity: &str) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!(
        "{:016x}",
        identity.bytes().fold(0xcbf2_9ce4_8422_2325, step)
    )
}
