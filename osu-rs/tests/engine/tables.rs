//! Standard output is OMB's table, to the character.

use crate::support::osu;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
fn latency_prints_the_title_once_for_all_types() {
    let job = osu("latency -m 0:4 -i 2 -x 0 -T mpi_char -T MPI_INT H H")
        .spy("SPY_CLOCK", "Recv=3")
        .ok();
    let expected = format!(
        "
# OSU MPI Latency Test v7.4 (osu-rs {VERSION})
# Datatype: MPI_CHAR.
# Size       Avg Latency(us)
0                       1.50
1                       1.50
2                       1.50
4                       1.50
# Datatype: MPI_INT.
# Size       Avg Latency(us)
0                       1.50
4                       1.50
"
    );
    assert_eq!(job.stdout, expected);
}

#[test]
fn bandwidth_tails_follow_validation() {
    let job = osu("bw -m 0:2 -i 2 -x 0 -z -c")
        .spy("SPY_CLOCK", "Recv=8")
        .ok();
    let expected = format!(
        "
# OSU MPI Bandwidth Test v7.4 (osu-rs {VERSION})
# Datatype: MPI_CHAR.
# Size      Bandwidth (MB/s)        Validation P50 Tail BW(MB/s) P90 Tail BW(MB/s) P99 Tail BW(MB/s)
1                       8.00              Pass              8.00              8.00              8.00
2                      16.00              Pass             16.00             16.00             16.00
"
    );
    assert_eq!(job.stdout, expected);
}

#[test]
fn each_pass_has_its_title_and_allreduce_sums_ints() {
    let job = osu("allreduce -m 4 -i 2 -x 0 -f -c -z50 --passes untouched,zero")
        .spy("SPY_CLOCK", "Allreduce=2")
        .ok();
    let pass = format!(
        "
# OSU MPI Allreduce Latency Test v7.4 (osu-rs {VERSION})
# Datatype: MPI_INT.
# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations        Validation  P50 Tail Lat(us)
4                       3.00              2.00              4.00           2              Pass              3.00
"
    );
    assert_eq!(job.stdout, pass.repeat(2));
}

#[test]
fn default_sizes_are_ombs() {
    for (benchmark, first, last) in [("latency", 0, 22), ("bw", 0, 22), ("allreduce", 2, 20)] {
        let sizes = osu(&format!("{benchmark} -i 1 -x 0"))
            .spy("SPY_HOLLOW", "1")
            .ok()
            .sizes();
        assert_eq!(
            sizes,
            (first..=last).map(|power| 1 << power).collect::<Vec<_>>()
        );
    }
}

#[test]
fn warnings_stay_off_standard_output_and_quiet_silences_them() {
    let job = osu("latency -m 8 -i 1 -x 0 -c D D").ok();
    job.warns(&["'D D' without -d", "host memory"]);
    assert!(!job.stdout.contains("warning"));
    let quiet = osu("latency -m 8 -i 1 -x 0 D D --quiet --output record").ok();
    assert!(
        !quiet.stderr.contains("# warning") && quiet.read("record").contains("host memory"),
        "{quiet}"
    );
}
