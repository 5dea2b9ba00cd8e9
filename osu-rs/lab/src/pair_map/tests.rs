use osu_model::metric;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, LogNormal};

use super::*;
use crate::data::{Log, Row, Shape, Table};

fn table(benchmark: &str, name: &'static str, sizes: &[u64], value: f64) -> Table {
    let row = |size: &u64| Row {
        size: Some(*size),
        values: vec![(name.into(), value)],
    };
    Table {
        shape: Shape {
            benchmark: benchmark.to_owned(),
            ..Shape::default()
        },
        rows: sizes.iter().map(row).collect(),
        ..Table::default()
    }
}

fn bw(value: f64) -> Table {
    table(
        "bw",
        metric::BANDWIDTH,
        &[8, 1 << 20, 2 << 20, 4 << 20],
        value,
    )
}

fn log(source: &str, tables: Vec<Table>) -> Log {
    Log {
        tables,
        ..Log::new(source)
    }
}

/// A file for each pair of `n1` to `nHOSTS`.
fn all_pairs(hosts: u32, mut tables: impl FnMut([u32; 2]) -> Vec<Table>) -> Vec<Log> {
    let pairs = (1..=hosts).flat_map(|one| (one + 1..=hosts).map(move |other| [one, other]));
    let file =
        |[one, other]: [u32; 2]| log(&format!("runs/n{one}-n{other}.log"), tables([one, other]));
    pairs.map(file).collect()
}

fn maps(logs: &[Log]) -> Vec<PairMap> {
    let mut gatherer = Gatherer::default();
    logs.iter().for_each(|log| gatherer.add(log));
    gatherer.finish()
}

fn named(logs: &[Log]) -> Vec<String> {
    let name = |finding: &Finding| format!("{}: {}", finding.kind, finding.hosts.join(" "));
    maps(logs)[0].findings.iter().map(name).collect()
}

fn with_slow(hosts: u32, is_slow: impl Fn([u32; 2]) -> bool) -> Vec<String> {
    named(&all_pairs(hosts, |pair| {
        vec![bw(if is_slow(pair) { 40.0 } else { 100.0 })]
    }))
}

#[test]
fn a_slow_host_is_named_even_where_most_pairs_hold_it() {
    for hosts in [3, 4, 9] {
        let found = with_slow(hosts, |pair| pair.contains(&2));
        assert_eq!(found[0], "slow node: n2");
        assert_eq!(found.len(), hosts as usize, "{found:?}");
    }
    let found = with_slow(8, |pair| pair.contains(&2) || pair.contains(&5));
    assert_eq!(
        found[..3],
        ["slow node: n2", "slow node: n5", "slow link: n1 n2"]
    );
}

#[test]
fn slow_links_that_no_one_host_explains_name_none() {
    assert_eq!(with_slow(6, |pair| pair == [2, 4]), ["slow link: n2 n4"]);
    let triangle = with_slow(5, |pair| pair[1] <= 3);
    assert_eq!(
        triangle,
        ["slow link: n1 n2", "slow link: n1 n3", "slow link: n2 n3"]
    );
    let scattered = with_slow(12, |pair| [[1, 2], [1, 3], [7, 8]].contains(&pair));
    assert!(scattered.iter().all(|found| found.starts_with("slow link")));
}

#[test]
fn the_best_repeat_and_the_worse_direction_count() {
    let mut logs = all_pairs(4, |pair| {
        vec![bw(if pair == [1, 2] { 30.0 } else { 100.0 })]
    });
    logs.push(log("runs/again_n1-n2.log", vec![bw(99.0)]));
    logs.push(log("runs/n4-n3.log", vec![bw(30.0)]));
    assert_eq!(named(&logs), ["slow link: n3 n4"]);
}

#[test]
fn a_latency_must_double_and_grow_by_more_than_a_few_hops() {
    let with = |slow: f64| {
        let latency = |value| vec![table("latency", metric::LATENCY, &[1, 2, 4], value)];
        named(&all_pairs(4, |pair| {
            latency(if pair == [1, 3] { slow } else { 1.0 })
        }))
    };
    assert!(with(2.9).is_empty());
    assert_eq!(with(3.1), ["slow link: n1 n3"]);
}

