//! Logs that other people published. They are not part of the repository: these tests read them
//! from a folder `shared` beside it, and say so where that is absent.

use std::fs;
use std::path::Path;

use serde_json::Value;
use test_needs::need;

use crate::support::{Scratch, quoted};

fn tables(file: &Path) -> Vec<Value> {
    let outcome = Scratch::new().lab(&format!("parse --format jsonl {}", quoted(file)));
    outcome
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn rows(tables: &[Value]) -> Vec<&Value> {
    tables
        .iter()
        .filter(|table| table["benchmark"] != "hello")
        .flat_map(|table| table["rows"].as_array().unwrap())
        .collect()
}

fn index(folder: &Path, name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(folder.join(name)).unwrap();
    text.lines()
        .skip(1)
        .map(|line| line.split('\t').map(str::to_owned).collect())
        .collect()
}

#[test]
fn real_logs_give_their_stated_rows_and_values() {
    let folder = need!(shared("real-logs"));
    let entries = index(&folder, "SOURCES.tsv");
    assert!(entries.len() > 20);
    for entry in entries {
        let (name, check) = (&entry[0], &entry[7]);
        let tables = tables(&folder.join(name));
        if name.contains("strace") {
            assert!(tables.is_empty(), "{name}");
            continue;
        }
        let rows = rows(&tables);
        let stated: usize = entry[6].split(' ').next().unwrap().parse().unwrap();
        assert_eq!(
            rows.len(),
            stated + usize::from(entry[6].contains("plus one init")),
            "{name}"
        );
        let died = stated == 0 || name.contains("truncated") || name.contains("fail");
        assert_eq!(
            tables.iter().any(|table| table["failure"].is_string()),
            died,
            "{name}"
        );
        if stated == 0 {
            continue;
        }
        let size = check.split(',').next().unwrap().parse::<u64>().ok();
        let last = check.rsplit(", ").next().unwrap();
        let value = last.split_once(" ms").map_or_else(
            || last.parse().unwrap(),
            |(ms, _)| ms.parse::<f64>().unwrap() * 1000.0,
        );
        let metric = [
            "Messages/s=messages_s",
            "Overlap=overlap_pct",
            "window 128=window128_bandwidth_mb_s",
            "Bandwidth=bandwidth_mb_s",
            "=latency_us",
        ]
        .iter()
        .filter_map(|pair| pair.split_once('='))
        .find(|(column, _)| check.contains(column))
        .unwrap()
        .1;
        assert!(
            rows.iter()
                .any(|row| row["size"].as_u64() == size && row["metrics"][metric] == value),
            "{name}: {check}"
        );
    }
}

#[test]
fn every_benchmark_of_omb_is_named_and_read_whole() {
    let folder = need!(shared("omb-7.4-output"));
    let entries = index(&folder, "INDEX.tsv");
    assert!(entries.len() > 77);
    for entry in entries.iter().filter(|entry| !entry[0].contains(".help.")) {
        let file = folder.join(&entry[0]);
        let tables = tables(&file);
        let name = entry[2].trim_start_matches("osu_");
        let name = if name.starts_with("bw_fan") {
            "bw_fan"
        } else {
            name
        };
        assert!(
            !tables.is_empty() && tables.iter().all(|table| table["benchmark"] == name),
            "{}",
            entry[0]
        );
        let is_row = |line: &&str| {
            line.trim_start().starts_with(|c: char| c.is_ascii_digit())
                || line.starts_with("nprocs")
        };
        assert_eq!(
            rows(&tables).len(),
            fs::read_to_string(file)
                .unwrap()
                .lines()
                .filter(is_row)
                .count(),
            "{}",
            entry[0]
        );
    }
}

#[test]
fn the_published_study_gives_the_values_of_scipy() {
    let folder = need!(shared("study-2-nodes"));
    let rows = Scratch::new()
        .lab(&format!("compare --format csv {}", quoted(&folder)))
        .exits(0)
        .csv();
    #[rustfmt::skip]
    let reference = [
        ("container", "", [[20.225, 0.9978, 0.14], [648.765, 1.0013, 0.298]], "same"),
        ("bare-metal-with-usernetes", "", [[20.695, 1.0210, 4.15e-6], [663.03, 1.0233, 1.2e-6]], "worse"),
        ("container-with-usernetes", "", [[21.44, 1.0577, 2.52e-7], [677.505, 1.0457, 6.8e-8]], "worse"),
        ("usernetes", "1", [[75.44, 3.7218, 6.67e-8], [2801.71, 4.3242, 6.8e-8]], "worse"),
        ("usernetes", "2", [[50.265, 2.4798, 6.66e-8], [3073.575, 4.7438, 6.8e-8]], "worse"),
    ];
    for (candidate, table, values, verdict) in reference {
        for (size, expected) in ["4", "1048576"].into_iter().zip(values) {
            let row = rows
                .iter()
                .find(|row| {
                    row["candidate"] == candidate && row["table"] == table && row["size"] == size
                })
                .unwrap();
            for ((column, precision), expected) in [
                ("median_candidate", 1e-9),
                ("ratio", 1e-4),
                ("p_value", 5e-3),
            ]
            .into_iter()
            .zip(expected)
            {
                assert!(
                    (row[column].parse::<f64>().unwrap() / expected - 1.0).abs() < precision,
                    "{column} in {row:?}"
                );
            }
            assert_eq!(
                (row["n_candidate"].as_str(), row["verdict"].as_str()),
                ("20", verdict)
            );
        }
    }
}

#[test]
fn peer_logs_give_their_stated_rows_and_values_also_through_csv() {
    let folder = need!(shared("peer-logs"));
    let entries = index(&folder, "SOURCES.tsv");
    assert!(entries.len() > 20);
    for entry in entries {
        let (name, tool, check) = (&entry[0], &entry[5], &entry[8]);
        let all = tables(&folder.join(name));
        let died = all.iter().any(|table| table["failure"].is_string());
        assert_eq!(died, entry[4].contains("FAILED"), "{name}");
        let first_passes = all.iter().filter(|table| table["pass"] != "in-place");
        let first_passes = Vec::from_iter(first_passes.cloned());
        assert_eq!(rows(&first_passes).len().to_string(), entry[7], "{name}");
        if entry[7] == "0" {
            continue;
        }

        let [size, column, printed] = Vec::from_iter(check.split(", "))[..] else {
            panic!("{check}");
        };
        let printed: f64 = printed.parse().unwrap();
        let (metric, value) = match column {
            _ if column.contains("busbw") => ("bus_bandwidth_mb_s", (printed * 1000.0).round()),
            _ if column.contains("error") => ("validation_passed", 0.0),
            "Mbytes/sec" => ("bandwidth_mb_s", printed),
            _ => ("latency_us", printed),
        };
        let is_it = |row: &&Value| row["size"].as_u64() == size.parse().ok();
        let mut found = rows(&first_passes).into_iter().filter(is_it);
        let row = if size == "no size" {
            found.next_back()
        } else {
            found.next()
        };
        assert_eq!(row.unwrap()["metrics"][metric], value, "{name}");
        let is_unnamed = all[0]["benchmark"] == "nccl_unknown";
        let names_none = !fs::read_to_string(folder.join(name))
            .unwrap()
            .contains("_perf");
        assert_eq!(is_unnamed, tool == "nccl-tests" && names_none, "{name}");

        let scratch = Scratch::new();
        let csv = scratch.lab(&format!("parse {}", quoted(&folder.join(name))));
        scratch.write("again.csv", &csv.stdout);
        assert_eq!(
            rows(&tables(&scratch.path("again.csv"))),
            rows(&all),
            "{name}"
        );
    }
}
