//! `osu doctor`, beside made-up launchers.

use osu_model::library::Vendor;
use test_needs::need;

use crate::support::{Finished, LIBRARY, osu};

/// With only these programs on `PATH`. Each prints `says`.
fn beside(programs: &[&str], says: &str) -> Finished {
    let script = format!("#!/bin/sh\necho {says}\n");
    let job = osu("doctor").launcher(None).file("script", script);
    let path = r#"mkdir bin; ln -s "$(command -v timeout)" "$(command -v env)" bin"#;
    let install = format!(
        "for name in {}; do install script bin/$name; done",
        programs.join(" ")
    );
    (job.through(&format!(r#"{path}; {install}; PATH=$PWD/bin exec "$@""#))).run()
}

#[test]
fn under_its_own_launcher_one_rank_names_the_library_and_the_limits() {
    let job = osu("doctor").through(r#"ulimit -n 999; exec "$@""#).ok();
    for fact in [&format!("It starts {}.", *LIBRARY), "Open files: 999\n"] {
        assert_eq!(job.stdout.matches(fact).count(), 1, "{fact}: {job}");
    }
    assert!(!job.stdout.contains("share core"), "{job}");
}

#[test]
fn a_launcher_that_cannot_start_the_library_is_a_problem_unless_another_can() {
    let (foreign, plugin) = match LIBRARY.vendor {
        Vendor::OpenMpi => ("hydra_pmi_proxy", "pmix"),
        _ => ("orterun", "pmi2"),
    };
    let says = |job: &Finished, words: &str| assert!(job.stdout.contains(words), "{words}: {job}");
    for (programs, problem) in [
        (&[][..], "problem: no mpirun"),
        (&["mpirun", foreign], "use the mpirun that came with"),
        (&["srun"], "this Slurm does not offer"),
    ] {
        let job = beside(programs, "none");
        job.fails(&["1 problem would keep a job from starting"]);
        says(&job, problem);
        assert!(!job.stdout.contains("Nothing was found"), "{job}");
    }
    let job = beside(&["mpirun", foreign, "srun"], "none pmi2 pmix");
    assert_eq!(job.status, 0, "{job}");
    says(&job, &format!("srun --mpi={plugin} starts"));
    says(&job, "does not start");
}

#[test]
fn an_rdma_port_that_a_job_could_not_use_is_named() {
    need!(root());
    for (state, warning) in [
        ("1: DOWN", "subnet manager of mlx5_0:1 (DOWN)"),
        ("4: ACTIVE", "port mlx5_0:1, but /dev/infiniband is missing"),
    ] {
        let stage = format!(
            r#"exec unshare --mount sh -ec 'mount -t tmpfs none /sys/class; port=/sys/class/infiniband/mlx5_0/ports/1
            [ ! -d /dev/infiniband ] || mount -t tmpfs none /dev/infiniband
            mkdir -p $port; echo "{state}" >$port/state; echo InfiniBand >$port/link_layer; exec "$@"' sh "$@""#
        );
        let job = osu("doctor").launcher(None).through(&stage).run();
        assert!(job.stdout.contains(warning), "{job}");
    }
}
