use std::fs::File;

use serde_json::json;

use crate::support::{Scratch, json_lines, latency, own, record, table};

const HEADER: &str = "source,run,pass,benchmark,datatype,size,metric,value";

fn parse(input: &str) -> crate::support::Outcome {
    Scratch::new().lab_with_input("parse", input)
}

#[test]
fn a_files_tables_are_counted_and_named() {
    let log = latency(&[0.25, 0.5])
        + "done 3 4.50\n"
        + &table("Bi-Directional Bandwidth", "Bandwidth (MB/s)", &[9.0]);
    let expected = format!(
        "{HEADER}\nstdin,1,,latency,,1,latency_us,0.25\nstdin,1,,latency,,2,latency_us,0.5\nstdin,2,,bibw,,1,bandwidth_mb_s,9\n"
    );
    assert_eq!(parse(&log).exits(0).stdout, expected);
}

#[test]
fn titles_of_old_versions_name_the_same_benchmarks() {
    let titles = [
        (
            "One Sided MPI_Put Bi-directional Bandwidth Test v3.1.1",
            "put_bibw",
        ),
        ("MPI One Sided MPI_Get latency Test v3.8", "get_latency"),
        ("MPI_Put-CUDA Latency Test v5.6", "put_latency"),
        ("Broadcast Latency Test v3.1", "bcast"),
        (
            "NCCL-CUDA Allreduce Latency Test v7.4",
            "nccl_allreduce_latency",
        ),
    ];
    for (title, name) in titles {
        let log =
            format!("# OSU {title}\n# Size     Bi-Bandwidth (MB/s)\n1                     1.50\n");
        assert_eq!(
            parse(&log).columns("benchmark value"),
            [format!("{name} 1.5")]
        );
    }
}

#[test]
fn the_fan_tests_figure_is_a_bandwidth_whatever_its_header_says() {
    let log = table("Bandwidth", "Avg Latency(us)", &[3.5]);
    assert_eq!(
        parse(&log).columns("benchmark metric"),
        ["bw_fan bandwidth_mb_s"]
    );
    assert_eq!(
        parse(&format!("mpirun -n 4 ./osu_bw_fan_in -m 1\n{log}")).columns("benchmark"),
        ["bw_fan_in"]
    );
}

#[test]
fn interleaved_pods_keep_their_own_rows() {
    let [one, other] = [latency(&[1.0, 2.0]), latency(&[7.0, 8.0])];
    let log: String = one
        .lines()
        .zip(other.lines())
        .map(|(one, other)| format!("[pod/job-1/main] {one}\n[pod/job-2/main] {other}\n"))
        .collect();
    assert_eq!(
        parse(&log).columns("run value"),
        ["1 1", "1 2", "2 7", "2 8"]
    );
}

#[test]
fn numbers_outside_a_table_are_no_rows() {
    let log = format!(
        "4    1.00\n{}1                       9.99\nlater\n1000                    9.99\n",
        latency(&[1.0, 2.0])
    );
    assert_eq!(
        parse(&log)
            .says("continue no table, on line 7, 9")
            .columns("value"),
        ["1", "2"]
    );
    parse("1    2.00\n2    3.00\n")
        .exits(1)
        .says("no OSU, nccl-tests or IMB results");
    parse("write(1, \"# OSU MPI Latency Test v7.4\\n\", 28) = 28\n")
        .exits(1)
        .says("no OSU, nccl-tests or IMB results");
}

#[test]
fn a_run_that_died_is_reported_with_its_file_and_last_size() {
    let scratch = Scratch::new();
    scratch.write(
        "logs/killed.out",
        latency(&[1.0, 2.0]) + "mpirun noticed that process rank 1 exited on signal 9 (Killed).\n",
    );
    scratch.write(
        "logs/cut.out",
        latency(&[1.0, 2.0, 3.0]) + "8                       4.",
    );
    scratch.write("logs/early.out", latency(&[]));
    let outcome = scratch
        .lab("parse logs")
        .exits(0)
        .says("logs/killed.out: latency (table 1) failed after size 2: mpirun noticed")
        .says("logs/cut.out: latency (table 1) failed after size 4: the row on line 7 is cut")
        .says("logs/early.out: latency (table 1) failed with no rows");
    assert_eq!(outcome.csv().len(), 5);
    scratch.lab("parse --strict logs").exits(1);
    scratch.lab("parse logs/early.out").exits(1);
}

#[test]
fn a_record_is_found_in_a_pods_log_and_must_be_closed() {
    let lines = record(1.25);
    let pod: String = lines
        .iter()
        .map(|line| format!("2026-01-02T03:04:05Z {line}\nWarning: {{\"type\":\"other\"}}\n"))
        .collect();
    let outcome = parse(&pod).exits(0);
    assert_eq!(outcome.stderr, "");
    assert!(
        outcome
            .columns("benchmark datatype size metric value")
            .contains(&"allreduce MPI_INT 8 latency_us 1.25".to_owned())
    );

    parse(&json_lines(&lines[..3])).says("failed after size 8: the record has no closing line");
    let whole = json_lines(&lines);
    parse(&whole.replace("1.25", "1.2.5"))
        .exits(1)
        .says("0 of the record's 1 rows are readable")
        .says("line 3 is a damaged line");
    parse(&json_lines(&lines[1..]))
        .exits(1)
        .says("`run` or `table` line is missing for 1 row");
    let mut failed = lines.clone();
    failed[3] =
        json!({"type": "end", "status": "incomplete", "rows": 1, "error": "no iteration for 5 s"});
    parse(&json_lines(&failed)).says("after size 8: no iteration for 5 s");
}

