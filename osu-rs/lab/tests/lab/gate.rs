//! `check` against one to three launches, and the limits that it writes.

use serde_json::{Value, json};

use crate::support::{Outcome, Scratch, assert_has, json_lines, latency, link_map, record, soak};

const BENCHMARKS: [&str; 12] = [
    "latency",
    "allgather",
    "allgatherv",
    "allreduce",
    "alltoall",
    "barrier",
    "bcast",
    "gather",
    "gatherv",
    "reduce",
    "scatter",
    "scatterv",
];
const TIMES: &[&str] = &["latency_us", "p50_us", "p90_us", "p99_us", "max_us"];
const SIZES: u64 = 12;

/// The record of a suite, whose tables have the sizes 1 B to 2 KiB.
#[derive(Clone)]
struct Suite(Vec<Value>);

impl Suite {
    /// Each time is `pace` µs and more, and strays by up to `noise` in a way that `seed` fixes.
    fn new(nodes: usize, pace: f64, noise: f64, seed: u64) -> Self {
        let mut lines = vec![record(0.0).remove(0)];
        lines[0]["nodes"] = json!(vec![json!({"name": "n"}); nodes]);
        for (table, benchmark) in (1..).zip(BENCHMARKS) {
            lines.push(json!({"type": "table", "table": table, "benchmark": benchmark}));
            let is_sized = benchmark != "barrier";
            for shift in 0..if is_sized { SIZES } else { 1 } {
                let stray = ((seed * 5 + shift * 3 + table) % 11) as f64 / 5.0 - 1.0;
                let time = pace * (1.0 + shift as f64) * (1.0 + noise * stray);
                let metrics = json!({
                    "latency_us": time * 1.1, "p50_us": time, "p90_us": time * (1.0 + noise),
                    "p99_us": time * 2.0, "max_us": time * 5.0,
                });
                let size = is_sized.then_some(1 << shift);
                lines
                    .push(json!({"type": "row", "table": table, "size": size, "metrics": metrics}));
            }
        }
        Self(lines)
    }

    fn noisy(seed: u64) -> Self {
        Self::new(1, 1.0, 0.15, seed)
    }

    fn steady(seed: u64) -> Self {
        Self::new(2, 100.0, 0.01, seed)
    }

    fn number(benchmark: &str) -> usize {
        1 + BENCHMARKS
            .iter()
            .position(|name| *name == benchmark)
            .unwrap()
    }

    fn scaled_at(
        mut self,
        benchmark: &str,
        metrics: &[&str],
        factor: f64,
        at: impl Fn(u64) -> bool,
    ) -> Self {
        for line in &mut self.0 {
            let is_row = line["type"] == "row" && line["table"] == Self::number(benchmark);
            if is_row && at(line["size"].as_u64().unwrap_or(0)) {
                for name in metrics {
                    line["metrics"][name] = json!(line["metrics"][name].as_f64().unwrap() * factor);
                }
            }
        }
        self
    }

    fn scaled(self, benchmark: &str, metrics: &[&str], factor: f64) -> Self {
        self.scaled_at(benchmark, metrics, factor, |_| true)
    }

    fn with(mut self, metric: &str, value: f64) -> Self {
        let rows = self.0.iter_mut().filter(|line| line["type"] == "row");
        rows.for_each(|row| row["metrics"][metric] = json!(value));
        self
    }

    fn without(mut self, is_gone: impl Fn(&Value) -> bool) -> Self {
        self.0.retain(|line| !is_gone(line));
        self
    }

    fn text(&self) -> String {
        let rows = self.0.iter().filter(|line| line["type"] == "row").count();
        let end = json!({"type": "end", "status": "complete", "rows": rows});
        json_lines(&self.0) + &json_lines(&[end])
    }

    fn check(&self, scratch: &Scratch, flags: &str) -> Outcome {
        scratch.lab_with_input(&format!("check - {flags}"), &self.text())
    }

    fn against(&self, scratch: &Scratch) -> Outcome {
        self.check(scratch, "--baseline saved")
    }
}

fn saved(launches: u64, suite: impl Fn(u64) -> Suite) -> Scratch {
    let scratch = Scratch::new();
    (0..launches).for_each(|seed| scratch.write(&format!("saved/{seed}"), suite(seed).text()));
    scratch
}

