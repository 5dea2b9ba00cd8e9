//! Each family's figures under the fake clock, on which rank r's calls take r + 1 times as long.

use osu_model::record::Row;

use crate::support::{IS_MPI_4, assert_metrics, osu};

fn row(arguments: &str, ranks: u32, clock: &str) -> Row {
    let job = osu(&format!("{arguments} -m 1000:1000 -i 4 -x 1"))
        .ranks(ranks)
        .spy("SPY_HOSTS", "abc_");
    job.spy("SPY_CLOCK", &format!("Barrier=999 {clock}"))
        .record()
        .rows
        .remove(0)
}

#[test]
fn latencies() {
    for (arguments, ranks, clock, latency) in [
        // The mean of the two senders, 3 and 6.
        ("multi_lat", 4, "Send=2 Recv=4", 4.5),
        ("latency_mp", 2, "Send=2 Recv=4", 3.0),
        ("latency_mt -t 2:3", 2, "Send=2 Recv=4", 3.0),
        ("latency_persistent", 2, "Send_init=99 Start=1 Wait=4", 5.0),
        ("reduce", 3, "Reduce=5", 10.0),
        (
            "scatter_persistent",
            2,
            "Scatter_init=99 Start=1 Wait=3",
            6.0,
        ),
        ("neighbor_allgather", 3, "Neighbor_allgather=2+2", 14.0),
        ("get_latency -s lock", 2, "lock=1 Get=2 unlock=4", 7.0),
        ("put_latency -s fence", 2, "Put=2 fence=4", 7.0),
        (
            "acc_latency -s pscw",
            2,
            "start=1 Accumulate=2 complete=4 post=8 wait=16",
            15.5,
        ),
    ] {
        assert_metrics(&row(arguments, ranks, clock), &[("latency_us", latency)]);
    }
}

#[test]
fn bandwidths() {
    for (arguments, ranks, clock, messages, time) in [
        ("bibw -W 4", 2, "Waitall=5", 8.0, 10.0),
        (
            "bw_persistent -W 4",
            2,
            "Startall=1 Waitall=3 Recv=1",
            4.0,
            5.0,
        ),
        ("mbw_mr -W 4", 4, "Recv=10", 8.0, 15.0),
        ("mbw_mr -W 4 -p 1", 4, "Recv=10", 4.0, 10.0),
        ("bw_fan_in -W 4", 3, "Recv=10", 8.0, 25.0),
        ("bw_fan_out -W 4", 3, "Recv=10", 8.0, 20.0),
        ("get_bw -W 4", 2, "Get=1 flush=6", 4.0, 10.0),
        ("put_bibw -W 4", 2, "Put=1 wait=6", 8.0, 10.0),
    ] {
        let expected = [
            ("bandwidth_mb_s", messages * 1000.0 / time),
            ("messages_s", messages * 1e6 / time),
        ];
        assert_metrics(&row(arguments, ranks, clock), &expected);
    }
}

#[test]
fn a_derived_type_counts_the_bytes_that_it_carries() {
    let row = row("bw -W 2 -T mpi_int -D vect:4:3", 2, "Recv=10");
    assert_metrics(
        &row,
        &[
            ("transmit_bytes", 744.0),
            ("bandwidth_mb_s", 148.8),
            ("messages_s", 2e5),
        ],
    );
}

#[test]
fn the_one_sided_mean_carries_one_reading_for_all_iterations() {
    let row = row("put_latency", 2, "Put=2 flush=4 Wtime=1");
    assert_metrics(
        &row,
        &[
            ("latency_us", 6.25),
            ("p50_us", 7.0),
            ("max_us", 7.0),
            ("iterations", 4.0),
        ],
    );
}

