use std::os::unix::fs::PermissionsExt;

use test_needs::need;

use crate::support::{Folder, MARK, calls, has_note, ranks_by_run, totals};

#[test]
fn the_program_keeps_its_streams_arguments_and_status() {
    need!(strace());
    let folder = Folder::new();
    let run = folder.sh(r#"echo in | strace-profile run --out p -- sh -c 'cat; printf "%s|" "$@" >&2; exit 7' sh --out 'a b' ''"#);
    assert_eq!(
        (run.code, &*run.stdout, &*run.stderr),
        (Some(7), "in\n", "--out|a b||")
    );
    let profile = folder.load("p");
    assert!(has_note(&profile, "exited with status 7"));
    assert!(profile.rows().iter().all(|row| row.phase == "all"));
}

#[test]
fn the_program_gets_exactly_the_descriptors_and_signal_state_it_would_have_had() {
    need!(strace());
    let folder = Folder::new();
    for program in [
        "ls /proc/self/fd",
        "grep -E 'Sig(Blk|Ign)' /proc/self/status",
    ] {
        let run = |wrapper| {
            folder
                .sh(&format!(
                    "trap '' HUP; {wrapper} {program} 3</dev/null 9>nine"
                ))
                .ok()
        };
        assert_eq!(run("strace-profile run --out p --"), run(""));
    }
}

#[test]
fn counts_are_those_of_bare_strace() {
    need!(strace());
    let folder = Folder::new();
    let program = "cat /etc/passwd /absent >/dev/null 2>&1";
    folder.sh(&format!("strace -f -c -o bare {program}; strace-profile run --out full {program}; strace-profile run --summary --out summary {program}"));
    assert_eq!(totals(&folder.load("full")), totals(&folder.load("bare")));
    assert_eq!(
        totals(&folder.load("summary")),
        totals(&folder.load("bare"))
    );
}

#[test]
fn every_mode_counts_by_phase_and_size() {
    need!(strace());
    let folder = Folder::new();
    folder.write(
        "marked",
        format!(
            "{MARK}
        mark warmup size=8 iterations=1; umask 22
        mark timed size=8 iterations=2; umask 22; umask 22; true 2>&- </absent
        mark setup size=8
        mark timed size=8 iterations=3; umask 22; umask 22; umask 22
        mark timed size=16 iterations=4
        mark finalize"
        ),
    );
    for (name, mode) in [
        ("a", ""),
        ("b", "--summary"),
        ("c", "--filter umask,openat"),
        ("d", "--summary --filter '!mmap'"),
    ] {
        folder
            .sh(&format!(
                "strace-profile run --out {name} {mode} -- bash marked"
            ))
            .ok();
        let profile = folder.load(name);
        let umasks = |phase| {
            calls(&profile, |row| {
                row.phase == phase && row.size == Some(8) && row.syscall == "umask"
            })
        };
        assert!(umasks("warmup") > 0, "{mode}");
        assert_eq!(umasks("timed"), 5 * umasks("warmup"), "{mode}");
        assert_eq!(profile.iterations("timed", Some(8)), Some(5), "{mode}");
        assert_eq!(profile.iterations("timed", Some(16)), Some(4), "{mode}");
        assert_eq!(
            calls(&profile, |row| row.phase == "timed"
                && row.syscall.contains("access")),
            0
        );
        assert_eq!(
            calls(&profile, |row| row.syscall == "mmap") > 0,
            !mode.contains("filter")
        );
        assert!(profile.notes().is_empty(), "{:?}", profile.notes());
        let report = folder.json(&format!(
            "strace-profile report --format json --phase timed {name}"
        ));
        assert_eq!(report["failed_opens"][0]["path"], "/absent", "{mode}");
    }
    assert_eq!(
        Vec::from_iter(totals(&folder.load("c")).keys()),
        ["openat", "umask"]
    );
    assert_eq!(
        std::fs::read_to_string(&folder.files("b")[0])
            .unwrap()
            .lines()
            .count(),
        3
    );
}

#[test]
fn a_filter_is_a_seccomp_filter_and_may_match_nothing() {
    need!(strace());
    let folder = Folder::new();
    let status = "grep Seccomp_filters /proc/self/status | cut -f2";
    let filters = |wrapper| {
        folder
            .sh(&format!("{wrapper} {status}"))
            .ok()
            .trim()
            .parse::<u32>()
            .unwrap()
    };
    assert_eq!(
        filters("strace-profile run --out p --filter process_vm_readv --"),
        filters("") + 1
    );
    assert_eq!(folder.load("p").rows(), []);
}

#[test]
fn ranks_and_repeats_started_together_keep_their_own_files() {
    need!(strace());
    let folder = Folder::new();
    folder.sh("for i in 1 2 3 4 5 6; do for rank in 0 1; do
        PMI_RANK=$rank PMI_SIZE=2 strace-profile run --out deep/p --launch-id 'a/../b' true & done; done; wait").ok();
    assert_eq!(ranks_by_run(&folder.load("deep")), vec![vec![0, 1]; 6]);
}

#[test]
fn profiles_are_private_and_hold_no_buffers_unless_asked() {
    need!(strace());
    let folder = Folder::new();
    folder.sh("umask 0; export TOKEN=hunter2; strace-profile run --out p -- echo hunter2
        strace-profile run --summary --out p -- echo hunter2; strace-profile run --strings 32 --out open -- echo hunter2
        strace-profile report -o report p").ok();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        (mode(&folder.path("p")), mode(&folder.path("report"))),
        (0o700, 0o600)
    );
    assert_eq!(
        folder
            .files("p")
            .iter()
            .map(|file| mode(file))
            .collect::<Vec<_>>(),
        [0o600; 2]
    );
    assert_eq!(
        folder.sh("grep -rl hunter2 p open | cut -d/ -f1").ok(),
        "open\n"
    );
}

#[test]
fn a_run_that_cannot_start_explains_itself_and_leaves_no_profile() {
    need!(strace());
    let folder = Folder::new();
    folder.write(
        "denied",
        "#!/bin/sh\necho 'strace: PTRACE_TRACEME: Operation not permitted' >&2; exit 1",
    );
    folder.write("file", "");
    folder.sh("chmod +x denied").ok();
    let run = "strace-profile run --out p";
    for (script, code, words) in [
        (
            format!("PATH=${{PATH%%:*}} {run} -- /bin/touch ran"),
            1,
            &["install strace"][..],
        ),
        (
            format!("{run} --strace ./denied touch ran"),
            1,
            &["ptrace is denied", "SYS_PTRACE"],
        ),
        // A traced process really is refused a second tracer.
        (
            format!("strace -f -o /dev/null {run} touch ran"),
            1,
            &["ptrace is denied"],
        ),
        (
            format!("{run} --strace true touch ran"),
            1,
            &["traced nothing"],
        ),
        (
            format!("{run} --filter nonesuch touch ran"),
            2,
            &["nonesuch"],
        ),
        (
            format!("{run} --filter '!%file' touch ran"),
            2,
            &["phase marks"],
        ),
        (
            format!("{run} --filter read, touch ran"),
            2,
            &["expected syscalls"],
        ),
        (
            format!("{run} --summary nonesuch"),
            127,
            &["cannot run nonesuch"],
        ),
        (format!("{run} ./file"), 126, &["Permission denied"]),
        (
            "strace-profile run --out file/p touch ran".to_owned(),
            1,
            &["cannot write file/p", "--out"],
        ),
        (
            format!("ulimit -f 0; {run} touch ran"),
            1,
            &["free some space"],
        ),
    ] {
        folder.sh(&script).fails(code, words);
        assert_eq!(folder.files("p").len(), 0, "{script}");
        assert!(!folder.path("ran").exists(), "{script}");
    }
}

#[test]
fn a_disk_that_fills_fails_the_run_but_lets_the_program_finish() {
    need!(strace());
    let folder = Folder::new();
    let run = folder.sh("ulimit -f 16; strace-profile run --out p -- sh -c 'dd if=/dev/zero of=/dev/null count=3000 2>&-; echo done'");
    assert_eq!(run.stdout, "done\n");
    run.fails(1, &["cannot write p/", "--summary"]);
    assert!(has_note(&folder.load("p"), "incomplete"));
}

#[test]
fn a_filter_leaves_a_new_process_at_native_speed() {
    need!(strace());
    let folder = Folder::new();
    folder.write("child", r#"(for ((i = 0; i < 2000; i++)); do umask 22; done
        while read -r key value; do [ "$key" = voluntary_ctxt_switches: ] && echo "$value"; done </proc/self/status); true"#);
    let stops = |mode| {
        folder
            .sh(&format!("strace-profile run --out p {mode} bash child"))
            .ok()
            .trim()
            .parse::<u32>()
            .unwrap()
    };
    assert!(stops("") > 4000);
    assert!(stops("--filter process_vm_readv") < 500);
}

#[test]
fn a_daemon_that_the_program_leaves_neither_holds_the_rank_nor_dies() {
    need!(strace());
    let folder = Folder::new();
    let run = folder.sh(r#"mkfifo go back
        strace-profile run --summary --out p sh -c 'timeout 100 cat go 1<>back 2>&- & exit 5'; echo $?
        exec 3<>back; echo alive >go; head -n1 <&3"#);
    assert!(run.stderr.contains("traced no further"), "{}", run.stderr);
    assert_eq!(run.ok(), "5\nalive\n");
}