#[test]
fn any_table_fails_alone_when_threefold_slower_or_with_a_fortyfold_tail() {
    for launches in 1..=3 {
        let scratch = saved(launches, Suite::noisy);
        Suite::new(1, 1.6, 0.15, 7)
            .against(&scratch)
            .exits(0)
            .says("Passed: 13 checks.\n");
        let edits = [
            (TIMES, 3.0),
            (&["p99_us", "max_us"], 40.0),
            (&["latency_us"], 40.0),
        ];
        for benchmark in ["latency", "barrier", "scatterv"] {
            for (metrics, factor) in edits {
                (Suite::noisy(7)
                    .scaled(benchmark, metrics, factor)
                    .against(&scratch))
                .exits(1)
                .says(&format!("FAIL baseline: {benchmark} "))
                .says("Failed: 1 of 13 checks.");
            }
        }
    }
}

#[test]
fn only_cores_that_moved_apart_unasked_excuse_a_slower_suite() {
    let at =
        |pace, distance, seed| Suite::new(1, pace, 0.02, seed).with("core_round_trip_ns", distance);
    let scratch = saved(3, |seed| at(1.0, 110.0, seed));
    (at(2.6, 440.0, 7).against(&scratch).exits(0))
        .says("the ranks' cores were 4.0× as far apart as in the baseline, so a slowdown of 2.00×");
    at(2.6, 120.0, 7).against(&scratch).exits(1);
    (at(2.6, 440.0, 7)
        .scaled("bcast", TIMES, 3.0)
        .against(&scratch)
        .exits(1))
    .says("of which the cores' distance accounts for 2.00×")
    .says("Failed: 1 of 13 checks.");
    let mut rebound = at(2.6, 440.0, 7);
    rebound.0[0]["ranks"][1]["cpu_set"] = json!("64");
    rebound.against(&scratch).exits(1);
}

#[test]
fn one_mean_is_forgiven_a_pause_that_the_kernel_counted_as_stolen() {
    let scratch = saved(3, Suite::noisy);
    let paused = |stolen, at: fn(u64) -> bool| {
        let suite = Suite::noisy(7).scaled_at("bcast", &["latency_us"], 700.0, at);
        let suite = suite.with("mean_us", 1000.0).with("iterations", 100.0);
        suite.with("steal_us", stolen).against(&scratch)
    };
    paused(1e5, |size| size == 64).exits(0);
    paused(1e4, |size| size == 64).exits(1);
    paused(1e5, |size| size >= 512).exits(1);
}

#[test]
fn the_fewer_sizes_are_slow_the_slower_they_must_be() {
    let scratch = saved(3, Suite::noisy);
    let check = |metrics, factor, at: fn(u64) -> bool| {
        (Suite::noisy(7).scaled_at("bcast", metrics, factor, at)).against(&scratch)
    };
    check(TIMES, 3.0, |size| size == 64).exits(0);
    check(TIMES, 9.0, |size| size == 64)
        .exits(1)
        .says("at 64 B: p50 is");
    check(TIMES, 5.5, |size| size >= 256)
        .exits(1)
        .says("4 sizes from 256 B to 2 KiB");
    check(&["latency_us"], 30.0, |size| size == 64).exits(0);
    check(&["latency_us"], 30.0, |size| [1, 64, 512].contains(&size)).exits(1);
    check(&["p99_us"], 40.0, |size| size == 64).exits(0);
    check(&["p99_us"], 40.0, |size| size <= 8).exits(1);
    let interrupted = Suite::noisy(7).scaled("bcast", &["max_us"], 40.0);
    interrupted.against(&scratch).exits(0);
    (interrupted.check(&scratch, "--baseline saved --metric max_us")).says("FAIL baseline: bcast");
}

#[test]
fn beside_a_computation_three_quarters_of_the_sizes_must_be_slow() {
    let computing = |seed| {
        let mut suite = Suite::noisy(seed);
        let rows = suite.0.iter_mut().filter(|line| line["type"] == "row");
        rows.for_each(|row| row["metrics"]["compute_us"] = json!(1));
        suite
    };
    let scratch = saved(3, computing);
    let stalled = computing(7).scaled_at("bcast", TIMES, 3.0, |size| size <= 128);
    stalled.against(&scratch).exits(0);
    (computing(7).scaled("bcast", TIMES, 3.0).against(&scratch)).exits(1);
}

#[test]
fn a_fast_spell_of_the_machine_hides_no_slowdown_and_a_slow_one_excuses_none() {
    let scratch = saved(3, Suite::noisy);
    let fast = Suite::new(1, 0.6, 0.15, 7);
    fast.against(&scratch).exits(0);
    (fast.scaled("bcast", TIMES, 3.0).against(&scratch)).says("Failed: 1 of 13");
    (Suite::new(1, 3.0, 0.15, 7).against(&scratch)).says("Failed: 12 of 13");
}

