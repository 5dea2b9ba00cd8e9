//! Link maps and soak runs in the report, and in the readers.

use serde_json::json;
use test_needs::need;

use crate::report::{has_font, probe};
use crate::support::{Scratch, assert_has, json_lines, link_map, own, soak};

const GRAVE: &str = r##"fill="#a83c00""##;

#[test]
fn the_matrix_shows_a_slow_node_in_a_browser_and_its_name_stays_text() {
    need!(that("a font", has_font()));
    let scratch = Scratch::new();
    scratch.write("map", json_lines(&link_map(4, "<img src=x>", 50.0)));
    scratch.lab("report --figures saved map").exits(0);
    let seen = probe(&need!(browser()), &scratch, "report.html");
    let answer = "Is this good? No: the link map found slow or suspect links";
    assert_has(seen["headline"].as_str().unwrap(), answer);
    let findings = "map: 1 slow node (&lt;img src=x&gt;) among 6 links";
    assert_has(&scratch.read("report.html"), findings);
    assert_eq!(
        seen["tip"],
        "0 (n0) to 1 (<img src=x>)\n50.00 µs, 25.00× as slow as healthy other-node links"
    );
    assert_eq!(
        [&seen["injected"], &seen["sections"][1]],
        [&json!(0), &json!("links")]
    );
    // Each link stands twice, and the legend has the colour too.
    let cells = ["01-link-latency", "02-link-bandwidth"].map(|name| {
        scratch
            .read(&format!("saved/{name}.svg"))
            .matches(GRAVE)
            .count()
    });
    assert_eq!(cells, [2 * 3 + 1, 1]);
}

#[test]
fn a_large_map_is_drawn_in_blocks_that_keep_their_worst_link() {
    let scratch = Scratch::new();
    scratch.write("map", json_lines(&link_map(256, "bad", 50.0)));
    scratch.lab("report map").exits(0).says("among 32640 links");
    let page = scratch.read("report.html");
    assert_has(&page, "groups of 4 ranks");
    assert_eq!(page.matches(GRAVE).count(), 2 * 64 - 1 + 2);
}

#[test]
fn a_link_that_was_fast_alone_is_not_drawn_as_slow() {
    let mut lines = link_map(4, "n1", 50.0);
    lines.insert(5, json!({"type": "links", "alone": true, "first": [0], "second": [1], "latency_us": [2], "bandwidth_mb_s": [900]}));
    let scratch = Scratch::new();
    scratch.write("map", json_lines(&lines));
    scratch.lab("report map").exits(0);
    assert_eq!(
        scratch.read("report.html").matches(GRAVE).count(),
        2 * 2 + 2
    );
}

#[test]
fn a_map_that_lost_links_is_a_failed_run() {
    let scratch = Scratch::new();
    for damage in [
        json!({"first": [0, 1, 99]}),
        json!({"latency_us": [2, 2]}),
        json!({"bandwidth_mb_s": [1, 1, 0]}),
    ] {
        let mut lines = link_map(4, "n1", 2.0);
        lines[4]
            .as_object_mut()
            .unwrap()
            .extend(damage.as_object().unwrap().clone());
        scratch.write("map", json_lines(&lines));
        scratch
            .lab("check map")
            .exits(1)
            .says("of the map's 6 links are readable");
        scratch.lab("report map").exits(0).says("an unfinished map");
    }
}

#[test]
fn drift_and_stalls_are_shown_over_time() {
    let scratch = Scratch::new();
    scratch.write(
        "drifts",
        json_lines(&soak(
            (0..20).map(|round| if round < 12 { 1.0 } else { 1.5 }),
        )),
    );
    scratch.write(
        "wobbles",
        json_lines(&soak((0..20).map(|round| [1.0, 2.0, 1.5][round % 3]))),
    );
    scratch.write("short", json_lines(&soak([1.0, 9.0])));
    let drifted = "20 rounds in 19 min: 1 of 1 figure drifted, up to 1.50× slower; 1 stall, the longest 5001 µs";
    scratch.lab("report drifts").exits(0).says(drifted);
    assert_has(&scratch.read("report.html"), "2027-01-15T08:03:00Z");
    assert_has(&scratch.read("report.html"), "minutes from the start");
    scratch.lab("report wobbles").exits(0).says("no drift");
    scratch
        .lab("report short")
        .exits(0)
        .says("drift needs 10 rounds to show; no stalls");
}

#[test]
fn the_rounds_of_a_soak_run_are_one_launch_in_every_format() {
    let scratch = Scratch::new();
    scratch.write("record", json_lines(&soak([1.0, 2.0, 6.0])));
    scratch.write("csv", scratch.lab("parse record").exits(0).stdout);
    let head = "# OSU MPI Latency Test v7.4 (osu-rs 0.1.0)\n# Size       Avg Latency(us)      Unix Time(s)\n";
    let row = |value: f64| format!("8         {value:18.2}{:18.2}\n", 1.8e9 + value);
    scratch.write(
        "text",
        [head, &row(1.0), &row(2.0), head, &row(6.0)].concat(),
    );
    for file in ["record", "csv", "text"] {
        let compared = scratch
            .lab(&format!("compare --format csv a={file} b={file}"))
            .exits(0);
        assert_eq!(
            compared.columns("n_baseline median_baseline"),
            ["1 2.0"],
            "{file}"
        );
    }
}

#[test]
fn the_released_record_of_an_acceptance_run_opens_whole() {
    let scratch = Scratch::new();
    let record = own("../model/tests/fixtures/record-v1-cluster.jsonl");
    scratch
        .lab(&format!("parse --strict {record}"))
        .exits(0)
        .says("slow link: 0 2");
    scratch
        .lab(&format!("report {record}"))
        .exits(0)
        .says("1 slow link among 3 links");
    assert_has(
        &scratch.read("report.html"),
        "it needs exactly two processes",
    );
}

#[test]
fn a_training_steps_table_is_read() {
    let table = "# OSU-RS MPI Training Step Test v0.1.0\n\
        # Size              Step(us)       Compute(us)    Pure Comm.(us)       Exposed(us)     Efficiency(%)\n\
        4799528              5056.79           5000.00            952.55             56.79             98.88\n";
    let parsed = Scratch::new()
        .lab_with_input("parse", table)
        .exits(0)
        .columns("benchmark metric value");
    assert_eq!(
        [&parsed[0], &parsed[4]],
        [
            "train_step step_us 5056.79",
            "train_step scaling_efficiency_pct 98.88"
        ]
    );
}
