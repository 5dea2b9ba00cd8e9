use serde_json::{Value, json};

use crate::support::{
    Outcome, Scratch, assert_has, json_lines, latency, link_map, own, record, soak, table,
};

/// Holds a healthy map and `lines` against the released limits file.
fn against_limits(lines: &[Value]) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("night/map", json_lines(&link_map(4, "n1", 2.0)));
    scratch.write("night/run", json_lines(lines));
    scratch.lab(&format!(
        "check night --limits {}",
        own("tests/fixtures/limits-v1.toml")
    ))
}

#[test]
fn a_row_outside_its_limits_fails() {
    against_limits(&record(10.0))
        .exits(0)
        .says("Passed: 7 checks.");
    let line = "night/run: allreduce · MPI_INT · 2 ranks at 8 B: latency_us is 10.01";
    against_limits(&record(10.01))
        .exits(1)
        .says(line)
        .says("Failed: 1 of 7 checks.");
    against_limits(&record(0.4))
        .exits(1)
        .says("latency_us is 0.4000");
    against_limits(&soak([1.0; 4]))
        .exits(1)
        .says("2027-01-15T08:03:00Z: stall_share_pct is 40.00");
}

#[test]
fn what_cannot_be_shown_to_hold_fails() {
    let changed = |line: usize, key: &str, value: Value| {
        let mut lines = record(1.0);
        lines[line][key] = value;
        against_limits(&lines).exits(1)
    };
    changed(1, "datatype", json!("MPI_FLOAT")).says("the results have no such row");
    changed(2, "size", json!(2048)).says("the results have no such row");
    changed(2, "metrics", json!({"latency_us": 1})).says("no such metric; there are: latency_us");
    changed(3, "status", json!("incomplete")).says("FAIL run: night/run is complete");
    let mut warned = record(1.0);
    warned.insert(
        3,
        json!({"type": "warning", "cause": "cpu_quota", "message": "throttled"}),
    );
    against_limits(&warned)
        .exits(1)
        .says("night/run: throttled");
}

#[test]
fn a_finding_of_a_link_map_fails_also_from_csv() {
    let scratch = Scratch::new();
    scratch.write("map", json_lines(&link_map(4, "n1", 50.0)));
    scratch
        .lab("check map")
        .exits(1)
        .says("slow node: n1 (all its links)");
    scratch.write("csv", scratch.lab("parse map").stdout);
    scratch.lab("check csv").exits(1).says("had 1 finding");
}

#[test]
fn a_baseline_allows_its_slowest_launch_and_the_tolerance() {
    let scratch = Scratch::new();
    let bandwidth = |values: &[f64]| table("Bandwidth", "Bandwidth (MB/s)", values);
    scratch.write("saved/1", latency(&[1.0, 2.0]) + &bandwidth(&[100.0]));
    scratch.write("saved/2", latency(&[1.0, 4.0]) + &bandwidth(&[150.0]));
    let check = |log: String, flags: &str| {
        scratch.lab_with_input(&format!("check - --baseline saved {flags}"), &log)
    };
    check(latency(&[1.25, 5.0, 99.0]) + &bandwidth(&[80.0]), "").exits(0);
    check(latency(&[1.3, 5.0]) + &bandwidth(&[80.0]), "")
        .exits(1)
        .says("at 1 B: latency is 1.300 µs against 1.000 µs, 1.30× slower");
    check(latency(&[1.3, 5.0]) + &bandwidth(&[80.0]), "--tolerance 31").exits(0);
    check(latency(&[1.0, 2.0]) + &bandwidth(&[79.0]), "")
        .exits(1)
        .says("FAIL baseline: bw");
    check(latency(&[1.0]) + &bandwidth(&[100.0]), "")
        .exits(1)
        .says("at 2 B: the results have no such row");
    check(latency(&[1.0, 2.0]), "")
        .exits(1)
        .says("no such table");
}

