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
    let check = |log: String, tolerance: &str| {
        let command = format!("check - --baseline saved --tolerance {tolerance}");
        scratch.lab_with_input(&command, &log)
    };
    check(latency(&[1.25, 5.0, 99.0]) + &bandwidth(&[80.0]), "25").exits(0);
    check(latency(&[1.3, 5.0]) + &bandwidth(&[80.0]), "25")
        .exits(1)
        .says("at 1 B: latency is 1.300 µs against 1.000 µs, 1.30× slower");
    check(latency(&[1.3, 5.0]) + &bandwidth(&[80.0]), "31").exits(0);
    check(latency(&[1.0, 2.0]) + &bandwidth(&[79.0]), "25")
        .exits(1)
        .says("FAIL baseline: bw");
    check(latency(&[1.0]) + &bandwidth(&[100.0]), "25")
        .exits(1)
        .says("at 2 B: the results have no such row");
    check(latency(&[1.0, 2.0]), "25")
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
}

#[test]
fn no_output_overwrites_an_input() {
    let scratch = Scratch::new();
    let record = json_lines(&record(1.0));
    for name in ["night/run", "night/mail.html", "other"] {
        scratch.write(name, &record);
    }
    std::fs::hard_link(scratch.path("other"), scratch.path("twin")).unwrap();
    std::os::unix::fs::symlink("other", scratch.path("link.html")).unwrap();
    for command in [
        "check other --junit ./other",
        "check other --prometheus twin",
        "check night --junit night/run",
        "check other --baseline night --prometheus night/run",
        "report night/mail.html -o night/mail.html",
        "report old=night other -o night/mail.html",
        "report other -o link.html",
    ] {
        scratch.lab(command).exits(2).says("is an input");
    }
    for name in ["night/run", "night/mail.html", "other"] {
        assert_eq!(scratch.read(name), record);
    }
    scratch
        .lab("check other --junit out --prometheus ./out")
        .exits(2)
        .says("the same file");
}

#[test]
fn earlier_summaries_among_the_results_are_replaced_and_not_read() {
    let scratch = Scratch::new();
    let check = "check night --junit night/check.xml --prometheus night/check.prom";
    scratch.write("night/run", latency(&[1.0]) + "osu: error: it broke\n");
    scratch.lab(check).exits(1).says("it broke");
    scratch.lab("report night -o night/page.html").exits(0);
    assert_has(&scratch.read("night/page.html"), "it broke");
    scratch.write("night/run", latency(&[1.0]));
    scratch.lab(check).exits(0);
    scratch.lab("report night -o night/page.html").exits(0);
}

#[test]
fn max_age_fails_what_is_old_or_states_no_time() {
    let scratch = Scratch::new();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let begun_at = |time: f64| {
        let mut lines = record(1.0);
        lines[0]["time"] = json!(time);
        json_lines(&lines)
    };
    let check = |log: &str, flags: &str| scratch.lab_with_input(&format!("check - {flags}"), log);
    check(&begun_at(1.7e9), "")
        .exits(0)
        .says("started 2023-11-14T22:13:20Z");
    let [fresh, old, ahead] = [-1.0, -30.0, 30.0].map(|hours| begun_at(now + hours * 3600.0));
    check(&fresh, "--max-age 12h").exits(0);
    check(&old, "--max-age 2d").exits(0);
    for log in [old.clone(), old + &fresh] {
        check(&log, "--max-age 12h")
            .exits(1)
            .says("FAIL run: stdin is at most 12.0 h old\n       started")
            .says("h ago");
    }
    check(&ahead, "--max-age 12h").exits(1).says("h from now");
    let csv = scratch.lab_with_input("parse", &fresh).stdout;
    let text = latency(&[1.0]);
    for log in [json_lines(&record(1.0)), csv, text.clone(), text + &fresh] {
        check(&log, "--max-age 12h")
            .exits(1)
            .says("does not say when it was measured");
    }
    check(&fresh, "--max-age soon").exits(2).says("--max-age");
}

