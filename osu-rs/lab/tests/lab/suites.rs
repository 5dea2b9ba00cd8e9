//! Comparisons of many tables: their summary and their notes.

use serde_json::{Value, json};

use crate::support::{Scratch, json_lines, latency, record};

pub const TABLES: usize = 61;

/// The record of a suite whose tables are `bandwidth` and `bench1` to `bench60`. From a table's
/// number, `slowdown` gives how many times longer it takes. `seed` varies the iteration counts.
pub fn suite(seed: usize, sizes: u32, slowdown: impl Fn(usize) -> f64) -> Vec<Value> {
    let mut lines = vec![record(0.0).remove(0)];
    lines[0]["arguments"] = json!(["osu", "suite"]);
    for table in 0..TABLES {
        let name = match table {
            0 => "bandwidth".to_owned(),
            _ => format!("bench{table}"),
        };
        lines.push(
            json!({"type": "table", "table": table, "benchmark": name, "datatype": "MPI_CHAR"}),
        );
        for shift in 0..sizes {
            let p50 = f64::from(shift + 1) * 1.111 * slowdown(table);
            let iterations = 12 + (seed + table + 5 * shift as usize) % 7 * 100;
            let mut metrics = json!({"p50_us": p50, "p99_us": 3.0 * p50, "iterations": iterations});
            match table {
                0 => metrics["bandwidth_mb_s"] = json!(1000.0 / p50),
                _ => metrics["latency_us"] = json!(1.5 * p50),
            }
            lines.push(
                json!({"type": "row", "table": table, "size": 8 << shift, "metrics": metrics}),
            );
        }
    }
    lines.push(json!({"type": "end", "status": "complete", "rows": TABLES as u32 * sizes}));
    lines
}

/// The slowdowns of a candidate: three tables are worse, the bandwidth among them, and one is better.
pub fn changed(table: usize) -> f64 {
    match table {
        0 => 1.25,
        38 => 3.0,
        53 => 1.8,
        60 => 0.4,
        _ => 1.0,
    }
}

/// The folders `old` and `new`, of which `new` has [`changed`].
pub fn two_suites(launches: u32, sizes: u32) -> Scratch {
    let scratch = Scratch::new();
    scratch.launches("old", launches, |factor| {
        json_lines(&suite(0, sizes, |_| factor))
    });
    scratch.launches("new", launches, |factor| {
        json_lines(&suite(1, sizes, |table| factor * changed(table)))
    });
    scratch
}

fn notes(scratch: &Scratch, sides: &str) -> Vec<String> {
    let compared = scratch
        .lab(&format!("compare --format json {sides}"))
        .exits(0);
    let mut document: Value = serde_json::from_str(&compared.stdout).unwrap();
    serde_json::from_value(document["notes"].take()).unwrap()
}

#[test]
fn the_text_ends_with_what_changed_in_either_direction() {
    two_suites(5, 2)
        .lab("compare --resamples 1000 old new")
        .exits(0)
        .says("bench1 · MPI_CHAR · 2 ranks: mean latency (µs), median of the launches")
        .says("worse at all 2 sizes; 25% slower: bandwidth 0.8000×")
        .says("new is up to 3.0× worse than old in bench38, bench53 and bandwidth. It is up to 2.5× better in bench60.\n  Of 61 tables: 3 worse, 1 better, 57 the same.\n");
}

#[test]
fn with_one_launch_it_cannot_tell_and_names_the_gaps() {
    two_suites(1, 3).lab("compare old new").exits(0).says(
        "Cannot tell whether new differs from old: too few launches in all 61 tables.\n  \
         Of 61 tables: 61 with too few launches to tell (that takes 5 a side).\n  \
         Far apart, but not confirmed by a test: bench38 (3.00× slower), bench53 (1.80× slower); bench60 (2.50× faster).\n",
    );
}

#[test]
fn iteration_counts_get_a_note_only_where_they_were_set() {
    let scratch = two_suites(1, 3);
    for side in ["old", "new"] {
        scratch.write(
            &format!("{side}.csv"),
            scratch.lab(&format!("parse {side}")).stdout,
        );
    }
    for sides in ["old new", "old.csv new.csv"] {
        let notes = notes(&scratch, sides);
        assert!(
            matches!(&notes[..], [only] if only.contains("and 58 more: too few launches (1 and 1)")),
            "{notes:?}"
        );
    }
    for (name, count) in [("long", 1000), ("short", 100)] {
        let mut lines = suite(0, 3, |_| 1.0);
        lines[0]["arguments"] = json!(["osu", "suite", "-i", count.to_string()]);
        for line in lines.iter_mut().filter(|line| line["type"] == "row") {
            line["metrics"]["iterations"] = json!(count);
        }
        scratch.write(name, json_lines(&lines));
    }
    (scratch.lab("compare long short"))
        .says("and 58 more: unequal iteration counts (1000 against 100) at 8 B to 32 B");
    (scratch.lab("compare long new"))
        .says("and 58 more: new ended each size by time or precision, and long after a set number");
}

