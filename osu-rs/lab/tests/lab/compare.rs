use serde_json::{Value, json};

use crate::support::{Scratch, json_lines, latency, record, table};

/// Six launches each of a baseline and of a candidate whose record `change` has altered.
fn records(change: impl Fn(&mut Vec<Value>)) -> Scratch {
    let scratch = Scratch::new();
    scratch.launches("base", 6, |factor| json_lines(&record(10.0 * factor)));
    scratch.launches("new", 6, |factor| {
        let mut lines = record(20.0 * factor);
        change(&mut lines);
        json_lines(&lines)
    });
    scratch
}

#[test]
fn each_size_gets_its_verdict() {
    let scratch = Scratch::new();
    scratch.launches("base", 8, |factor| latency(&[100.0 * factor; 5]));
    scratch.launches("new", 8, |factor| {
        latency(&[
            150.0 * factor,
            50.0 * factor,
            100.1 * factor,
            100.0 + (factor - 1.0035) * 9000.0,
        ])
    });
    let outcome = scratch
        .lab("compare --format csv old=base new")
        .exits(0)
        .says("sizes missing in new: 16 B");
    let columns = "benchmark,size,metric,baseline,candidate,n_baseline,n_candidate,median_baseline,median_candidate,ratio,ratio_low,ratio_high,p_value,p_adjusted,verdict,";
    assert!(outcome.stdout.starts_with(columns));
    assert_eq!(
        outcome.columns("baseline size n_candidate verdict"),
        [
            "old 1 8 worse",
            "old 2 8 better",
            "old 4 8 same",
            "old 8 8 inconclusive",
            "old 16 0 missing"
        ]
    );
    let figure = |name: &str| outcome.csv()[0][name].parse::<f64>().unwrap();
    assert!(
        (figure("ratio") - 1.5).abs() < 1e-3
            && figure("ratio_low") < 1.5
            && figure("ratio_high") > 1.5
    );
    assert_eq!(
        (figure("p_value"), figure("p_adjusted")),
        (2.0 / 12870.0, 8.0 / 12870.0)
    );
    assert_eq!(
        scratch
            .lab("compare --format csv --tolerance 60 --sizes 1 base new")
            .columns("verdict"),
        ["same"]
    );
}

#[test]
fn lower_bandwidth_is_worse() {
    let scratch = Scratch::new();
    for (folder, value) in [("base", 900.0), ("new", 600.0)] {
        scratch.launches(folder, 5, |factor| {
            table("Bandwidth", "Bandwidth (MB/s)", &[value * factor])
        });
    }
    assert_eq!(
        scratch
            .lab("compare --format csv base new")
            .columns("metric verdict"),
        ["bandwidth_mb_s worse"]
    );
}

#[test]
fn the_gate_passes_only_what_was_shown_not_to_be_worse() {
    let scratch = Scratch::new();
    let side = |folder, launches, value: f64, sizes| {
        scratch.launches(folder, launches, |factor| {
            latency(&vec![value * factor; sizes])
        })
    };
    side("base", 6, 100.0, 3);
    side("faster", 6, 80.0, 3);
    side("slower", 6, 120.0, 3);
    side("short", 6, 100.0, 2);
    side("few", 2, 500.0, 3);
    side("died", 6, 100.0, 3);
    scratch.write("died/6.out", latency(&[]));
    let gate = |candidate: &str| scratch.lab(&format!("compare --fail-on worse base {candidate}"));
    gate("base").exits(0);
    gate("faster").exits(0);
    gate("faster slower")
        .exits(1)
        .says("latency in slower is worse");
    gate("short").exits(1).says("missing sizes");
    gate("few")
        .exits(1)
        .says("too few launches (6 and 2) to show a difference over 3 sizes; that takes 5 a side");
    gate("died").exits(1).says("1 run of died failed");
    scratch.lab("compare base slower").exits(0);
}

#[test]
fn a_step_of_the_last_printed_digit_is_no_verdict() {
    let scratch = Scratch::new();
    scratch.launches("c", 6, |_| latency(&[0.16]));
    scratch.launches("ours", 6, |factor| {
        format!(
            "benchmark,size,metric,value\nlatency,1,latency_us,{}\n",
            0.1641 * factor
        )
    });
    assert_eq!(
        scratch
            .lab("compare --format csv c ours")
            .says("two decimals")
            .columns("verdict"),
        ["inconclusive"]
    );
}