const MAP_TEXT: &str = "
# OSU-RS MPI Link Map Test v0.1.0
# 4 ranks, 6 pairs in 3 rounds; latency at 8 B, bandwidth at up to 1048576 B
# Class          Links    Median Lat(us)     Worst Lat(us)   Median BW(MB/s)    Worst BW(MB/s)
same-node            2              0.25              0.30           9000.00           8000.00
other-node           4             25.05             39.18            788.80             11.93

# Rank  Rank    Class             Latency (us)  Bandwidth (MB/s)
0       1       same-node                 0.25           9000.00
";
const ALL_CLEAR: &str = "# No link is over 2 times worse than its like.\n";
const UNCONFIRMED: &str = "# warning: 2 more links looked slow, but time ran out\n";

#[test]
fn the_text_of_a_link_map_fails_as_its_record_does() {
    let scratch = Scratch::new();
    for before in [String::new(), latency(&[1.0, 2.0])] {
        for prefix in [
            "",
            "0: ",
            "[1,0]<stdout>:",
            "[0] ",
            "[pod/a/b] 2026-01-31T02:00:00Z ",
        ] {
            let check = |map: &str, ending: &str| {
                let log = [&before, map, ending].concat();
                let lines = log.lines().map(|line| format!("{prefix}{line}\n"));
                scratch.lab_with_input("check -", &lines.collect::<String>())
            };
            check(MAP_TEXT, ALL_CLEAR)
                .exits(0)
                .says("ok   run: stdin has no slow link or node");
            for finding in ["slow node: n1 (all its links)", "slow link: 1 3 (n1 to n3)"] {
                for map in [MAP_TEXT, &latency(&[1.0])] {
                    let fault =
                        format!("FAIL run: stdin has no slow link or node\n       {finding}\n");
                    check(map, finding).exits(1).says(&fault);
                }
            }
            check(MAP_TEXT, UNCONFIRMED)
                .exits(1)
                .says("2 more links looked slow");
            check(MAP_TEXT, "").exits(1).says("nor an all-clear");
            check(&MAP_TEXT.replace("11.93", "11.9"), ALL_CLEAR)
                .exits(1)
                .says("2 of the map's 6 links");
            check(&MAP_TEXT[..35], "").exits(1).says("only its heading");
        }
    }
}

#[test]
fn the_text_of_a_link_map_gives_its_figures() {
    let scratch = Scratch::new();
    scratch.write("map", format!("{MAP_TEXT}slow node: n1 (all its links)\n"));
    assert_eq!(
        scratch
            .lab("parse map")
            .columns("benchmark pass metric value")[6..],
        [
            "link_map other-node links 4",
            "link_map other-node latency_us 25.05",
            "link_map other-node worst_latency_us 39.18",
            "link_map other-node bandwidth_mb_s 788.8",
            "link_map other-node worst_bandwidth_mb_s 11.93",
            "link_map other-node slow_findings 1",
        ]
    );
    scratch
        .lab("parse map --format prometheus")
        .says("osu_slow_node{node=\"n1\"} 1");
}

#[test]
fn what_standard_error_says_fails_a_table_or_csv_beside_it() {
    let scratch = Scratch::new();
    let text = latency(&[1.0]);
    let csv = scratch.lab_with_input("parse", &text).stdout;
    for output in [text, csv] {
        scratch.write("apart/out", &output);
        for (error, fault) in [
            ("osu: error: it stopped, at 2 B\n", "it stopped, at 2 B"),
            (UNCONFIRMED, "looked slow, but time ran out"),
        ] {
            scratch.write("apart/err", error);
            scratch.lab("check apart").exits(1).says(fault);
            for error in [error, error.trim_end()] {
                scratch.write("merged", output.clone() + error);
                scratch.lab("check merged").exits(1).says(fault);
            }
        }
        scratch.write("merged", output + "# warning: unbound, ranks\n");
        scratch.lab("check merged").exits(0);
    }
    let appended = json_lines(&record(1.0)) + "osu: error: the next job was refused\n";
    scratch
        .lab_with_input("check -", &appended)
        .exits(1)
        .says("was refused");
}
