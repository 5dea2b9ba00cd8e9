//! An environment whose launches are jobs on a Kubernetes cluster.

use anyhow::{Result, ensure};

use super::file::{Environment, Words};
use crate::k8s;

/// What a study sets for each job.
const OWN_FLAGS: [&str; 4] = [
    "--ranks={ranks}",
    "--format=jsonl",
    "--no-record",
    "--out={out}",
];

/// The launcher of an environment with these flags of `osu-lab k8s run`.
pub fn launcher(environment: &Environment, flags: &[String]) -> Result<Words> {
    ensure!(
        environment.launcher.0.is_empty(),
        "it has both `kubernetes` and a launcher"
    );
    ensure!(
        environment.apptainer.is_none()
            && environment.program_keys().next().is_none()
            && environment.strace_arguments.0.is_empty(),
        "`apptainer`, `osu`, `omb`, `nccl_tests`, `rccl_tests`, `imb` and `strace_arguments` do not apply to `kubernetes`"
    );
    for flag in flags.iter().filter_map(|word| word.split('=').next()) {
        let is_own = OWN_FLAGS
            .iter()
            .any(|own| own.split('=').next() == Some(flag));
        ensure!(!is_own, "the study sets {flag} for each job: leave it out");
        ensure!(
            flag != "--profile",
            "write strace = true in place of --profile"
        );
    }
    k8s::check_run_flags(flags)?;

    let mut words = ["osu-lab", "k8s", "run"].map(str::to_owned).to_vec();
    words.extend_from_slice(flags);
    let variables = environment.variables.iter();
    words.extend(variables.map(|(name, value)| format!("--env={name}={value}")));
    words.extend(environment.strace.then(|| "--profile".to_owned()));
    let job = OWN_FLAGS
        .into_iter()
        .chain(["{benchmark}", "--", "{options}"]);
    words.extend(job.map(str::to_owned));
    Ok(Words(words))
}
