//! The runner itself, with a shell script as the launcher so that faults come on cue.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{LAB, Scratch, assert_has, json_lines, latency, own, record};

/// Two environments. The launcher logs each call, runs `fault`, and prints a table.
fn study(settings: &str, fault: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("table", latency(&[1.5]));
    scratch.write(
        "launch",
        format!("echo \"$SIDE $1\" >>calls\ncall=$(wc -l <calls)\n{fault}\ncat table\n"),
    );
    let environment = |name| {
        format!(
            "[[environments]]\nname = '{name}'\nlauncher = 'sh launch {{repetition}} {{benchmark}}'\nvariables.SIDE = '{name}'\n"
        )
    };
    scratch.write(
        "s.toml",
        format!(
            "benchmarks = ['latency']\n{settings}\n{}{}",
            environment("a"),
            environment("b")
        ),
    );
    scratch
}

fn launch_counts(scratch: &Scratch) -> Vec<String> {
    scratch
        .lab("compare --format csv s-results")
        .exits(0)
        .columns("n_baseline n_candidate")
}

fn wait_until(what: &str, done: impl Fn() -> bool) {
    assert!(
        (0..6000).any(|_| done() || (sleep(Duration::from_millis(20)), false).1),
        "waited in vain for {what}"
    );
}

/// Starts a study whose third launch hangs, and waits for that.
fn hanging_study() -> (Scratch, Child) {
    let scratch = study(
        "repetitions = 3\ngrace = 1",
        "[ $call != 3 ] || { cat table; trap 'touch ended; exit' TERM; touch hangs; sleep 600 & wait; }",
    );
    let child = Command::new(LAB)
        .args(["study", "s.toml"])
        .current_dir(scratch.path(""))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the third launch", || scratch.path("hangs").exists());
    (scratch, child)
}

#[test]
fn a_study_interleaves_in_the_order_of_its_seed_and_ends_with_the_report() {
    let scratch = study("repetitions = 8", "");
    let planned = scratch
        .lab("study --dry-run s.toml")
        .exits(0)
        .says("16 of 16 launches to run")
        .stdout;
    assert!(!scratch.path("s-results").exists() && !scratch.path("calls").exists());
    assert_ne!(
        study("repetitions = 8\nseed = 2", "")
            .lab("study --dry-run s.toml")
            .stdout,
        planned
    );

    scratch
        .lab("study s.toml")
        .exits(0)
        .says("[16/16]")
        .says(" left")
        .says("Verdict: b against a")
        .says("s-results/report.html");
    let calls = scratch.read("calls");
    let calls: Vec<_> = calls.lines().collect();
    let planned: Vec<_> = planned
        .lines()
        .map(|line| line["SIDE=".len()..].replace(" sh launch", "")[..3].to_owned())
        .collect();
    assert_eq!(calls, planned);
    assert!(calls.chunks(2).all(|pair| pair[0][2..] == pair[1][2..]));
    assert!(
        ["a", "b"]
            .iter()
            .all(|side| calls.chunks(2).any(|pair| pair[0].starts_with(side)))
    );
    assert!(
        scratch
            .read("s-results/runs/b/latency-n2/008/launch.log")
            .ends_with(&scratch.read("table"))
    );
    assert_eq!(launch_counts(&scratch), ["8 8"]);
}

#[test]
fn it_resumes_after_a_signal_with_nothing_lost_or_counted_twice() {
    for (signal, status) in [(Signal::SIGINT, Some(130)), (Signal::SIGKILL, None)] {
        let (scratch, mut child) = hanging_study();
        scratch
            .lab("study s.toml")
            .exits(1)
            .says("another osu-lab is running");
        kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), status);
        scratch
            .lab("study s.toml")
            .exits(0)
            .says("resuming: 2 of 6");
        assert!(
            scratch.path("ended").exists(),
            "the launch outlived {signal}"
        );
        assert_eq!(scratch.read("calls").lines().count(), 7);
        assert_eq!(launch_counts(&scratch), ["3 3"]);
    }
}

