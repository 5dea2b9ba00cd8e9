use std::collections::BTreeSet;

use crate::support::{Finished, Job, Record, osu};

fn findings(job: &Finished) -> Vec<&str> {
    let lines = job.stdout.lines().filter(|line| line.starts_with("slow "));
    lines.map(|line| line.split(" (").next().unwrap()).collect()
}

/// A map on a fake clock, on which a healthy link takes 10 ms times its lower rank plus one. The
/// time for second looks is real, and a pair's budget of a second makes it outlast any test.
fn timed_map(flags: &str, delay: &str) -> Job {
    osu(&format!(
        "link-map --slow-factor 20 -m 8:64K --pair-time 1 {flags}"
    ))
    .spy("SPY_CLOCK", "Send=10000 Recv=10000")
    .spy("SPY_DELAY", delay)
}

fn map(delay: &str) -> Finished {
    timed_map("--output record", delay).ranks(5).ok()
}

fn pairs(record: &Record, alone: bool) -> Vec<[u32; 2]> {
    let lines = record.links.iter().filter(|line| line.alone == alone);
    lines
        .flat_map(|line| line.links().unwrap())
        .map(|link| link.ends)
        .collect()
}

#[test]
fn a_healthy_job_measures_every_pair_once_and_names_nothing() {
    let job = map("");
    let record = Record::parse(&job.read("record"));
    let pairs = pairs(&record, false);
    assert_eq!(
        [
            pairs.len(),
            BTreeSet::from_iter(&pairs).len(),
            job.rows().len()
        ],
        [10; 3]
    );
    assert_eq!(record.map.as_ref().unwrap().rounds, 5);
    assert_eq!(record.column("links").iter().sum::<f64>(), 10.0);
    assert!(
        findings(&job).is_empty() && job.stdout.contains("# No link is over 20 times"),
        "{job}"
    );
}

#[test]
fn a_delayed_link_is_measured_again_alone_and_named() {
    let job = map("1 3 2000000");
    assert_eq!(findings(&job), ["slow link: 1 3"], "{job}");
    let record = Record::parse(&job.read("record"));
    assert_eq!(
        pairs(&record, true)
            .iter()
            .filter(|ends| **ends == [1, 3])
            .count(),
        3
    );
    assert_eq!(record.column("worst_latency_us"), [2_020_000.0]);
    assert_eq!(record.slow[0].ranks, [1, 3]);
}

#[test]
fn a_rank_whose_links_are_all_slow_is_named_as_a_node() {
    let job = map("2 -1 2000000");
    let record = Record::parse(&job.read("record"));
    assert_eq!(
        findings(&job),
        [format!("slow node: {}", record.run.ranks[2].host)],
        "{job}"
    );
    assert_eq!(record.slow[0].ranks, [2]);
}

#[test]
fn a_link_that_was_slow_only_once_is_cleared() {
    let job = map("1 3 2000000 8");
    assert!(pairs(&Record::parse(&job.read("record")), true).contains(&[1, 3]));
    assert_eq!(findings(&job), [""; 0], "{job}");
}

#[test]
fn a_slow_pair_gets_only_the_exchanges_that_fit_its_budget() {
    let job = osu("link-map --pair-time 0.01")
        .logged()
        .spy("SPY_CLOCK", "Send=1")
        .spy("SPY_DELAY", "0 1 20000")
        .ok();
    let exchanges = "Send:8 Recv:8 Send:8 Recv:8 Send:4096 Recv:8 Send:8 Recv:4096 Send:8 ";
    assert!(
        job.sequence(0).starts_with(&format!("{exchanges}Ibarrier")),
        "{}",
        job.sequence(0)
    );
    job.warns(&["only one"]);
}

#[test]
fn the_figures_are_half_a_round_trip_and_bytes_over_time() {
    let record = osu("link-map -m 16:64K --pair-time 0.0005")
        .spy("SPY_CLOCK", "Send=3 Recv=5")
        .record();
    let link = record.links[0].links().unwrap().next().unwrap();
    assert_eq!((link.latency_us, link.bandwidth_mb_s), (4.0, 65536.0 / 8.0));
}

#[test]
fn a_sample_and_csv() {
    let job = timed_map("--rounds 2 --format csv", "0 5 2000000")
        .ranks(6)
        .ok();
    assert_eq!(
        job.stdout
            .lines()
            .filter(|line| line.contains(",ranks "))
            .count(),
        2 * 6,
        "{job}"
    );
    assert!(
        job.stderr.contains("slow link: 0 5 (") && job.stdout.contains(",slow_findings,1\n"),
        "{job}"
    );
}

#[test]
fn a_dead_link_is_named_by_the_timeout() {
    let job = osu("link-map --timeout 1")
        .ranks(4)
        .spy("SPY_DELAY", "1 2 100000000")
        .run();
    job.fails(&[
        "rank 1: --timeout",
        "rank 2 is stopped, or cannot be reached",
    ]);
}

#[test]
fn bad_flags_are_refused() {
    for (flags, phrase) in [
        ("--nodes", "two nodes"),
        ("D D", "host memory"),
        ("-m 4:8", "from 8"),
        ("--slow-factor 1", "above 1"),
        ("-i 5", "does not apply"),
        ("--groups absent", "cannot read absent"),
        ("--group n[1-2]", "a name and its hosts"),
        (
            "--group a=far[1-2]",
            "they have far1, far2, and the job runs on",
        ),
    ] {
        osu(&format!("link-map {flags}"))
            .run()
            .refuses(2, &[phrase]);
    }
    osu("link-map -d cuda")
        .ok()
        .warns(&["-d/--accelerator has no effect"]);
    osu("link-map").ranks(1).run().refuses(2, &["at least two"]);
}

#[test]
fn a_class_is_measured_at_one_size_and_a_link_that_misses_it_says_so() {
    let job = map("1 3 2000000");
    let sizes = Record::parse(&job.read("record")).link_sizes;
    assert_eq!(BTreeSet::from_iter(sizes), [4096, 65536].into());
    assert!(
        job.stdout.contains("alone with messages of only 4 KiB"),
        "{job}"
    );
}

#[test]
fn the_bisection_is_what_all_pairs_of_a_pairing_carry() {
    let job =
        osu("link-map -m 8:64K --pair-time 0.0005 --pairings 3").spy("SPY_CLOCK", "Send=3 Recv=5");
    // The fake clock runs faster on each further rank, and one pair needs no second pairing.
    let rate = job.record().column("bisection_mb_s");
    assert!(
        rate == [65536.0 / 8.0] || rate == [65536.0 / 16.0],
        "{rate:?}"
    );
    let none = osu("link-map --pair-time 0.001 --pairings 0").ok();
    assert!(!none.stdout.contains("Bisection"), "{none}");
    let several = osu("link-map --pair-time 0.001 --pairings 3")
        .ranks(4)
        .record();
    let mut totals = several.link_outcome.pairings_mb_s.clone();
    totals.sort_by(f32::total_cmp);
    assert_eq!(
        (totals.len(), totals[1]),
        (3, several.column("bisection_mb_s")[0] as f32)
    );
}

#[test]
fn newer_flags_leave_the_abbreviations_of_older_ones_alone() {
    osu("link-map --pair 0.001").ok();
    osu("bw -m 8:8 -i 2 --bu single --gr tty").ok();
}