#[test]
fn a_version_1_record_opens_and_a_later_one_is_refused() {
    let outcome = Scratch::new()
        .lab(&format!(
            "parse --strict {}",
            own("tests/lab/fixtures/study-v1")
        ))
        .exits(0);
    assert!(
        outcome
            .columns("benchmark size metric value")
            .contains(&"latency 8 iterations 5".to_owned())
    );
    let mut later = record(1.0);
    later[0]["format_version"] = json!(2);
    parse(&json_lines(&later)).exits(1).says("format version 2");
}

#[test]
fn csv_reads_back_from_spreadsheets_of_any_locale() {
    let saved = [
        "\u{feff}source,run,pass,benchmark,datatype,size,metric,value\r\na,1,,bw,,1048576,bandwidth_mb_s,1234.5\r\n,,,,,,,\r\n",
        "sep=;\nResults;;\nSource;Run;Pass;Benchmark;Datatype;Size;Metric;Value\na;1;;bw;;1.048.576;bandwidth_mb_s;1.234,5\n",
        "value\tmetric\tsize\tbenchmark\tsource\r\n1.2345E+03\tbandwidth_mb_s\t1048576.00\tbw\ta",
        "\"source\",\"size\",\"benchmark\",\"metric\",\"value\"\n\"a\",\"1,048,576\",\"bw\",\"bandwidth_mb_s\",\"1,234.50\"\n",
    ];
    for text in saved {
        assert_eq!(
            parse(text).exits(0).stdout,
            format!("{HEADER}\na,1,,bw,,1048576,bandwidth_mb_s,1234.5\n"),
            "{text}"
        );
    }
}

#[test]
fn csv_that_could_be_misread_is_refused() {
    parse("benchmark;size;metric;value\nbw;8;bandwidth_mb_s;1,234\n")
        .exits(1)
        .says("line 2: `1,234` could hold");
    parse("benchmark,size,metric,value\n\nbw,1.05E+06,bandwidth_mb_s,1\n")
        .exits(1)
        .says("line 3: `1.05E+06` has lost digits");
    parse(&format!("{HEADER}\na,1,,bw,,8,bandwidth_mb_s,1,5\n"))
        .exits(1)
        .says("more cells than columns");
    let cut = parse(&format!(
        "{HEADER}\na,1,,bw,,8,bandwidth_mb_s,12.5\na,1,,bw,,16,bandwidth_mb_s,2"
    ))
    .says("line 3 has no line end");
    assert_eq!(cut.columns("value"), ["12.5"]);
}

#[test]
fn a_files_name_stays_text_in_csv() {
    let scratch = Scratch::new();
    scratch.write("=1+1", latency(&[1.0]));
    let first = scratch.lab("parse =1+1");
    assert_eq!(first.columns("source"), ["'=1+1"]);
    assert_eq!(parse(&first.stdout).stdout, first.stdout);
}

#[test]
fn a_folders_other_files_and_links_count_for_nothing() {
    let scratch = Scratch::new();
    scratch.write("logs/run/a.out", latency(&[1.0]));
    scratch.write("logs/notes.txt", "1   2.00\n");
    File::create(scratch.path("logs/core"))
        .unwrap()
        .set_len(3 << 30)
        .unwrap();
    std::os::unix::fs::symlink("run", scratch.path("logs/z-latest")).unwrap();
    assert_eq!(
        scratch
            .lab("parse logs")
            .exits(0)
            .says("no OSU, nccl-tests or IMB results in 2 files")
            .columns("source"),
        ["logs/run/a.out"]
    );
}

#[test]
fn input_past_the_limits_is_refused() {
    let scratch = Scratch::new();
    File::create(scratch.path("huge"))
        .unwrap()
        .set_len((1 << 30) + 1)
        .unwrap();
    scratch
        .lab("parse huge")
        .exits(1)
        .says("huge: larger than the limit of 1 GiB");
    scratch.write("wide", "x".repeat((64 << 20) + 1));
    scratch
        .lab("parse wide")
        .exits(1)
        .says("wide: line 1 is longer than the limit of 64 MiB");
    scratch
        .lab("parse absent")
        .exits(1)
        .says("absent: No such file");
}

#[test]
fn launches_that_printed_csv_keep_sources_of_their_own() {
    let launch = format!("{HEADER}\nstdout,1,,bw,,8,bandwidth_mb_s,12.5\n");
    assert_eq!(
        parse(&launch.repeat(2)).columns("source"),
        ["stdin", "stdin#2"]
    );
}
