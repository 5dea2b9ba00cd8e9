//! The point-to-point benchmarks' calls, bytes and peers, with `-c`.

use test_needs::need;

use crate::support::{Finished, IS_MPI_4, Job, osu};
use crate::{begins_with, count, validated};

/// Three iterations of 64 bytes.
fn job(arguments: &str) -> Job {
    osu(&format!(
        "{arguments} -m 64:64 -i 2 -x 1 -c --output record"
    ))
    .logged()
}

fn peers(job: &Finished, rank: u32, name: &str) -> Vec<i32> {
    job.calls(rank)
        .iter()
        .filter(|call| call.name == name)
        .map(|call| call.peer)
        .collect()
}

#[test]
fn each_makes_ombs_calls_and_validates() {
    let both_ways = "Irecv:64 Irecv:64 Isend:64 Isend:64 Waitall:2 Waitall:2 ";
    let two_windows = "Send_init:64 Send_init:64 Recv_init:64 Recv_init:64 ";
    // For each rank: the calls before the first barrier, and those of an iteration.
    for (arguments, ranks) in [
        (
            "latency_mp",
            [("", "Send:64 Recv:64 "), ("", "Recv:64 Send:64 ")],
        ),
        (
            "multi_lat",
            [
                ("", "Barrier Send:64 Recv:64 "),
                ("", "Barrier Recv:64 Send:64 "),
            ],
        ),
        (
            "latency_persistent",
            [("Send_init:64 Recv_init:64 ", "Start Wait Start Wait "); 2],
        ),
        ("bibw -W 2", [("", both_ways); 2]),
        (
            "bibw_persistent -W 2",
            [(two_windows, "Startall:2 Startall:2 Waitall:2 Waitall:2 "); 2],
        ),
        (
            "bw_persistent -W 2",
            [
                ("Send_init:64 Send_init:64 ", "Startall:2 Waitall:2 Recv:1 "),
                ("Recv_init:64 Recv_init:64 ", "Startall:2 Waitall:2 Send:1 "),
            ],
        ),
        (
            "mbw_mr -W 2",
            [
                ("", "Barrier Barrier Isend:64 Isend:64 Waitall:2 Recv:1 "),
                ("", "Barrier Barrier Irecv:64 Irecv:64 Waitall:2 Send:1 "),
            ],
        ),
    ] {
        let job = job(arguments).ok();
        for (rank, (before, iteration)) in (0..).zip(ranks) {
            begins_with(
                &job,
                rank,
                &format!("{before}Barrier {}", iteration.repeat(3)),
            );
        }
        assert_eq!(count(&job, "_init"), count(&job, "Request_free"));
        validated(&job);
    }
}

#[test]
fn partitioned_latency_marks_each_part_or_says_what_the_library_lacks() {
    let job = job("partitioned_latency -q 2").run();
    if !*IS_MPI_4 {
        test_needs::skip("MPI 4");
        return job.refuses(
            1,
            &[
                "does not support partitioned communication",
                "MPI_Psend_init",
            ],
        );
    }
    let (send, receive) = ("Start Pready Pready Wait ", "Start Wait ");
    for (rank, iteration) in [(0, [send, receive]), (1, [receive, send])] {
        let inits = ["Psend_init:64 Precv_init:64", "Precv_init:64 Psend_init:64"];
        let (init, iteration) = (
            format!("{} Barrier ", inits[rank as usize]),
            iteration.concat(),
        );
        let pure = iteration.repeat(3);
        let overlapped = format!("{iteration}Barrier ").repeat(3);
        begins_with(&job, rank, &format!("{init}{pure}{init}{overlapped}"));
    }
    assert_eq!(count(&job, "_init"), count(&job, "Request_free"));
    let head = ")\n# Partitions: 2\t\n# Datatype: MPI_CHAR.\n\
        # Size           Overall(us)       Compute(us)    Pure Comm.(us)        Overlap(%)        Validation\n64 ";
    assert!(job.stdout.contains(head), "{job}");
    validated(&job);
    assert_eq!(
        osu("partitioned_latency -m 32 -i 1 -x 0").ok().sizes(),
        [8, 16, 32]
    );
}

#[test]
fn pairs_join_the_two_halves_and_p_leaves_some_out() {
    let latency = job("multi_lat").ranks(4).ok();
    assert_eq!(
        [0, 1, 2, 3].map(|rank| peers(&latency, rank, "Send")[0]),
        [2, 3, 0, 1]
    );
    validated(&latency);
    let rate = job("mbw_mr -p 1 -W 1").ranks(4).ok();
    assert_eq!(
        [0, 1].map(|rank| peers(&rate, rank, "Isend")),
        [vec![2; 6], vec![]]
    );
    assert!(rate.stdout.contains("# [ pairs: 1 ] [ window size: 1 ]\n"));
    validated(&rate);
}

/// Rank 0 is off the hub, where OMB's fan-out hangs.
#[test]
fn a_fan_links_each_hub_rank_to_its_counterparts() {
    for (name, hub, spoke) in [
        ("bw_fan_in", ("Irecv", "Send"), ("Isend", "Recv")),
        ("bw_fan_out", ("Isend", "Recv"), ("Irecv", "Send")),
    ] {
        let job = job(&format!("{name} -W 2"))
            .ranks(6)
            .spy("SPY_HOSTS", "cababc")
            .ok();
        for (rank, (post, reply), links) in [(1, hub, 2), (0, spoke, 1)] {
            let (posts, replies) = (
                format!("{post}:64 ").repeat(2 * links),
                format!("{reply}:1 ").repeat(links),
            );
            begins_with(
                &job,
                rank,
                &format!(
                    "Barrier {}",
                    format!("{posts}Waitall:{} {replies}", 2 * links).repeat(3)
                ),
            );
        }
        assert_eq!(peers(&job, 1, hub.0)[..4], [2, 0, 2, 0]);
        assert_eq!(peers(&job, 3, hub.0)[..4], [4, 5, 4, 5]);
        validated(&job);
    }
}

#[test]
fn threads_take_turns_whatever_their_numbers() {
    for (threads, senders) in [("", 1), ("-t 3:2", 3)] {
        let job = job(&format!("latency_mt {threads}")).ok();
        let sends: Vec<_> = job
            .calls(0)
            .into_iter()
            .filter(|call| call.name == "Send")
            .collect();
        // Three timed round trips, then three checked rounds with one for every thread.
        assert_eq!(sends.len(), 3 + 3 * senders.max(2));
        assert!(sends.iter().all(|call| call.bytes == 64));
        assert_eq!(job.sequence(1).matches("Send:64").count(), sends.len());
        let buffers: std::collections::HashSet<_> =
            sends[..3].iter().map(|call| call.sent).collect();
        assert_eq!(buffers.len(), senders);
        validated(&job);
    }
}

#[test]
fn both_ranks_of_latency_mp_fork() {
    need!(strace());
    let job = osu("latency_mp -t 1:3 -m 8:8 -i 1 -x 0")
        .through(r#"exec strace -e trace=clone,clone3,fork -o "trace.${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" "$@""#)
        .ok();
    let forks = |name| {
        job.read(name)
            .lines()
            .filter(|line| line.contains("CLONE_CHILD_SETTID"))
            .count()
    };
    assert_eq!(["trace.0", "trace.1"].map(forks), [1, 3]);
}
