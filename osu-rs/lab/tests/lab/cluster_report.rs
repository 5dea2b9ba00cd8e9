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
    let cells = ["01-map-link-latency", "02-map-link-bandwidth"].map(|name| {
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

#[test]
fn the_matrix_follows_the_groups_and_shows_together_beside_alone() {
    let mut lines = link_map(4, "n1", 2.0);
    lines[2]["bandwidth_mb_s"] = json!([300]);
    let group = |name, ranks: [u32; 2]| json!({"name": name, "ranks": ranks});
    lines.splice(5..5, [
        json!({"type": "links", "alone": true, "first": [0], "second": [1], "latency_us": [2], "bandwidth_mb_s": [990]}),
        json!({"type": "link_groups", "groups": [group("<b>", [0, 2]), group("b", [1, 3])]}),
        json!({"type": "bottleneck", "sides": ["n0,n2", "n1,n3"], "ratio": 3.0, "evidence": "(3.0:1)"}),
    ]);
    // Only the round states its size, as where a record has lost a line.
    lines.insert(3, json!({"type": "link_sizes", "bandwidth_bytes": [65536]}));
    let scratch = Scratch::new();
    scratch.write("map", json_lines(&lines));
    scratch.lab("check map").exits(0);
    scratch
        .lab("report map")
        .exits(0)
        .says("oversubscribed 3.0:1");
    let page = scratch.read("report.html");
    for text in [
        "bottleneck: n0,n2 | n1,n3",
        "&lt;b&gt; (n[0,2])",
        "300",
        "990",
    ] {
        assert_has(&page, text);
    }
    let place = |text: &str| page.find(text).unwrap();
    assert!(place("link bandwidth together") < place("link bandwidth alone"));
    assert!(place(">n2</text>") < place(">n1</text>"));
    // The crowded link stands twice, and the legend has the colour too.
    assert_eq!(page.matches(r##"fill="#1f5a8a""##).count(), 3);

    lines[8]["is_fault"] = json!(true);
    scratch.write("map", json_lines(&lines));
    scratch
        .lab("check map")
        .exits(1)
        .says("bottleneck: n0,n2 | n1,n3");
}

#[test]
fn a_reading_with_a_larger_message_replaces_one_that_passed_in_a_burst() {
    let mut lines = link_map(4, "n1", 2.0);
    lines[2]["bandwidth_mb_s"] = json!([5000]);
    let sizes = |bytes| json!({"type": "link_sizes", "bandwidth_bytes": [bytes]});
    let again = json!({"type": "links", "alone": true, "first": [0], "second": [1], "latency_us": [2], "bandwidth_mb_s": [50]});
    lines.splice(3..3, [sizes(4096), again, sizes(65536)]);
    let scratch = Scratch::new();
    scratch.write("map", json_lines(&lines));
    scratch.lab("report map").exits(0);
    assert_eq!(scratch.read("report.html").matches(GRAVE).count(), 2 + 2);
}

#[test]
fn a_baseline_holds_each_host_each_link_and_the_bottlenecks() {
    let scratch = Scratch::new();
    let write = |name: &str, bandwidth: fn([u64; 2]) -> u32, ratio: f64| {
        let mut lines = link_map(6, "n1", 2.0);
        for line in &mut lines[2..7] {
            let second = line["second"][0].as_u64().unwrap();
            line["bandwidth_mb_s"] = (0..second)
                .map(|first| bandwidth([first, second]))
                .collect();
        }
        let narrow =
            json!({"type": "bottleneck", "sides": ["n0", "n1"], "ratio": ratio, "evidence": "(…)"});
        lines.insert(
            7,
            json!({"type": "link_outcome", "bandwidth_factor": 1.15, "oversubscription": ratio}),
        );
        lines.splice(7..7, (ratio > 1.0).then_some(narrow));
        scratch.write(name, json_lines(&lines));
    };
    // The faster host and the faster pair fall back to what the others have, so the map names nothing.
    write(
        "saved",
        |ends| match ends {
            [_, 5] => 1300,
            [0, 1] | [2, 3] => 1290,
            [0, 4] => 2000,
            _ => 1000,
        },
        2.0,
    );
    scratch.lab("check saved --baseline saved").exits(0);
    write("plain", |_| 1000, 2.1);
    let checked = scratch.lab("check plain --baseline saved").exits(1);
    let checked = checked.says("n5: its best link has 1000 MB/s against 1300 MB/s");
    checked.says("n0 to n4: 1000 MB/s against 2000 MB/s");
    write("thin", |_| 1000, 3.0);
    scratch.lab("check plain --baseline thin").exits(0);
    scratch
        .lab("check thin --baseline plain")
        .exits(1)
        .says("the baseline had 2.1:1");
}

#[test]
fn a_record_may_be_larger_than_other_files_but_has_a_limit_too() {
    let scratch = Scratch::new();
    scratch.write("map", r#"{"type":"run","format_version":1}"#);
    let file = std::fs::File::options()
        .write(true)
        .open(scratch.path("map"));
    file.unwrap().set_len((4 << 30) + 1).unwrap();
    scratch
        .lab("report map")
        .exits(1)
        .says("larger than the limit of 4 GiB");
}