#[test]
fn steady_sizes_get_a_narrow_limit() {
    for launches in 1..=3 {
        let scratch = saved(launches, Suite::steady);
        let slowed =
            |factor| Suite::steady(7).scaled_at("bcast", TIMES, factor, |size| size >= 512);
        slowed(1.15).against(&scratch).exits(0);
        slowed(1.5)
            .against(&scratch)
            .exits(1)
            .says("3 sizes from 512 B to 2 KiB");
    }
    // Within a node, one launch cannot show how much the next will differ.
    let scratch = saved(1, |seed| Suite::new(1, 1.0, 0.01, seed));
    Suite::new(1, 1.5, 0.01, 7).against(&scratch).exits(0);
}

#[test]
fn text_logs_are_judged_by_their_means() {
    let scratch = Scratch::new();
    let log = |factor: f64| latency(&[10.0, 20.0, 40.0, 80.0].map(|time| time * factor));
    scratch.launches("saved", 3, log);
    let check = |factor, saved| {
        scratch.lab_with_input(&format!("check - --baseline {saved}"), &log(factor))
    };
    check(1.2, "saved").exits(0);
    check(1.5, "saved").exits(1).says("latency is 1.50× slower");
    check(1.5, "saved/0.out")
        .exits(0)
        .says("1.50×, with a limit of 2.00×");
    check(3.0, "saved/0.out").exits(1);
}

#[test]
fn a_link_map_is_judged_by_each_figure_of_its_classes() {
    let scratch = Scratch::new();
    let map = |name: &str, value: f64| {
        let mut lines = link_map(4, "n1", 2.0);
        let metrics = &mut lines.iter_mut().find(|line| line["type"] == "row").unwrap()["metrics"];
        metrics["bisection_mb_s"] = json!(2000);
        metrics["oversubscription"] = json!(3);
        metrics[name] = json!(value);
        json_lines(&lines)
    };
    scratch.launches("saved", 3, |factor| map("bandwidth_mb_s", 1000.0 * factor));
    let check = |name, value| scratch.lab_with_input("check - --baseline saved", &map(name, value));
    check("latency_us", 3.0).exits(0);
    for (name, value, fault) in [
        ("latency_us", 6.0, "latency is 6.000 µs"),
        ("bandwidth_mb_s", 660.0, "bandwidth is 660.0 MB/s"),
        ("bisection_mb_s", 1300.0, "bisection is 1300 MB/s"),
        ("oversubscription", 4.5, "oversubscription is 4.500"),
        ("worst_latency_us", 80.0, "worst latency is 80.00 µs"),
    ] {
        check(name, value).exits(1).says(fault);
    }
}

#[test]
fn a_table_that_is_too_noisy_is_no_all_clear() {
    let scratch = saved(3, |seed| {
        Suite::noisy(seed).scaled("bcast", TIMES, 1.0 + 3.0 * seed as f64)
    });
    (Suite::noisy(7).check(&scratch, "--baseline saved --junit out"))
        .exits(0)
        .says("weak baseline: bcast")
        .says("Passed: 12 checks. 1 more was too noisy to judge.");
    assert_has(
        &scratch.read("out"),
        "<skipped message=\"too noisy to judge\">",
    );
    (Suite::noisy(7).check(&scratch, "--baseline saved --benchmark bcast"))
        .exits(1)
        .says("nothing was shown to hold");
    (Suite::noisy(7)
        .scaled("bcast", TIMES, 30.0)
        .against(&scratch))
    .says("FAIL baseline: bcast");
}

#[test]
fn a_failure_comes_with_the_warnings_and_the_differences() {
    let scratch = saved(3, Suite::noisy);
    let mut suite = Suite::noisy(7)
        .scaled("bcast", TIMES, 3.0)
        .scaled("gather", TIMES, 3.0);
    suite.0[0]["library"]["name"] = json!("MPICH 4");
    suite
        .0
        .push(json!({"type": "warning", "cause": "cpu_quota", "message": "throttled", "table": 1}));
    let outcome = suite
        .check(&scratch, "--baseline saved --junit out")
        .says("are as above");
    for text in [outcome.stdout, scratch.read("out")] {
        assert_has(&text, "warning: cpu_quota: throttled");
        assert_has(
            &text,
            "differs: library: MPICH 4 now, Open MPI 4.1.4 in the baseline",
        );
    }
}

