//! What a collective's row says, at the edges of its sizes and roots.

use osu_model::cause;

use crate::support::{assert_metrics, osu};

/// On the fake clock rank r takes r + 1 times as long, so the slowest of three takes 15 µs.
#[test]
fn bus_bandwidth_is_over_the_slowest_ranks_time() {
    for (arguments, call, blocks) in [
        ("gather", "Gather", 2.0),
        ("gather -k rotate", "Gather", 2.0),
        ("scatterv -k fixed:2", "Scatterv", 2.0),
        ("bcast", "Bcast", 1.0),
        ("reduce", "Reduce", 1.0),
        ("allreduce", "Allreduce", 4.0 / 3.0),
        ("reduce_scatter", "Reduce_scatter", 2.0 / 3.0),
        ("alltoall_persistent", "Start", 2.0),
    ] {
        let job = osu(&format!("{arguments} -m 1200:1200 -i 3 -x 1")).ranks(3);
        let record = job.spy("SPY_CLOCK", &format!("{call}=5")).record();
        let expected = [
            ("latency_us", 10.0),
            ("bus_bandwidth_mb_s", blocks * 1200.0 / 15.0),
        ];
        assert_metrics(&record.rows[0], &expected);
    }
}

#[test]
fn under_a_rotating_root_it_is_over_each_iterations_slowest() {
    // Only the root takes time: 6, 12 and 18 µs in turn. The highest mean of any rank is 6.
    let job = osu("gather -k rotate -m 1200:1200 -i 3 -x 0").ranks(3);
    let job = job.spy("SPY_CLOCK", "Gather=6").env("SPY_ROOT_ALONE", "1");
    let expected = [("rank_max_us", 6.0), ("bus_bandwidth_mb_s", 2400.0 / 12.0)];
    assert_metrics(&job.record().rows[0], &expected);
}

#[test]
fn rows_that_time_an_empty_call_are_told_apart() {
    for (arguments, ranks, empty) in [
        ("reduce_scatter_block -m 4:32 -c", 5, &[4, 8, 16][..]),
        ("latency -D vect:4:2 -m 0:4", 2, &[1, 2]),
        ("reduce_scatter -m 4:8", 3, &[]),
    ] {
        let record = osu(&format!("{arguments} -i 1 -x 0")).ranks(ranks).record();
        let rows = record
            .rows
            .iter()
            .filter(|row| row.metric("empty_call") == Some(1.0));
        assert_eq!(Vec::from_iter(rows.filter_map(|row| row.size)), empty);
        assert_eq!(record.has_warning(cause::EMPTY_CALL), !empty.is_empty());
    }
}

#[test]
fn a_range_that_holds_no_int_is_summed_as_bytes() {
    for (arguments, datatype, sizes) in [
        ("allreduce -m 1:1", "MPI_CHAR", &[1][..]),
        ("ireduce -m 3:5", "MPI_CHAR", &[3]),
        ("allreduce -m 1:4", "MPI_INT", &[4]),
    ] {
        let job = osu(&format!("{arguments} -c -i 2 -x 0")).ok();
        assert!(
            job.stdout.contains(&format!("# Datatype: {datatype}.")),
            "{job}"
        );
        assert_eq!(job.sizes(), sizes);
    }
    osu("allreduce -m 1:1 -T mpi_int")
        .run()
        .refuses(2, &["MPI_INT"]);
}

#[test]
fn a_refusals_remedy_works() {
    osu("latency -m 0")
        .run()
        .refuses(2, &["sizes start at 1 byte", "use -m 0:0"]);
    assert_eq!(osu("latency -m 0:0 -i 1 -x 0").ok().sizes(), [0]);
    let remedy = "--passes untouched --send-init untouched";
    osu("allreduce -l --passes untouched,zero")
        .run()
        .refuses(2, &[remedy]);
    osu(&format!("allreduce -l -m 8:8 -i 1 -x 0 {remedy}")).ok();
}

#[test]
fn the_computation_may_be_asked_for_on_the_cpu_only() {
    osu("iallreduce -r cpu -m 8:8 -i 1 -x 0").ok();
    osu("iallreduce -r gpu")
        .launcher(None)
        .run()
        .refuses(2, &["'gpu'", "cpu"]);
}
