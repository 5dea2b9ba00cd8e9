//! `parse --format rows` and `--format links`.

use serde_json::{Value, json};

use crate::support::{Scratch, json_lines, latency, link_map, record, table};

#[test]
fn a_row_has_its_benchmark_rank_count_and_hosts() {
    let mut lines = record(1.25);
    lines[0]["ranks"] = json!([{"host": "b"}, {"host": "b"}, {"host": "=a,\"1\""}]);
    let scratch = Scratch::new();
    scratch.write("record", json_lines(&lines));
    scratch.write("text", latency(&[0.5, 0.75]));
    let outcome = scratch.lab("parse --format rows record text").exits(0);
    let brief = |line: &str| {
        let row: Value = serde_json::from_str(line).unwrap();
        let fields = ["tool", "benchmark", "ranks", "hosts", "size", "latency_us"];
        Value::from_iter(fields.map(|name| row[name].clone()))
    };
    assert_eq!(
        Vec::from_iter(outcome.stdout.lines().map(brief)),
        [
            json!(["OMB", "allreduce", 3, ["b", "=a,\"1\""], 8, 1.25]),
            json!(["OMB", "latency", null, [], 1, 0.5]),
            json!(["OMB", "latency", null, [], 2, 0.75]),
        ]
    );
    scratch
        .lab_with_input(
            "parse --format rows",
            "benchmark,size,metric,value\nbw,8,ranks,3\n",
        )
        .says(r#""ranks":null"#)
        .says(r#""metric_ranks":3.0"#);
}

#[test]
fn a_records_link_has_its_ends_and_the_figures_that_it_was_judged_by() {
    let mut lines = link_map(3, "=a,b", 50.0);
    let alone = json!({"type": "links", "alone": true, "first": [0], "second": [2], "latency_us": [1.5], "bandwidth_mb_s": [1200.5]});
    lines.insert(4, alone);
    let outcome = Scratch::new().lab_with_input("parse --format links", &json_lines(&lines));
    assert_eq!(
        outcome.exits(0).stdout,
        "source,map,first_host,second_host,first_rank,second_rank,class,latency_us,bandwidth_mb_s,together_mb_s,finding,measured_by\n\
         stdin,1,n0,\"'=a,b\",0,1,other-node,50.0,1000.0,,slow node,link_map\n\
         stdin,1,n0,n2,0,2,other-node,1.5,1200.5,1000.0,,link_map\n\
         stdin,1,\"'=a,b\",n2,1,2,other-node,50.0,1000.0,,slow node,link_map\n"
    );
}

#[test]
fn a_folder_of_two_node_runs_gives_a_link_for_each_pair() {
    let scratch = Scratch::new();
    for (pair, rate) in [("n1_n2", 900.0), ("n1_n3", 900.0), ("n2_n3", 100.0)] {
        let log = table("Bandwidth", "Bandwidth (MB/s)", &[rate; 23]);
        scratch.write(&format!("pairs/bw_{pair}.log"), log);
    }
    scratch.write("pairs/bw_n1_n4.log", "");
    let outcome = scratch.lab("parse --format links pairs").exits(0);
    assert_eq!(
        outcome.columns("first_host second_host bandwidth_mb_s finding source"),
        [
            "n1 n2 900.0  pairs/bw_n1_n2.log",
            "n1 n3 900.0  pairs/bw_n1_n3.log",
            "n1 n4  failed link pairs",
            "n2 n3 100.0 slow link pairs/bw_n2_n3.log",
        ]
    );
    scratch
        .lab("parse --format links pairs/bw_n1_n2.log")
        .exits(1)
        .says("no links: they come from the record of a link map");
}
