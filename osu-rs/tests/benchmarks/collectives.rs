//! The 54 collectives: their calls and bytes, and `-c` on 2, 3 and 5 ranks.

use osu_model::catalog::Family::{Blocking, Neighborhood, NonBlocking, Persistent};

use crate::support::{Record, assert_metrics, osu, side_by_side};
use crate::{begins_with, count, names, validated};

fn collectives() -> impl Iterator<Item = &'static str> {
    names(&[Blocking, NonBlocking, Persistent, Neighborhood])
}

fn stem(name: &str) -> &str {
    name.trim_start_matches('i').trim_end_matches("_persistent")
}

/// A size's calls, for three iterations of 400 bytes on three ranks.
fn expected_calls(name: &str) -> String {
    let bytes = match stem(name) {
        "barrier" => "",
        // Rank 0's share of 100 ints.
        "reduce_scatter" => ":136",
        "reduce_scatter_block" => ":132",
        _ => ":400",
    };
    let function = name[..1].to_uppercase() + name[1..].trim_end_matches("_persistent");
    let pause = if stem(name) == "barrier" {
        ""
    } else {
        "Barrier "
    };
    let run = |iteration: String| format!("Barrier {}", iteration.repeat(3));
    match name {
        "reduce" => run(format!("Barrier Reduce{bytes} ")),
        _ if name.ends_with("_persistent") => format!(
            "{function}_init{bytes} {}",
            run(format!("Start Wait {pause}"))
        ),
        _ if name.starts_with('i') => {
            run(format!("{function}{bytes} Wait {pause}"))
                + &run(format!("{function}{bytes} Test Test Wait Barrier "))
        }
        _ => run(format!("{function}{bytes} {pause}")),
    }
}

/// nccl-tests' size times its factor, for three ranks.
fn bus_bytes(name: &str) -> Option<f64> {
    Some(match stem(name) {
        "bcast" | "reduce" => 400.0,
        "allreduce" => 400.0 * 4.0 / 3.0,
        "reduce_scatter" => 400.0 * 2.0 / 3.0,
        "reduce_scatter_block" => 396.0 * 2.0 / 3.0,
        stem if stem == "barrier" || stem.starts_with("neighbor") => return None,
        _ => 1200.0 * 2.0 / 3.0,
    })
}

#[test]
fn each_makes_ombs_calls_and_validates_on_three_ranks() {
    side_by_side(collectives(), |name| {
        let tests = if name.starts_with('i') { "-t 2" } else { "" };
        let job = osu(&format!(
            "{name} -m 400:400 -i 2 -x 1 -c {tests} --output record"
        ))
        .ranks(3)
        .logged()
        .ok();
        for rank in 0..3 {
            begins_with(&job, rank, &expected_calls(name));
        }
        assert_eq!(count(&job, "_init"), count(&job, "Request_free"), "{name}");
        assert_eq!(
            count(&job, "Comm_free"),
            usize::from(name.contains("neighbor")),
            "{name}"
        );
        let record = match stem(name) {
            "barrier" => Record::parse(&job.read("record")),
            _ => validated(&job),
        };
        let row = &record.rows[0];
        let time = row.metrics["rank_max_us"];
        match bus_bytes(name) {
            Some(bytes) => assert_metrics(row, &[("bus_bandwidth_mb_s", bytes / time)]),
            None => assert_eq!(row.metric("bus_bandwidth_mb_s"), None),
        }
        assert_eq!(row.size.is_none(), stem(name) == "barrier");
    });
}

/// Sizes from less than an element for each rank to past the libraries' eager limits.
#[test]
fn each_validates_on_five_ranks_in_place_with_a_moving_root_or_on_an_uneven_graph() {
    let with_data = collectives().filter(|name| stem(name) != "barrier");
    side_by_side(with_data, |name| {
        let is_rooted = ["gather", "scatter", "reduce"].contains(&stem(name).trim_end_matches('v'));
        let (flags, in_place) = match stem(name) {
            "bcast" => ("", false),
            // MPICH 4.0 mixes up a rank's two degrees in this call (its issue 6233).
            "neighbor_alltoallw" => ("-N graph:balanced", false),
            _ if name.contains("neighbor") => ("-N graph:edges", false),
            _ if is_rooted && !name.ends_with("_persistent") => ("-l -k rotate", true),
            _ => ("-l", true),
        };
        let counts = if flags.contains("rotate") {
            "-i 4 -x 1"
        } else {
            "-i 1 -x 0"
        };
        let job = osu(&format!(
            "{name} -m 8:16K {counts} -c -T mpi_double {flags} --output record"
        ))
        .file(
            "edges",
            "# source, destination\r\n0,1\r\n0, 2\r\n0,3\r\n\r\n1,2\r\n2,4\r\n3,2\r\n4,0\r\n",
        );
        let job = job.file("balanced", "0,1\n1,2\n2,0\n0,3\n3,4\n4,0\n");
        let job = job.ranks(5).logged().ok();
        assert_eq!(validated(&job).rows.len(), 12);
        let calls = job
            .calls(0)
            .into_iter()
            .filter(|call| call.bytes > 0)
            .collect::<Vec<_>>();
        assert_eq!(calls[0].tag == 1, in_place, "{name}");
        if flags.contains("rotate") {
            assert_eq!(
                calls[..5].iter().map(|call| call.peer).collect::<Vec<_>>(),
                [0, 1, 2, 3, 4]
            );
        }
    });
}

#[test]
fn a_fixed_root_may_be_any_rank() {
    for name in ["gatherv", "iscatter", "reduce"] {
        let job = osu(&format!(
            "{name} -k fixed:1 -m 8:8 -i 2 -x 0 -c -T all --output record"
        ))
        .logged()
        .ok();
        assert_eq!(validated(&job).tables[2].settings["root"], "fixed:1");
        assert!(
            job.calls(0)
                .iter()
                .filter(|call| call.bytes > 0)
                .all(|call| call.peer == 1)
        );
    }
}

#[test]
fn a_grid_and_ranks_without_neighbours_validate() {
    let job = osu("neighbor_alltoallv -N cart:2:1 -m 8:8 -i 1 -x 0 -c --output record")
        .ranks(9)
        .ok();
    assert!(
        job.stdout.starts_with("Dimensions size = 3 3 \nTime took"),
        "{job}"
    );
    validated(&job);
    let job = osu("neighbor_allgatherv -N graph:edges -m 8:8 -i 1 -x 0 -c --output record")
        .file("edges", "2,0");
    validated(&job.ranks(3).ok());
}

#[test]
fn the_memory_limit_counts_a_block_for_each_rank() {
    let sizes = |name: &str| {
        osu(&format!("{name} -m 256K:2M -M 1M -i 1 -x 0"))
            .ranks(3)
            .spy("SPY_HOLLOW", "1")
            .ok()
            .sizes()
    };
    assert_eq!(sizes("alltoall"), [256 << 10]);
    assert_eq!(sizes("bcast"), [256 << 10, 512 << 10, 1 << 20]);
}