#[test]
fn unlike_tables_are_never_pooled() {
    let changes: [(&str, Value); 5] = [
        ("/1/datatype", json!("MPI_FLOAT")),
        ("/0/ranks", json!([{}, {}, {}, {}])),
        ("/0/traced", json!(true)),
        ("/1/pass", json!("untouched")),
        ("/1/settings", json!({"window": "8"})),
    ];
    for (place, value) in changes {
        let scratch = records(|_| {});
        let (line, field) = place[1..].split_once('/').unwrap();
        scratch.launches("new/other", 4, |factor| {
            let mut lines = record(99.0 * factor);
            lines[line.parse::<usize>().unwrap()][field] = value.clone();
            json_lines(&lines)
        });
        let mut found = scratch
            .lab("compare --format csv base new")
            .columns("n_baseline n_candidate verdict");
        found.sort();
        assert_eq!(found, ["0 4 missing", "6 6 worse"], "{place}");
    }
}

#[test]
fn other_rank_counts_are_compared_only_on_request() {
    let scratch = records(|lines| lines[0]["ranks"] = json!([{}, {}, {}]));
    assert_eq!(
        scratch
            .lab("compare --format csv base new")
            .says("--allow-unlike")
            .columns("ranks verdict"),
        ["2 missing", "3 missing"]
    );
    assert_eq!(
        scratch
            .lab("compare --format csv --allow-unlike base new")
            .columns("verdict"),
        ["worse"]
    );
}

#[test]
fn several_tables_in_a_file_are_sweeps_or_launches() {
    let scratch = Scratch::new();
    scratch.launches("twice", 5, |factor| {
        latency(&[10.0 * factor]) + &latency(&[30.0 * factor])
    });
    scratch.write("loop.out", latency(&[10.0]).repeat(7));
    let compare = |arguments: &str| scratch.lab(&format!("compare --format csv {arguments}"));
    let outcome = compare("loop.out twice")
        .says("kept apart by their order")
        .says("each counts as a launch");
    assert_eq!(
        outcome.columns("table n_baseline n_candidate verdict"),
        ["1 7 5 same", "2 7 5 worse"]
    );
    assert_eq!(
        compare("--tables launches loop.out twice").columns("n_candidate"),
        ["10"]
    );
    assert_eq!(
        compare("--table 2 twice twice").columns("median_candidate"),
        ["30.06"]
    );
    assert_eq!(
        compare("--passes 1,2 twice").columns("baseline candidate verdict"),
        ["table 1 table 2 worse"]
    );
}

#[test]
fn two_passes_of_the_same_runs_are_compared_and_unequal_iterations_flagged() {
    let scratch = records(|lines| {
        lines[1]["pass"] = json!("untouched");
        lines[3]["rows"] = json!(2);
        lines.insert(3, json!({"type": "table", "table": 2, "benchmark": "allreduce", "datatype": "MPI_INT", "pass": "zero"}));
        lines.insert(4, json!({"type": "row", "table": 2, "size": 8, "metrics": {"latency_us": 5.123, "iterations": 100}}));
    });
    let outcome = scratch
        .lab("compare --format csv --passes untouched,zero new")
        .says("unequal iteration counts (1000 against 100) at 8 B");
    assert_eq!(
        outcome.columns("baseline candidate n_candidate verdict"),
        ["untouched zero 6 better"]
    );
    scratch
        .lab("compare --passes untouched,ones new")
        .exits(2)
        .says("there is no pass `ones`");
}

