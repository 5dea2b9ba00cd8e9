//! The logs of nccl-tests and rccl-tests. The fixtures have made-up figures in the layout of 2.19.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has, fields, latency, parsed};

const TEXT: &str = include_str!("fixtures/nccl/run.txt");
const JSON: &str = include_str!("fixtures/nccl/run.json");
const LAST: &str =
    "rows/3/metrics/latency_us rows/3/metrics/bus_bandwidth_mb_s rows/3/metrics/validation_passed";

/// As versions without a banner print it.
fn unnamed() -> String {
    let lines = TEXT
        .lines()
        .filter(|line| !line.contains("Collective test") && !line.contains("version"));
    lines.map(|line| format!("{line}\n")).collect()
}

/// With these messages of NCCL under the list of ranks.
fn with_messages(log: &str, messages: &[&str]) -> String {
    let messages = messages
        .iter()
        .map(|text| format!("gpu01:27:31 [0] NCCL INFO {text}\n"));
    log.replacen("#\n#    ", &(String::from_iter(messages) + "#\n#    "), 1)
}

#[test]
fn text_and_json_give_a_table_for_each_pass_in_our_units() {
    let shape = "benchmark datatype ranks pass settings/redop";
    let shapes =
        ["out-of-place", "in-place"].map(|pass| format!("nccl_all_reduce float 4 {pass} sum"));
    let pretty = format!("{:#}\n", serde_json::from_str::<Value>(JSON).unwrap());
    let in_a_job = format!("+ cat run.json\n0: {JSON}\ndone\n");
    for (log, last) in [
        (TEXT, ["161.1 39050.0 1.0", "159.48 39450.0 1.0"]),
        (
            JSON,
            ["161.095888 39054.107 1.0", "159.48493 39448.593 1.0"],
        ),
        (
            &pretty,
            ["161.095888 39054.107 1.0", "159.48493 39448.593 1.0"],
        ),
        (
            &in_a_job,
            ["161.095888 39054.107 1.0", "159.48493 39448.593 1.0"],
        ),
    ] {
        let (tables, outcome) = parsed(log);
        assert_eq!(outcome.exits(0).stderr, "");
        assert_eq!(fields(&tables, shape), shapes);
        assert_eq!(fields(&tables, LAST), last);
    }
}

#[test]
fn the_time_of_the_cpu_is_no_latency() {
    for log in [
        TEXT.replace("   time", "cputime"),
        JSON.replace("\"time\"", "\"cpu_time\""),
    ] {
        let (tables, _) = parsed(&log);
        let times = &tables[0]["rows"][0]["metrics"];
        assert!(times["latency_us"].is_null() && times["cpu_time_us"].is_number());
    }
}

#[test]
fn only_a_banner_or_the_command_just_before_names_the_collective() {
    let log = unnamed();
    for (before, names) in [
        ("", ["nccl_unknown"; 2]),
        (
            "$ ./build/all_gather_perf -b 8\n",
            ["nccl_all_gather", "nccl_unknown"],
        ),
        (
            "+ srun -N2 /opt/rccl-tests/reduce_perf\n",
            ["rccl_reduce", "nccl_unknown"],
        ),
        (
            "Linking all_reduce.o > build/all_reduce_perf\n",
            ["nccl_unknown"; 2],
        ),
        (
            "srun all_reduce_perf -b 8\nsrun alltoall_perf -b 8\n",
            ["nccl_unknown"; 2],
        ),
        (
            "./all_reduce_perf -b 8 && ./alltoall_perf -b 8\n",
            ["nccl_unknown"; 2],
        ),
    ] {
        let (tables, _) = parsed(&format!("{before}{log}{log}"));
        let found = fields(&tables, "benchmark");
        assert_eq!([&found[0], &found[2]], names, "{before}");
    }
    let (tables, _) = parsed(&format!("./alltoall_perf -b 8\n{}{log}", latency(&[1.0])));
    assert_eq!(
        fields(&tables, "benchmark")[..2],
        ["latency", "nccl_unknown"]
    );
}

#[test]
fn unnamed_tables_are_not_taken_as_alike_in_silence() {
    let scratch = Scratch::new();
    scratch.write("reduces", unnamed());
    scratch.write("again", unnamed().replace("21.37", "21.38"));
    scratch.write("gathers", unnamed().replace("  sum", " none"));
    let alike = scratch.lab("compare --format csv reduces again").exits(0);
    assert_eq!(alike.columns("verdict"), ["inconclusive"; 8]);
    assert_has(&alike.stderr, "nccl_unknown");
    let unlike = scratch.lab("compare --format csv reduces gathers");
    assert!(
        unlike.columns("ratio").iter().all(String::is_empty),
        "{}",
        unlike.stdout
    );
    scratch
        .lab("parse reduces")
        .says("does not say which benchmark");
}