#[test]
fn records_are_held_against_a_baseline_by_their_medians() {
    let scratch = Scratch::new();
    for (name, mean, median) in [
        ("saved", 1.0, 1.0),
        ("stalled", 9.0, 1.0),
        ("slow", 1.0, 2.0),
    ] {
        let mut lines = record(mean);
        lines[2]["metrics"]["p50_us"] = json!(median);
        scratch.write(name, json_lines(&lines));
    }
    scratch.write("means", json_lines(&record(9.0)));
    scratch
        .lab("check stalled --baseline saved")
        .exits(0)
        .says("Passed: 2 checks.");
    scratch
        .lab("check slow --baseline saved")
        .exits(1)
        .says("p50 is 2.000 µs");
    scratch
        .lab("check means --baseline saved")
        .exits(1)
        .says("latency is 9.000 µs");
}

#[test]
fn junit_and_prometheus_files_tell_the_same_and_names_stay_text() {
    let scratch = Scratch::new();
    scratch.write("map", json_lines(&link_map(4, "a\"<&\\\n", 50.0)));
    scratch.write(
        "runs",
        [1.0, 2.0, 6.0]
            .map(|latency| json_lines(&record(latency)))
            .concat(),
    );
    scratch
        .lab("check map runs absent --junit out.xml --prometheus out.prom")
        .exits(1);
    let xml = scratch.read("out.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let all = |tag| {
        document
            .descendants()
            .filter(move |node| node.has_tag_name(tag))
    };
    let suite = all("testsuite").next().unwrap();
    assert_eq!(
        ["tests", "failures"].map(|name| suite.attribute(name).unwrap()),
        ["4", "2"]
    );
    let messages: Vec<_> = all("failure")
        .map(|failure| failure.attribute("message").unwrap())
        .collect();
    assert_eq!(
        (all("testcase").count(), messages[1]),
        (4, "slow node: a\"<&\\\u{fffd} (all its links)")
    );
    for line in [
        "osu_check_passed 0\n",
        "osu_checks{result=\"failed\"} 2\n",
        "osu_latency_seconds{benchmark=\"allreduce\",datatype=\"MPI_INT\",ranks=\"2\",size=\"8\"} 0.000002\n",
        "osu_bandwidth_bytes_per_second{benchmark=\"link_map\",class=\"other-node\",ranks=\"4\"} 1000000000\n",
        r#"osu_slow_node{node="a\"<&\\\n"} 1"#,
    ] {
        assert_has(&scratch.read("out.prom"), line);
    }
}

#[test]
fn a_bad_limits_file_or_baseline_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    scratch.write("run", json_lines(&record(1.0)));
    for (limit, cause) in [
        (
            "benchmark = 'latency'\nmaximum = 1",
            "unknown field `maximum`",
        ),
        ("benchmark = 'latency'", "limit 1: it needs a min or a max"),
        (
            "benchmark = 'latncy'\nmax = 1",
            "no benchmark named `latncy`",
        ),
        ("max = 1", "needs a benchmark or a metric"),
        ("metric = 'p50_us'\nmax = nan", "finite"),
        ("metric = 'p50_us'\nmin = 2\nmax = 1", "min is above max"),
        ("metric = 'p50_us'\nmax = 1\nsize = '1.5K'", "not a size"),
    ] {
        scratch.write("limits", format!("[[limits]]\n{limit}\n"));
        scratch
            .lab("check run --limits limits")
            .exits(2)
            .says(cause);
    }
    for (text, cause) in [
        ("", "sets no limit"),
        ("format_version = 2", "newer release"),
        ("fail_on_warnings = ['quota']", "cpu_quota"),
    ] {
        scratch.write("limits", text);
        scratch
            .lab("check run --limits limits")
            .exits(2)
            .says(cause);
    }
    scratch.write("died", json_lines(&record(1.0)[..3]));
    scratch
        .lab("check run --baseline died")
        .exits(2)
        .says("no closing line");
    scratch
        .lab("check run --junit run")
        .exits(2)
        .says("left alone");
}
