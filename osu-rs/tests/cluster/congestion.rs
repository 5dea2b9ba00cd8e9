use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use osu_model::cause;

use crate::support::{Finished, Job, Record, osu, spy};

static PLANT: LazyLock<PathBuf> = LazyLock::new(|| spy::compile("plant.so", "congestion", ".c"));

/// One rank for each letter of `hosts`.
fn on(hosts: &str, flags: &str) -> Job {
    let job = osu(&format!("congestion {flags}")).ranks(hosts.len() as u32);
    job.spy("SPY_HOSTS", hosts)
}

/// On the made-up network of `plant.c`, with a time that outlasts any test.
fn planted(hosts: &str, flags: &str) -> Job {
    let libraries = format!("{}:{}", PLANT.display(), spy::LIBRARY.display());
    let flags =
        format!("--congestion-time 800 --congestor-size 2K -m 6:4K --output record {flags}");
    on(hosts, &flags).env("LD_PRELOAD", &libraries)
}

fn record(job: &Finished) -> Record {
    Record::parse(&job.read("record"))
}

/// Times are binned to half a per cent either way.
#[track_caller]
fn assert_all_near(record: &Record, metric: &str, expected: f64) {
    let found = record.column(metric);
    let is_near = |value: &f64| (value / expected - 1.0).abs() < 0.011;
    assert!(
        found.len() == 3 && found.iter().all(is_near),
        "{metric}: {found:?}"
    );
}

fn verdicts(job: &Finished) -> Vec<&str> {
    let lines =
        (job.stdout.lines()).filter(|line| line.contains(" p50 ") || line.contains(" p99  "));
    lines.filter_map(|line| line.rsplit(' ').next()).collect()
}

fn receivers(job: &Finished, rank: u32) -> Vec<u32> {
    let list = std::fs::read_to_string(job.path(&format!("load-{rank}"))).unwrap_or_default();
    Vec::from_iter(BTreeSet::from_iter(
        list.lines().map(|rank| rank.parse().unwrap()),
    ))
}

#[test]
fn a_load_that_slows_nothing_is_cleared_and_reaches_no_victim() {
    let job = planted("abcdeab", "--victims b,d").ok();
    let record = record(&job);
    assert_eq!(verdicts(&job), ["unaffected"; 6], "{job}");
    assert!(job.stdout.contains("\n# No congestion: "), "{job}");
    assert_eq!(record.column("impact_p50"), [1.0; 3]);
    assert_eq!(record.column("unaffected"), [1.0; 3]);
    assert_all_near(&record, "alone_p50_us", 500_000.0);
    let sizes = Vec::from_iter(record.rows.iter().map(|row| row.size.unwrap()));
    assert_eq!(sizes, [6, 4096, 8]);
    let cast = ["victims", "congestors"].map(|side| record.fact(side));
    assert_eq!(cast, [Some("b,d"), Some("a,c,e")]);
    let sent = Vec::from_iter((0..7).map(|rank| receivers(&job, rank)));
    let expected: [&[u32]; 7] = [&[2, 4], &[], &[0, 4], &[], &[0, 2], &[2, 4], &[]];
    assert_eq!(sent, expected);
}

#[test]
fn a_queue_is_congestion_even_beside_busy_cpus() {
    let job = planted("abcd", "")
        .env("PLANT_QUEUE", "20")
        .env("PLANT_BUSY", "4")
        .ok();
    let record = record(&job);
    assert_eq!(verdicts(&job), ["congested"; 6], "{job}");
    for metric in [
        "impact_p50",
        "impact_p99",
        "impact_p50_low",
        "impact_p99_high",
    ] {
        assert_all_near(&record, metric, 80.0);
    }
    assert_all_near(&record, "net_impact_p50", 20.0);
    assert_all_near(&record, "control_mean_us", 2e6);
    let bandwidth = record.rows[1].metrics["loaded_mb_s"];
    assert!(
        (bandwidth / (4.0 * 4096.0 / 40e6) - 1.0).abs() < 0.006,
        "{bandwidth}"
    );
    assert_eq!(record.fact("suffered"), record.fact("victims"));
    assert!(
        record.has_warning(cause::CONGESTION) && !job.stdout.contains("No congestion"),
        "{job}"
    );
}