#[test]
fn a_pair_that_died_was_cut_short_or_left_nothing_is_no_all_clear() {
    let mut logs = all_pairs(5, |_| vec![bw(100.0)]);
    logs[0].tables[0].failure = Some("it was killed".to_owned());
    logs[7].tables[0].rows.pop();
    logs[9].tables.clear();
    // Standard error was saved beside a run that went well.
    logs.push(Log::new("runs/n1-n3.err"));
    let expected = [
        "failed link: n1 n2",
        "failed link: n4 n5",
        "unjudged link: n3 n4",
    ];
    assert_eq!(named(&logs), expected);
}

#[test]
fn a_host_whose_runs_all_fail_is_named() {
    let logs = all_pairs(5, |pair| {
        Vec::from_iter((!pair.contains(&4)).then(|| bw(100.0)))
    });
    assert_eq!(named(&logs)[0], "failed node: n4");
}

#[test]
fn one_slow_table_of_many_is_a_note() {
    let logs = all_pairs(4, |pair| {
        let of = |name, value| table(name, metric::BANDWIDTH, &[1 << 20], value);
        let odd = if pair == [1, 2] { 10.0 } else { 100.0 };
        vec![of("bw", 100.0), of("bibw", 100.0), of("put_bw", odd)]
    });
    let map = &maps(&logs)[0];
    assert!(map.findings.is_empty());
    assert!(map.notes[0].starts_with("slow in a few tables only: n1 n2 (10.0×"));
}

#[test]
fn the_log_outranks_the_name_of_its_file() {
    let mut logs = all_pairs(4, |_| vec![bw(100.0)]);
    logs[0].tables = vec![Table {
        hosts: vec!["alpha.example".to_owned(), "beta.example".to_owned()],
        ..bw(10.0)
    }];
    logs[1].tables = vec![Table {
        command: Some("mpirun -H n1,n2,n3 osu_bw".to_owned()),
        ..bw(10.0)
    }];
    assert_eq!(named(&logs), ["slow link: alpha beta"]);
}

#[test]
fn folders_tools_and_repeats_of_one_pair_are_not_mixed_into_a_map() {
    let in_folders = ["a/n1-n2.log", "b/n1-n3.log", "c/n2-n3.log"];
    assert!(maps(&in_folders.map(|file| log(file, vec![bw(1.0)]))).is_empty());
    let repeats = ["1.n1-n2.log", "2.n1-n2.log", "3.n2-n1.log"];
    assert!(maps(&repeats.map(|file| log(file, vec![bw(1.0)]))).is_empty());
    let mut tools = all_pairs(3, |_| vec![bw(1.0)]);
    "imb_uniband".clone_into(&mut tools[0].tables[0].shape.benchmark);
    assert!(maps(&tools).is_empty());
    let named_folders = ["x/n1-n2/bw.log", "x/n1-n3/bw.log", "x/n2-n4/bw.log"];
    assert_eq!(
        maps(&named_folders.map(|file| log(file, vec![bw(1.0)])))[0].headline(),
        "x: no slow link or node among 3 of the 6 pairs of 4 hosts"
    );
}

/// Of 200 maps whose pairs scatter by `deviation`: those that name just what is slow by `factor`.
fn right_of_200(hosts: u32, deviation: f64, factor: f64) -> usize {
    let mut random = ChaCha8Rng::seed_from_u64(hosts.into());
    let noise = LogNormal::new(0.0, deviation).unwrap();
    let expected = Vec::from_iter((factor > 1.0).then_some("slow link: n1 n2"));
    let is_right = |_: &u32| {
        let rate = |pair| {
            if pair == [1, 2] {
                100.0 / factor
            } else {
                100.0
            }
        };
        named(&all_pairs(hosts, |pair| {
            vec![bw(rate(pair) * noise.sample(&mut random))]
        })) == expected
    };
    (0..200).filter(is_right).count()
}

#[test]
fn the_threshold_follows_the_spread() {
    for hosts in [3, 4, 6, 12] {
        for deviation in [0.01, 0.05, 0.1] {
            let clean = right_of_200(hosts, deviation, 1.0);
            assert!(clean >= 190, "{hosts} hosts, {deviation}: {clean}");
        }
    }
    assert!(right_of_200(6, 0.01, 1.25) >= 190);
    assert!(right_of_200(6, 0.05, 2.5) >= 190);
}
