//! The one description of each collective, from which its blocking, non-blocking, persistent and
//! large-count calls follow, and its benchmarks' flags, buffers and checks.

use std::ffi::c_int;

use mpi::ffi::{self, MPI_Request};

use super::Blocks::{
    EqualShare, Nothing, One, OneAtRoot, OneElsewhere, PerPeer, PerPeerAtRoot, Share,
};
use super::Nature::{Copies, Neighbors, Sums};
use super::Table::{Absent, Addresses, Bytes, Elements, Shares};
use super::{Arguments, Call, Flow, Form, Maker};
use crate::sys::optional::{Symbol, call_symbol};

/// The arguments are those before the communicator. The flow must cover all that the call touches.
macro_rules! collectives {
    ($($key:literal as $name:ident: $blocking:ident, $immediate:ident;
        $nature:ident $input:ident => $output:ident, $table:ident;
        |$a:ident| ($($argument:expr),*);)*) => {
        /// The flow of the collective with this name in the catalog, and `M`'s function for it.
        pub const fn find<M: Maker>(operation: &str) -> Option<(Flow, fn(M) -> M::Made)> {
            match operation.as_bytes() {
                $($key => Some(($name::FLOW, M::make::<$name>)),)*
                _ => None,
            }
        }
    $(
        struct $name;

        impl Call for $name {
            const NAMES: [&str; 2] = [stringify!($blocking), stringify!($immediate)];
            const FLOW: Flow = Flow { nature: $nature, input: $input, output: $output, table: $table };

            #[inline(always)]
            unsafe fn blocking($a: &Arguments<c_int>) -> c_int {
                // SAFETY: the caller's promise.
                unsafe { ffi::$blocking($($argument,)* $a.comm) }
            }

            #[inline(always)]
            unsafe fn immediate($a: &Arguments<c_int>, request: *mut MPI_Request) -> c_int {
                // SAFETY: the caller's promise.
                unsafe { ffi::$immediate($($argument,)* $a.comm, request) }
            }

            unsafe fn looked_up<N: Copy>(symbol: Symbol, form: Form, $a: &Arguments<N>, request: *mut MPI_Request) -> c_int {
                // SAFETY: the caller's promise, and the standard's way of extending the arguments.
                unsafe {
                    match form {
                        Form::Blocking => call_symbol!(symbol, $($argument,)* $a.comm),
                        Form::Immediate => call_symbol!(symbol, $($argument,)* $a.comm, request),
                        Form::Persistent => call_symbol!(symbol, $($argument,)* $a.comm, ffi::RSMPI_INFO_NULL, request),
                    }
                }
            }
        }
    )*};
}

collectives! {
    b"barrier" as Barrier: MPI_Barrier, MPI_Ibarrier;
        Copies Nothing => Nothing, Absent;
        |a| ();
    b"bcast" as Bcast: MPI_Bcast, MPI_Ibcast;
        Copies OneAtRoot => OneElsewhere, Absent;
        |a| (if a.input.is_null() { a.output } else { a.input }, a.count, a.element, a.root);

    b"reduce" as Reduce: MPI_Reduce, MPI_Ireduce;
        Sums One => OneAtRoot, Absent;
        |a| (a.input, a.output, a.count, a.element, ffi::RSMPI_SUM, a.root);
    b"allreduce" as Allreduce: MPI_Allreduce, MPI_Iallreduce;
        Sums One => One, Absent;
        |a| (a.input, a.output, a.count, a.element, ffi::RSMPI_SUM);
    b"reduce_scatter" as ReduceScatter: MPI_Reduce_scatter, MPI_Ireduce_scatter;
        Sums One => Share, Shares;
        |a| (a.input, a.output, a.counts, a.element, ffi::RSMPI_SUM);
    b"reduce_scatter_block" as ReduceScatterBlock: MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block;
        Sums One => EqualShare, Absent;
        |a| (a.input, a.output, a.count, a.element, ffi::RSMPI_SUM);

    b"gather" as Gather: MPI_Gather, MPI_Igather;
        Copies One => PerPeerAtRoot, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element, a.root);
    b"gatherv" as Gatherv: MPI_Gatherv, MPI_Igatherv;
        Copies One => PerPeerAtRoot, Elements;
        |a| (a.input, a.count, a.element, a.output, a.counts, a.starts, a.element, a.root);
    b"scatter" as Scatter: MPI_Scatter, MPI_Iscatter;
        Copies PerPeerAtRoot => One, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element, a.root);
    b"scatterv" as Scatterv: MPI_Scatterv, MPI_Iscatterv;
        Copies PerPeerAtRoot => One, Elements;
        |a| (a.input, a.counts, a.starts, a.element, a.output, a.count, a.element, a.root);

    b"allgather" as Allgather: MPI_Allgather, MPI_Iallgather;
        Copies One => PerPeer, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element);
    b"allgatherv" as Allgatherv: MPI_Allgatherv, MPI_Iallgatherv;
        Copies One => PerPeer, Elements;
        |a| (a.input, a.count, a.element, a.output, a.counts, a.starts, a.element);
    b"alltoall" as Alltoall: MPI_Alltoall, MPI_Ialltoall;
        Copies PerPeer => PerPeer, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element);
    b"alltoallv" as Alltoallv: MPI_Alltoallv, MPI_Ialltoallv;
        Copies PerPeer => PerPeer, Elements;
        |a| (a.input, a.counts, a.starts, a.element, a.output, a.counts, a.starts, a.element);
    b"alltoallw" as Alltoallw: MPI_Alltoallw, MPI_Ialltoallw;
        Copies PerPeer => PerPeer, Bytes;
        |a| (a.input, a.counts, a.starts, a.elements, a.output, a.counts, a.starts, a.elements);

    b"neighbor_allgather" as NeighborAllgather: MPI_Neighbor_allgather, MPI_Ineighbor_allgather;
        Neighbors One => PerPeer, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element);
    b"neighbor_allgatherv" as NeighborAllgatherv: MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv;
        Neighbors One => PerPeer, Elements;
        |a| (a.input, a.count, a.element, a.output, a.counts, a.starts, a.element);
    b"neighbor_alltoall" as NeighborAlltoall: MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall;
        Neighbors PerPeer => PerPeer, Absent;
        |a| (a.input, a.count, a.element, a.output, a.count, a.element);
    b"neighbor_alltoallv" as NeighborAlltoallv: MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv;
        Neighbors PerPeer => PerPeer, Elements;
        |a| (a.input, a.counts, a.starts, a.element, a.output, a.counts, a.starts, a.element);
    b"neighbor_alltoallw" as NeighborAlltoallw: MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw;
        Neighbors PerPeer => PerPeer, Addresses;
        |a| (a.input, a.counts, a.addresses, a.elements, a.output, a.counts, a.addresses, a.elements);
}