#[test]
fn wrong_values_and_deaths_fail_with_the_reason() {
    let (head, _) = TEXT.split_once("     4194304  ").unwrap();
    let old = |error, verdict| {
        let log = TEXT
            .replace("#wrong", " error")
            .replace("       0", "   2e-07");
        log.replace("13.08   2e-07", error).replace("0 OK", verdict)
    };
    for (log, reason) in [
        (
            TEXT.replace("13.21       0", "13.21      12"),
            "(table 2) failed after size 4194304: validation found wrong data at size 262144",
        ),
        (
            JSON.replacen("\"nwrong\":0.000000", "\"nwrong\":3.000000", 1),
            "wrong data at size 1024",
        ),
        (
            old("13.08   1e+00", "1 FAILED"),
            "(table 1) failed after size 4194304: validation found wrong data at size 262144",
        ),
        (
            old("13.08   2e-07*", "1 FAILED"),
            "wrong data at size 262144",
        ),
        (TEXT.replace("0 OK", "2 FAILED"), "wrong data in 2 checks"),
        (
            TEXT.replace("13.3986 ", "13.3986 FAILED"),
            "NCCL_TESTS_MIN_BW",
        ),
        (JSON.replace("21.371121", "null"), "cut or damaged"),
        (JSON.replace("unchecked", "false"), "NCCL_TESTS_MIN_BW"),
        (head.to_owned(), "after size 262144: the log ends before"),
        (
            format!("{head}gpu02: Test NCCL failure common.cu:484 'x'\n"),
            "gpu02: Test NCCL failure",
        ),
        (
            format!("{head}srun: error: gpu02: task 1: Killed\n"),
            "after size 262144: srun: error",
        ),
        (
            format!("{TEXT}+ srun alltoall_perf -b 8\nsrun: error: no GPU\n"),
            "nccl_alltoall (table 3) failed with no rows",
        ),
        (
            JSON.split("],\"out_of_bounds").next().unwrap().to_owned() + "]}",
            "ends before the run did",
        ),
        (
            TEXT.replace("maxBytes 4194304", "maxBytes 67108864"),
            "4 rows where its heading asks for 5",
        ),
    ] {
        parsed(&log).1.exits(1).says(reason);
        Scratch::new()
            .lab_with_input("check -", &log)
            .exits(1)
            .says(reason);
    }
    // Only one digit of an error is printed, so the closing line decides.
    parsed(&old("13.08   4e-05", "0 OK")).1.exits(0);
    let lowered = TEXT.replace("maxBytes 4194304", "maxBytes 67108864");
    parsed(&lowered.replace(
        "# Using",
        "# Reducing maxBytes to 5000000 due to memory limitation\n# Using",
    ))
    .1
    .exits(0);
}

#[test]
fn sockets_are_a_finding_only_where_they_carry_data_between_hosts() {
    let interface = "NET/Socket : Using [0]eth0:192.0.2.1<0>";
    let channel = "Channel 00/0 : 1[1] -> 2[0] [send] via NET/Socket/0";
    let one_host = TEXT.replace("gpu02", "gpu01");
    let cases: [(&str, &[&str], Option<&str>); 9] = [
        (
            TEXT,
            &[interface, channel],
            Some(
                "between gpu[01-02] over TCP, not RDMA: its channels go via NET/Socket, on eth0; ",
            ),
        ),
        (
            TEXT,
            &["NET/IB : No device found.", "Using network Socket"],
            Some("no RDMA device on gpu01; give the job /dev/infiniband"),
        ),
        (
            TEXT,
            &["NCCL_IB_DISABLE set by environment to 1.", interface],
            Some("NCCL_IB_DISABLE is set; unset it"),
        ),
        (
            TEXT,
            &[
                "NET/OFI Selected Provider is tcp",
                "Using network Libfabric",
            ],
            Some("provider tcp"),
        ),
        (
            TEXT,
            &[
                "Bootstrap : Using eth0:192.0.2.1<0>",
                interface,
                "Using network IB",
            ],
            None,
        ),
        (TEXT, &[interface], None),
        (
            TEXT,
            &[
                "Using network Socket",
                "Channel 00/0 : 1[1] -> 2[0] via P2P/MNNVL",
            ],
            None,
        ),
        (&one_host, &[interface, "Using network Socket"], None),
        (&one_host, &[interface, channel], None),
    ];
    for (log, messages, finding) in cases {
        let (scratch, log) = (Scratch::new(), with_messages(log, messages));
        let outcome = scratch
            .lab_with_input("check -", &log)
            .exits(finding.is_some().into());
        assert!(!outcome.stdout.contains("192.0.2"));
        if let Some(finding) = finding {
            outcome.says("nccl_sockets: NCCL carried").says(finding);
            scratch
                .lab_with_input("check --allow nccl_sockets -", &log)
                .exits(0);
        }
    }
}

