//! Under a clock that moves only inside MPI calls, each figure has one right value.

use crate::support::{assert_metrics, osu};

#[test]
fn latency_is_half_the_mean_round_trip_and_leaves_out_the_warm_up() {
    // Round trips take 12, 14 (the warm-up), then 16, 18 ... 214 µs.
    let job = osu("latency -m 8:8 -i 100 -x 2 -z0,25.5,100")
        .spy("SPY_CLOCK", "Barrier=999 Send=2 Recv=10+2");
    assert_metrics(
        &job.record().rows[0],
        &[
            ("latency_us", 57.5),
            ("first_iteration_us", 6.0),
            ("min_us", 8.0),
            ("p0_us", 8.0),
            ("p25.5_us", 32.0),
            ("p50_us", 57.0),
            ("p90_us", 97.0),
            ("p99_us", 106.0),
            ("p100_us", 107.0),
            ("max_us", 107.0),
            ("slowest_rank", 0.0),
        ],
    );
}

#[test]
fn chained_readings_lose_no_time_at_any_count() {
    for iterations in [1, 2, 3, 10] {
        // Round trip k takes 4 + 3k µs.
        let job = osu(&format!("latency -m 8:8 -i {iterations} -x 0"))
            .spy("SPY_CLOCK", "Send=1+2 Recv=3+1");
        let mean = (4.0 + 1.5 * f64::from(iterations - 1)) / 2.0;
        assert_metrics(
            &job.record().rows[0],
            &[("latency_us", mean), ("first_iteration_us", 2.0)],
        );
    }
}

#[test]
fn work_between_iterations_is_not_timed() {
    let job = osu("latency -m 8:8 -i 5 -x 1 --fresh-buffers iteration");
    let record = job.spy("SPY_CLOCK", "Barrier=999 Send=2 Recv=10").record();
    assert_metrics(
        &record.rows[0],
        &[("latency_us", 6.0), ("max_us", 6.0), ("iterations", 5.0)],
    );
}

#[test]
fn bandwidth_is_all_bytes_over_all_time_in_millions() {
    // Windows of 4000 bytes take 10 (the warm-up), then 20, 30, 40 and 50 µs.
    let job = || {
        osu("bw -m 1000:1000 -W 4 -i 4 -x 1 -z25,100")
            .spy("SPY_CLOCK", "Isend=1 Waitall=5+10 Recv=1")
    };
    assert_metrics(
        &job().record().rows[0],
        &[
            ("bandwidth_mb_s", 16_000.0 / 140.0),
            ("messages_s", 16e6 / 140.0),
            ("p50_us", 30.0),
        ],
    );
    assert_eq!(job().ok().rows(), [["1000", "114.29", "80.00", "200.00"]]);
}

#[test]
fn a_collective_averages_over_ranks_and_leaves_out_its_barriers() {
    // Rank 0's calls take 1 (the warm-up), then 2 to 11 µs; ranks 1 and 2 take 2 and 3 times that.
    let job = || {
        osu("allreduce -m 8:8 -i 10 -x 1 -f -z")
            .ranks(3)
            .spy("SPY_CLOCK", "Allreduce=1+1 Barrier=999")
    };
    assert_eq!(
        job().ok().rows(),
        [[
            "8", "13.00", "6.50", "19.50", "10", "12.00", "20.00", "20.00"
        ]]
    );
    let row = &job().record().rows[0];
    assert_metrics(
        row,
        &[
            ("slowest_rank", 2.0),
            ("first_iteration_us", 2.0),
            ("min_us", 4.0),
            ("max_us", 22.0),
        ],
    );
    assert!((row.ranks[2].max_us.unwrap() - 33.0).abs() < 1e-6);
}

#[test]
fn percentiles_are_exact_up_to_a_million_and_close_beyond() {
    for (iterations, is_histogram) in [(1_000_000, false), (1_100_000, true)] {
        // Sample k is k µs.
        let job = osu(&format!("latency -m 8:8 -i {iterations} -x 0"));
        let row = &job
            .spy("SPY_HOLLOW", "1")
            .spy("SPY_CLOCK", "Recv=2+2")
            .record()
            .rows[0];
        let count = f64::from(iterations);
        assert_eq!(row.histogram, is_histogram);
        assert_metrics(
            row,
            &[
                ("iterations", count),
                ("latency_us", (count + 1.0) / 2.0),
                ("max_us", count),
            ],
        );
        let error = (row.metrics["p90_us"] / (0.9 * count) - 1.0).abs();
        assert!(error < if is_histogram { 1e-3 } else { 1e-7 }, "{error}");
    }
}

#[test]
fn precision_ends_a_size_and_later_passes_repeat_its_count() {
    // Samples rise steadily, so the interval narrows with the root of their number.
    let job = osu("latency -m 8:8 -x 0 --precision 30 --max-time 100 --passes zero,ones");
    let record = job
        .spy("SPY_HOLLOW", "1")
        .spy("SPY_CLOCK", "Recv=2+2")
        .record();
    assert_eq!(record.column("iterations"), [256.0, 256.0]);
    assert_metrics(&record.rows[0], &[("precision_pct", 100.0 * 33.0 / 128.0)]);
}

#[test]
fn time_or_an_explicit_count_ends_a_size_that_never_gets_precise() {
    let iterations = |limits: &str| {
        let job = osu(&format!("allreduce -m 8:8 -x 0 --precision 0.001 {limits}"));
        job.spy("SPY_CLOCK", "Allreduce=1+1")
            .record()
            .column("iterations")[0]
    };
    assert_eq!(iterations("--max-time 0.000001"), 4.0);
    assert_eq!(iterations("--max-time 100 -i 50"), 50.0);
}

#[test]
fn a_clock_that_stands_still_gives_no_bandwidth() {
    osu("bw -m 8:8 -i 2 -x 0")
        .spy("SPY_CLOCK", "")
        .run()
        .fails(&["MPI_Wtime"]);
}