#[test]
fn a_failed_attempt_is_kept_aside_and_retried() {
    let faults = [
        (
            "cat table; echo 'error: no route' >&2; exit 3",
            "exit status: 3: error: no route",
        ),
        ("exit 0", "printed no OSU, nccl-tests or IMB results"),
        ("cat table; printf '2         1.'; exit 0", "is cut"),
        (
            "sed s/Latency\\ Test/Barrier\\ Latency\\ Test/ table; exit 0",
            "it ran barrier",
        ),
    ];
    for (fault, reason) in faults {
        let scratch = study(
            "repetitions = 2",
            &format!("[ $call != 2 ] || {{ {fault}; }}"),
        );
        scratch.lab("study s.toml").exits(0).says(reason);
        assert_eq!(launch_counts(&scratch), ["2 2"]);
        assert_eq!(
            fs::read_dir(scratch.path("s-results/failed"))
                .unwrap()
                .count(),
            1
        );
        assert_has(
            &scratch.read("s-results/report.html"),
            "1 attempt failed and left out",
        );
    }
}

#[test]
fn a_launch_that_ignores_sigterm_times_out_and_a_hopeless_case_is_given_up() {
    let scratch = study(
        "repetitions = 5\ntimeout = 0.2\ngrace = 0.1\nretries = 0",
        "trap '' TERM; sleep 600",
    );
    let outcome = scratch
        .lab("study s.toml")
        .exits(1)
        .says("giving up on a/latency-n2")
        .says("10 of 10 launches did not finish");
    assert_eq!(outcome.stderr.matches("timed out after 0.2 s").count(), 4);
}

#[test]
fn a_launch_that_hangs_after_its_record_counts_where_the_study_allows_it() {
    let scratch = study("repetitions = 1\nlinger = 0", "cat record; sleep 600");
    scratch.write(
        "record",
        json_lines(&record(1.0)).replace("allreduce", "latency"),
    );
    scratch.lab("study s.toml").exits(0);
    assert_eq!(launch_counts(&scratch), ["1 1"]);
}

#[test]
fn a_study_can_grow_but_not_change() {
    let scratch = study("repetitions = 1", "");
    scratch.lab("study s.toml").exits(0);
    scratch.write(
        "s.toml",
        scratch
            .read("s.toml")
            .replace("repetitions = 1", "repetitions = 2"),
    );
    scratch.lab("study s.toml").exits(0);
    assert_eq!(scratch.read("calls").lines().count(), 4);
    scratch.write(
        "s.toml",
        scratch.read("s.toml").replace("SIDE = 'b'", "SIDE = 'c'"),
    );
    scratch
        .lab("study s.toml")
        .exits(1)
        .says("runs/b/latency-n2 was measured with another command");
    scratch
        .lab("study s.toml --out .")
        .exits(1)
        .says("it holds other files");
}

#[test]
fn each_launcher_gets_its_command() {
    let cases = [
        (
            "launcher = 'srun --mpi=pmix'",
            "srun -n 4 '--mpi=pmix' osu bw --format jsonl -W 8 'a b;'",
        ),
        (
            "launcher = 'flux run -N 2'\napptainer = 'i.sif'",
            "flux run -n 4 -N 2 apptainer exec i.sif osu bw --format jsonl -W 8 'a b;'",
        ),
        (
            "launcher = 'mpirun'\nomb = 'c'",
            "mpirun -n 4 FOLDER/c/mpi/osu_bw -W 8 'a b;'",
        ),
        (
            "launcher = 'aprun -n {ranks}'\nstrace = true",
            "aprun -n 4 strace-profile run --out FOLDER/s-results/running/e-bw-n4-001/profile -- osu bw",
        ),
        (
            "launcher = ['sh', '-c', 'go ${x} {benchmark} {options}']",
            r"sh -c 'go ${x} bw -W 8 '\''a b;'\'''",
        ),
    ];
    for (environment, command) in cases {
        let scratch = Scratch::new();
        scratch.write("c/mpi/osu_bw", "");
        scratch.write("s.toml", format!("benchmarks = ['osu_bw']\nranks = [4]\narguments = ['-W', '8', 'a b;']\n[[environments]]\nname = 'e'\n{environment}"));
        let folder = scratch.path("").canonicalize().unwrap();
        scratch
            .lab("study --dry-run s.toml")
            .exits(0)
            .says(&command.replace("FOLDER", folder.to_str().unwrap()));
    }
}