#[test]
fn compare_shows_what_differs_and_no_secret() {
    let scratch = Scratch::new();
    let ports = "NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eth0:192.0.2.1<0>";
    scratch.write(
        "ib",
        with_messages(
            TEXT,
            &[
                ports,
                "Channel 00/0 : 1[1] -> 2[0] [send] via NET/IB/0/GDRDMA",
            ],
        ),
    );
    scratch.write(
        "tcp",
        with_messages(
            &TEXT.replace("H100", "H200"),
            &["Channel 00/0 : 1[1] -> 2[0] [send] via NET/Socket/0"],
        ),
    );
    let outcome = scratch.lab("compare ib tcp").exits(0);
    outcome
        .says("NET/IB/GDRDMA")
        .says("nccl_sockets")
        .says("H200");

    scratch.write("ring.json", JSON);
    scratch.write("tree.json", JSON.replace("=Ring", "=Tree"));
    let outcome = scratch.lab("compare ring.json tree.json").exits(0);
    let outcome = outcome.says("NCCL_ALGO=Tree NCCL_IB_HCA=mlx5_0,mlx5_1 UCX_TLS=rc");
    scratch
        .lab("report -o page.html ring.json tree.json")
        .exits(0);
    let shown = outcome.stdout + &scratch.read("page.html");
    assert!(
        !["hunter2", "192.0.2", "/home/ada"]
            .iter()
            .any(|secret| shown.contains(secret))
    );
    // The passes are parts of one run.
    scratch
        .lab("compare ring.json")
        .exits(2)
        .says("only one side");
}

#[test]
fn a_launch_that_wrote_text_and_json_counts_once() {
    let scratch = Scratch::new();
    scratch.write("both/run.txt", TEXT);
    scratch.write("both/run.json", JSON);
    scratch.write("loop", TEXT.replace("# Writing", "# ").repeat(3));
    let outcome = scratch.lab("compare --format csv both loop").exits(0);
    assert_eq!(outcome.columns("n_baseline n_candidate"), ["1 3"; 8]);
}

#[test]
fn rccl_tests_are_a_tool_of_their_own() {
    let entry = |size: u32, in_place: u8, wrong: &str| {
        let figures = json!({"name": "AllGather", "nodes": 2, "ranks": 4, "gpusPerRank": 2, "size": size, "type": "half", "redop": "none", "inPlace": in_place, "time": 8.5, "algBw": 0.12, "busBw": 0.105, "wrong": wrong});
        figures.to_string().replacen('{', "{\"numCycle\":0, ", 1)
    };
    let entries = [
        entry(1024, 0, "0"),
        entry(1024, 1, "N/A"),
        entry(2048, 0, "0"),
        entry(2048, 1, "N/A"),
    ];
    let list = format!("[\n{}\n]\n", entries.join(",\n"));
    for log in [&list, &entries.join("\n"), &list.replace('\n', "")] {
        let (tables, outcome) = parsed(log);
        outcome.exits(0);
        let names = "benchmark ranks pass rows/1/metrics/bus_bandwidth_mb_s rows/1/metrics/validation_passed";
        assert_eq!(
            fields(&tables, names),
            [
                "rccl_all_gather 8 out-of-place 105.0 1.0",
                "rccl_all_gather 8 in-place 105.0 -"
            ]
        );
    }
    parsed(list.trim_end_matches("]\n"))
        .1
        .exits(1)
        .says("its JSON is cut");
    parsed(&list.replacen("\"0\"", "\"7\"", 1))
        .1
        .exits(1)
        .says("wrong data at size 1024");

    let text = TEXT.replace("# Using", "rccl-tests: Version develop:ae3e635\n# Using");
    let in_place = "#   in-place\n# size count type redop root time algbw busbw #wrong\n8 2 float sum -1 9.50 0.00 0.00 0\n";
    let (tables, _) = parsed(&(text + in_place));
    let expected = [
        "rccl_all_reduce in-place rccl-tests develop:ae3e635",
        "nccl_unknown in-place nccl-tests",
    ];
    assert_eq!(fields(&tables[1..], "benchmark pass program"), expected);
}

#[test]
fn explain_gives_the_bus_bandwidth_and_what_the_log_says_of_the_network() {
    let scratch = Scratch::new();
    let explain = |log: &str| {
        let outcome = scratch
            .lab_with_input("explain --format json -", log)
            .exits(0);
        serde_json::from_str::<Value>(&outcome.stdout).unwrap()
    };
    let bare = explain(TEXT);
    assert_eq!(bare["verdict"], "unknown");
    assert_has(bare["next"].as_str().unwrap(), "NCCL_DEBUG=INFO");
    assert_eq!(
        bare["curves"][0]["title"],
        "nccl_all_reduce · pass out-of-place"
    );
    assert_eq!(bare["curves"][0]["peak"]["bandwidth_mb_s"], 39050.0);
    assert_eq!(bare["curves"][0]["peak"]["is_bus_bandwidth"], true);

    let rdma = with_messages(TEXT, &["Using network IB"]);
    assert_eq!(
        explain(&rdma)["reasons"],
        json!(["the line rate is not known"])
    );
    (scratch.lab_with_input("explain -", &rdma)).says("network: IB; nodes: 2; GPU: NVIDIA H100");
    assert_eq!(
        explain(&with_messages(TEXT, &["Using network Socket"]))["verdict"],
        "bad"
    );
}
