//! What a collective costs its last rank, from a barrier or from an agreed time.

use std::path::PathBuf;
use std::sync::LazyLock;

use osu_model::cause;
use test_needs::need;

use crate::support::{Finished, Record, assert_metrics, osu, spy};

static PLANT: LazyLock<PathBuf> = LazyLock::new(|| spy::compile("clocks.so", "clocks", ".c"));

#[test]
fn every_form_of_collective_has_each_iterations_slowest_rank() {
    for (name, call) in [
        ("allreduce", "Allreduce"),
        ("ibcast", "Ibcast"),
        ("barrier", "Barrier"),
        ("neighbor_alltoall", "Neighbor_alltoall"),
    ] {
        // More iterations than go up the tree at once. Rank 4 takes five times as long as rank 0.
        let job = osu(&format!("{name} -m 8:8 -i 4200 -x 0")).ranks(5);
        let job = job.spy("SPY_CLOCK", &format!("{call}=1000 Wtime=100"));
        let record = job.spy("SPY_HOLLOW", "1").record();
        let expected = [
            ("slowest_mean_us", 5500.0),
            ("slowest_p50_us", 5500.0),
            ("slowest_p99_us", 5500.0),
            ("last_rank", 4.0),
            ("last_rank_share_pct", 100.0),
        ];
        assert_metrics(&record.rows[0], &expected);
    }
    let pair = osu("latency -m 8:8 -i 2").record();
    assert_eq!(pair.rows[0].metric("slowest_mean_us"), None);
}

#[test]
fn the_slowest_rank_is_found_anew_in_each_iteration() {
    // Only the root takes time, and it moves on: 100, 200, 300, 100 µs.
    let job = osu("reduce -m 8:8 -i 4 -x 0 -k rotate").ranks(3);
    let job = job.spy("SPY_CLOCK", "Reduce=100");
    let record = job.spy("SPY_ROOT_ALONE", "1").record();
    let expected = [
        ("latency_us", 700.0 / 12.0),
        ("rank_max_us", 75.0),
        ("slowest_mean_us", 175.0),
        ("slowest_p50_us", 100.0),
        // By OMB's rule, that of four times is the third.
        ("slowest_p99_us", 200.0),
        ("last_rank", 0.0),
        ("last_rank_share_pct", 50.0),
    ];
    assert_metrics(&record.rows[0], &expected);
}

/// Each broadcast's true microseconds from the first rank's start to the last one's, and to its end.
fn with_wrong_clocks(start: &str) -> (Record, Vec<[f64; 2]>) {
    let job = osu(&format!(
        "bcast -m 8:8 -i 20 -x 0 --start {start} --output record"
    ));
    let libraries = format!("{}:{}", PLANT.display(), spy::YIELD.display());
    let job: Finished = job.env("LD_PRELOAD", &libraries).ok();
    let [first, second] = ["0", "1"].map(|rank| {
        let log = job.read(rank);
        Vec::from_iter(
            log.split_whitespace()
                .map(|time| time.parse::<f64>().unwrap() * 1e6),
        )
    });
    let calls = first.chunks(2).zip(second.chunks(2)).map(|(one, other)| {
        let start = one[0].min(other[0]);
        [one[0].max(other[0]) - start, one[1].max(other[1]) - start]
    });
    (Record::parse(&job.read("record")), calls.collect())
}

#[test]
fn agreed_starts_are_within_their_bound_of_the_true_clock_despite_offsets_drift_and_skew() {
    need!(two_cores());
    let (plain, calls) = with_wrong_clocks("barrier");
    assert!(
        calls.iter().any(|[spread, _]| *spread > 4000.0),
        "{calls:?}"
    );
    assert_eq!(plain.rows[0].metric("clock_error_us"), None);

    let (record, calls) = with_wrong_clocks("clock");
    let figure = |name| record.column(name)[0];
    let [bound, missed, late] = ["clock_error_us", "missed_starts", "late_iterations"].map(figure);
    assert!(0.0 < bound && bound < 1e5, "{bound}");
    // The first start comes too soon for such a skew. Each one that is missed is made up for.
    assert!(missed >= 1.0 && late < 20.0, "{missed} {late}");
    assert_eq!(calls.len() as f64, 20.0 + missed - late);
    assert_eq!(record.has_warning(cause::LATE_STARTS), late > 0.0);
    let before = calls[..1].iter().chain(&calls);
    let on_time = calls
        .iter()
        .zip(before)
        .filter(|([spread, _], [_, last_time])| {
            *spread <= bound + (0.05 * (last_time + bound)).max(1.0) + 0.1
        });
    assert!(on_time.count() as f64 >= 20.0 - late, "{bound} {calls:?}");
    assert_eq!(record.tables[0].settings["start"], "clock");
}

#[test]
fn every_form_can_start_by_the_clock() {
    let job = osu(
        "suite reduce iallgather barrier_persistent neighbor_allgather -m 8:8 -i 3 -x 1 -c --start clock",
    );
    let record = job.ranks(3).record();
    assert_eq!(record.column("clock_error_us").len(), 4);
    assert!(
        record
            .column("slowest_mean_us")
            .iter()
            .all(|time| *time > 0.0)
    );
    osu("latency --start clock")
        .run()
        .refuses(2, &["--start does not apply to latency"]);
}
