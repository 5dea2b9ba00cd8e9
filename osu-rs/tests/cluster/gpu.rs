//! GPU buffers, against the stand-in driver in `support/cuda`.

use std::path::PathBuf;
use std::sync::LazyLock;

use osu_model::library::Vendor;
use test_needs::need;

use crate::support::{Finished, Job, LIBRARY, Record, osu, spy};

/// Under the name that is tried first, so that it also hides a real driver.
static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| spy::compile("cuda/libcuda.so", "cuda", ".c"));

fn with_driver(arguments: &str) -> Job {
    osu(arguments).env(
        "LD_LIBRARY_PATH",
        DRIVER.parent().unwrap().to_str().unwrap(),
    )
}

/// The stand-in also makes MPI CUDA-aware.
fn aware(arguments: &str) -> Job {
    with_driver(arguments).env(
        "LD_PRELOAD",
        &format!("{}:{}", DRIVER.display(), spy::YIELD.display()),
    )
}

fn guarded(arguments: &str) -> Finished {
    aware(arguments)
        .env("CUDA_GUARD", "1")
        .env("CUDA_LOG", ".")
        .ok()
}

fn log(job: &Finished, rank: u32) -> String {
    job.read(&format!("cuda.{rank}")).replace('\n', "; ")
}

#[test]
fn each_local_rank_opens_its_own_gpu_before_mpi_starts() {
    let job = guarded("latency -d cuda -m 8:8 -i 1 -x 0 --output record");
    let written = "write 8; synchronize; write 8; synchronize";
    assert_eq!(
        log(&job, 0),
        format!("open 0 before MPI_Init; {written}; Send 8 device 61; Recv 8 device 62; ")
    );
    assert_eq!(
        log(&job, 1),
        format!("open 1 before MPI_Init; {written}; Recv 8 device 62; Send 8 device 61; ")
    );
    let head = "# OSU MPI-CUDA Latency Test v7.4 (osu-rs 0.1.0)\n# Datatype: MPI_CHAR.\n\
                # Send Buffer on DEVICE (D) and Receive Buffer on DEVICE (D)\n# Size";
    assert!(job.stdout.contains(head), "{job}");
    let record = Record::parse(&job.read("record"));
    assert_eq!(record.run.ranks[1].gpu.as_deref(), Some("Stand-in 1"));
    assert_eq!(record.tables[0].settings["buffers"], "D D");
    assert!(
        record
            .warnings
            .iter()
            .all(|warning| warning.cause != "shared_gpu")
    );
    aware("latency -d cuda -m 8:8 -i 1 -x 0")
        .env("CUDA_GPUS", "1")
        .ok()
        .warns(&["ranks 0 and 1 share one GPU"]);
}

#[test]
fn each_side_gets_the_memory_of_its_word() {
    for (words, kinds) in [
        ("-d cuda H D", ["host", "device"]),
        ("-d cuda D MH", ["device", "managed"]),
        ("MD H", ["managed", "host"]),
    ] {
        let job = guarded(&format!("latency -m 8:8 -i 2 -x 0 -c {words}"));
        for (rank, kind) in (0..).zip(kinds) {
            let log = log(&job, rank);
            let sends = |kind: &str| log.matches(&format!("Send 8 {kind}")).count();
            assert_eq!([sends(kind), sends("")], [4, 4], "{words}: {log}");
        }
    }
}

#[test]
fn managed_pages_return_to_their_place_before_each_iteration() {
    let job = guarded("latency -m 8:8 -i 2 -x 1 MD MH");
    let settled = |home| format!("prefetch 8 to {home}; synchronize; ").repeat(2);
    assert_eq!(log(&job, 0).matches(&(settled(0) + "Send 8")).count(), 3);
    assert_eq!(log(&job, 1).matches(&(settled(-1) + "Recv 8")).count(), 3);
}

#[test]
fn buffers_are_initialised_on_the_device_or_left_untouched() {
    let job = guarded("allreduce -d cuda -m 8:8 -i 1 -x 0 --send-init ones --recv-init untouched");
    let expected = "MPI_Init; write 8; synchronize; Allreduce 2 device";
    assert!(
        log(&job, 0).contains(expected) && log(&job, 0).contains("device 01"),
        "{}",
        log(&job, 0)
    );
}

#[test]
fn validation_reads_and_writes_device_memory() {
    for arguments in [
        "allreduce -m 64:64",
        "latency_mt -m 64:64",
        "train-step --model mnist",
    ] {
        let arguments = format!("{arguments} -d cuda -c -i 2 -x 0");
        assert!(guarded(&arguments).stdout.contains("Pass"));
        aware(&arguments)
            .env("CUDA_FAULT", "drop")
            .run()
            .fails(&["validation failed"]);
    }
}