#[test]
fn only_a_suite_with_a_budget_may_lack_rows_and_tables() {
    let scratch = saved(3, Suite::noisy);
    scratch.lab("check saved --write-limits limits").exits(0);
    let mut short = Suite::noisy(7)
        .without(|line| line["table"] == Suite::number("bcast") || line["size"] == 2);
    short
        .against(&scratch)
        .exits(1)
        .says("no such table")
        .says("at 2 B: the results have no such row");
    short.check(&scratch, "--limits limits").exits(1);
    short.0[0]["arguments"] = json!(["osu", "suite", "--budget=30s"]);
    (short.against(&scratch).exits(0))
        .says("skip baseline: bcast")
        .says("budget left them out: 2 B")
        .says("1 more was not compared.");
    short
        .check(&scratch, "--limits limits")
        .exits(0)
        .says("skip limit: bcast");
    (short.clone().scaled("gather", TIMES, 3.0).against(&scratch)).exits(1);
    short.0[0]["ranks"] = json!([{"rank": 0}]);
    short
        .against(&scratch)
        .exits(1)
        .says("nothing was shown to hold");
    short.check(&scratch, "--limits limits").exits(1);
}

#[test]
fn benchmark_sizes_and_metric_choose_what_is_judged() {
    let scratch = saved(3, Suite::noisy);
    scratch.lab("check saved --write-limits limits").exits(0);
    let slow = Suite::noisy(7).scaled_at("bcast", &["p50_us"], 9.0, |size| size >= 256);
    for judge in [
        "--baseline saved",
        "--baseline saved --tolerance 50",
        "--limits limits",
    ] {
        let check = |flags| slow.check(&scratch, &format!("{judge} {flags}"));
        check("--benchmark osu_bcast --sizes 256: --metric p50_us").exits(1);
        check("--benchmark gather").exits(0);
        check("--sizes :128").exits(0);
    }
    let check = |flags| slow.check(&scratch, flags);
    check("--baseline saved --metric p99_us").exits(0);
    check("--baseline saved --benchmark gather,bcats")
        .exits(2)
        .says("no row of `bcats`");
    check("--baseline saved --metric p5_us")
        .exits(2)
        .says("`p5_us`");
    check("--baseline saved --metric iterations")
        .exits(2)
        .says("nothing about speed");
    check("--limits limits --benchmark gather,bcats")
        .exits(1)
        .says("no row of `bcats`");
    check("--limits limits --metric p99_us")
        .exits(1)
        .says("leave out every limit");
    check("--sizes 8").exits(2).says("--baseline");
}

#[test]
fn written_limits_pass_healthy_runs_and_fail_slow_ones() {
    let noisy: fn(u64) -> Suite = Suite::noisy;
    for (suite, factor) in [(noisy, 4.0), (Suite::steady, 1.5)] {
        let scratch = saved(3, suite);
        scratch.lab("check saved --write-limits limits").exits(0);
        assert_has(&scratch.read("limits"), "format_version = 1\n");
        scratch.lab("check saved --limits limits").exits(0);
        suite(7).check(&scratch, "--limits limits").exits(0);
        let slow = suite(7).scaled("barrier", TIMES, factor);
        slow.check(&scratch, "--limits limits")
            .exits(1)
            .says("FAIL limit: barrier");
    }
}

#[test]
fn written_limits_keep_text_as_text_and_cover_every_round() {
    let scratch = Scratch::new();
    let mut lines = record(1.0);
    lines[1]["pass"] = json!("a\"\n[[limits]]\\ '''\u{7f}\u{0}é");
    scratch.write("runs/odd", json_lines(&lines));
    scratch.write("runs/soak", json_lines(&soak([1.0, 1.0, 1.0, 50.0])));
    scratch.write("runs/map", json_lines(&link_map(4, "n1", 2.0)));
    scratch.lab("check runs --write-limits limits").exits(0);
    scratch
        .lab("check runs --limits limits")
        .exits(0)
        .says("Passed: 9 checks.");
}

#[test]
fn limits_come_only_from_healthy_runs_and_overwrite_no_input() {
    let scratch = saved(1, Suite::noisy);
    scratch.write("died", json_lines(&record(1.0)[..3]));
    scratch
        .lab("check saved died --write-limits limits")
        .exits(1)
        .says("was not written");
    assert!(!scratch.path("limits").exists());
    scratch.lab("check saved --write-limits limits").exits(0);
    for (flags, refusal) in [
        ("--write-limits saved/0", "is an input"),
        ("--limits limits --write-limits ./limits", "is an input"),
        ("--junit out --write-limits out", "the same file"),
    ] {
        scratch
            .lab(&format!("check saved {flags}"))
            .exits(2)
            .says(refusal);
    }
    assert_eq!(scratch.read("saved/0"), Suite::noisy(0).text());
}
