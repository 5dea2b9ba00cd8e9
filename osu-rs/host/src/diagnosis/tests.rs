//! The rules on made-up rows: their edges, and machines that the launched tests cannot make.

use osu_model::record::{CpuLimit, Rank, RankRow};

use super::*;

/// One rank on each of these CPU lists, all on one node.
fn run_on(cpu_sets: &[&str]) -> Run {
    let rank = |(rank, cpus): (u32, &&str)| Rank {
        rank,
        host: "n1".into(),
        cpu_set: cpus.to_string(),
        cores: cpus.to_string(),
        ..Rank::default()
    };
    Run {
        ranks: (0..).zip(cpu_sets).map(rank).collect(),
        ..Run::default()
    }
}

/// 1000 iterations at 64 KiB, with counters that show nothing.
fn row(run: &Run, timed_us: f64, stall_share_pct: f64) -> Row {
    let mean_us = timed_us / 1e3;
    let result = RankRow {
        mean_us: Some(mean_us),
        counters: Counters {
            timed_us,
            timed_cpu_us: timed_us,
            span_us: timed_us,
            run_queue_wait_us: Some(0.0),
            throttled_us: Some(0.0),
            ..Counters::default()
        },
        ..RankRow::default()
    };
    let metrics = [
        (metric::MEAN, mean_us),
        (metric::ITERATIONS, 1e3),
        (metric::STALLS, 24.0),
        (metric::STALL_SHARE, stall_share_pct),
    ];
    Row {
        size: Some(65536),
        metrics: metrics.map(|(name, value)| (name.to_owned(), value)).into(),
        ranks: vec![result; run.ranks.len()],
        ..Row::default()
    }
}

fn wait(row: &mut Row, rank: usize, us: f64) {
    let counters = &mut row.ranks[rank].counters;
    counters.timed_cpu_us -= us;
    counters.run_queue_wait_us = Some(us);
}

fn throttle(row: &mut Row, rank: usize, id: &str, us: f64) {
    wait(row, rank, us / 2.0);
    let counters = &mut row.ranks[rank].counters;
    counters.throttled_us = Some(us);
    counters.throttled_by_cgroup_us.insert(id.into(), us);
}

fn diagnose(run: &Run, benchmark: &str, rows: &[Row]) -> Vec<Warning> {
    // Settings follow the name, as in `gather root=rotate`.
    let mut words = benchmark.split(' ');
    let table = Table {
        table: 1,
        benchmark: words.next().unwrap().into(),
        settings: (words.filter_map(|word| word.split_once('=')))
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        ..Table::default()
    };
    let mut diagnosis = Diagnosis::default();
    for row in rows {
        diagnosis.observe(run, &table, row);
    }
    diagnosis.warnings()
}

fn causes(run: &Run, benchmark: &str, rows: &[Row]) -> Vec<String> {
    let warnings = diagnose(run, benchmark, rows).into_iter();
    warnings.map(|warning| warning.cause).collect()
}

#[test]
fn a_quota_is_reported_once_on_its_worst_size() {
    let mut run = run_on(&["0", "1"]);
    for rank in &mut run.ranks {
        rank.cpu_limits.push(CpuLimit {
            id: "a".into(),
            cgroup: "/job".into(),
            cpus: 1.0,
        });
    }
    let mut rows = [row(&run, 1e6, 48.0), row(&run, 1e6, 30.0)];
    rows[1].size = Some(8);
    for row in &mut rows {
        (0..2).for_each(|rank| throttle(row, rank, "a", 9e5));
    }
    let [warning] = &diagnose(&run, "latency", &rows)[..] else {
        panic!("not one warning")
    };
    assert_eq!(warning.size, Some(65536));
    assert_eq!(
        warning.message,
        "48% of the time at 64 KiB went to 24 stalls; cgroup /job on n1 was throttled for 0.9 s \
         (summed over CPUs) by a limit of 1 CPU for 2 ranks; raise the CPU limit to 2, or remove \
         it (the worst of 2 rows)"
    );
}

#[test]
fn each_cgroup_of_each_node_counts_once() {
    let mut run = run_on(&["0", "1", "2", "0"]);
    run.ranks[3].node = 1;
    let mut row = row(&run, 1e6, 0.0);
    for (rank, id, us) in [
        (0, "a", 90.0),
        (1, "a", 100.0),
        (2, "b", 20.0),
        (3, "a", 3.0),
    ] {
        throttle(&mut row, rank, id, us);
    }
    summarize(&run, &mut row);
    assert_eq!(row.metric(metric::THROTTLED), Some(123.0));
}

#[test]
fn a_hiccup_is_reported_only_if_it_fills_the_job() {
    let run = run_on(&["0", "1"]);
    let hiccup = || row(&run, 8e3, 60.0);
    assert_eq!(causes(&run, "latency", &[hiccup()]), ["unknown"]);
    assert!(causes(&run, "latency", &[hiccup(), row(&run, 1e6, 0.0)]).is_empty());
}

