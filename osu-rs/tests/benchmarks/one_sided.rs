//! The one-sided benchmarks under every synchronisation and kind of window.

use crate::support::{osu, side_by_side};
use crate::{begins_with, count, validated};

const WINDOWS: [(&str, &str); 3] = [
    ("allocate", "Win_allocate"),
    ("create", "Win_create"),
    ("dynamic", "Win_create_dynamic"),
];

/// Each rank's iteration, with `*` for its operations.
fn iterations(name: &str, synchronization: &str) -> [&'static str; 2] {
    let is_latency = name.ends_with("latency");
    match synchronization {
        "flush" => ["*flush ", ""],
        "flush_local" => ["*flush_local ", ""],
        "lock"
            if ["get_acc", "fop", "cas"]
                .iter()
                .any(|start| name.starts_with(start)) =>
        {
            ["lock_exclusive *unlock ", ""]
        }
        "lock" => ["lock *unlock ", ""],
        "lock_all" => ["lock_all *unlock_all ", ""],
        "fence" if name == "put_bibw" => ["fence *fence "; 2],
        "fence" if is_latency => ["fence *fence fence ", "fence fence *fence "],
        "fence" => ["fence *fence ", "fence fence "],
        _ if name == "put_bibw" => ["post start *complete wait "; 2],
        _ if is_latency => ["start *complete post wait ", "post wait start *complete "],
        _ => ["start *complete ", "post wait "],
    }
}

/// Every benchmark meets every synchronisation and every window, and so do those two.
#[test]
fn each_makes_ombs_calls_and_validates() {
    let benchmarks = [
        ("put_latency", "", "Put:64 "),
        ("get_latency", "", "Get:64 "),
        ("acc_latency", "-T mpi_float", "Accumulate:64 "),
        ("get_acc_latency", "", "Get_accumulate:64 "),
        ("fop_latency", "", "Fetch_and_op:1 "),
        ("cas_latency", "-T mpi_int", "Compare_and_swap:4 "),
        ("put_bw", "-W 2", "Put:64 Put:64 "),
        ("get_bw", "-W 2", "Get:64 Get:64 "),
        ("put_bibw", "-W 2", "Put:64 Put:64 "),
    ];
    let rows = benchmarks.into_iter().enumerate();
    side_by_side(rows, |(row, (name, flags, operations))| {
        let synchronizations = match name {
            "put_bibw" => &["pscw", "fence", "pscw"][..],
            _ => &["flush", "flush_local", "lock", "lock_all", "fence", "pscw"],
        };
        for (column, synchronization) in synchronizations.iter().enumerate() {
            let (window, creation) = WINDOWS[(row + column) % 3];
            let job = osu(&format!(
                "{name} {flags} -s {synchronization} -w {window} -m 64:64 -i 2 -x 1 -c --output record"
            ));
            let job = job.logged().ok();
            let end = if ["fence", "pscw"].contains(synchronization) {
                ""
            } else {
                "Barrier "
            };
            for (rank, iteration) in (0..).zip(iterations(name, synchronization)) {
                let held = match (rank, synchronization.starts_with("flush"), name) {
                    (0, true, "get_acc_latency") => "lock_exclusive ",
                    (0, true, _) => "lock ",
                    _ => "",
                };
                let one = iteration.replace('*', operations);
                // The warm-up, the span, and the loop that takes samples.
                begins_with(
                    &job,
                    rank,
                    &format!("Barrier {held}Barrier {one}{end}{one}{one}{end}{one}{one}{end}"),
                );
            }
            assert_eq!([creation, "Win_free"].map(|call| count(&job, call)), [2, 2]);
            validated(&job);
        }
    });
}

#[test]
fn the_span_reads_no_clock_and_large_iterations_need_none() {
    let log = |size: &str| {
        let job = osu(&format!("put_latency -m {size}:{size} -i 3 -x 0"))
            .logged()
            .ok();
        job.log(0)
            .iter()
            .map(|call| format!("{call} "))
            .collect::<String>()
    };
    assert!(log("8").contains(&format!("Wtime {}Wtime ", "Put:8 flush ".repeat(3))));
    assert_eq!(log("1M").matches("Put:").count(), 3);
}

/// A passive target sees progress only at the end of a batch, so the first is a short trial.
#[test]
fn a_timeout_cuts_the_loop_into_batches() {
    let job = osu("put_latency -m 8:8 -i 100 -x 0 --timeout 60")
        .logged()
        .ok();
    let barriers = job.sequence(1).matches("Barrier").count();
    assert!(barriers > 4, "one batch: {job}");
}
