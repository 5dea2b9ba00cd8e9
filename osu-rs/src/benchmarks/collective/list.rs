//! The collectives, each described once for its blocking, non-blocking and persistent benchmarks.

use super::{Description, Pause, describe};
use crate::benchmarks::{Benchmark, Flags};
use crate::sys::collective::Form;
use crate::sys::collective::calls::*;

const COPY: Description = Description {
    flags: Flags::DERIVED.union(Flags::IN_PLACE),
    sums: false,
    on_graph: false,
    swaps_fill: false,
    pause: Pause::After,
    bus_blocks: Some(|ranks| ranks - 1.0),
};
const SCATTER: Description = Description {
    flags: COPY.flags.union(Flags::ROOT),
    ..COPY
};
const GATHER: Description = Description {
    swaps_fill: true,
    ..SCATTER
};
const NEIGHBORS: Description = Description {
    flags: Flags::DERIVED.union(Flags::NEIGHBORHOOD),
    on_graph: true,
    bus_blocks: None,
    ..COPY
};
const SUM: Description = Description {
    flags: Flags::IN_PLACE,
    sums: true,
    bus_blocks: Some(|ranks| (ranks - 1.0) / ranks),
    ..COPY
};

/// The benchmark `name`, which runs the collective `stem` in this form.
pub fn find(name: &'static str, stem: &str, form: Form) -> Option<Box<dyn Benchmark>> {
    let benchmark = match stem {
        "barrier" => describe::<Barrier>(
            name,
            form,
            Description {
                flags: Flags::empty(),
                pause: Pause::Never,
                bus_blocks: None,
                ..COPY
            },
        ),
        "bcast" => describe::<Bcast>(
            name,
            form,
            Description {
                flags: Flags::DERIVED,
                bus_blocks: Some(|_| 1.0),
                ..COPY
            },
        ),
        "reduce" => describe::<Reduce>(
            name,
            form,
            Description {
                flags: SUM.flags | Flags::ROOT,
                swaps_fill: form != Form::Immediate,
                pause: if form == Form::Blocking {
                    Pause::Before
                } else {
                    Pause::After
                },
                bus_blocks: Some(|_| 1.0),
                ..SUM
            },
        ),
        "allreduce" => describe::<Allreduce>(
            name,
            form,
            Description {
                bus_blocks: Some(|ranks| 2.0 * (ranks - 1.0) / ranks),
                ..SUM
            },
        ),
        "reduce_scatter" => describe::<ReduceScatter>(name, form, SUM),
        "reduce_scatter_block" => describe::<ReduceScatterBlock>(name, form, SUM),
        "gather" => describe::<Gather>(name, form, GATHER),
        "gatherv" => describe::<Gatherv>(name, form, GATHER),
        "scatter" => describe::<Scatter>(name, form, SCATTER),
        "scatterv" => describe::<Scatterv>(name, form, SCATTER),
        "allgather" => describe::<Allgather>(name, form, COPY),
        "allgatherv" => describe::<Allgatherv>(name, form, COPY),
        "alltoall" => describe::<Alltoall>(name, form, COPY),
        "alltoallv" => describe::<Alltoallv>(name, form, COPY),
        "alltoallw" => describe::<Alltoallw>(name, form, COPY),
        "neighbor_allgather" => describe::<NeighborAllgather>(name, form, NEIGHBORS),
        "neighbor_allgatherv" => describe::<NeighborAllgatherv>(name, form, NEIGHBORS),
        "neighbor_alltoall" => describe::<NeighborAlltoall>(name, form, NEIGHBORS),
        "neighbor_alltoallv" => describe::<NeighborAlltoallv>(name, form, NEIGHBORS),
        "neighbor_alltoallw" => describe::<NeighborAlltoallw>(name, form, NEIGHBORS),
        _ => return None,
    };
    Some(benchmark)
}