#[test]
fn a_second_sweep_of_c_omb_is_doubted_although_it_states_no_counts() {
    let scratch = Scratch::new();
    scratch.launches("once", 3, |factor| latency(&[10.0 * factor]));
    scratch.launches("twice", 3, |factor| latency(&[10.0 * factor]).repeat(2));
    for (sides, expected) in [
        ("once twice", 1),
        ("--passes 1,2 twice", 1),
        ("twice again=twice", 0),
    ] {
        let notes = notes(&scratch, sides);
        let doubts = notes
            .iter()
            .filter(|note| note.contains("unequal iteration counts"));
        assert_eq!(doubts.count(), expected, "{notes:?}");
    }
}

#[test]
fn stalls_are_one_note_and_no_gap() {
    let scratch = two_suites(1, 3);
    let mut lines = suite(1, 3, |_| 1.0);
    for line in lines
        .iter_mut()
        .filter(|line| line["type"] == "row")
        .skip(3)
        .step_by(4)
    {
        line["metrics"]["latency_us"] = json!(25_677.123);
    }
    scratch.write("stalled", json_lines(&lines));
    assert_eq!(notes(&scratch, "old stalled").len(), 4);
    let compared = scratch
        .lab("compare old stalled")
        .says("stalls make the mean of stalled, but not its p50");
    assert!(!compared.stdout.contains("Far apart"));
}

#[test]
fn a_counter_differs_only_by_more_than_the_iterations_do() {
    let scratch = Scratch::new();
    for (side, faults, iterations) in [
        ("base", 256, 100),
        ("faulting", 25_600, 100),
        ("longer", 25_600, 10_000),
    ] {
        let mut lines = record(10.0);
        lines[2]["metrics"]["page_faults_timed"] = json!(faults);
        lines[2]["metrics"]["iterations"] = json!(iterations);
        scratch.write(side, json_lines(&lines));
    }
    let compared = scratch
        .lab("compare --format json base faulting longer")
        .exits(0);
    let document: Value = serde_json::from_str(&compared.stdout).unwrap();
    let faults = json!([{"what": "page faults in the timed loop", "baseline": "256 at 8 B", "candidate": "25600 at 8 B"}]);
    assert_eq!(
        [0, 1].map(|side| &document["comparisons"][side]["differences"]),
        [&faults, &json!([])]
    );
}

#[test]
fn cores_that_lay_further_apart_are_a_difference_whatever_the_iterations() {
    let scratch = Scratch::new();
    for (side, distance, iterations) in [("near", 110, 100), ("far", 440, 10_000)] {
        let mut lines = record(10.0);
        lines[2]["metrics"]["core_round_trip_ns"] = json!(distance);
        lines[2]["metrics"]["iterations"] = json!(iterations);
        scratch.write(side, json_lines(&lines));
    }
    (scratch.lab("compare near far").exits(0)).says("round trip between the cores (ns)");
}

#[test]
fn what_differs_from_table_to_table_is_said_once() {
    let scratch = two_suites(1, 3);
    let mut lines = suite(1, 3, |table| 6.0 + table as f64);
    lines[0]["environment"] = json!({"SINGLE_COPY": "none"});
    for (faults, line) in (1000..).zip(lines.iter_mut().filter(|line| line["type"] == "row")) {
        line["metrics"]["page_faults_warmup"] = json!(faults);
    }
    scratch.write("slow", json_lines(&lines));
    let mut lines = suite(0, 3, |_| 1.0);
    for line in lines.iter_mut().filter(|line| line["type"] == "row") {
        line["metrics"]["page_faults_warmup"] = json!(0);
    }
    scratch.write("fast", json_lines(&lines));
    assert_eq!(notes(&scratch, "fast slow").len(), 2);
    (scratch.lab("compare --format markdown fast slow"))
        .says("bandwidth, bench1, bench10 and 58 more: slow is at least 5 times slower than fast at some sizes")
        .says("| page faults in the warm-up (61 tables) | varies by table |")
        .says("| not set         | none ");
}

#[test]
fn a_gain_does_not_hide_that_most_tables_could_not_be_told() {
    let scratch = Scratch::new();
    for (side, time) in [("old", 10.0), ("new", 4.0)] {
        scratch.launches(side, 4, |factor| {
            json_lines(&suite(0, 2, |_| factor + time / 50.0)) + &json_lines(&record(time * factor))
        });
    }
    (scratch.lab("compare --resamples 1000 old new"))
        .says("new is up to 2.5× better than old in allreduce. Cannot tell for 61 of 62 tables.");
}
