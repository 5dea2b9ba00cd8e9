//! The logs of the Intel MPI Benchmarks. The fixtures are from runs of IMB 2021.11.

use crate::support::{Scratch, fields, latency, parsed};

const COUNTS: &str = include_str!("fixtures/imb/counts.txt");

fn read(log: &str, names: &str) -> Vec<String> {
    let (tables, outcome) = parsed(log);
    assert_eq!(outcome.exits(0).stderr, "");
    fields(&tables, names)
}

#[test]
fn each_process_count_is_a_table() {
    let names = "benchmark ranks datatype rows/0/metrics/latency_us rows/3/metrics/bandwidth_mb_s";
    let expected = [
        "imb_pingpong 2 MPI_BYTE 2.61 3373.24",
        "imb_sendrecv 2 MPI_BYTE 4.78 8003.3",
        "imb_sendrecv 4 MPI_BYTE 7.63 573.85",
        "imb_biband 2 MPI_BYTE - 2247.59",
        "imb_biband 4 MPI_BYTE - 6447.81",
        "imb_allreduce 2 MPI_FLOAT 0.05 -",
        "imb_allreduce 4 MPI_FLOAT 0.1 -",
        "imb_barrier 2 - 4.74 -",
        "imb_barrier 4 - 5.74 -",
    ];
    assert_eq!(read(COUNTS, names), expected);
    assert_eq!(read(COUNTS, "rows/0/size")[7], "-");
}

#[test]
fn groups_and_modes_are_passes() {
    let names = "benchmark ranks settings/groups pass rows/0/metrics/latency_us";
    let expected = [
        "imb_multi_pingpong 2 2 group 0 2.89",
        "imb_multi_pingpong 2 2 group 1 5.42",
        "imb_multi_allreduce 2 2 group 0 0.11",
        "imb_multi_allreduce 2 2 group 1 0.09",
        "imb_allreduce 4 - - 0.09",
        "imb_multi_barrier 2 2 group 0 5.2",
        "imb_multi_barrier 2 2 group 1 5.33",
        "imb_barrier 4 - - 5.21",
    ];
    assert_eq!(
        read(include_str!("fixtures/imb/groups.txt"), names),
        expected
    );
    let names = "benchmark datatype pass rows/0/metrics/latency_us rows/0/metrics/overall_us";
    let expected = [
        "imb_unidir_put MPI_BYTE non-aggregate 0.13 -",
        "imb_unidir_put MPI_BYTE aggregate 0.18 -",
        "imb_fetch_and_op MPI_FLOAT non-aggregate 2.37 -",
        "imb_fetch_and_op MPI_FLOAT aggregate 372.66 -",
        "imb_truly_passive_put MPI_BYTE - - 2928.85",
    ];
    assert_eq!(read(include_str!("fixtures/imb/rma.txt"), names), expected);
}

#[test]
fn each_program_keeps_its_columns_and_names() {
    let names = "benchmark rows/0/metrics/overall_us rows/0/metrics/pure_comm_us rows/0/metrics/overlap_pct";
    let expected = [
        "imb_iallreduce 4.57 4.79 28.9",
        "imb_iallreduce_pure - - -",
        "imb_ibarrier 4853.69 3978.0 48.65",
    ];
    assert_eq!(read(include_str!("fixtures/imb/nbc.txt"), names), expected);
    let p2p = read(
        include_str!("fixtures/imb/p2p.txt"),
        "benchmark rows/0/metrics/messages_s",
    );
    assert_eq!(p2p, ["imb_p2p_pingpong 1883262.0"]);
}

