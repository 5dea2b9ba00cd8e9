use serde_json::{Value, json};
use test_needs::need;

use crate::support::{Folder, timed_loop};

const READ: &str = "read(3, \"\", 1) = 0 <0.000010>\n";

fn squeezed(text: &str) -> Vec<String> {
    text.lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

/// Rank 0 reads twice an iteration at 8 B and rank 1 never does; at 16 B neither makes a call.
fn two_ranks() -> Folder {
    let folder = Folder::new();
    let failed = "openat(AT_FDCWD, \"/caf\\303\\251\\33[2J\", O_RDONLY) = -1 EACCES (Permission denied) <0.000020>\n";
    folder.write(
        "p/rank0",
        [
            failed,
            &timed_loop(8, 3, &READ.repeat(2)),
            &timed_loop(16, 3, ""),
        ]
        .concat(),
    );
    folder.write(
        "p/rank1",
        [failed, &timed_loop(8, 3, ""), &timed_loop(16, 3, "")].concat(),
    );
    folder
}

#[test]
fn the_table_merges_ranks_and_gives_rates_errors_and_paths() {
    let folder = two_ranks();
    let table = squeezed(&folder.sh("strace-profile report p").ok());
    for line in [
        "% time seconds usecs/call calls errors syscall",
        "60.00 0.000060 10 6 read",
        "100.00 0.000100 12 8 2 total",
        "timed 8 read 6 1.00 6 0.000060",
        "timed 16 (none) 0 6 0.000000",
        "init openat EACCES 2",
        "init 2 EACCES /café\\u{1b}[2J",
    ] {
        assert!(
            table.iter().any(|found| found == line),
            "no {line:?} in {table:#?}"
        );
    }
    assert!(table[1].contains("wall time"));
    let by_rank = squeezed(
        &folder
            .sh("strace-profile report --by rank,phase --phase timed --size 8 p")
            .ok(),
    );
    assert_eq!(
        by_rank[5..],
        [
            "0 timed read 6 2.00 3 0.000060",
            "1 timed (none) 0 3 0.000000"
        ]
    );
}

#[test]
fn csv_has_the_fixed_columns_and_json_the_same_rows() {
    let folder = two_ranks();
    assert_eq!(
        folder.sh("strace-profile report --format csv p").ok(),
        "run,rank,phase,size,syscall,calls,errors,seconds\n1,0,init,,openat,1,1,0.00002\n1,0,timed,8,read,6,0,0.00006\n1,1,init,,openat,1,1,0.00002\n"
    );
    let wide = folder
        .sh("strace-profile report --format csv --wide --rank 0 p")
        .ok();
    assert!(
        wide.ends_with("0.00002,wall,,,EACCES=1\n1,0,timed,8,read,6,0,0.00006,wall,3,2,\n"),
        "{wide}"
    );
    let report = folder.json("strace-profile report --format json p");
    let row = json!({"run": 1, "rank": 0, "phase": "timed", "size": 8, "syscall": "read", "calls": 6, "errors": 0,
        "seconds": 0.00006, "clock": "wall", "iterations": 3, "calls_per_iteration": 2.0, "errnos": {}});
    assert_eq!((&report["format"], &report["rows"][1]), (&json!(1), &row));
}

#[test]
fn a_sleep_is_wall_time_here_and_cpu_time_in_a_table_and_the_two_are_never_added() {
    need!(strace());
    let folder = Folder::new();
    folder
        .sh("strace-profile run --summary --out own sleep 0.3; strace -c -o table sleep 0.3")
        .ok();
    assert!(
        folder
            .load("own")
            .rows()
            .iter()
            .any(|row| row.syscall.contains("nanosleep") && row.seconds > Some(0.29))
    );
    assert!(
        folder
            .sh("strace-profile report table")
            .ok()
            .contains("system CPU time")
    );
    assert!(
        folder
            .sh("strace-profile report --format csv table")
            .stderr
            .contains("CPU time")
    );
    assert_eq!(
        folder.json("strace-profile report --format json own table")["totals"][0]["seconds"],
        Value::Null
    );
}

#[test]
fn one_odd_rank_is_named_but_two_camps_are_not() {
    let unlike = |reads: [usize; 4]| {
        let folder = Folder::new();
        for (rank, reads) in reads.into_iter().enumerate() {
            folder.write(
                &format!("p/rank{rank}"),
                timed_loop(8, 10, &READ.repeat(reads)),
            );
        }
        folder.json("strace-profile report --format json p")["unlike_ranks"].take()
    };
    let found = json!([{"rank": 2, "ranks": 4, "phase": "timed", "syscall": "read", "measure": "calls", "value": 400.0, "median": 100.0}]);
    assert_eq!(unlike([10, 9, 40, 10]), found);
    assert_eq!(unlike([10, 0, 10, 11])[0]["rank"], 1);
    assert_eq!(unlike([10, 9, 12, 10]), json!([]));
    assert_eq!(unlike([0, 0, 40, 40]), json!([]));
}

#[test]
fn the_timeline_joins_pairs_crosses_midnight_and_never_overlaps() {
    let folder = Folder::new();
    folder.write("rank0", r#"7 23:59:59.000000 read(3,  <unfinished ...>
8 23:59:59.500000 access("/osu:timed size=8", F_OK) = -1 ENOENT (No such file or directory) <0.000001>
7 00:00:01.000000 <... read resumed>"", 1) = 0 <2.000000>
7 00:00:00.900000 open("a\"b", O_RDONLY) = -1 ENOENT (No such file or directory) <0.000005>
"#);
    let timeline = folder.json("strace-profile report --format timeline rank0");
    let events = timeline["traceEvents"].as_array().unwrap();
    let slices: Vec<_> = (events.iter().filter(|event| event["ph"] == "X"))
        .map(|event| format!("{} {} {}", event["name"], event["ts"], event["dur"]))
        .collect();
    assert_eq!(
        slices,
        [
            "\"init\" 0 500000",
            "\"read\" 0 2000000",
            "\"open\" 2000000 5",
            "\"timed 8 B\" 500000 1500000"
        ]
    );
    assert_eq!(events[0]["args"]["name"], "run 1 rank 0");
    assert!(events.iter().any(|event| event["args"]["path"] == "a\"b"));
}

#[test]
fn bad_requests_and_outputs_fail_and_lose_nothing() {
    let folder = two_ranks();
    let before = folder.read("p/rank0");
    for (arguments, code, cause) in [
        ("--format timeline p", 1, "needs a timestamp"),
        ("--phase finalize p", 1, "nothing matches"),
        ("--size big p", 2, "64K"),
        ("--wide p", 2, "--format csv"),
        ("-o p/rank0 p", 2, "one of the inputs"),
        ("--rank 1 -o p/rank0 p", 2, "one of the inputs"),
        ("-o p/rank0 - <p/rank0", 2, "one of the inputs"),
        ("p >/dev/full", 1, "No space left"),
        ("--format csv -o /dev/full p", 1, "No space left"),
    ] {
        folder
            .sh(&format!("strace-profile report {arguments}"))
            .fails(code, &[cause]);
    }
    assert_eq!(folder.read("p/rank0"), before);
}

#[test]
fn reports_saved_among_the_profiles_are_not_counted_again() {
    need!(strace());
    let folder = Folder::new();
    folder.sh("strace-profile run --out p cat /absent");
    let before = folder.load("p").rows();
    folder.sh("for format in table csv json timeline; do strace-profile report --format $format -o p/$format p || exit; done").ok();
    assert_eq!(folder.load("p").rows(), before);
}
