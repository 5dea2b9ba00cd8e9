use test_needs::need;

use crate::support::{Folder, has_note, ranks_by_run};

const OPEN_MPI: &str = "env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1 mpirun.openmpi --oversubscribe";
const HYDRA: &str = "mpirun.mpich";

#[test]
fn launches_that_overlap_are_told_apart() {
    need!(strace());
    for (command, launcher) in [("mpirun.openmpi", OPEN_MPI), (HYDRA, HYDRA)] {
        if test_needs::program(command).is_none() {
            continue;
        }
        let folder = Folder::new();
        // Start times cannot match these ranks up: each job's are staggered the other way round.
        folder.write("rank", r#"[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = "$1" ] && sleep 1; strace-profile run --out p "$2""#);
        folder.sh(&format!("mkdir a b; TMPDIR=$PWD/a {launcher} -n 2 sh rank 0 true & TMPDIR=$PWD/b {launcher} -n 2 sh rank 1 uname && wait $!")).ok();
        assert_eq!(ranks_by_run(&folder.load("p")), [[0, 1], [0, 1]]);
        let ranks = &folder.json("strace-profile report --format json p")["ranks"];
        assert_eq!(ranks[0]["program"], ranks[1]["program"], "{launcher}");
        assert_ne!(ranks[0]["launch"], ranks[2]["launch"], "{launcher}");
    }
}

#[test]
fn a_loop_inside_one_launch_makes_several_runs() {
    need!(strace());
    need!(program(HYDRA));
    let folder = Folder::new();
    folder.sh(&format!("{HYDRA} -n 3 sh -c 'for i in 1 2; do strace-profile run --out node$PMI_RANK true; done'; cat node*/* >joined")).ok();
    assert_eq!(ranks_by_run(&folder.load("joined")), [[0, 1, 2], [0, 1, 2]]);
    assert!(has_note(&folder.load("node1"), "only 1 of its 3 ranks"));
}

#[test]
fn the_program_can_talk_to_hydra_over_pmi_fd() {
    need!(strace());
    need!(program(HYDRA));
    let folder = Folder::new();
    folder.write(
        "pmi",
        r#"for request in 'init pmi_version=1 pmi_subversion=1' finalize; do
        echo "cmd=$request" >&"$PMI_FD"; read -r reply <&"$PMI_FD"; echo "$reply"; done"#,
    );
    let replies = folder
        .sh(&format!("{HYDRA} -n 2 strace-profile run --out p bash pmi"))
        .ok();
    assert_eq!(replies.matches("cmd=finalize_ack").count(), 2, "{replies}");
}

#[test]
fn slurm_steps_and_flux_jobs_are_runs() {
    need!(strace());
    let slurm = "SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=7 SLURM_STEP_ID=$job SLURM_PROCID=$rank";
    let flux = "FLUX_JOB_SIZE=2 FLUX_JOB_ID=ƒ$job FLUX_TASK_RANK=$rank PMI_RANK=$rank";
    for variables in [slurm, flux] {
        let folder = Folder::new();
        folder.sh(&format!("for pair in 1:0 2:1 3:1 3:0; do job=${{pair%:*}} rank=${{pair#*:}}; {variables} strace-profile run --out p true; done")).ok();
        assert_eq!(
            ranks_by_run(&folder.load("p")),
            [vec![0], vec![1], vec![0, 1]]
        );
    }
}

#[test]
fn without_a_launch_id_ranks_are_matched_by_time_and_the_report_says_so() {
    let folder = Folder::new();
    for (rank, second) in [(0, 10), (1, 11), (0, 20), (1, 29), (0, 30)] {
        let begin = serde_json::json!({"format": 1, "launcher": "pmi", "rank": rank, "ranks": 2, "host": "n",
            "program": "a", "started_unix_us": second * 1_000_000, "hidden": []});
        folder.write(
            &format!("p/{second}"),
            format!("# strace-profile begin {begin}\nclose(3) = 0\n"),
        );
    }
    let profile = folder.load("p");
    assert_eq!(ranks_by_run(&profile), [vec![0, 1], vec![0], vec![0, 1]]);
    assert!(has_note(&profile, "by start time"));
}