#[test]
fn overlap_is_the_share_of_the_pure_time_that_computing_hides() {
    // On rank 0, with a reading in each part: pure 2 + 9.5 + 1; two slices of 7 readings pass 6.25.
    let row = row(
        "iallreduce -t 2",
        2,
        "Iallreduce=2 Test=0.25 Wait=9.5 Wtime=1",
    );
    let parts = [
        ("pure_comm_us", 12.5),
        ("init_us", 3.0),
        ("compute_us", 14.0),
        ("test_us", 2.5),
        ("wait_us", 10.5),
        ("overall_us", 30.0),
    ];
    assert_metrics(&row, &parts.map(|(name, time)| (name, time * 1.5)));
    assert_metrics(
        &row,
        &[
            ("overlap_pct", 0.0),
            ("rank_min_us", 12.5),
            ("rank_max_us", 25.0),
            ("p50_us", 45.0),
        ],
    );

    // The wait shortens from 99.5 by 10 each time: its mean is 74.5, then 24.5.
    let row = self::row("ibcast", 2, "Wait=99.5+-10 Wtime=1");
    assert_metrics(
        &row,
        &[
            ("pure_comm_us", 75.5 * 1.5),
            ("overlap_pct", 100.0 - 100.0 * 26.5 / 75.5),
        ],
    );
}

#[test]
fn partitioned_overlap_is_one_way_and_the_mean_of_both_ranks() {
    if !*IS_MPI_4 {
        test_needs::skip("MPI 4");
        let job = osu("partitioned_latency").run();
        return job.refuses(1, &["MPI_Psend_init"]);
    }
    // The wait shortens from 99.25 by 4 each time: its mean is 77.25, then 37.25. One way has a
    // start and one of the two marks. The pure loop's 8 ways share 4 readings; in the second, each
    // part has its own, and 81 of them pass the pure time. Rank 1 takes twice as long.
    let clock = "Start=1 Pready=2 Wait=99.25+-4 Wtime=1";
    let (pure, init, wait) = (3.0 + 77.25 + 4.0 / 8.0, 3.0 + 1.0, 37.25 + 1.0);
    assert_metrics(
        &row("partitioned_latency -q 2", 2, clock),
        &[
            ("pure_comm_us", 1.5 * pure),
            ("init_us", 1.5 * init),
            ("compute_us", 1.5 * 81.0),
            ("wait_us", 1.5 * wait),
            ("overall_us", 1.5 * (init + 81.0 + wait)),
            ("overlap_pct", 100.0 - 100.0 * (init + wait) / pure),
        ],
    );
}

#[test]
fn a_barrier_has_one_row_without_a_size() {
    let job = osu("barrier -i 2 -x 0 -f")
        .spy("SPY_CLOCK", "Barrier=2")
        .ok();
    let table = "# Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations\n             3.00              2.00              4.00           2\n";
    assert!(job.stdout.ends_with(&format!(")\n{table}")), "{job}");
}

#[test]
fn the_window_grid_has_a_column_for_each_window() {
    let job = osu("mbw_mr -V -m 100:200 -i 1 -x 0")
        .spy("SPY_CLOCK", "Recv=100")
        .ok();
    let rows = job
        .rows()
        .iter()
        .map(|row| row[..4].join(" "))
        .collect::<Vec<_>>();
    assert_eq!(
        rows,
        [
            "100 1.00 2.00 4.00",
            "200 2.00 4.00 8.00",
            "100 10000.00 20000.00 40000.00",
            "200 10000.00 20000.00 40000.00"
        ]
    );
}

#[test]
fn start_up_reports_the_ranks_and_their_times() {
    let job = osu("init --output record").ranks(3).ok();
    let row = &crate::support::Record::parse(&job.read("record")).rows[0];
    let times: Vec<f64> = row.ranks.iter().map(|rank| rank.mean_us.unwrap()).collect();
    let [min, max, mean] = [
        times.iter().copied().fold(f64::MAX, f64::min),
        times.iter().copied().fold(0.0, f64::max),
        times.iter().sum::<f64>() / 3.0,
    ];
    assert!(min > 100.0);
    let [min, max, mean] = [min, max, mean].map(|time| (time / 1000.0) as u64);
    assert!(
        job.stdout.ends_with(&format!(
            "\nnprocs: 3, min: {min} ms, max: {max} ms, avg: {mean} ms\n"
        )),
        "{job}"
    );
    assert!(
        osu("hello -z")
            .ranks(1)
            .ok()
            .stdout
            .ends_with("\nThis is a test with 1 processes\n")
    );
}
