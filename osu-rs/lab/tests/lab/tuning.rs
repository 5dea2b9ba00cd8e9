//! Rank sweeps, the tables of `osu tune`, the hints towards it, and `confirm`.

use std::path::Path;

use serde_json::{Value, json};

use crate::fabric::{Record, healthy};
use crate::support::{
    self, LAB, Outcome, Scratch, assert_has, fields, json_lines, launcher, own, parsed, quoted,
};

/// What the real `osu` prints, in a table and as CSV, and its record.
fn launched(ranks: u32, arguments: &str) -> [String; 3] {
    let scratch = Scratch::new();
    let osu = quoted(&Path::new(LAB).with_file_name("osu"));
    let with = |format| {
        let line = format!(
            "timeout 120 {} -n {ranks} {osu} {arguments} --quiet --format {format}",
            launcher()
        );
        scratch.run(&line, &[], "").exits(0).stdout
    };
    ["table", "csv", "jsonl"].map(with)
}

#[test]
fn a_rank_sweep_reads_as_one_table_for_each_count_in_any_format_and_is_drawn_over_them() {
    for log in launched(5, "bcast -m 1,2,8 -i 2 -x 0 --min-ranks 2 --start clock") {
        let (tables, strict) = parsed(&log);
        strict.exits(0);
        assert_eq!(
            fields(&tables, "ranks rows/2/size"),
            ["2 8", "4 8", "5 8"],
            "{log}"
        );
        let is_csv = log.starts_with("source,");
        assert_eq!(tables[0]["settings"]["start"] == "clock", !is_csv);
        assert!(tables[0]["settings"]["ranks"].is_null());

        let scratch = Scratch::new();
        scratch.write("log", &log);
        scratch
            .lab("report log")
            .exits(0)
            .says("Scale factor: 5 ranks against 2 ranks");
        let page = scratch.read("report.html");
        for part in [
            "mean latency over the ranks",
            "8 B, last to finish, 4 ranks",
        ] {
            assert_has(&page, part);
        }
    }
}

#[test]
fn the_tables_of_tune_read_alike_in_any_format() {
    for log in launched(2, "tune allgather barrier -m 1,2,8") {
        // Open MPI has all its algorithms for two ranks.
        let log = log.replace("# Size", "# Left out: a, which needs 3 ranks.\n# Size");
        let (tables, strict) = parsed(&log);
        strict.exits(0);
        let found = fields(&tables, "benchmark pass");
        assert_eq!(found, ["tune allgather", "tune barrier"], "{log}");
        let rows = Scratch::new()
            .lab_with_input("parse --format csv -", &log)
            .csv();
        assert_eq!(
            rows.iter().filter(|row| row["metric"] == "gain").count(),
            4,
            "{log}"
        );
    }
}

fn explained(record: &Record) -> Value {
    let outcome = Scratch::new().lab_with_input("explain --format json -", &record.text());
    serde_json::from_str(&outcome.exits(0).stdout).unwrap()
}

fn with_collectives(allreduce: fn(f64) -> f64) -> Record {
    let part = |size: f64| json!({"latency_us": 1, "slowest_p50_us": 50.0 + size / 1e3});
    let whole = |size: f64| json!({"latency_us": 100, "slowest_p50_us": allreduce(size) * (50.0 + size / 1e3)});
    healthy()
        .table("reduce", part)
        .table("bcast", part)
        .table("allreduce", whole)
}

#[test]
fn an_allreduce_that_is_slower_than_its_parts_points_to_tune() {
    // The means over the ranks alone would raise a false alarm here.
    let sound = explained(&with_collectives(|_| 2.2));
    assert_eq!(
        (&sound["verdict"], &sound["algorithms"]),
        (&json!("good"), &json!([]))
    );
    let once = explained(&with_collectives(
        |size| if size == 1024.0 { 3.0 } else { 2.0 },
    ));
    assert_eq!(once["verdict"], "good");
    assert_eq!(
        once["algorithms"][0]["slower_than_parts"],
        json!([{"size": 1024, "factor": 1.5}])
    );
    let slow = explained(&with_collectives(|size| if size > 1e6 { 4.0 } else { 2.0 }));
    assert_eq!(slow["verdict"], "doubtful");
    assert_has(slow["next"].as_str().unwrap(), "osu tune allreduce --rules");
}