#[test]
fn busy_cpus_alone_are_neither_congestion_nor_an_all_clear() {
    let job = planted("abcd", "--format csv").env("PLANT_BUSY", "30").ok();
    let record = record(&job);
    assert_all_near(&record, "impact_p50", 30.0);
    assert_eq!(record.column("net_impact_p50"), [1.0; 3]);
    assert_eq!(
        [record.column("congested"), record.column("unaffected")],
        [[0.0; 3]; 2]
    );
    assert!(
        job.stdout
            .contains(",bandwidth,congestion,,4096,impact_p99,"),
        "{job}"
    );
    job.warns(&[
        "latency, bandwidth, allreduce",
        "the control cannot separate",
    ]);
}

#[test]
fn the_one_host_that_suffers_is_named() {
    let job = planted("abcdefg", "--victims a,b,c,d,e --patterns incast");
    let job = job.env("PLANT_QUEUE", "10 2").ok();
    let record = record(&job);
    assert_eq!(record.column("impact_p50"), [1.0; 3]);
    assert_eq!(record.column("congested"), [1.0; 3]);
    assert_all_near(&record, "worst_host_impact_p50", 10.0);
    assert_eq!(record.fact("suffered"), Some("c"));
    let mut hosts = (job.stdout.lines()).skip_while(|line| !line.starts_with("# Impact on"));
    assert!(hosts.nth(1).unwrap().starts_with("c "), "{job}");
}

#[test]
fn without_time_the_load_shrinks_and_nothing_is_claimed() {
    let job = on("abcd", "--congestion-time 0.000001 --output record").ok();
    let record = record(&job);
    assert_eq!(verdicts(&job), ["unclear"; 6], "{job}");
    assert_eq!(record.column("cycles"), [1.0; 3]);
    assert_eq!(record.fact("congestor_bytes"), Some("2048"));
    assert_eq!(record.rows[0].metric("impact_p50_low"), None);
    assert!(job.stdout.contains("only 1 of the 6 cycles"), "{job}");
}

#[test]
fn what_cannot_run_is_refused_once() {
    for (hosts, flags, words) in [
        (
            "abca",
            "",
            "at least 4 hosts, two to measure and two to load the network, and the ranks run on 3 (a, b, c)",
        ),
        ("abcd", "--victims a,x", "no rank runs on 'x'"),
        ("abcd", "--victims a,b,c", "names 3 of the 4 hosts"),
        (
            "a",
            "--victims a,b --victim-share 50",
            "cannot be used with",
        ),
        ("a", "--patterns bcast", "alltoall, incast"),
        ("a", "--congestor-size 0", "--congestor-size"),
        ("a", "-m 0:8", "from 1 to"),
        ("a", "D D", "host memory"),
    ] {
        on(hosts, flags).run().refuses(2, &[words]);
    }
}

#[test]
fn the_timeout_ends_a_job_with_a_stopped_congestor() {
    let job = on(
        "abcd",
        "--victims a,d --congestion-time 3 --timeout 1 --output record",
    );
    let job = job.spy("SPY_FAULT", "1 Irecv 20 stop").run();
    assert!(job.status != 0 && job.stderr.contains("--timeout"), "{job}");
    let record = record(&job);
    assert!(
        record.rows.is_empty() && record.end.unwrap().error.is_some(),
        "{job}"
    );
}

#[test]
fn a_suite_runs_it_only_by_name_and_last() {
    let tables = |names: &str| {
        let job = osu(&format!("suite {names} -i 2 -x 0 --output record")).ranks(4);
        let mut names = Vec::from_iter(
            record(&job.spy("SPY_HOSTS", "abcd").ok())
                .tables
                .into_iter()
                .map(|table| table.benchmark),
        );
        names.dedup();
        names
    };
    assert_eq!(
        tables("congestion barrier --congestion-time 0.3"),
        ["barrier", "congestion"]
    );
    assert_eq!(
        tables("congestion --congestion-time 0.3 --victims a,b"),
        ["congestion"]
    );
    assert_eq!(tables("congestion barrier --skip congestion"), ["barrier"]);
    osu("suite barrier --seed 2")
        .run()
        .refuses(2, &["needs congestion among"]);
    osu("suite congestion").run().refuses(2, &["4"]);
}