#[test]
fn a_bad_study_file_is_refused_before_anything_runs() {
    let mistakes = [
        (
            "benchmarks = ['latency']",
            "benchmarks = ['latencie']",
            "no benchmark `latencie`",
        ),
        (
            "repetitions = 1",
            "repetition = 1",
            "unknown field `repetition`",
        ),
        ("repetitions = 1", "repetitions = 0", "at least 1"),
        (
            "repetitions = 1",
            "repetitions = 4000000000",
            "more than the limit",
        ),
        ("repetitions = 1", "timeout = nan", "timeout must be"),
        (
            "repetitions = 1",
            "format_version = 2\nlater = 1",
            "format version 2",
        ),
        ("repetitions = 1", "ranks = [2, 4]", "needs {ranks}"),
        ("repetitions = 1", "arguments = '-i 5'", "needs {options}"),
        ("name = 'b'", "name = '../A'", "too alike"),
        ("{repetition}", "{rank}", "no placeholder {rank}"),
        ("sh launch", "mpirun -np 2", "has a rank count"),
    ];
    for (right, wrong, message) in mistakes {
        let scratch = study("repetitions = 1", "");
        scratch.write("s.toml", scratch.read("s.toml").replace(right, wrong));
        scratch.lab("study s.toml").exits(2).says(message);
        assert!(!scratch.path("s-results").exists());
    }
    study("", "")
        .lab("study s.toml --launcher no-such-launcher")
        .exits(1)
        .says("needs `no-such-launcher`");
}

#[test]
fn the_published_study_is_planned_as_it_was_run() {
    let outcome = Scratch::new()
        .lab(&format!(
            "study --dry-run {}",
            own("studies/published.toml")
        ))
        .exits(0);
    assert_eq!(
        outcome.stdout.matches("--passes untouched,zero").count(),
        5 * 20
    );
}

#[test]
fn a_version_1_study_folder_opens() {
    let outcome = Scratch::new()
        .lab(&format!(
            "compare --format csv {}",
            own("tests/lab/fixtures/study-v1")
        ))
        .exits(0);
    assert_eq!(
        outcome.columns("baseline candidate ranks options"),
        ["shared memory TCP 2 zeroed"]
    );
}

#[test]
fn a_studys_csv_keeps_its_cases_apart() {
    let scratch = Scratch::new();
    let csv = scratch
        .lab(&format!("parse {}", own("tests/lab/fixtures/study-v1")))
        .stdout;
    let outcome = scratch
        .lab_with_input("compare --format csv -", &csv)
        .exits(0);
    assert_eq!(
        outcome.columns("baseline candidate ranks options"),
        ["shared-memory tcp 2 zeroed"]
    );
}

#[test]
fn variables_reach_a_rank_whose_launcher_passes_none_on() {
    let scratch = Scratch::new();
    scratch.write("table", latency(&[1.5]));
    scratch.write("a=b", "#!/bin/sh\necho \"$SIDE\" >>seen; cat table");
    let mut runnable = Command::new("install");
    assert!(
        runnable
            .args(["a=b", "c=d"])
            .current_dir(scratch.path(""))
            .status()
            .unwrap()
            .success()
    );
    let file = "benchmarks = ['latency']\n[[environments]]\nname = 'a'\nosu = './c=d'\n\
                launcher = 'env -u SIDE {program}'\nvariables.SIDE = '{out} $x'";
    scratch.write("s.toml", file);
    scratch.lab("study s.toml --repetitions 2").exits(0);
    assert_eq!(scratch.read("seen"), "{out} $x\n".repeat(2));
}
