//! Text tables that are damaged or lack a heading, and whole ones that only look so.

use crate::support::{Outcome, Scratch, latency, table};

fn parse(log: &str) -> Outcome {
    Scratch::new().lab_with_input("parse --strict", log)
}

fn row(size: u64) -> String {
    format!("{size:<10}{:18.2}\n", size as f64 + 0.25)
}

fn sweep(sizes: &[u64]) -> String {
    latency(&[]) + &String::from_iter(sizes.iter().copied().map(row))
}

const HEADER: &str = "# Size       Avg Latency(us)\n";
const MESSAGE: &str = "[n1:77] 1 more process has sent help message\n";

#[test]
fn a_damaged_row_gives_no_value_and_fails_strict_and_check() {
    let damage: [fn(&str) -> String; 7] = [
        |row| format!("{}{MESSAGE}{}", &row[..10], &row[10..]),
        |row| format!("{}{MESSAGE}{}", &row[..27], &row[27..]),
        |row| format!("{}7 more processes\n{}", &row[..27], &row[27..]),
        |row| format!("{}1725077730\n\n", &row[..28]),
        |row| format!("progress: 50% {row}"),
        |row| format!("{}{:>18}\n", &row[..10], "-nan"),
        |row| format!("{}{}", &row[..28], self::row(64)),
    ];
    let sizes = [1, 2, 4, 8];
    for (damage, size) in damage.iter().flat_map(|one| [1, 4, 8].map(|at| (one, at))) {
        let scratch = Scratch::new();
        let log = sweep(&sizes).replace(&row(size), &damage(&row(size)));
        scratch.write("log", &log);
        let outcome = scratch.lab("parse --strict log").exits(1).says("line ");
        let others = sizes.iter().filter(|other| **other != size);
        let others = Vec::from_iter(others.map(|size| format!("{size} {size}.25")));
        assert_eq!(outcome.columns("size value"), others, "{log}");
        scratch.lab("check log").exits(1);
    }
}

#[test]
fn a_lost_row_is_a_gap_unless_it_was_left_out_on_purpose() {
    let gapped = sweep(&[1, 2, 4, 16, 32]);
    parse(&gapped)
        .exits(1)
        .says("latency (table 1) is damaged: rows are missing between sizes 4 and 16");
    let whole = [
        sweep(&[0, 1024, 2048, 4096]),
        sweep(&[8, 1024, 1 << 20]),
        sweep(&[4, 12]) + MESSAGE + &row(28) + MESSAGE + &row(56),
        gapped.replace(&row(16), &format!("...\n{}", row(16))),
        gapped.replace("# Size", "# --budget may leave out sizes.\n# Size"),
        gapped + "# skipped bw, latency: only these sizes, for which --budget left no time: 8\n",
    ];
    for log in whole {
        let outcome = parse(&log).exits(0);
        let rows = log.matches(".25").count();
        assert_eq!((outcome.csv().len(), &*outcome.stderr), (rows, ""), "{log}");
    }
}

#[test]
fn a_row_that_was_edited_is_read_and_mentioned() {
    let outcome = parse(&sweep(&[1, 2, 4]).replace("2.25", "200.25")).exits(0);
    let outcome = outcome.says("out of line with its table, as if it were edited, on line 5");
    assert_eq!(outcome.columns("value"), ["1.25", "200.25", "4.25"]);
}

#[test]
fn what_follows_a_row_on_its_line_is_not_lost() {
    let unended = sweep(&[1]).trim_end().to_owned();
    parse(&format!("{unended}srun: error: n1: task 0: Killed\n"))
        .exits(1)
        .says("after size 1: srun: error");
    let next = table("Bandwidth", "Bandwidth (MB/s)", &[9.0]);
    let outcome = parse(&(unended + next.trim_start())).exits(0);
    assert_eq!(outcome.columns("benchmark value"), ["latency 1.25", "bw 9"]);
}