#[test]
fn a_forced_algorithm_points_to_tune_if_the_library_obeys_it() {
    let with = |variables: Value| {
        let mut record = with_collectives(|_| 2.0);
        record.run["environment"] = variables;
        explained(&record)
    };
    let (forced, on) = (
        "OMPI_MCA_coll_tuned_bcast_algorithm",
        "OMPI_MCA_coll_tuned_use_dynamic_rules",
    );
    for idle in [
        json!({forced: "1"}),
        json!({forced: "0", on: "1"}),
        json!({forced: "1", on: "0"}),
    ] {
        assert_eq!(with(idle)["algorithms"], json!([]));
    }
    for variables in [
        json!({forced: "1", on: "1"}),
        json!({"MPICH_BCAST_INTRA_ALGORITHM": "smp"}),
    ] {
        let found = with(variables);
        assert_eq!(found["reasons"], json!(["an algorithm is forced on bcast"]));
        assert_has(found["next"].as_str().unwrap(), "osu tune bcast");
    }
    let unmeasured = with(json!({"MPIR_CVAR_BARRIER_INTRA_ALGORITHM": "smp"}));
    assert_eq!(unmeasured["verdict"], "good");
    assert_eq!(unmeasured["algorithms"][0]["collective"], "barrier");
}

/// A launcher that prints a record. Its slowest rank's times are the `tuned` ones if a rules file is named.
fn confirm(scratch: &Scratch, tuned: [u32; 2], flags: &str) -> Outcome {
    let row = |size, time| json!({"type": "row", "table": 1, "size": size, "metrics": {"latency_us": 1, "slowest_mean_us": time}});
    let record = |[small, large]: [u32; 2]| {
        let mut lines = support::record(1.0);
        lines.splice(2..3, [row(8, small), row(65536, large)]);
        lines.last_mut().unwrap()["rows"] = json!(2);
        json_lines(&lines)
    };
    scratch.write("with", record(tuned));
    scratch.write("without", record([100, 100]));
    let script = r#"[ -z "$OMPI_MCA_coll_tuned_dynamic_rules_filename" ] && exec cat without; exec cat with"#;
    scratch.write("launch", script);
    let line = format!(
        "{} confirm --launcher 'sh launch {{program}}' {flags}",
        quoted(LAB.as_ref())
    );
    // The user's shell has the rules switched on already.
    scratch.run(
        &line,
        &[("OMPI_MCA_coll_tuned_dynamic_rules_filename", "set".into())],
        "",
    )
}

#[test]
fn rules_are_confirmed_only_if_they_are_faster_somewhere_and_slower_nowhere() {
    let rules = own("tests/fixtures/rules-1");
    for (tuned, repetitions, status, words) in [
        ([100, 40], 6, 0, "Confirmed: the rules are faster at 1 size"),
        ([120, 40], 6, 1, "they slow down allreduce at 8 B"),
        ([100, 100], 6, 1, "no size is measurably faster"),
        ([100, 40], 2, 1, "too few"),
    ] {
        let scratch = Scratch::new();
        let outcome = confirm(
            &scratch,
            tuned,
            &format!("{rules} --repetitions {repetitions}"),
        );
        let outcome = outcome.exits(status);
        assert_has(&(outcome.stdout + &outcome.stderr), words);
        assert_has(
            &scratch.read("rules-1-results/report.html"),
            "last to finish",
        );
    }
}

#[test]
fn a_rules_file_that_the_library_would_pass_over_or_that_has_changed_is_refused() {
    let scratch = Scratch::new();
    let rules = include_str!("../fixtures/rules-1");
    for (text, why) in [
        ("1\n2 0\n".to_owned(), "lacks the comment"),
        (rules.replace("\"ranks\":", "\"ranks\""), "is damaged"),
        (
            rules.replace("\"format_version\":1", "\"format_version\":2"),
            "use a newer release",
        ),
        (format!("\u{feff}{rules}"), "byte order mark"),
        (
            rules.replace("filename\":\"\"", "filename\":\".more\""),
            "rules.more belongs to it, and is missing",
        ),
    ] {
        scratch.write("rules", text);
        assert_has(&confirm(&scratch, [1, 1], "rules").exits(2).stderr, why);
    }
    scratch.write("rules", rules);
    confirm(&scratch, [1, 1], "rules --repetitions 1").exits(1);
    scratch.write("rules", rules.replace(" 4 4 0", " 3 4 0"));
    let changed = confirm(&scratch, [1, 1], "rules --repetitions 1").exits(1);
    assert_has(&changed.stderr, "measured with another command");
}
