//! The project's own benchmarks under the wrapper.

use std::path::Path;

use test_needs::need;

use crate::support::{Folder, PROGRAM, calls, ranks_by_run};

/// Open MPI's and UCX's names for going without single-copy, as in a container that forbids it.
const NO_SINGLE_COPY: &str = "OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_smsc=^cma UCX_TLS=^cma MPIR_CVAR_CH4_CMA_ENABLE=0";

fn launch(folder: &Folder, variables: &str, command: &str) -> String {
    let benchmark = Path::new(PROGRAM).with_file_name("osu-latency");
    assert!(
        benchmark.exists(),
        "{} is missing; run cargo test --workspace",
        benchmark.display()
    );
    let script = format!(
        "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1 {variables} \
         ${{OSU_TEST_MPIRUN:-mpirun}} -n 2 strace-profile run {command}"
    );
    folder.sh(&script).ok()
}

#[test]
fn each_syscall_lands_in_a_phase_with_its_size() {
    need!(strace());
    let folder = Folder::new();
    let table = launch(&folder, "", "--out p -- osu-latency -m 512K:1M -i 6 -x 2");
    assert!(
        table.lines().last().unwrap().starts_with("1048576 "),
        "{table}"
    );
    let profile = folder.load("p");
    assert_eq!(profile.notes(), [""; 0]);
    assert_eq!(ranks_by_run(&profile), [[0, 1]]);
    for phase in ["init", "setup", "finalize"] {
        assert!(calls(&profile, |row| row.phase == phase) > 0, "{phase}");
    }
    for size in [Some(1 << 19), Some(1 << 20)] {
        assert_eq!(profile.iterations("warmup", size), Some(2 * 2));
        assert_eq!(profile.iterations("timed", size), Some(2 * 6));
        let copies = calls(&profile, |row| {
            (row.phase, row.size, &*row.syscall) == ("timed", size, "process_vm_readv")
        });
        assert_eq!(copies, 2 * 6, "each rank receives once an iteration");
    }
}

#[test]
fn diff_shows_the_loss_of_single_copy() {
    need!(strace());
    let folder = Folder::new();
    let benchmark = "--summary --filter process_vm_readv -- osu-latency -m 1M:1M -i 5 -x 1";
    launch(&folder, "", &format!("--out host {benchmark}"));
    launch(
        &folder,
        NO_SINGLE_COPY,
        &format!("--out container {benchmark}"),
    );
    let diff = folder
        .sh("strace-profile diff --format csv host container")
        .ok();
    let first = diff.lines().nth(1).unwrap_or_default();
    assert!(
        first.starts_with("timed,1048576,process_vm_readv,vanished,iteration,1,0,"),
        "{diff}"
    );
}

#[test]
fn passes_are_listed_apart_on_request_and_added_up_otherwise() {
    need!(strace());
    for mode in ["", "--summary"] {
        let folder = Folder::new();
        let program = "osu-latency -m 8:8 -i 6 -x 0 --passes zero,ones";
        launch(&folder, "", &format!("{mode} --out p -- {program}"));
        let rows = |by: &str| {
            let script = format!("strace-profile report --rank 0 --phase timed --by {by} p");
            let table = folder.sh(&script).ok();
            let rows = table.lines().filter(|line| line.contains("timed "));
            Vec::from_iter(
                rows.map(|line| Vec::from_iter(line.split_whitespace().map(str::to_owned))),
            )
        };
        let has = |row: &Vec<String>, cell: &str| row.iter().any(|own| own == cell);
        let apart = rows("pass,phase");
        assert!(apart.iter().all(|row| has(row, "6")), "{apart:?}");
        assert_eq!([&apart[0][0], &apart.last().unwrap()[0]], ["1", "2"]);
        assert!(has(&rows("phase")[0], "12"));
    }
}

#[test]
fn an_strace_too_old_for_a_summary_is_named() {
    let folder = Folder::new();
    let script = r#"printf '#!/bin/sh\necho "strace: invalid system call %s" >&2; exit 1' "'?open'" >old
        chmod +x old; ! strace-profile run --strace ./old --summary --out p -- true 2>&1"#;
    let said = folder.sh(script).ok();
    assert!(
        said.contains("--summary needs strace 4.17") && !said.contains("--filter"),
        "{said}"
    );
}