#[test]
fn records_show_what_else_differs() {
    let scratch = records(|lines| {
        lines[0]["library"]["name"] = json!("MPICH 4.0.2");
        lines[0]["ranks"] =
            json!([{"cpu_quota": 1.0, "cpu_set": "0"}, {"cpu_quota": 1.0, "cpu_set": "0"}]);
        lines[2]["metrics"]["stall_share_pct"] = json!(48);
        lines.insert(
            3,
            json!({"type": "warning", "cause": "cpu_quota", "message": "throttled"}),
        );
    });
    let document: Value =
        serde_json::from_str(&scratch.lab("compare --format json base new").stdout).unwrap();
    let differences = document["comparisons"][0]["differences"]
        .as_array()
        .unwrap();
    let found: Vec<_> = differences
        .iter()
        .map(|entry| ["what", "baseline", "candidate"].map(|key| entry[key].as_str().unwrap()))
        .collect();
    let expected = [
        ["CPU quota", "none", "1 CPUs"],
        ["cause cpu_quota", "0 of 6 launches", "6 of 6 launches"],
        ["library", "Open MPI 4.1.4", "MPICH 4.0.2"],
        ["placement: CPUs of a rank", "none", "0"],
        ["time in stalls", "0.0%", "48.0%"],
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_launch_is_one_observation_however_often_it_appears() {
    let scratch = records(|lines| {
        lines[0]["time"] = lines[2]["metrics"]["latency_us"].clone();
        lines[3]["rows"] = json!(2);
        lines.insert(2, lines[2].clone());
    });
    scratch.write("new/copy.log", scratch.read("new/0.out"));
    assert_eq!(
        scratch
            .lab("compare --format csv base new")
            .says("left out 1 table")
            .columns("n_candidate"),
        ["6"]
    );
}

#[test]
fn a_folder_of_folders_and_its_csv_hold_the_same_sides() {
    let scratch = records(|_| {});
    let columns = "baseline candidate n_candidate ratio ratio_low p_value";
    let direct = scratch
        .lab("compare --format csv base new")
        .columns(columns);
    assert_eq!(
        scratch.lab("compare --format csv .").columns(columns),
        direct
    );
    assert_eq!(
        scratch
            .lab_with_input("compare --format csv -", &scratch.lab("parse .").stdout)
            .columns(columns),
        direct
    );
    assert_eq!(
        scratch
            .lab("compare --format csv --baseline new .")
            .columns("baseline verdict"),
        ["new better"]
    );
}

#[test]
fn labels_stay_text() {
    let scratch = records(|_| {});
    assert_eq!(
        scratch
            .lab("compare --format csv base '@SUM(A1)=new'")
            .columns("candidate"),
        ["'@SUM(A1)"]
    );
    scratch
        .lab("compare --format markdown base '<b>|*=new'")
        .says(r"\<b\>\|\*");
    assert!(
        !scratch
            .lab("compare base '\x1b[2J=new'")
            .exits(0)
            .stdout
            .contains('\x1b')
    );
}

#[test]
fn mistakes_are_named() {
    let scratch = records(|_| {});
    scratch.write("empty/readme", "nothing");
    scratch.lab("compare base").exits(2).says("only one side");
    scratch
        .lab("compare base empty")
        .exits(1)
        .says("empty: no OSU, nccl-tests or IMB results");
    scratch
        .lab("compare base x=absent")
        .exits(1)
        .says("absent: No such file");
    scratch
        .lab("compare --metric p98_us base new")
        .exits(2)
        .says("there are: iterations, latency_us");
    scratch
        .lab("compare --benchmark bw base new")
        .exits(1)
        .says("no figures to compare");
    scratch.lab("compare --tolerance nan base new").exits(2);
}

#[test]
fn what_the_library_chose_is_shown_where_both_records_state_it() {
    let scratch = Scratch::new();
    for osc in ["sm", "ucx"] {
        let mut lines = record(1.0);
        lines.insert(
            2,
            json!({"type": "observed", "table": 1, "facts": {"osc": osc}}),
        );
        scratch.write(osc, json_lines(&lines));
    }
    scratch.write("older", json_lines(&record(1.0)));
    let differences = |sides: &str| {
        let text = scratch
            .lab(&format!("compare --format json {sides}"))
            .stdout;
        serde_json::from_str::<Value>(&text).unwrap()["comparisons"][0]["differences"].clone()
    };
    let osc = json!({"what": "observed: osc", "baseline": "sm", "candidate": "ucx"});
    assert_eq!(differences("sm ucx"), json!([osc]));
    assert_eq!(differences("older ucx"), json!([]));
}

#[test]
fn a_tenfold_gap_is_named_as_untested_when_launches_are_too_few() {
    let scratch = Scratch::new();
    let log =
        |times: [f64; 3], rate| latency(&times) + &table("Bandwidth", "Bandwidth (MB/s)", &[rate]);
    scratch.write("old", log([1.0, 1.0, 1.0], 100.0));
    scratch.write("new", log([2.0, 10.0, 10.0], 1200.0));
    let outcome = scratch
        .lab("compare --format csv old new")
        .exits(0)
        .says("new is 10 times slower than old in latency_us at 2 B, 4 B; this is untested")
        .says("old is 12 times slower than new in bandwidth_mb_s at 1 B; this is untested");
    assert_eq!(outcome.columns("verdict"), ["inconclusive"; 4]);

    scratch.launches("base", 6, |factor| latency(&[100.0 * factor]));
    scratch.launches("slow", 6, |factor| latency(&[1000.0 * factor]));
    let tested = scratch.lab("compare base slow").says("worse");
    assert!(!tested.stdout.contains("untested"));
}
