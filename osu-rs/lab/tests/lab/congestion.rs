//! The text and the CSV of `osu congestion`.

use crate::support::Scratch;

/// From the test fabric, with uplinks as fast as one port.
const TABLE: &str = "\
# OSU-RS MPI Congestion Test v0.1.0
# Victims: h2, h5
# Congestors: h1, h3, h4, h6
# Load: alltoall,incast in messages of 32768 B, 51.83 MB/s in all; 17 cycles
# Test        Size Stat   Alone(us)  Control(us)  Loaded(us)    Impact       Low      High       Net  Verdict
latency          8  p50       19.69        90.02      146.94      7.46      4.39    219.25      1.63  busy-cpus
latency          8  p99       96.54      1339.43    12209.87    126.47     45.60    137.00      9.12  unclear
bandwidth   131072  p50    19341.34     19732.06    42616.64      2.20      1.93      2.80      2.16  congested
bandwidth   131072  p99    19341.34     20743.74    81633.91      4.22      2.32      4.22      3.94  unclear
allreduce        8  p50       19.30        77.48       79.04      4.10      3.74      4.66      1.02  busy-cpus
allreduce        8  p99       94.63       235.10     2892.86     30.57     14.88     41.27     12.30  congested

# Impact on     Latency   Bandwidth   Allreduce
h2                 4.95        2.20        4.31
h5                 4.85        2.20        4.31
congestion: other hosts' traffic made bandwidth take 2.2 times as long at the median and 4.2 times at p99, against 1.0 and 1.1 from busy CPUs alone, and h2 (2.2), h5 (2.2) suffered; look for thin uplinks between the victims with osu link-map
congestion: other hosts' traffic made allreduce take 4.1 times as long at the median and 30.6 times at p99, against 4.0 and 2.5 from busy CPUs alone; look for thin uplinks between the victims with osu link-map
unclear: cannot tell whether the network slows latency under load: the congestors slow the victims even when they send nothing, so the control cannot separate the network from busy CPUs; run on hosts that share no CPUs
";

#[test]
fn each_test_is_a_table_of_impacts_also_behind_a_launchers_prefix() {
    let scratch = Scratch::new();
    let tagged = TABLE.lines().map(|line| format!("[1,0]<stdout>:{line}\n"));
    for text in [TABLE.to_owned(), tagged.collect()] {
        scratch.write("log", text);
        let parsed = scratch.lab("parse --format csv log").exits(0);
        for line in [
            "log,1,latency,congestion,,8,impact_p50,7.46",
            "log,1,latency,congestion,,8,impact_p99_low,45.6",
            "log,1,latency,congestion,,8,congested,0",
            "log,1,latency,congestion,,8,unaffected,0",
            "log,2,bandwidth,congestion,,131072,control_p50_us,19732.06",
            "log,3,allreduce,congestion,,8,net_impact_p99,12.3",
            "log,3,allreduce,congestion,,8,congested,1",
        ] {
            assert!(parsed.stdout.lines().any(|found| found == line), "{line}");
        }
        assert_eq!(parsed.stdout.lines().count(), 1 + 3 * 16);
    }
}

#[test]
fn a_log_that_is_cut_before_its_conclusion_fails() {
    let scratch = Scratch::new();
    for (end, why) in [
        ("latency          8  p99", "only its heading"),
        (
            "ested\n\n# Impact on",
            "2 of the congestion test's 3 results",
        ),
        ("congestion: ", "without its conclusion"),
    ] {
        scratch.write("log", &TABLE[..TABLE.find(end).unwrap()]);
        scratch.lab("check log").exits(1).says(why);
    }
}

#[test]
fn congestion_fails_a_check_only_beyond_a_limit() {
    let scratch = Scratch::new();
    scratch.write("log", TABLE);
    scratch
        .lab("check log")
        .exits(0)
        .says("congestion (does not fail)");
    let limit = |max| format!("[[limits]]\nmetric = \"impact_p99\"\nmax = {max}\n");
    scratch.write("wide.toml", limit(200));
    scratch.lab("check --limits wide.toml log").exits(0);
    scratch.write("narrow.toml", limit(100));
    let failed = scratch.lab("check --limits narrow.toml log").exits(1);
    failed.says("latency at 8 B: impact_p99 is 126.5");
}

#[test]
fn explain_calls_it_congestion_only_where_the_control_is_known() {
    let scratch = Scratch::new();
    scratch.write("log", TABLE);
    let explained = scratch.lab("explain log").exits(0);
    explained
        .says("Doubtful: it warned of congestion")
        .says("7.460× for latency");
    scratch.write("tidy.csv", scratch.lab("parse --format csv log").stdout);
    let explained = scratch.lab("explain tidy.csv").exits(0);
    explained.says("Doubtful: the victims took up to 7.5× as long under load");
}
