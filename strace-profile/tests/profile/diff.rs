use test_needs::need;

use crate::support::{Folder, timed_loop};

const COPY: &str = "process_vm_readv(7, [], 1, [], 1, 0) = 8 <0.000010>\n";
const DENIED: &str =
    "process_vm_readv(7, [], 1, [], 1, 0) = -1 EPERM (Operation not permitted) <0.000010>\n";

/// `phase,size,syscall,change` of each row, given each side's runs.
fn changes(a: &[String], b: &[String]) -> (Vec<String>, String) {
    let folder = Folder::new();
    for (side, runs) in [("a", a), ("b", b)] {
        for (run, text) in runs.iter().enumerate() {
            folder.write(
                &format!("{side}/{run}-rank0"),
                format!("brk(NULL) = 0x1 <0.000001>\n{text}"),
            );
        }
    }
    let diff = folder.sh("strace-profile diff --format csv a b");
    let notes = diff.stderr.clone();
    let start = |line: &str| line.split(',').take(4).collect::<Vec<_>>().join(",");
    (diff.ok().lines().skip(1).map(start).collect(), notes)
}

#[test]
fn each_kind_of_change_is_named() {
    let copying = [timed_loop(8, 5, COPY)];
    for (body, change) in [
        ("", "vanished"),
        (DENIED, "more errors"),
        (&COPY.repeat(2), "more"),
        (&COPY.replace("0.000010", "0.1"), "slower"),
    ] {
        assert_eq!(
            changes(&copying, &[timed_loop(8, 5, body)]).0,
            [format!("timed,8,process_vm_readv,{change}")]
        );
    }
    assert_eq!(
        changes(&[timed_loop(8, 5, "")], &copying).0,
        ["timed,8,process_vm_readv,appeared"]
    );
}

#[test]
fn more_iterations_repeats_or_sizes_are_no_change() {
    let longer = timed_loop(8, 500, COPY) + &timed_loop(16, 5, COPY);
    let (rows, notes) = changes(&[timed_loop(8, 5, COPY)], &[longer.clone(), longer]);
    assert_eq!(rows, [""; 0]);
    assert!(
        notes.contains("only B ran these, so they are not compared: timed 16"),
        "{notes}"
    );
}

#[test]
fn a_change_within_the_spread_of_the_repeats_is_noise() {
    let runs = |counts: [usize; 2]| counts.map(|count| timed_loop(8, 5, &COPY.repeat(count)));
    assert_eq!(changes(&runs([1, 9]), &runs([8, 30])).0, [""; 0]);
    assert_eq!(
        changes(&runs([1, 7]), &runs([8, 30])).0,
        ["timed,8,process_vm_readv,more"]
    );
}

#[test]
fn a_side_without_marks_is_compared_whole() {
    let (rows, notes) = changes(&[timed_loop(8, 5, COPY)], &[String::new()]);
    assert_eq!(rows, ["all,,process_vm_readv,vanished"]);
    assert!(notes.contains("only one side has phase marks"));
}

#[test]
fn what_a_filter_hid_has_not_vanished_and_new_failing_paths_are_listed() {
    need!(strace());
    let folder = Folder::new();
    folder.sh("strace-profile run --out a cat /dev/null; strace-profile run --out b --filter openat,umask cat /dev/null
        strace-profile run --out c cat /absent");
    let diff = folder.json("strace-profile diff --all --format json a b");
    assert_eq!(
        diff["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row["syscall"])
            .collect::<Vec<_>>(),
        ["openat"]
    );
    let table = folder.sh("strace-profile diff a c").ok();
    assert!(
        table
            .split_once("Opens that failed only in B")
            .unwrap()
            .1
            .contains("/absent")
    );
}
