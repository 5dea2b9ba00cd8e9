//! The calls and bytes of an iteration, seen through the profiling interface.

use test_needs::need;

use crate::support::osu;

#[test]
fn latency_is_a_barrier_and_then_round_trips() {
    let job = osu("latency -m 8:16 -i 3 -x 2 -T mpi_int").logged().ok();
    let sweep = |first: &str, second: &str| {
        [8, 16]
            .map(|size| {
                format!(
                    "Barrier {}",
                    format!("{first}:{size} {second}:{size} ").repeat(5)
                )
            })
            .concat()
    };
    assert_eq!(job.sequence(0), sweep("Send", "Recv"));
    assert_eq!(job.sequence(1), sweep("Recv", "Send"));
    assert!(
        job.calls(0)
            .iter()
            .filter(|call| call.bytes > 0)
            .all(|call| (call.peer, call.tag) == (1, 1))
    );
}

#[test]
fn bw_posts_the_whole_window_before_it_waits_and_replies_with_one_byte() {
    let job = osu("bw -m 1K:1K -i 2 -x 1 -W 5 -T mpi_double")
        .logged()
        .ok();
    let iterations =
        |post: &str, reply: &str| format!("{}Waitall:5 {reply}:1 ", post.repeat(5)).repeat(3);
    assert_eq!(
        job.sequence(0),
        format!("Barrier {}", iterations("Isend:1024 ", "Recv"))
    );
    assert_eq!(
        job.sequence(1),
        format!("Barrier {}", iterations("Irecv:1024 ", "Send"))
    );
}

#[test]
fn allreduce_has_a_barrier_after_each_call() {
    let job = osu("allreduce -m 64:64 -i 3 -x 1").ranks(3).logged().ok();
    for rank in 0..3 {
        assert_eq!(
            job.sequence(rank),
            format!("Barrier {}", "Allreduce:64 Barrier ".repeat(4))
        );
    }
    assert_ne!(job.calls(0)[1].sent, job.calls(0)[1].received);
    let in_place = &osu("allreduce -m 64:64 -i 1 -x 0 -l")
        .logged()
        .ok()
        .calls(0)[1];
    assert_eq!(in_place.sent, in_place.received);
}

#[test]
fn default_counts_are_ombs_in_every_table() {
    for (benchmark, small, large) in [
        ("latency", (10_000, 100), (1000, 10)),
        ("bw", (100, 10), (20, 2)),
        ("allreduce", (1000, 100), (100, 10)),
    ] {
        let job = osu(&format!(
            "{benchmark} -m 8K:16K -T mpi_int -T mpi_float --passes zero,ones"
        ));
        let record = job.spy("SPY_HOLLOW", "1").record();
        let counts = record
            .column("iterations")
            .into_iter()
            .zip(record.column("warmup_iterations"));
        let counts: Vec<_> = counts
            .map(|(timed, warmup)| (timed as u32, warmup as u32))
            .collect();
        assert_eq!(counts, [small, large].repeat(4), "{benchmark}");
    }
}

#[test]
fn the_timed_loop_holds_only_the_operation_and_the_clock() {
    for (arguments, iteration) in [
        ("latency", "Send:8 Wtime Recv:8 "),
        (
            "latency --cold-cache --timeout 60 --samples --output record",
            "Send:8 Wtime Recv:8 ",
        ),
        ("bw -W 2", "Isend:8 Isend:8 Waitall:2 Wtime Recv:1 "),
        ("allreduce", "Wtime Allreduce:8 Wtime Barrier "),
    ] {
        let job = osu(&format!("{arguments} -m 8:8 -i 51 -x 0"));
        let job = job.with_small_cache().logged().ok();
        let log: String = job.log(0).iter().map(|call| format!("{call} ")).collect();
        assert!(
            log.contains("malloc"),
            "the interposer does not see allocations"
        );
        assert!(log.contains(&iteration.repeat(50)), "{arguments}: {log}");
    }
}

/// With MPI's calls hollowed out, any syscall between the marks would be ours.
#[test]
fn the_timed_loop_makes_no_syscall() {
    need!(strace());
    for arguments in ["latency", "bw", "allreduce --timeout 60"] {
        let job = osu(&format!("{arguments} -m 8:8 -i 1000"))
            .spy("SPY_HOLLOW", "1")
            .env("OSU_PHASE_MARKS", "1");
        let job = job
            .through(r#"exec strace -o "trace.${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" "$@""#)
            .ok();
        for trace in ["trace.0", "trace.1"].map(|name| job.read(name)) {
            let mut from_timed = trace
                .lines()
                .skip_while(|line| !line.contains("/osu:timed size=8 iterations=1000"));
            let next = from_timed.nth(1).expect("no timed mark");
            assert!(next.contains("/osu:setup size=8"), "{arguments}: {next}");
        }
    }
}

#[test]
fn samples_are_reduced_after_the_loop_and_gathered_only_on_request() {
    let bytes = |arguments: &str, call: &str| {
        let job = osu(&format!(
            "allreduce -m 8:8 -i 5000 -x 0 --output record {arguments}"
        ));
        let log = job.logged().spy("SPY_HOLLOW", "1").ok().log(1);
        let after_loop = log
            .iter()
            .rev()
            .take_while(|logged| logged.name != "Allreduce");
        after_loop
            .filter(|logged| logged.name == call)
            .map(|logged| logged.bytes)
            .sum::<u64>()
    };
    // For each iteration: the sum, the longest time and its rank.
    let (plain, reduced) = (bytes("", "books:Send"), 3 * 8 * 5000);
    assert!((reduced..reduced + 1000).contains(&plain), "{plain}");
    assert!(bytes("--samples", "books:Send") > plain + 10_000);
}