#[test]
fn sizes_that_were_not_measured_fail() {
    let (head, _) = COUNTS.split_once("# Benchmarking Biband").unwrap();
    let header = "       #bytes #repetitions      t[usec]   Mbytes/sec";
    let checked = format!(
        "# Benchmarking PingPong\n{header}      defects\n 8 1000 1.00 8.00 0.00\n 16 1000 1.00 16.00 1.00\n"
    );
    for (log, reason) in [
        (
            include_str!("fixtures/imb/time-out.txt"),
            "size 0 was not measured: IMB's time limit ran out",
        ),
        (
            include_str!("fixtures/imb/out-of-memory.txt"),
            "after size 1048576: size 2097152 was not measured: it needs more memory",
        ),
        (
            head,
            "imb_sendrecv (table 3) failed after size 2097152: the log ends before IMB's closing line",
        ),
        (
            &format!("{head}=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n"),
            "BAD TERMINATION",
        ),
        (&checked, "validation found wrong data"),
    ] {
        parsed(log).1.exits(1).says(reason);
        Scratch::new()
            .lab_with_input("check -", log)
            .exits(1)
            .says(reason);
    }
}

#[test]
fn a_table_takes_nothing_from_the_one_before() {
    let untitled =
        COUNTS
            .replacen("# Benchmarking Sendrecv", "", 1)
            .replacen("# #processes = 4", "", 1);
    let (tables, _) = parsed(&untitled);
    assert_eq!(
        fields(&tables[1..3], "benchmark ranks"),
        ["imb_unknown 2", "imb_sendrecv -"]
    );

    let (start, rest) = COUNTS.split_once("# Benchmarking Biband").unwrap();
    let (_, rows) = rest.split_once("Msg/sec").unwrap();
    let (start, _) = start.split_once("# Benchmarking Sendrecv").unwrap();
    let (tables, outcome) = parsed(&format!("{start}{}", rows.replace("5645919", "   1.00")));
    outcome
        .exits(1)
        .says("imb_pingpong (table 1) is damaged")
        .says("have no header");
    assert_eq!(tables[0]["rows"].as_array().unwrap().len(), 4);

    let (tables, _) = parsed(&format!("{}{COUNTS}srun: error: lost\n", latency(&[1.0])));
    assert_eq!(
        fields(&tables, "failure").join(""),
        "---------srun: error: lost"
    );
}

#[test]
fn each_version_has_its_own_megabyte() {
    let log = |banner: &str, rate: &str| {
        format!(
            "{banner}\n# Benchmarking PingPong\n# #processes = 2\n#bytes #repetitions t[usec] Mbytes/sec\n1048576 40 1000.00 {rate}\n# All processes entering MPI_Finalize\n"
        )
    };
    for (banner, printed, rate, remark) in [
        (
            "# Intel(R) MPI Benchmarks 2018, MPI-1 part",
            "1000.00",
            "1000.0",
            "",
        ),
        (
            "# Intel (R) MPI Benchmarks 4.1 Update 1, MPI-1 part",
            "1000.00",
            "1048.576",
            "",
        ),
        (
            "# Intel (R) MPI Benchmark Suite V3.2.4, MPI-1 part",
            "1000.00",
            "1048.576",
            "",
        ),
        (
            "# Intel (R) MPI Benchmarks 2017, MPI-1 part",
            "1048.58",
            "1048.58",
            "IMB 2017 is not known, but its figures show that `Mbytes/sec` counts 10^6 bytes",
        ),
        (
            "",
            "1000.00",
            "1048.576",
            "does not state IMB's version, but its figures show that `Mbytes/sec` counts 2^20 bytes",
        ),
        ("", "1234.00", "1234.0", "is taken to count 10^6 bytes"),
    ] {
        let (tables, outcome) = parsed(&log(banner, printed));
        assert_eq!(
            fields(&tables, "rows/0/metrics/bandwidth_mb_s"),
            [rate],
            "{banner}"
        );
        assert_eq!(
            outcome.exits(0).says(remark).stderr.is_empty(),
            remark.is_empty()
        );
    }
}

#[test]
fn the_start_up_messages_of_intel_mpi_give_the_hosts() {
    let log = COUNTS.replacen("29915    vm", "29915    other", 1);
    let hosts = read(&log, "ranks hosts");
    assert_eq!(hosts[1..3], [r#"2 ["vm"]"#, r#"4 ["vm","other"]"#]);
    // `-map` gives a table other ranks than the lowest.
    let hosts = read(&log.replace("-iter 2", "-map 2x2"), "ranks hosts");
    assert_eq!(hosts[1..3], ["2 []", r#"4 ["vm","other"]"#]);
}