#[test]
fn a_table_without_a_title_takes_nothing_from_the_one_before() {
    let heading = "$ mpirun -n 2 osu_bw -m 1\n# OSU MPI-CUDA Bandwidth Test v7.5\n# Datatype: MPI_CHAR.\n# Size      Bandwidth (MB/s)\n";
    let cases = [
        (row(1), "unknown "),
        (String::new(), "unknown "),
        (row(1) + "# Datatype: MPI_INT.\n", "unknown MPI_INT"),
        (row(1) + "$ srun -n 4 osu_bcast -m 2\n", "bcast "),
    ];
    for (between, expected) in cases {
        let outcome = parse(&format!("{heading}{between}{HEADER}{}", row(2)));
        assert_eq!(
            outcome.columns("benchmark datatype metric value").pop(),
            Some(format!("{expected} latency_us 2.25"))
        );
    }

    let typed = |datatype: &str| format!("# Datatype: {datatype}.\n{HEADER}{}", row(4));
    let first = format!("# OSU MPI Latency Test v7.4\n{}", typed("MPI_CHAR"));
    let cases = [
        (MESSAGE.to_owned() + &typed("MPI_INT"), "latency MPI_INT"),
        (typed("MPI_CHAR"), "unknown MPI_CHAR"),
        (
            format!("now osu_allreduce:\n{}", typed("MPI_INT")),
            "unknown MPI_INT",
        ),
    ];
    for (second, expected) in cases {
        let outcome = parse(&(first.clone() + &second)).exits(0);
        assert_eq!(
            outcome.columns("benchmark datatype"),
            ["latency MPI_CHAR", expected]
        );
    }
    parse(&(first + &typed("MPI_INT").replace("Latency", MESSAGE)))
        .exits(1)
        .says("the next table under its title has no readable header");
}

#[test]
fn rows_under_an_unknown_header_do_not_join_the_table_before() {
    let log = sweep(&[1, 2]) + "# Size [B]      Time [cycles]\n" + &row(4);
    let outcome = parse(&log).says("a table whose columns are not known, on line 6");
    assert_eq!(outcome.columns("size"), ["1", "2"]);
}

#[test]
fn every_word_of_a_title_counts() {
    let titles = [
        ("OSU MPI Latency Test Persistent v8.0", "latency_persistent"),
        ("OSU MPI Bandwidth Congestion In Test v8.0", "bw_fan_in"),
        ("OSU MPI Bandwidth Congestion Out Test v8.0", "bw_fan_out"),
        ("OSU MPI Latency Test variant v8.0", "mpi_latency_variant"),
        ("OSU MPI Latency Test v7.4 (cold)", "mpi_latency_cold"),
        ("OSU Latency Test 冷 v7.4", "latency_冷"),
        ("OSU MPI Jitter Benchmark v9.0", "mpi_jitter_benchmark"),
        (
            "OSU Micro-Benchmarks v7.4\n# OSU MPI Latency Test v7.4",
            "latency",
        ),
    ];
    for (title, name) in titles {
        let outcome = parse(&format!("# {title}\n{HEADER}{}", row(1))).exits(0);
        assert_eq!(outcome.columns("benchmark"), [name]);
    }
}

#[test]
fn omb_py_is_read_apart_from_c_omb() {
    let log = format!(
        "# OMB Python MPI Latency Test\n# Size (B)      Latency (us)\n{}\
         # OMB-Py MPI Bi-Directional Bandwidth Test\n# Size (B)  Bandwidth (MB/s)\n{}\
         # OMB Python MPI Allreduce Test\n# Size (B)      Latency (us)\n{}",
        row(1),
        row(2),
        row(4)
    );
    assert_eq!(
        parse(&log).exits(0).columns("benchmark metric value"),
        [
            "omb_py_latency latency_us 1.25",
            "omb_py_bibw bandwidth_mb_s 2.25",
            "omb_py_allreduce latency_us 4.25"
        ]
    );
}

#[test]
fn each_datatypes_first_grid_is_of_bandwidths() {
    let grid = "#                 1           2\n8              1.25        2.25\n";
    let grids = |datatype| format!("# Datatype: {datatype}.\n{grid}# Message Rate Profile\n{grid}");
    let title = "# OSU MPI Multiple Bandwidth / Message Rate Test v7.4\n# [ pairs: 1 ] [ window size: varied ]\n";
    let log = title.to_owned() + &grids("MPI_CHAR") + &grids("MPI_INT");
    assert_eq!(
        parse(&log).exits(0).columns("datatype metric")[3..7],
        [
            "MPI_CHAR window2_messages_s",
            "MPI_INT window1_bandwidth_mb_s",
            "MPI_INT window2_bandwidth_mb_s",
            "MPI_INT window1_messages_s"
        ]
    );
}