#[test]
fn the_whole_suite_validates_on_device_memory() {
    let record = aware("suite -d cuda -c -m 64:64 -i 2 -x 0").record();
    let sized: Vec<_> = record
        .tables
        .iter()
        .filter(|table| table.datatype.is_some())
        .collect();
    assert!(sized.len() >= 57 && sized.iter().all(|table| table.settings["buffers"] == "D D"));
    let passed = record
        .rows
        .iter()
        .filter(|row| row.metric("validation_passed") == Some(1.0));
    assert_eq!(passed.count(), sized.len());
}

#[test]
fn what_is_missing_is_refused_and_never_replaced_by_host_memory() {
    let flags = "latency -d cuda -m 8:8 -i 1 -x 0";
    // A machine with a real driver shows it no GPU.
    osu(flags)
        .env("CUDA_VISIBLE_DEVICES", "")
        .run()
        .refuses(1, &["CUDA driver"]);
    aware(flags)
        .env("CUDA_GPUS", "0")
        .run()
        .refuses(1, &["finds no GPU"]);
    let one_without = aware(flags)
        .ranks(1)
        .and_rank(flags)
        .through(r#"CUDA_GPUS=0 exec "$@""#);
    one_without.run().refuses(1, &["rank 1", "finds no GPU"]);
    aware(flags)
        .env("CUDA_AWARE", "0")
        .run()
        .refuses(1, &["not CUDA-aware", "--assume-cuda-aware"]);
    aware(&format!("{flags} --assume-cuda-aware"))
        .env("CUDA_AWARE", "0")
        .ok();
    aware("bw -d managed")
        .env("CUDA_FAULT", "prefetch")
        .run()
        .refuses(1, &["cannot provide MD buffers"]);
    aware("latency -d cuda")
        .env("CUDA_FREE", "1000000")
        .run()
        .refuses(1, &["the GPU of rank", "-m"]);
}

#[test]
fn flags_that_cannot_hold_on_a_gpu_are_refused() {
    for (arguments, phrase) in [
        ("allreduce -d cuda H D", "needs ranks in pairs"),
        ("latency -d managed D D", "contradicts"),
        ("latency -d rocm", "cuda, managed"),
        ("latency -d cuda --huge-pages", "host memory"),
        ("put_bw -d cuda -w allocate", "-w create"),
    ] {
        aware(arguments).run().refuses(2, &[phrase]);
    }
}

#[test]
fn d_without_a_flag_takes_the_gpu_where_it_can_and_says_so_where_not() {
    let flags = "latency -m 8:8 -i 1 -x 0 --output record D D";
    let job = guarded(flags);
    assert!(log(&job, 0).contains("Send 8 device"), "{job}");
    let record = Record::parse(&job.read("record"));
    assert_eq!(record.tables[0].settings["buffers"], "D D");
    assert!(!job.stderr.contains("host memory"), "{job}");

    let one_without = aware(flags).ranks(1).and_rank(flags);
    for (job, reason) in [
        (aware(flags).env("CUDA_AWARE", "0"), "not CUDA-aware"),
        (one_without.through(r#"CUDA_GPUS=0 exec "$@""#), "rank 1"),
        (osu(flags).env("CUDA_VISIBLE_DEVICES", ""), "CUDA driver"),
    ] {
        let job = job.ok();
        job.warns(&["'D D' without -d: the buffers are in host memory", reason]);
        let record = Record::parse(&job.read("record"));
        assert_eq!(record.fact("buffers"), Some("H H"));
        assert!(record.run.ranks[0].gpu.is_none() && !job.stdout.contains("CUDA"));
    }
}

#[test]
fn a_local_rank_that_all_ranks_share_does_not_outrank_the_launchers() {
    let job = aware("latency -d cuda -m 8:8 -i 1 -x 0").env("LOCAL_RANK", "0");
    let job = job.env("CUDA_LOG", ".").ok();
    assert!(log(&job, 1).starts_with("open 1 before MPI_Init"), "{job}");
}

#[test]
fn mpi_is_not_asked_about_cuda_when_the_answer_does_not_matter() {
    for flags in ["--assume-cuda-aware", "H H"] {
        let job = aware(&format!("latency -d cuda -m 8:8 -i 1 -x 0 {flags}"));
        job.env("CUDA_FAULT", "ask").ok();
    }
}

#[test]
fn mpich_is_asked_by_the_call_that_does_not_abort() {
    need!(that("MPICH", LIBRARY.vendor == Vendor::Mpich));
    let job = aware("latency -d cuda -m 8:8 -i 1 -x 0");
    job.env("CUDA_FAULT", "query").ok();
}
