//! Studies of the real benchmarks under the real launcher.

use std::fs;
use std::path::Path;

use test_needs::need;

use crate::support::{Scratch, assert_has, launcher};

#[test]
fn the_local_example_runs() {
    let scratch = Scratch::new();
    let example =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("studies/local.toml"))
            .unwrap();
    let shorten = |line: &str| match line.split(" = ").next() {
        Some("repetitions") => "repetitions = 1\n".to_owned(),
        Some("benchmarks") => "benchmarks = ['allreduce']\n".to_owned(),
        _ => line.replace("-m 1K:1M", "-m 64K:64K") + "\n",
    };
    scratch.write(
        "local.toml",
        example.lines().map(shorten).collect::<String>(),
    );
    scratch
        .lab(&format!("study local.toml --launcher '{}'", launcher()))
        .exits(0)
        .says("TCP against shared memory")
        .says("untouched against zeroed");
    let rows = scratch
        .lab("compare --format csv --metric page_faults_timed local-results")
        .csv();
    let faults = |options: &str| {
        rows.iter().find(|row| row["options"] == options).unwrap()["median_baseline"]
            .parse::<f64>()
            .unwrap()
    };
    assert!(faults("untouched") > faults("zeroed"), "{rows:?}");
}

#[test]
fn passes_rank_counts_and_a_tracer_each_get_their_part_of_the_report() {
    need!(strace());
    let scratch = Scratch::new();
    let environment = |name, strace| {
        format!(
            "[[environments]]\nname = '{name}'\nlauncher = '{}'\nstrace = {strace}\n",
            launcher()
        )
    };
    let settings = "benchmarks = ['allreduce']\nranks = [2, 3]\nrepetitions = 1\narguments = '-m 8:8 -i 5 -x 1 --passes untouched,zero'\n";
    scratch.write(
        "s.toml",
        [
            settings,
            &environment("plain", false),
            &environment("traced", true),
        ]
        .concat(),
    );
    scratch
        .lab("study s.toml")
        .exits(0)
        .says("Verdict: zero against untouched")
        .says("Scale factor: 3 ranks against 2 ranks");
    let page = scratch.read("s-results/report.html");
    for part in [
        "Syscalls by phase",
        "traced · allreduce-n3",
        ">finalize<",
        "only one side ran under a tracer",
    ] {
        assert_has(&page, part);
    }
}
