//! One wrong bit fails `-c` in every family, and is named by rank, size and offset.

use crate::support::{IS_MPI_4, osu};

#[test]
fn one_wrong_bit_fails() {
    // The interposer's rank, bytes, number of the message and offset; then the rank that notices.
    // With -i 1 -x 0, the first message of each timed loop comes before those of -c.
    let mut cases = vec![
        ("multi_lat", 4, "3 64 2 63", 3),
        ("latency_persistent", 2, "0 64 2 5", 0),
        ("latency_mt -t 1:1", 2, "1 64 1 9", 1),
        ("bibw -W 2", 2, "1 64 4 1", 1),
        ("bw_persistent -W 2", 2, "1 64 3 0", 1),
        ("mbw_mr -W 2", 4, "3 64 4 7", 3),
        ("bw_fan_in -W 1", 3, "0 64 4 7", 0),
        ("bcast", 3, "2 64 2 63", 2),
        ("gatherv", 3, "0 64 2 191", 0),
        ("reduce_scatter_block -T mpi_float", 2, "1 32 2 31", 1),
        ("ialltoallw", 3, "1 64 3 130", 1),
        ("allreduce_persistent", 3, "2 64 2 3", 2),
        ("neighbor_alltoall", 3, "1 64 2 127", 1),
        ("put_bw -W 2", 2, "0 64 6 63", 1),
        ("get_latency -s fence", 2, "1 64 3 0", 1),
        ("acc_latency", 2, "0 64 3 17", 1),
        ("get_acc_latency", 2, "0 64 3 17", 0),
    ];
    cases.extend(
        test_needs::that("MPI 4", *IS_MPI_4).map(|()| ("partitioned_latency", 2, "1 64 3 60", 1)),
    );
    for (arguments, ranks, damage, rank) in cases {
        let job = osu(&format!("{arguments} -m 64:128 -i 1 -x 0 -clog:log")).ranks(ranks);
        let job = job.spy("SPY_DAMAGE", damage).spy("SPY_HOSTS", "abcd").run();
        let named = [
            format!("rank {rank} at size 64 "),
            format!("offset {} ", damage.rsplit(' ').next().unwrap()),
        ];
        job.fails(&[&named[0], &named[1]]);
        assert_eq!((job.status, job.sizes()), (1, vec![64]), "{job}");
        assert!(
            ["Fail", "failed"].contains(job.rows()[0].last().unwrap()),
            "{job}"
        );
        assert!(job.stdout.ends_with(" on message size 64.\n"), "{job}");
        let log = job.read("log/validation.log");
        assert!(
            log.contains("64B: Fail\n") && named.iter().all(|phrase| log.contains(phrase)),
            "{log}"
        );
    }
}

#[test]
fn a_wrong_fetched_element_fails() {
    for name in ["fop_latency", "cas_latency"] {
        let job = osu(&format!("{name} -T mpi_int -i 1 -x 0 -c"))
            .spy("SPY_DAMAGE", "0 4 3 2")
            .run();
        job.fails(&["rank 0 at size 4 ", "offset 2 "]);
    }
}