#[test]
fn waiting_in_the_warm_up_does_not_explain_the_timed_loop() {
    let run = run_on(&["0", "1"]);
    let mut stalled = row(&run, 1e6, 50.0);
    stalled.ranks[1].counters.run_queue_wait_us = Some(5e5);
    assert_eq!(causes(&run, "latency", &[stalled.clone()]), ["unknown"]);
    wait(&mut stalled, 1, 5e5);
    assert_eq!(causes(&run, "latency", &[stalled]), ["busy_neighbour"]);
}

#[test]
fn waiting_beside_an_idle_cpu_is_blamed_on_the_binding_or_if_long_on_a_quota() {
    let run = run_on(&["0-1", "0-1"]);
    let mut slow = row(&run, 1e6, 0.0);
    wait(&mut slow, 0, 5e5);
    assert_eq!(causes(&run, "bw", &[slow.clone()]), ["busy_neighbour"]);
    slow.ranks[0].counters.idle_us = Some(1e6);
    slow.ranks[0].counters.involuntary_switches = 125;
    assert_eq!(causes(&run, "bw", &[slow.clone()]), ["unbound_ranks"]);
    slow.ranks[0].counters.involuntary_switches = 10;
    assert_eq!(causes(&run, "bw", &[slow]), ["cpu_quota"]);
}

#[test]
fn steal_time_explains_stalls() {
    let run = run_on(&["0", "1"]);
    let mut stalled = row(&run, 1e6, 50.0);
    stalled.ranks[1].counters.steal_us = Some(4e5);
    assert_eq!(causes(&run, "latency", &[stalled]), ["steal_time"]);
}

#[test]
fn a_root_or_one_long_stall_is_not_a_slow_rank() {
    let run = run_on(&["0", "1", "2", "3"]);
    let with_slow = |rank: usize, max_us| {
        let mut row = row(&run, 1e6, 0.0);
        (row.ranks[rank].mean_us, row.ranks[rank].max_us) = (Some(5e3), Some(max_us));
        [row]
    };
    assert_eq!(causes(&run, "allreduce", &with_slow(0, 6e3)), ["slow_rank"]);
    assert_eq!(causes(&run, "gather", &with_slow(2, 6e3)), ["slow_rank"]);
    assert!(causes(&run, "gather", &with_slow(0, 6e3)).is_empty());
    assert!(causes(&run, "allreduce", &with_slow(0, 4e6)).is_empty());
    for (table, rank, is_named) in [
        ("gather root=fixed:2", 2, false),
        ("gather root=fixed:2", 0, true),
        ("ireduce root=rotate", 0, true),
        ("bcast_persistent", 0, false),
        ("train_step", 0, true),
        ("neighbor_alltoall neighborhood=graph:star", 1, false),
    ] {
        let found = causes(&run, table, &with_slow(rank, 6e3));
        assert_eq!(found == ["slow_rank"], is_named, "rank {rank} in {table}");
    }
}

#[test]
fn threads_are_crowded_where_they_outnumber_the_cpus_of_their_ranks() {
    let crowded = |cpus, threads: [u32; 2]| Some(crowded_threads(&run_on(cpus), &threads)?.message);
    let bound = crowded(&["0", "1"], [1, 2]).unwrap();
    assert!(bound.starts_with("the 2 threads of rank 1 share CPU 1 of n1"));
    let unbound = crowded(&["0-5", "0-5"], [4, 4]).unwrap();
    assert!(unbound.starts_with("the 8 threads of ranks 0-1 share CPUs 0-5"));
    assert_eq!(crowded(&["0-3", "4-7"], [4, 4]), None);
}

#[test]
fn a_rank_that_waits_for_a_preempted_peer_is_not_slow() {
    let run = run_on(&["0", "1"]);
    let mut uneven = row(&run, 1e6, 0.0);
    uneven.ranks[1].mean_us = Some(5.0);
    wait(&mut uneven, 1, 3e5);
    let both = causes(&run, "allreduce", &[uneven.clone()]);
    assert_eq!(both, ["slow_rank", "busy_neighbour"]);
    wait(&mut uneven, 0, 7e5);
    assert_eq!(causes(&run, "allreduce", &[uneven]), ["busy_neighbour"]);
}

#[test]
fn cores_are_shared_only_where_ranks_outnumber_them_on_one_node() {
    let shared = |run: &Run| placement(run).pop().map(|warning| warning.message);
    assert_eq!(shared(&run_on(&["0-1", "0-1"])), None);
    assert_eq!(shared(&run_on(&["0", "0-1", "1-2"])), None);
    let mut run = run_on(&["0-7", "3", "3"]);
    assert!(
        shared(&run)
            .unwrap()
            .starts_with("ranks 1-2 share core 3 of n1")
    );
    run.ranks[2].node = 1;
    assert_eq!(shared(&run), None);
    assert!(shared(&run_on(&["0-1", "1-2", "0,2", "0-1"])).is_some());
}

#[test]
fn rows_without_counters_or_ranks_raise_nothing() {
    let run = run_on(&["0"]);
    let mut bare = Row::default();
    summarize(&run, &mut bare);
    assert_eq!(bare.metric(metric::THROTTLED), None);
    assert!(causes(&run, "init", &[bare, row(&run, 0.0, 90.0)]).is_empty());
}
